"""One dataset's learner, as the app sees it. Only `call` and `wait` make their caller wait."""

import time
from collections.abc import Callable, Collection, Hashable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Concatenate, Literal, ParamSpec, Protocol, TypeVar, cast

from kevui.app.learning import hosting
from kevui.app.learning.hosting import Outcome, Spec, Work
from kevui.decision import new_id
from kevui.errors import KevuiError
from kevui.process.steps import Steps
from kevui.process.tasks import Scheduler, Task
from kevui.process.worker import Worker, WorkerDied
from kevui.workspace.dataset import Dataset

if TYPE_CHECKING:
    from kevui.app.learning.hosted_learner import HostedLearner

P = ParamSpec("P")
T = TypeVar("T")
Phase = Literal["reading", "downloading", "embedding", "ready", "failed"]

_PATIENCE = 60
"""Seconds for which a caller waits for the learner to become usable."""
_RETRY = 120
"""Seconds after a failure, such as the Hub's being away, at which it is tried again."""
_DEATHS, _LATELY = 3, 600
"""If the worker dies so often within so many seconds, that counts as a failure."""


class Call(Protocol):
    def __call__(
        self, function: Callable[Concatenate["HostedLearner", P], T], /, *args: P.args, **_: P.kwargs
    ) -> T: ...


@dataclass(frozen=True)
class Status:
    phase: Phase = "reading"
    progress: tuple[int, int] = (0, 0)
    is_usable: bool = False
    """True from the first few hundred embeddings on."""
    error: str | None = None


class LiveLearner:
    def __init__(self, spec: Spec, scheduler: Scheduler, kept: Callable[[], Collection[str]]) -> None:
        """`kept` gives the ids of all the learners that the worker is to hold."""
        self.spec, self.scheduler, self.kept = spec, scheduler, kept
        self.status, self.used_at = Status(), time.monotonic()
        self.revision = 0
        """Rises with each change to the data or to the embeddings, which is to say when a result may be another."""
        self.entries = 0
        """How many the journal has."""
        self._data: Hashable = None
        self._atlas = 0
        self._retry_at, self._deaths = 0.0, list[float]()

    def follow(self, dataset: Dataset) -> None:
        """Has the worker take in whatever has changed. It costs the same for a dataset of any size."""
        self.used_at = time.monotonic()
        stamps = tuple(snapshot.index.stamp for snapshot in dataset.files.early_snapshots())
        self.entries = len(dataset.ledger.entries)
        data = (id(dataset.ledger), self.entries, stamps)
        if self.used_at >= self._retry_at and (data != self._data or self.status.error):
            self._data, self._retry_at = data, self.used_at + _RETRY if self.status.error else 0
            self.spec = self.spec._replace(source=dataset.source)
            self.revision += 1
            self._prepare()

    def call(self, function: Callable[Concatenate["HostedLearner", P], T], *args: P.args, **_: P.kwargs) -> T:
        """Run a module-level `function(learner, *args)` in the worker, ahead of all else, and wait for its result.

        The learner has an atlas and every label so far. If it cannot get an atlas, or not soon, this raises why.
        """
        while True:
            self.wait_until_usable()
            if outcome := self.scheduler.wait(self.scheduler.ask(_Calling(self, Work(function, args)))):
                return cast(T, outcome.result)

    def ask(self, work: Callable[..., Steps[T]], *args: Hashable, version: Hashable = None) -> "Stepping[T]":
        """Queue a module-level `work(learner, *args)`, which runs in slices for as long as someone keeps asking.

        Equal work of an equal `version` is done once. Look at the task's `progress` and `result`, or `wait` for it.
        """
        if error := self.status.error:
            raise KevuiError(error)
        return self.scheduler.ask(Stepping(self, Work(work, args), version))

    def wait(self, task: "Stepping[T]") -> T:
        return self.scheduler.wait(task)

    def start(self, deed: Callable[[Call], T]) -> "Errand[T]":
        """Run `deed` in the background, after calls and before steps. It reaches the learner through its argument."""
        return self.scheduler.ask(Errand(self, deed))

    def wait_until_usable(self) -> None:
        if not self.becomes_usable(_PATIENCE):
            raise KevuiError(self.status.error or f"The probe is still {self.status.phase}. Try again in a moment.")

    def becomes_usable(self, seconds: float) -> bool:
        deadline = time.monotonic() + seconds
        while not (self.status.is_usable or self.status.error) and time.monotonic() < deadline:
            if self.scheduler.worker.is_stopped:
                raise WorkerDied("kevui is stopping.")
            self.used_at = time.monotonic()
            time.sleep(0.03)
        return self.status.is_usable

    def fail(self, error: str) -> None:
        self.status, self._atlas, self._retry_at = Status("failed", error=error), 0, time.monotonic() + _RETRY

    def start_afresh(self, death: WorkerDied | None = None) -> None:
        """The worker has lost the learner. What was embedded is in the cache."""
        if death:
            self._deaths = [when for when in (*self._deaths, time.monotonic()) if time.monotonic() - when < _LATELY]
        if death and len(self._deaths) >= _DEATHS:
            self.fail(f"The probe stopped. {death}")
        elif not self.status.error:
            self.status, self._atlas = Status(), 0
            self._prepare()

    def prepare_a_little(self, worker: Worker) -> bool:
        """Returns whether that was the last."""
        before = self.status
        report = worker.call(hosting.prepare, self.spec, set(self.kept()), self._on_download)
        if report.progress is None and not report.atlas:
            raise KevuiError("No case has a question with options for the probe to learn.")
        phase: Phase = "ready" if report.progress is None else "reading" if report.is_reading else "embedding"
        self.status = Status(phase, report.progress or (0, 0), report.atlas > 0)
        self.revision += self._atlas != report.atlas or (phase == "ready" and before.phase != phase)
        self._atlas, self._retry_at = report.atlas, 0
        return phase == "ready"

    def _prepare(self) -> None:
        self.scheduler.drop(task_key := (_Preparing, self.spec.id))  # It may be on its last step.
        self.scheduler.ask(_Preparing(self, task_key))

    def _on_download(self, done: int, total: int) -> None:
        self.status = replace(self.status, phase="downloading" if done < total else "embedding", progress=(done, total))


