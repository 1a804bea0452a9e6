"""A probe answers only for the dataset that it learnt from, so each other dataset that is open gets its own.

An edit makes it another dataset: the probe would not know a renamed option, or that it has learnt from a changed case.
"""

import threading
import time
from collections.abc import Sequence
from functools import cached_property

from kevui.app.models.live_model import DataAsRead, LiveModel, ModelStatus
from kevui.models import NONE, probe
from kevui.workspace.dataset import Dataset

_MOST = 3
"""Each is a process with an encoder in it, and on a public demo anyone can upload."""
_IN_USE = 10
"""A probe that was asked for within this many seconds keeps its place. An older one may be stopped to make room."""
_ENDS = 600
"""After this many seconds in which nobody has asked for one, it is stopped anyway."""
_BUSY = f"It is in use on {_MOST} other datasets, and starts on this one when one of those is closed."
_Key = tuple[LiveModel, DataAsRead]
"""One of the app's own models, and the other data that it is wanted for."""


class Probes:
    def __init__(self, models: Sequence[LiveModel]) -> None:
        """`models` are the app's own, which may be replaced in that list at any time."""
        self._models = models
        self._probes: dict[_Key, LiveModel] = {}
        self._used_at: dict[_Key, float] = {}
        self._lock = threading.Lock()

    def models_for(self, dataset: Dataset) -> list[LiveModel]:
        with self._lock:
            found = [self._for(model, dataset) for model in list(self._models)]
            latest = sorted(self._used_within(_ENDS), key=self._used_at.__getitem__)[-_MOST:]
            self._used_at = {key: self._used_at[key] for key in latest}
            over = [self._probes.pop(key) for key in self._probes.keys() - latest]
        for model in over:
            model.stop()
        return found

    def stop(self) -> None:
        for model in list(self._probes.values()):
            model.stop()

    def _for(self, model: LiveModel, dataset: Dataset) -> LiveModel:
        if not probe.is_named(model.asked_for):
            return model
        data = DataAsRead.of(dataset)
        self._let_go_of_earlier(dataset, data)
        if model.learnt_from == data:
            return model
        if (key := (model, data)) not in self._probes:
            if len(self._used_within(_IN_USE)) >= _MOST:
                return self._busy
            self._probes[key] = LiveModel(model.asked_for, dataset)
        self._used_at[key], self._probes[key].peers = time.monotonic(), self._models
        return self._probes[key]

    def _let_go_of_earlier(self, dataset: Dataset, data: DataAsRead) -> None:
        """Otherwise a few edits in a row would take up all the places."""
        for (model, learnt), its in self._probes.items():
            is_of_it = its.data and its.data[0].folder == dataset.source.folder and learnt[:2] == data[:2]
            if is_of_it and learnt.edits != data.edits:
                self._used_at.pop((model, learnt), None)

    def _used_within(self, seconds: float) -> list[_Key]:
        """Leaves out those whose model the app has replaced."""
        since = time.monotonic() - seconds
        return [key for key, when in self._used_at.items() if when > since and key[0] in self._models]

    @cached_property
    def _busy(self) -> LiveModel:
        model = LiveModel(NONE)
        model.status = ModelStatus("failed", probe.NAME, error=_BUSY)
        return model
