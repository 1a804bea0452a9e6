"""The app's model: loaded and run in a worker, on whatever its viewers are looking at."""

import threading
import time
from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from kevui import models
from kevui.decision import Case
from kevui.errors import KevuiError
from kevui.layouts.base import Settings
from kevui.models.base import Model, ModelInfo, Prediction
from kevui.models.cache import PredictionCache, input_key
from kevui.models.worker import Emit, Worker, WorkerDied
from kevui.storage.entry import new_id

Phase = Literal["off", "finding", "downloading", "loading", "ready", "cancelled", "failed"]
Wanted = tuple[Case, str]

_REMEMBERED = 20_000


@dataclass(frozen=True)
class ModelStatus:
    phase: Phase
    name: str
    run: str = field(default_factory=new_id)
    """New for each model that is started, so that two models' answers cannot be confused."""
    settings: Settings | None = None
    stand_in: str | None = None
    download: models.Downloading | None = None
    info: ModelInfo | None = None
    seconds: float | None = None
    """How long the last decision took."""
    error: str | None = None


class LiveModel:
    """One model, from its start to its stop. Nothing here makes its caller wait."""

    def __init__(self, name: str | None) -> None:
        self.asked_for = name
        self.status = ModelStatus("off" if name == models.NONE else "finding", name or models.DEFAULT)
        self._changed = threading.Condition()
        self._wanted: dict[str, list[tuple[str, Wanted]]] = {}
        self._answers: OrderedDict[str, Prediction] = OrderedDict()
        self._cache: PredictionCache | None = None
        self._worker = None if name == models.NONE else Worker(niceness=15)
        if self._worker:
            threading.Thread(target=self._run, args=[self._worker], daemon=True, name="model").start()

    def stop(self) -> None:
        self._update(phase="cancelled")
        if self._worker:
            self._worker.stop()

    def answers(self, viewer: str, wanted: Sequence[Wanted]) -> dict[str, Prediction]:
        """What is ready, by input key. The rest replaces the viewer's earlier wishes, and is done in order."""
        ready, missing = {}, []
        for case, question in wanted:
            key = input_key(case, question)
            if answer := self._answers.get(key) or (self._cache and self._cache.get(case, question)):
                ready[key] = answer
            else:
                missing.append((key, (case, question)))
        with self._changed:
            self._wanted.pop(viewer, None)
            if missing and self.status.phase not in ("off", "cancelled", "failed"):
                self._wanted[viewer] = missing
                self._changed.notify()
        return ready

    def _run(self, worker: Worker) -> None:
        try:
            info = worker.call(self._on_event, _load, self.asked_for)
            self._cache = cache = PredictionCache(info)
            self._update(phase="ready", info=info)
            while job := self._next():
                key, (case, question) = job
                started = time.perf_counter()
                answer = cache.get(case, question)
                if answer is None:
                    cache.put(case, answer := self._ask(worker, case, question))
                    self._update(seconds=time.perf_counter() - started)
                self._answers[key] = answer
                if len(self._answers) > _REMEMBERED:
                    self._answers.popitem(last=False)
        except KevuiError as error:
            self._update(phase="failed", error=str(error))
            worker.stop()

    def _ask(self, worker: Worker, case: Case, question: str) -> Prediction:
        try:
            return worker.call(self._on_event, _predict, case, question)
        except WorkerDied:
            raise
        except KevuiError as error:
            return Prediction(case.id, question, error=f"The model failed on this decision. {error}")

    def _next(self) -> tuple[str, Wanted] | None:
        """Viewers take turns."""
        with self._changed:
            while self.status.phase == "ready":
                if not self._wanted:
                    self._changed.wait()
                    continue
                viewer = next(iter(self._wanted))
                left = [job for job in self._wanted.pop(viewer) if job[0] not in self._answers]
                if left:
                    self._wanted[viewer] = left
                    return left[0]
            return None

    def _on_event(self, event: models.Found | models.Downloading) -> None:
        if isinstance(event, models.Found):
            self._update(phase="loading", name=event.name, settings=event.settings, stand_in=event.stand_in)
        else:
            self._update(phase="downloading" if event.done < event.total else "loading", download=event)

    def _update(self, **changes: object) -> None:
        with self._changed:
            if self.status.phase not in ("off", "cancelled"):
                self.status = replace(self.status, **changes)  # type: ignore[arg-type]
            self._changed.notify()


_in_worker: list[Model] = []


def _load(emit: Emit, name: str | None) -> ModelInfo:
    _in_worker.append(models.load(name, emit))
    return _in_worker[0].info


def _predict(_: Emit, case: Case, question: str) -> Prediction:
    return next(_in_worker[0].predict(case, [question]))
