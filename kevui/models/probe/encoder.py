"""Sentence embeddings, of unit length. They are cached by text, and the weights are loaded only for a new text."""

import json
import os
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from kevui.decision import digest
from kevui.errors import KevuiError
from kevui.layouts import tokenizer as tokenizers
from kevui.models.base import fetch_weights
from kevui.models.cache import Store
from kevui.models.checkpoints import pretrained
from kevui.models.checkpoints.checkpoint import explained
from kevui.models.checkpoints.device import best_device, best_precision, keep_freed_memory
from kevui.models.probe.space import Vectors, unit
from kevui.process.progress import Progress
from kevui.storage.folders import cache_folder
from kevui.storage.hub import downloading

ENGLISH = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

_VERSION = 2
"""Raise this when a change here changes a text's embedding."""
_PASSAGE = 256
_START, _END = 6000, 2000
"""Of a longer text, so many characters are read at each end."""
_CHARACTERS_AT_ONCE = 6000
_SAMPLE = 200
_POOLING, _LENGTH = "1_Pooling/config.json", "sentence_bert_config.json"


def chosen_for(texts: Sequence[str]) -> str:
    """The English encoder is the better one for English, and a fifth of the size, but it can read nothing else."""
    if named := os.environ.get("KEVUI_ENCODER"):
        return named
    from laya import is_english

    sample = texts[:: len(texts) // _SAMPLE + 1]
    return MULTILINGUAL if sum(not is_english(text[:1000]) for text in sample) > len(sample) / 10 else ENGLISH


class _Network(NamedTuple):
    tokenizer: Any
    model: Any
    passage: int
    """The most tokens that it reads at once."""
    pools_first: bool
    """Whether its makers take the first token for the text, and not the mean of all."""


class Encoder:
    def __init__(self, name: str, downloading_progress: Progress | None = None) -> None:
        if name == "none":
            raise KevuiError("The probe's encoder is set to `none`. Unset KEVUI_ENCODER, or name an encoder there.")
        self.name, self.downloading = name, downloading_progress
        try:
            self._repo = downloading.open_repo(name)
        except downloading.Unavailable as error:
            if name not in (ENGLISH, MULTILINGUAL):
                raise
            # Nobody named this one, so they cannot know where another is named.
            raise type(error)(name, error.cause, f"{error.remedy} KEVUI_ENCODER names the encoder.") from None
        self.identity = self._repo.identity()
        self._store = Store(cache_folder() / "embeddings" / f"{digest(_VERSION, self.identity)}.sqlite")

    @property
    def pinned(self) -> str:
        """A name that will still mean these weights when the Hub has newer ones."""
        return f"{self.name.partition('@')[0]}@{self._repo.commit}" if self._repo.commit else self.name

    def count_new(self, texts: Sequence[str]) -> int:
        return self._store.get_all(list(map(digest, texts))).count(None)

    def vectors(self, texts: Sequence[str]) -> Vectors:
        known = dict(zip(texts, self._store.get_all(list(map(digest, texts))), strict=True))
        for batch in _batches([text for text, vector in known.items() if vector is None]):
            for text, vector in zip(batch, self._embedded(batch), strict=True):
                known[text] = vector.tobytes()
                self._store.put(digest(text), known[text])
        return np.array([np.frombuffer(known[text], np.float32) for text in texts])

    def _embedded(self, texts: Sequence[str]) -> Vectors:
        """A long text is read in passages, each of which counts by its length."""
        import torch

        tokenizer, model, passage, pools_first = self._network
        ends = [text if len(text) <= _START + _END else f"{text[:_START]}\n{text[-_END:]}" for text in texts]
        clean = [text.encode(errors="replace").decode() for text in ends]  # The tokenizer fails on a lone surrogate.
        inputs = tokenizer(
            clean,
            truncation=True,
            max_length=passage,
            return_overflowing_tokens=True,
            padding=True,
            return_tensors="pt",
        )
        owners, mask = inputs.pop("overflow_to_sample_mapping"), inputs["attention_mask"][..., None]
        with torch.inference_mode():
            states = model(**inputs.to(model.device)).last_hidden_state.float().cpu()
            sums = ((states[:, :1] if pools_first else states) * mask).sum(1)
            return unit(torch.zeros(len(texts), sums.shape[1]).index_add(0, owners, sums).numpy())

    @cached_property
    def _network(self) -> _Network:
        repo = self._repo
        keep_freed_memory()
        device = best_device()
        precision = best_precision(device, exact=False, low_on_cpu=True)
        with explained(self.name):
            tokenizer = tokenizers.load(self.name).inner
            model = pretrained.load("AutoModel", fetch_weights(repo, self.downloading), precision, unused="pooler")
            stated = {
                key: value
                for name in repo.matching(_POOLING, _LENGTH)
                for key, value in json.loads((repo.fetch([name]) / name).read_bytes()).items()
            }
        passage = min(
            _PASSAGE, stated.get("max_seq_length") or _PASSAGE, pretrained.positions(model.config) or _PASSAGE
        )
        return _Network(tokenizer, model.to(device), passage, bool(stated.get("pooling_mode_cls_token")))


def _batches(texts: Sequence[str]) -> Iterator[list[str]]:
    """Texts of like length, so that little is padding."""
    batch: list[str] = []
    for text in sorted(texts, key=len):
        if batch and (len(batch) + 1) * (len(text) + 10) > _CHARACTERS_AT_ONCE:
            yield batch
            batch = []
        batch.append(text)
    if batch:
        yield batch
