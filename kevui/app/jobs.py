"""Work over a whole dataset. It runs in a worker, a slice at a time, and only while someone asks for it."""

import time
from collections.abc import Callable, Hashable
from functools import lru_cache
from typing import Any, NamedTuple, TypeVar

from kevui.decision import new_id
from kevui.process import priority
from kevui.process.garbage import few_collections
from kevui.process.steps import Steps
from kevui.process.tasks import Scheduler, Task
from kevui.process.worker import Worker
from kevui.storage.sources import Source
from kevui.workspace.dataset import Dataset

T = TypeVar("T")

_SLICE = 0.25


class _Order(NamedTuple):
    """What the worker needs to start on a job."""

    source: Source
    format: str | None
    work: Callable[..., Steps[Any]]
    arguments: tuple[Hashable, ...]


class Job(Task[T]):
    is_on_demand = True

    def __init__(self, order: _Order, version: Hashable, scheduler: Scheduler) -> None:
        super().__init__(key=(order, version))
        self.id, self._order, self._scheduler = new_id(), order, scheduler

    def step(self, worker: Worker) -> None:
        kept = {job.id for job in self._scheduler.tasks(Job)}
        self.progress, result = worker.call(_advance, self.id, self._order, kept)
        if result is not None:
            self.finish(result)


class Jobs:
    def __init__(self) -> None:
        self._scheduler = Scheduler(priority.BACKGROUND, kept=6).start()
        self.wait, self.stop = self._scheduler.wait, self._scheduler.stop

    def ask(self, dataset: Dataset, version: Hashable, work: Callable[..., Steps[T]], *arguments: Hashable) -> Job[T]:
        """`work` is a module-level function of a dataset and the arguments. A new `version` starts it again."""
        order = _Order(dataset.source, dataset.format, work, arguments)
        return self._scheduler.ask(Job(order, version, self._scheduler))

    def result(self, dataset: Dataset, version: Hashable, work: Callable[..., Steps[T]], *arguments: Hashable) -> T:
        return self.wait(self.ask(dataset, version, work, *arguments))


_under_way: dict[str, Steps[Any]] = {}
_opened = lru_cache(maxsize=2)(Dataset)


def _advance(id: str, order: _Order, kept: set[str]) -> tuple[tuple[int, int], Any]:
    """In the worker, for one slice of time. Returns the progress, and the result once there is one."""
    for forgotten in _under_way.keys() - kept:
        del _under_way[forgotten]
    if id not in _under_way:
        dataset = _opened(order.source, order.format)
        dataset.refresh()
        _under_way[id] = order.work(dataset, *order.arguments)
    end = time.monotonic() + _SLICE
    try:
        with few_collections():
            while True:
                progress = next(_under_way[id])
                if time.monotonic() > end:
                    return progress, None
    except StopIteration as stop:
        del _under_way[id]
        return (1, 1), stop.value
