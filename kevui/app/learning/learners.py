"""The app's learners: one for each dataset in use, all in one worker, which runs only while there is one."""

import math
import os
import threading
import time
from collections.abc import Sequence
from weakref import WeakKeyDictionary

from kevui.app.learning.hosting import Spec
from kevui.app.learning.live_learner import LiveLearner
from kevui.app.models.live_model import LiveModel
from kevui.decision import new_id
from kevui.models import probe
from kevui.process import priority
from kevui.process.tasks import Scheduler
from kevui.workspace.dataset import Dataset

_MOST = 6
"""On a public demo each visitor's labels are a dataset of their own."""
_IN_USE = 10
"""A learner that was asked for within this many seconds keeps its place. An older one may go to make room."""
_ENDS = 600
"""After this many seconds in which nobody has asked for one, it goes anyway."""
_BUSY = f"The probe is in use on {_MOST} other datasets, and starts on this one when one of those is closed."
_GONE = "The probe has been stopped on this dataset. Try again."
_OFF = "The probe's encoder is set to `none`. Unset KEVUI_ENCODER, or name an encoder there."


class Learners:
    def __init__(self, models: Sequence[LiveModel]) -> None:
        """`models` are the app's own, which may be replaced in that list at any time."""
        self._models, self._lock = models, threading.RLock()
        self._learners: WeakKeyDictionary[Dataset, LiveLearner] = WeakKeyDictionary()
        self._scheduler: Scheduler | None = None
        self._stopped = threading.Event()

    def of(self, dataset: Dataset) -> LiveLearner:
        """Starts it if need be. If it cannot run, its `status` says why, and so do its calls."""
        encoder = probe.encoder_in(self._models[0].asked_for)
        if (encoder or os.environ.get("KEVUI_ENCODER")) == "none":
            return _refused(dataset, _OFF)
        with self._lock:
            learner = self._learners.get(dataset)
            if learner is None or learner.spec.encoder != encoder:
                self._let_go_of(dataset)
                if self._stopped.is_set() or not self._make_room():
                    return _refused(dataset, _BUSY)
                spec = Spec(new_id(), dataset.source, dataset.format, encoder, not self._models[0].works_unasked)
                learner = self._learners[dataset] = LiveLearner(spec, self._started(), self._ids)
            learner.follow(dataset)
        return learner

    def stop(self) -> None:
        self._stopped.set()
        if scheduler := self._scheduler:
            scheduler.stop()

    def _ids(self) -> list[str]:
        with self._lock:
            return [learner.spec.id for learner in self._learners.values()]

    def _let_go_of(self, dataset: Dataset) -> None:
        if learner := self._learners.pop(dataset, None):
            learner.fail(_GONE)

    def _let_go_of_idle(self, seconds: float, most: float = math.inf) -> None:
        by_age = sorted(self._learners.items(), key=lambda its: its[1].used_at)
        for n, (dataset, learner) in enumerate(by_age):
            if n < most and time.monotonic() - learner.used_at > seconds:
                self._let_go_of(dataset)

    def _make_room(self) -> bool:
        self._let_go_of_idle(_IN_USE, len(self._learners) + 1 - _MOST)
        return len(self._learners) < _MOST

    def _started(self) -> Scheduler:
        if self._scheduler is None:
            self._scheduler = Scheduler(priority.BACKGROUND, kept=4 * _MOST).start()
            threading.Thread(target=self._stop_once_idle, args=[self._scheduler], daemon=True, name="learners").start()
        return self._scheduler

    def _stop_once_idle(self, scheduler: Scheduler) -> None:
        while not self._stopped.wait(_ENDS / 10):
            with self._lock:
                self._let_go_of_idle(_ENDS)
                if not self._learners:
                    self._scheduler = None
                    break
        scheduler.stop()


def _refused(dataset: Dataset, why: str) -> LiveLearner:
    learner = LiveLearner(Spec("", dataset.source, dataset.format, None, True), Scheduler(niceness=0), list)
    learner.fail(why)
    return learner
