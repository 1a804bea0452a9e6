"""Laya checkpoints."""

import json
from pathlib import Path
from typing import ClassVar

from kevui.decision import Question
from kevui.layouts.base import Settings
from kevui.layouts.encoding import Encoding
from kevui.models.device import best_device, precision_name
from kevui.storage.hub import Repo

CONFIG = "rl_agent_config.json"


class LayaNetwork:
    weights: ClassVar[tuple[str, ...]] = ("model.safetensors",)

    @staticmethod
    def settings(repo: Repo) -> Settings | None:
        if CONFIG not in repo.files:
            return None
        from kevui.layouts import laya_package as laya

        folder = repo.fetch(repo.matching(CONFIG, "tokenizer/*", "encoder/*"))
        config = json.loads((folder / CONFIG).read_bytes())
        laya.mend_tokenizer_config(folder)
        return Settings(
            "laya",
            str(folder / "tokenizer") if (folder / "tokenizer").is_dir() else config["encoder"],
            config.get("max_len"),
            config.get("head_max_len"),
            options_apart=laya.uses_parallel_layout(config),
        )

    def __init__(self, folder: Path, exact: bool) -> None:
        from kevui.layouts import laya_package as laya

        self._agent = agent = laya.load_agent(folder, best_device())
        self.device = str(agent.device.type)
        agent.amp_enabled = agent.amp_enabled and not exact and self.device != "mps"
        self.precision = precision_name(agent.dtype if agent.amp_enabled else None)

    def logits(self, question: Question, encoding: Encoding) -> list[float]:
        import torch

        from kevui.layouts import laya_package as laya

        item = {"ids": encoding.ids, "markers": encoding.markers, "qtype": laya.QUESTION_TYPES[question.type]}
        if encoding.options_apart:
            slots = {option: slot for slot, option in enumerate(encoding.slots, 1)}
            option_ids = [0 if token.piece.option is None else slots[token.piece.option] for token in encoding.tokens()]
            item["layout"] = {"position_ids": encoding.positions, "option_ids": option_ids}
        with torch.inference_mode():
            row = laya.logits(self._agent, laya.collate_items([[item]], self._agent.tok.pad_token_id))[0]
        return [float(logit) / laya.temperature(self._agent, question) for logit in row[: len(encoding.markers)]]