class _OfLearner(Task[T]):
    def __init__(self, learner: LiveLearner, key: Hashable) -> None:
        super().__init__(key)
        self.learner = learner

    def outcome_of(self, call: Callable[[], Outcome | None]) -> Outcome | None:
        """None if the worker has lost the learner, which then starts afresh."""
        learner = self.learner
        try:
            outcome = call()
        except WorkerDied as death:
            learner.start_afresh(death)
            raise
        if outcome is None:
            learner.start_afresh()
        return outcome


class _Preparing(_OfLearner[None]):
    rank = 2

    def step(self, worker: Worker) -> None:
        learner = self.learner
        try:
            if learner.spec.id not in learner.kept() or learner.prepare_a_little(worker):
                self.finish()
        except WorkerDied as death:
            self.finish()
            learner.start_afresh(death)
        except KevuiError as error:
            self.finish()
            learner.fail(str(error))


class _Calling(_OfLearner[Outcome | None]):
    def __init__(self, learner: LiveLearner, work: Work) -> None:
        super().__init__(learner, new_id())
        self._work = work

    def step(self, worker: Worker) -> None:
        self.finish(self.outcome_of(lambda: worker.call(hosting.call, self.learner.spec, self._work)))


class Errand(_OfLearner[T]):
    rank = 1

    def __init__(self, learner: LiveLearner, deed: Callable[[Call], T]) -> None:
        super().__init__(learner, new_id())
        self._deed = deed

    def step(self, worker: Worker) -> None:
        def call(function: Callable[..., Any], /, *args: Any, **_: Any) -> Any:
            outcome = self.outcome_of(lambda: worker.call(hosting.call, self.learner.spec, Work(function, args)))
            if outcome is None:
                raise KevuiError("The probe is starting again.")
            return outcome.result

        self.finish(self._deed(call))


class Stepping(_OfLearner[T]):
    rank = 2
    is_on_demand = True

    def __init__(self, learner: LiveLearner, work: Work, version: Hashable) -> None:
        super().__init__(learner, (learner.spec.id, work, version))
        self.id, self._work = new_id(), work

    @property
    def is_due(self) -> bool:
        status = self.learner.status
        return super().is_due and (status.is_usable or status.error is not None)

    def step(self, worker: Worker) -> None:
        learner = self.learner
        if error := learner.status.error:
            raise KevuiError(error)
        kept = {task.id for task in learner.scheduler.tasks(Stepping)}
        if outcome := self.outcome_of(lambda: worker.call(hosting.advance, learner.spec, self._work, self.id, kept)):
            self.progress = outcome.progress
            if outcome.is_over:
                self.finish(outcome.result)
