"""Causal and encoder-decoder language models, read through the `answer-slot` layout."""

from collections.abc import Sequence

from kevui.layouts import answer_slot
from kevui.layouts.base import Settings
from kevui.models.base import Row, fetch_weights
from kevui.models.checkpoints import pretrained
from kevui.models.checkpoints.device import best_device, best_precision
from kevui.process.progress import Progress
from kevui.storage.hub.downloading import Repo

_CAUSAL = ("ForCausalLM", "LMHeadModel")
_LONGEST = 4096
"""The default max length is at most this. Many models take more, but too slowly for someone who is waiting."""


class LanguageNetwork:
    @staticmethod
    def settings(repo: Repo) -> Settings | None:
        folder, config = pretrained.small_files(repo)
        if not pretrained.architecture(config).endswith((*_CAUSAL, "ForConditionalGeneration")):
            return None
        text = config.get("text_config") or config
        length = min(text.get("max_position_embeddings") or text.get("n_positions") or 512, _LONGEST)
        variant = None if config.get("is_encoder_decoder") else answer_slot.OPEN_ENDED
        return Settings("answer-slot", str(folder), length, variant=variant)

    def __init__(self, repo: Repo, exact: bool, progress: Progress | None) -> None:
        self._has_decoder = bool(pretrained.small_files(repo)[1].get("is_encoder_decoder"))
        self.device = best_device()
        precision = best_precision(self.device, exact)
        self.precision = "fp32" if precision == "fp16" and self._has_decoder else precision  # T5 overflows fp16.
        loader = "AutoModelForSeq2SeqLM" if self._has_decoder else "AutoModelForCausalLM"
        self._model = pretrained.load(loader, fetch_weights(repo, progress), self.precision).to(self.device)
        self.positions = pretrained.positions(self._model.config)

    def logits(self, rows: Sequence[Row]) -> list[list[float]]:
        import torch

        generation = self._model.generation_config
        inputs = pretrained.token_batch([row.encoding.ids for row in rows], generation.pad_token_id, self.device)
        slots = sorted({len(row.encoding.ids) - 1 for row in rows})
        if self._has_decoder:
            lead = [id for id in (generation.decoder_start_token_id, generation.forced_bos_token_id) if id is not None]
            inputs["decoder_input_ids"] = torch.tensor([lead] * len(rows), device=self.device)
        else:
            inputs["logits_to_keep"] = torch.tensor(slots, device=self.device)
        with torch.inference_mode():
            scores = self._model(**inputs, use_cache=False).logits
        if not self._has_decoder and scores.shape[1] != len(slots):  # Some models give every position anyway.
            scores = scores[:, slots]
        places = (-1 if self._has_decoder else slots.index(len(row.encoding.ids) - 1) for row in rows)
        return [scores[n, place, list(rows[n].encoding.labels)].float().tolist() for n, place in enumerate(places)]
