"""Causal and encoder-decoder language models, read through the `answer-slot` layout."""

import json
from pathlib import Path
from typing import ClassVar

from kevui.decision import Question
from kevui.errors import KevuiError
from kevui.layouts import answer_slot, tokenizer
from kevui.layouts.base import Settings
from kevui.layouts.encoding import Encoding
from kevui.models.device import best_device, precision_name
from kevui.storage.hub import Repo

_CAUSAL = ("ForCausalLM", "LMHeadModel")
_LONGEST = 4096
"""A model may take far more, but not while a labeler waits."""


class LanguageNetwork:
    weights: ClassVar[tuple[str, ...]] = ("model*.safetensors*", "pytorch_model*.bin*")

    @staticmethod
    def settings(repo: Repo) -> Settings | None:
        if "config.json" not in repo.files:
            return None
        folder = repo.fetch(repo.matching(*tokenizer.FILES))
        config = json.loads((folder / "config.json").read_bytes())
        architecture = (config.get("architectures") or [""])[0]
        is_causal = architecture.endswith(_CAUSAL)
        if not is_causal and not architecture.endswith("ForConditionalGeneration"):
            return None
        length = min(config.get("max_position_embeddings") or config.get("n_positions") or 512, _LONGEST)
        return Settings("answer-slot", str(folder), length, variant=answer_slot.OPEN_ENDED if is_causal else None)

    def __init__(self, folder: Path, exact: bool) -> None:
        import torch

        transformers = tokenizer.import_transformers()
        config = transformers.AutoConfig.from_pretrained(folder, trust_remote_code=False)
        self._has_decoder = bool(config.is_encoder_decoder)
        self.device = best_device()
        is_fast = self.device == "cuda" and not exact and torch.cuda.is_bf16_supported(including_emulation=False)
        dtype = torch.bfloat16 if is_fast else torch.float32
        loader = transformers.AutoModelForSeq2SeqLM if self._has_decoder else transformers.AutoModelForCausalLM
        model, report = loader.from_pretrained(
            folder, dtype=dtype, trust_remote_code=False, weights_only=True, output_loading_info=True
        )
        if missing := sorted(report["missing_keys"]):  # They would be random, and so would the answers.
            raise KevuiError(f"The checkpoint lacks {len(missing)} weights, such as {missing[0]}. Save it again.")
        self._model = model.to(self.device).eval()
        self.precision = precision_name(dtype)

    def logits(self, question: Question, encoding: Encoding) -> list[float]:
        import torch

        inputs: dict[str, object] = {"input_ids": torch.tensor([encoding.ids], device=self.device), "use_cache": False}
        if self._has_decoder:
            start = self._model.generation_config.decoder_start_token_id
            forced = self._model.generation_config.forced_bos_token_id
            lead = [id for id in (start, forced) if id is not None]
            inputs["decoder_input_ids"] = torch.tensor([lead], device=self.device)
        else:
            inputs["logits_to_keep"] = 1
        with torch.inference_mode():
            logits: list[float] = self._model(**inputs).logits[0, -1, list(encoding.labels)].float().tolist()
        return logits
