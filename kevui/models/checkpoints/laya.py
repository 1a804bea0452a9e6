"""Laya checkpoints: through kevui's engine, or through Laya's own code where that is asked for or needed."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from kevui.decision import Json
from kevui.layouts.base import Settings
from kevui.layouts.tokenizer import import_transformers
from kevui.models.base import Row, fetch_weights
from kevui.models.checkpoints import pretrained
from kevui.models.checkpoints.device import best_device, best_precision, dtype_of, keep_freed_memory
from kevui.process.progress import Progress
from kevui.storage.hub.downloading import Repo

CONFIG = "rl_agent_config.json"
_WIDE = 256
"""The hidden size from which a CPU uses bf16. A narrower network is quick enough in fp32."""


class LayaNetwork:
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

    def __init__(self, repo: Repo, exact: bool, progress: Progress | None) -> None:
        from kevui.layouts import laya_package as laya
        from kevui.models.engine import modernbert

        folder = fetch_weights(repo, progress, "model.safetensors")
        self._config = json.loads((folder / CONFIG).read_bytes())
        shape = folder / "encoder" if (folder / "encoder").is_dir() else self._config["encoder"]
        encoder = import_transformers().AutoConfig.from_pretrained(shape, trust_remote_code=False)
        self.device, self.positions = best_device(), pretrained.positions(encoder)
        self.scorer: Any = None
        if exact or not modernbert.is_supported(encoder):
            self.precision, self._agent = "fp32", laya.load_agent(folder, self.device)
            self._agent.amp_enabled = False
        else:
            self.precision = best_precision(self.device, exact, low_on_cpu=encoder.hidden_size >= _WIDE)
            self.scorer = self._engine(folder, encoder)

    def logits(self, rows: Sequence[Row]) -> list[list[float]]:
        from kevui.layouts import laya_package as laya

        types = [laya.QUESTION_TYPES[row.question.type] for row in rows]
        raw = self.scorer([row.encoding for row in rows], types) if self.scorer else self._by_agent(rows, types)
        temperatures = (laya.temperature(self._config, row.question) for row in rows)
        return [[logit / t for logit in logits] for logits, t in zip(raw, temperatures, strict=True)]

    def _engine(self, folder: Path, encoder: Any) -> Any:
        from kevui.models.engine.head import Head
        from kevui.models.engine.layers import Weights
        from kevui.models.engine.modernbert import Embeddings, Stack
        from kevui.models.engine.scorer import Scorer

        weights = Weights({folder / "model.safetensors": ""}, self.device, dtype_of(self.precision))
        scorer = Scorer(
            Embeddings(weights, "encoder.embeddings.", encoder),
            Stack(weights, "encoder.layers.", "encoder.final_norm.", encoder),
            weights.stored("type_emb.weight"),
            Head(weights, "head.layers.", self._config["head_layers"], "scorer.", max(1, encoder.hidden_size // 64)),
        )
        keep_freed_memory()
        return scorer

    def _by_agent(self, rows: Sequence[Row], types: list[int]) -> list[list[float]]:
        import torch

        from kevui.layouts import laya_package as laya
        from kevui.models.engine.rows import option_ids

        items: list[dict[str, Json]] = []
        for (_, encoding), kind in zip(rows, types, strict=True):
            items.append({"ids": encoding.ids, "markers": encoding.markers, "qtype": kind})
            if encoding.options_apart:
                items[-1]["layout"] = {"position_ids": encoding.positions, "option_ids": option_ids(encoding)}
        with torch.inference_mode():
            padded = laya.logits(self._agent, laya.collate_items([items], self._agent.tok.pad_token_id)).tolist()
        return [logits[: len(item["markers"])] for logits, item in zip(padded, items, strict=True)]
