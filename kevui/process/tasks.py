"""Work in the background, which can be polled and cancelled. A scheduler shares one worker among its tasks."""

import itertools
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable
from typing import Any, Generic, Self, TypeVar, cast

from kevui.process.progress import Progress, ignore
from kevui.process.worker import Worker, WorkerDied

T = TypeVar("T")
SomeTask = TypeVar("SomeTask", bound="Task[Any]")

_PATIENCE = 5
_turns = itertools.count()


class Task(ABC, Generic[T]):
    """It runs to its end, whether or not anyone is watching."""

    rank = 0
    """A task waits while one of a lower rank has work. Those of one rank take turns."""
    is_on_demand = False
    """If so, it pauses once nobody has asked for it for `_PATIENCE` seconds, and is kept for whoever asks again."""

    def __init__(self, key: Hashable) -> None:
        """Tasks with equal keys are the same work."""
        self.key, self.progress = key, (0, 0)
        self.result: T | None = None
        self.error: Exception | None = None
        self.over = threading.Event()
        self.asked_at, self.last_turn = time.monotonic(), next(_turns)

    @abstractmethod
    def step(self, worker: Worker) -> None:
        """Do some of the work, and call `finish` after the last. Other tasks get their turns between steps."""

    def report(self, done: int, total: int) -> None:
        self.progress = done, total

    def finish(self, result: T | None = None, error: Exception | None = None) -> None:
        self.result, self.error = result, error
        self.over.set()

    @property
    def is_due(self) -> bool:
        return not self.over.is_set() and (not self.is_on_demand or time.monotonic() - self.asked_at < _PATIENCE)


class Call(Task[T]):
    """One long call, of a function that takes a `Progress`. To cancel it, stop its scheduler."""

    def __init__(self, work: Callable[[Progress], T]) -> None:
        super().__init__(key=work)
        self._work = work

    def step(self, worker: Worker) -> None:
        self.finish(worker.call(self._work, self.report))


class Scheduler:
    def __init__(
        self, niceness: int, *, kept: int = 1, on_failure: Callable[[Task[Any], Exception], None] = ignore
    ) -> None:
        """Of the tasks on demand, it remembers the `kept` that were last asked for. Nothing runs until `start`."""
        self.worker = Worker(niceness)
        self._kept, self._on_failure = kept, on_failure
        self._tasks: dict[Hashable, Task[Any]] = {}
        self._changed = threading.Condition()

    def start(self) -> Self:
        threading.Thread(target=self._run, daemon=True, name="tasks").start()
        return self

    def stop(self) -> None:
        self.worker.stop()
        with self._changed:
            self._changed.notify()

    def tasks(self, kind: type[SomeTask]) -> list[SomeTask]:
        with self._changed:
            return [task for task in self._tasks.values() if isinstance(task, kind)]

    def get(self, key: Hashable) -> Any:
        return self._tasks.get(key)

    def drop(self, key: Hashable) -> Any:
        """Forget a task, and return it. A step that has begun is the last."""
        with self._changed:
            return self._tasks.pop(key, None)

    def ask(self, task: SomeTask, *, pause: bool = False) -> SomeTask:
        """Returns the task that does this work, which may be an earlier one. `pause` is for a task on demand."""
        with self._changed:
            task = self._renew(task)
            if pause:
                task.asked_at -= _PATIENCE
            for old in [key for key, its in self._tasks.items() if its.is_on_demand][: -self._kept]:
                del self._tasks[old]
        return task

    def wait(self, task: Task[T]) -> T:
        """Keep asking until it is over."""
        while not task.over.is_set():
            if self.worker.is_stopped:
                raise WorkerDied("kevui is stopping.")
            task = self._renew(task)
            task.over.wait(1)
        if task.error:
            self.drop(task.key)
            raise task.error
        return cast(T, task.result)

    def _renew(self, task: SomeTask) -> SomeTask:
        with self._changed:
            task = self.drop(task.key) or task
            if task.error:  # It is raised once and forgotten, so that asking again tries again.
                raise task.error
            task.asked_at, self._tasks[task.key] = time.monotonic(), task
            self._changed.notify()
        return task

    def _run(self) -> None:
        while task := self._next():
            try:
                task.step(self.worker)
            except Exception as error:
                self._on_failure(task, error)
                task.finish(error=error)

    def _next(self) -> Task[Any] | None:
        with self._changed:
            while not self.worker.is_stopped:
                self._tasks = {key: its for key, its in self._tasks.items() if its.is_on_demand or its.is_due}
                if due := [task for task in self._tasks.values() if task.is_due]:
                    task = min(due, key=lambda task: (task.rank, task.last_turn))
                    task.last_turn = next(_turns)
                    return task
                self._changed.wait()
            return None
