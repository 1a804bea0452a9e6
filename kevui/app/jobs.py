"""Work over a whole dataset. It runs in a subprocess, a slice at a time, and only while someone asks for it."""

import threading
import time
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, Generic, TypeVar, cast

from kevui.decision import new_id
from kevui.errors import KevuiError
from kevui.process.child import few_collections
from kevui.process.steps import Steps
from kevui.process.worker import Emit, Standby
from kevui.storage.sources import Source
from kevui.workspace.dataset import Dataset

T = TypeVar("T")

PATIENCE = 5
"""After this many seconds in which nobody has asked for a job, it waits."""
_KEPT = 6
_SLICE = 0.25


@dataclass(frozen=True)
class _Call(Generic[T]):
    source: Source
    format: str | None
    work: Callable[..., Steps[T]]
    arguments: tuple[Hashable, ...]


@dataclass(eq=False)
class Job(Generic[T]):
    call: _Call[T]
    id: str = field(default_factory=new_id)
    asked_at: float = 0
    progress: tuple[int, int] = (0, 0)
    result: T | None = None
    error: KevuiError | None = None
    over: threading.Event = field(default_factory=threading.Event)


class Jobs:
    def __init__(self) -> None:
        self._worker = Standby(niceness=15)
        self._jobs: dict[Hashable, Job[Any]] = {}
        self._asked = threading.Condition()
        threading.Thread(target=self._run, daemon=True, name="jobs").start()

    def ask(self, dataset: Dataset, version: Hashable, work: Callable[..., Steps[T]], *arguments: Hashable) -> Job[T]:
        """`work` is a module-level function of a dataset and the arguments. A new `version` starts it again."""
        call = _Call(dataset.source, dataset.format, work, arguments)
        key = (call, version)
        with self._asked:
            job = self._jobs.pop(key, None) or Job(call)
            if job.error:  # It is told once, so that asking again tries again.
                raise job.error
            job.asked_at, self._jobs[key] = time.monotonic(), job
            for old in list(self._jobs)[:-_KEPT]:
                del self._jobs[old]
            self._asked.notify()
        return job

    def result(self, dataset: Dataset, version: Hashable, work: Callable[..., Steps[T]], *arguments: Hashable) -> T:
        return self.outcome(self.ask(dataset, version, work, *arguments))

    def outcome(self, job: Job[T]) -> T:
        """Waits for it."""
        while not job.over.is_set():
            with self._asked:
                job.asked_at = time.monotonic()
                if job not in self._jobs.values():
                    self._jobs[job.id] = job
                self._asked.notify()
            job.over.wait(1)
        if job.error:
            self._jobs = {key: other for key, other in self._jobs.items() if other is not job}
            raise job.error
        return cast(T, job.result)

    def stop(self) -> None:
        self._worker.stop()

    def _run(self) -> None:
        turn = 0
        while True:
            with self._asked:
                while not (wanted := [job for job in self._jobs.values() if _is_wanted(job)]):
                    self._asked.wait()
                turn += 1
                job, kept = (
                    sorted(wanted, key=lambda job: job.id)[turn % len(wanted)],
                    [j.id for j in self._jobs.values()],
                )
            try:
                job.progress, job.result = self._worker.call(_advance, job.id, kept, job.call)
            except KevuiError as error:
                job.error = error
            if job.error or job.result is not None:
                job.over.set()


def _is_wanted(job: Job[Any]) -> bool:
    return not job.over.is_set() and time.monotonic() - job.asked_at < PATIENCE


_in_worker: dict[str, Steps[Any]] = {}
_opened = lru_cache(maxsize=2)(Dataset)


def _advance(_: Emit, id: str, kept: list[str], call: _Call[Any]) -> tuple[tuple[int, int], Any]:
    for forgotten in _in_worker.keys() - set(kept):
        del _in_worker[forgotten]
    if id not in _in_worker:
        dataset = _opened(call.source, call.format)
        dataset.refresh()
        _in_worker[id] = call.work(dataset, *call.arguments)
    end = time.monotonic() + _SLICE
    try:
        with few_collections():
            while True:
                progress = next(_in_worker[id])
                if time.monotonic() > end:
                    return progress, None
    except StopIteration as stop:
        del _in_worker[id]
        return (1, 1), stop.value
