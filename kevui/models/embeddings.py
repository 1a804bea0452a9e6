"""Sentence embeddings: the mean of an encoder's last layer, of unit length. They are cached by text."""

from collections.abc import Sequence
from typing import Any

from kevui.decision import digest
from kevui.layouts import tokenizer as tokenizers
from kevui.models.base import fetch_weights
from kevui.models.cache import Store
from kevui.models.checkpoints import pretrained
from kevui.models.checkpoints.checkpoint import explained
from kevui.models.checkpoints.device import best_device
from kevui.process.progress import Progress
from kevui.storage.folders import cache_folder
from kevui.storage.hub import downloading

_LONGEST = 256
_AT_ONCE = 32


class Embedder:
    def __init__(self, name: str, progress: Progress | None) -> None:
        repo, self._device = downloading.open_repo(name), best_device()
        with explained(name):
            self._tokenizer = tokenizers.load(name).inner
            self._model = pretrained.load("AutoModel", fetch_weights(repo, progress), "fp32").to(self._device)
        self._store = Store(cache_folder() / "embeddings" / f"{digest(repo.identity())}.sqlite")

    def vectors(self, texts: Sequence[str]) -> Any:
        import numpy as np
        import torch

        known = dict(zip(texts, self._store.get_all(list(map(digest, texts))), strict=True))
        missing = sorted((text for text, vector in known.items() if vector is None), key=len)
        for start in range(0, len(missing), _AT_ONCE):
            batch = missing[start : start + _AT_ONCE]
            # Cut early to spare the tokenizer, and rid of lone surrogates, on which it fails.
            clean = [text[: 40 * _LONGEST].encode(errors="replace").decode() for text in batch]
            inputs = self._tokenizer(clean, truncation=True, max_length=_LONGEST, padding=True, return_tensors="pt")
            inputs = inputs.to(self._device)
            with torch.inference_mode():
                sums = (self._model(**inputs).last_hidden_state * inputs["attention_mask"][..., None]).sum(1)
            for text, vector in zip(batch, torch.nn.functional.normalize(sums).cpu().numpy(), strict=True):
                known[text] = vector.tobytes()
                self._store.put(digest(text), known[text])
        return np.array([np.frombuffer(known[text], np.float32) for text in texts])
