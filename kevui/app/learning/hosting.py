"""The learners as they live in their worker. Each call names its learner in full, so a new process can carry on."""

import math
import os
import time
from collections.abc import Callable, Collection
from typing import Any, NamedTuple

from kevui.process.garbage import few_collections
from kevui.process.progress import Progress, ignore
from kevui.process.steps import Steps
from kevui.storage.sources import Source
from kevui.workspace.dataset import Dataset

_SLICE = 0.2


class Spec(NamedTuple):
    """What it takes to make a learner."""

    id: str
    source: Source
    format: str | None
    encoder: str | None
    is_on_cpu: bool


class Work(NamedTuple):
    """A module-level function, and what it is given after the learner."""

    function: Callable[..., Any]
    arguments: tuple[Any, ...]


class Report(NamedTuple):
    atlas: int
    """How many texts it was made from, or 0 while there is none."""
    is_reading: bool = False
    progress: tuple[int, int] | None = None
    """None once nothing is left to read or embed."""


class Outcome(NamedTuple):
    progress: tuple[int, int] = (1, 1)
    is_over: bool = True
    result: Any = None


class _Hosted:
    def __init__(self, spec: Spec) -> None:
        if spec.is_on_cpu:
            os.environ["CUDA_VISIBLE_DEVICES"] = ""
        from kevui.app.learning.hosted_learner import HostedLearner

        self.learner = HostedLearner(Dataset(spec.source, spec.format), spec.encoder, _report_download)
        self.under_way: dict[str, Steps[Any]] = {}
        self._reading: Steps[None] | None = None
        self._preparing: Steps[None] | None = None
        self._tasks = self.learner.corpus.tasks

    @property
    def _atlas(self) -> int:
        return len(self.learner.atlas.space.support) if self.learner.atlas else 0

    def read(self, seconds: float = math.inf) -> Outcome:
        """Goes on with the same reading, since after a save that is of the whole dataset."""
        steps, self._reading = self._reading or self.learner.corpus.catch_up(), None
        outcome = _run(steps, seconds)
        self._reading = None if outcome.is_over else steps
        if self._tasks is not self.learner.corpus.tasks:
            self._tasks, self._preparing = self.learner.corpus.tasks, None
        return outcome

    def prepare(self) -> Report:
        if not (outcome := self.read(_SLICE)).is_over:
            return Report(self._atlas, True, outcome.progress)
        steps, self._preparing = self._preparing or self.learner.prepare(), None
        outcome = _run(steps, _SLICE)
        self._preparing = None if outcome.is_over else steps
        return Report(self._atlas, False, None if outcome.is_over else outcome.progress)


_hosted: dict[str, _Hosted] = {}
_on_download: Progress = ignore


def prepare(spec: Spec, kept: Collection[str], on_download: Progress) -> Report:
    """For one slice of time. The learners that are not `kept` are forgotten."""
    global _on_download
    _on_download = on_download
    for id in _hosted.keys() - kept:
        del _hosted[id]
    if spec.id not in _hosted:
        _hosted[spec.id] = _Hosted(spec)
    return _hosted[spec.id].prepare()


def call(spec: Spec, work: Work) -> Outcome | None:
    """None if this process has no usable learner of that name."""
    if (hosted := _usable(spec)) is None:
        return None
    hosted.read()
    return Outcome(result=work.function(hosted.learner, *work.arguments))


def advance(spec: Spec, work: Work, id: str, kept: Collection[str]) -> Outcome | None:
    """The same for work in `Steps`, for one slice of time."""
    if (hosted := _usable(spec)) is None:
        return None
    hosted.under_way = {name: steps for name, steps in hosted.under_way.items() if name in kept}
    if id not in hosted.under_way and not (reading := hosted.read(_SLICE)).is_over:
        return reading
    steps = hosted.under_way.pop(id, None) or work.function(hosted.learner, *work.arguments)
    if not (outcome := _run(steps, _SLICE)).is_over:
        hosted.under_way[id] = steps
    return outcome


def _usable(spec: Spec) -> _Hosted | None:
    hosted = _hosted.get(spec.id)
    return hosted if hosted and hosted.learner.atlas else None


def _report_download(done: int, total: int) -> None:
    _on_download(done, total)


def _run(steps: Steps[Any], seconds: float) -> Outcome:
    end = time.monotonic() + seconds
    try:
        with few_collections():
            while True:
                progress = next(steps)
                if time.monotonic() > end:
                    return Outcome(progress, is_over=False)
    except StopIteration as stop:
        return Outcome(result=stop.value)
