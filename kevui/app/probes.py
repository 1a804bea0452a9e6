"""A probe answers only for the dataset that it learnt from, so each other dataset that is open gets its own."""

import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from kevui.app.live_model import LiveModel, ModelStatus
from kevui.models import NONE, probe
from kevui.storage.sources import Source
from kevui.workspace.dataset import Dataset

_MOST = 3
"""Each is a process with an encoder in it, and on a public demo anyone can upload."""
_MAKES_WAY, _ENDS = 10, 600
"""After this many seconds in which nobody has asked for one, it makes way for another, or ends."""
_BUSY = f"It is in use on {_MOST} other datasets, and starts on this one when one of those is closed."


@dataclass
class _Refit:
    model: LiveModel
    used_at: float = 0


class Probes:
    def __init__(self, models: Sequence[LiveModel]) -> None:
        """`models` are the app's own, which may be replaced in that list at any time."""
        self._models = models
        self._refits: dict[tuple[LiveModel, object], _Refit] = {}
        self._lock = threading.Lock()

    def models_for(self, dataset: Dataset) -> list[LiveModel]:
        with self._lock:
            found = [self._for(model, dataset) for model in list(self._models)]
            now = time.monotonic()
            spare = sorted(self._refits, key=lambda key: -self._refits[key].used_at)[_MOST:]
            over = [
                self._refits.pop(key).model
                for key, its in list(self._refits.items())
                if key in spare or key[0] not in self._models or now - its.used_at > _ENDS
            ]
        for model in over:
            model.stop()
        return found

    def stop(self) -> None:
        for refit in list(self._refits.values()):
            refit.model.stop()

    def _for(self, model: LiveModel, dataset: Dataset) -> LiveModel:
        if not probe.is_named(model.asked_for):
            return model
        data, now = _data(dataset.source, dataset.format), time.monotonic()
        if model.data and _data(*model.data) == data:
            return model
        if (model, data) not in self._refits:
            if (
                sum(now - its.used_at < _MAKES_WAY and key[0] in self._models for key, its in self._refits.items())
                >= _MOST
            ):
                return self._busy
            self._refits[model, data] = _Refit(LiveModel(model.asked_for, dataset))
        refit = self._refits[model, data]
        refit.used_at, refit.model.peers = now, self._models
        return refit.model

    @cached_property
    def _busy(self) -> LiveModel:
        model = LiveModel(NONE)
        model.status = ModelStatus("failed", probe.NAME, error=_BUSY)
        return model


def _data(source: Source, format: str | None) -> object:
    """Without the journal's folder: a sandbox that lies over the shared files is the same data."""
    return source.files, format
