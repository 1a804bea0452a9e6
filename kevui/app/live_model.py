"""A model in the app: loaded and run in a worker, on whatever its viewers are looking at."""

import tempfile
import threading
import time
from collections import OrderedDict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from typing import Literal

from kevui import models
from kevui.app import loaded_model
from kevui.app.jobs import PATIENCE
from kevui.app.loaded_model import Trial
from kevui.decision import Case, Question, new_id
from kevui.errors import KevuiError
from kevui.layouts.base import Settings
from kevui.models.base import Decision, ModelInfo, Prediction
from kevui.models.cache import CacheSpec, RunCache, answer_key
from kevui.models.names import short_name
from kevui.process import priority
from kevui.process.worker import Worker, WorkerDied
from kevui.workspace.dataset import Dataset
from kevui.workspace.predicting import Pace

Phase = Literal["off", "finding", "downloading", "loading", "ready", "cancelled", "failed"]

_REMEMBERED = 20_000
_EXPERIMENTS = 32
PLAYING = " playground"
"""Ends the name under which a page asks for the Playground's predictions."""
_GREETING = Decision(Case("", "Hello.", {"greeting": Question("greeting", "noul", "This is a greeting.")}), "greeting")
"""Shows that a server is there, without sending anyone's data to an address that may be mistyped."""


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
    """How long a decision last took."""
    error: str | None = None


@dataclass
class Scoring:
    """A split being predicted in the background. Starting again passes quickly over what is cached."""

    title: str
    decisions: Iterator[Decision]
    pace: Pace
    state: Literal["running", "done", "stopped"] = "running"
    errors: int = 0


@dataclass
class Experiment:
    """Trials that are held against each other. They run on the exact path, so that rounding is never an effect."""

    trials: Sequence[Trial]
    answers: list[Prediction] = field(default_factory=list)
    error: str | None = None
    asked_at: float = 0
    asked_by: str = ""

    @property
    def is_over(self) -> bool:
        """The rest are held against the first, so they are of no use without it."""
        return bool(self.error or len(self.answers) == len(self.trials) or (self.answers and self.answers[0].error))

    @property
    def is_wanted(self) -> bool:
        return not self.is_over and time.monotonic() - self.asked_at < PATIENCE


class LiveModel:
    """One model, from its start to its stop. Nothing here makes its caller wait."""

    works_unasked = True

    def __init__(
        self, name: str | None, dataset: Dataset | None = None, on_ready: Callable[["LiveModel"], None] | None = None
    ) -> None:
        """The probe learns from `dataset`. `on_ready` is called once the model is known to work."""
        models.check_name(name)
        self.data = (dataset.source, dataset.format) if dataset else None
        self._scratch = tempfile.TemporaryDirectory(prefix="kevui-answers-", ignore_cleanup_errors=True)
        self.asked_for = name
        self.status = ModelStatus("off" if name == models.NONE else "finding", name or models.DEFAULT)
        self.scoring: Scoring | None = None
        self.peers: Sequence[LiveModel] = ()
        """Those that are shown beside it."""
        self.successor: LiveModel | None = None
        """One that is starting, to take this one's place, or that failed to."""
        self.answers_with_failure = True
        """Whether its failure is its answer to every decision. That would hide predictions that came with a Space."""
        self._on_ready = on_ready
        self._changed = threading.Condition()
        self._wanted: dict[str, dict[str, Decision]] = {}
        self._owed: set[str] = set()
        self._answers: OrderedDict[str, Prediction] = OrderedDict()
        self._experiments: dict[str, Experiment] = {}
        self._cache: RunCache | None = None
        self._worker: Worker | None = None
        if name != models.NONE:
            self._start()

    def stop(self) -> None:
        self._update(phase="cancelled")
        self.score(None)
        self.drop_successor()
        if self._worker:
            self._worker.stop()
        self._scratch.cleanup()

    def hand_over(self, name: str | None, dataset: Dataset, install: Callable[["LiveModel"], None]) -> None:
        """Start another model, and `install` it if it works. Until then this one goes on."""

        def on_ready(successor: LiveModel) -> None:
            with self._changed:
                if self.successor is successor:
                    self.successor = None
                    install(successor)

        with self._changed:
            self.drop_successor()
            self.successor = LiveModel(name, dataset, on_ready)

    def drop_successor(self) -> None:
        with self._changed:
            successor, self.successor = self.successor, None
        if successor:
            successor.stop()

    @property
    def short_name(self) -> str:
        return short_name(self.status.name, (peer.status.name for peer in self.peers))

    @property
    def cache_spec(self) -> CacheSpec:
        assert self.status.info is not None
        return CacheSpec(self.status.info, Path(self._scratch.name, "answers.sqlite"))

    @property
    def is_working(self) -> bool:
        """Whether it or its successor is still starting, or it is scoring a split."""
        if (successor := self.successor) and not successor.status.error:
            return True
        is_scoring = self.scoring is not None and self.scoring.state == "running"
        return is_scoring or self.status.phase in ("finding", "downloading", "loading")

    @property
    def milestone(self) -> tuple[int, int]:
        """Changes with each tenth of a split that is scored, and at its end."""
        scoring = self.scoring
        if scoring and scoring.state == "running":
            return id(scoring), 10 * scoring.pace.done // max(scoring.pace.total, 1)
        return id(scoring), -1

    def score(self, scoring: Scoring | None) -> None:
        """Start on a split, or with None, stop."""
        with self._changed:
            if self.scoring and self.scoring.state == "running":
                self.scoring.state = "stopped"
            self.scoring = scoring or self.scoring
            self._changed.notify()

    def answers(self, page: str, wanted: Sequence[Decision]) -> dict[str, Prediction]:
        """What is ready, by `answer_key`. The rest replaces the page's earlier wishes, and is done in order."""
        if self.status.phase == "off":
            return {}
        keyed = {answer_key(decision): decision for decision in wanted}
        ready = self._known(keyed)
        with self._changed:
            if self._wanted.pop(page, {}).keys() - keyed.keys():  # The viewer has moved on without an answer.
                priority.hold_back()
            self._owed.discard(page)
            if len(ready) < len(keyed) and self.status.phase not in ("cancelled", "failed"):
                self._owed.add(page)
                self._wanted[page] = {key: decision for key, decision in keyed.items() if key not in ready}
                self._changed.notify()
        if self.answers_with_failure and (error := self.status.error):
            return {
                key: ready.get(key) or Prediction(its.case.id, its.question, error=error) for key, its in keyed.items()
            }
        return ready

    def owes(self, page: str) -> bool:
        """Whether the page's last `answers` left out some that are to come."""
        return page in self._owed

    def experiment(
        self, key: str, trials: Callable[[], Sequence[Trial]], *, page: str = "", cancel: bool = False
    ) -> Experiment:
        """How far it has come. It goes on for as long as it is asked for, and after a cancel, from where it was.

        One with a failure is forgotten once that has been told, so that to ask again is to try again.
        """
        if self.status.error:
            raise KevuiError(f"{self.status.error} Then start the model again, from the menu at the top.")
        if self.status.phase in ("off", "cancelled"):
            raise KevuiError("This needs a model. Load one from the menu at the top.")
        with self._changed:
            experiment = self._experiments.pop(key, None) or Experiment(trials())
            if experiment.error:
                raise KevuiError(experiment.error)
            experiment.asked_at, experiment.asked_by = 0 if cancel else time.monotonic(), page
            so_far = replace(experiment, answers=list(experiment.answers))
            if not (so_far.is_over and any(answer.error for answer in so_far.answers)):
                self._experiments[key] = experiment
            for old in list(self._experiments)[:-_EXPERIMENTS]:
                del self._experiments[old]
            self._changed.notify()
        return so_far

    def wants_gpu(self, page: str) -> bool | str:
        return False

    def work_for(self, page: str) -> None:
        """For a model that works only inside a page's own request."""

    def _start(self) -> None:
        self._worker = Worker(niceness=15)
        threading.Thread(target=self._run, args=[self._worker], daemon=True, name="model").start()

    def _become_ready(self, info: ModelInfo) -> None:
        self._update(info=info)
        self._cache = RunCache(self.cache_spec) if self.status.info else None
        self._update(phase="ready")

    def _known(self, keyed: dict[str, Decision]) -> dict[str, Prediction]:
        known = {key: self._answers.get(key) for key in keyed}
        if self._cache and (rest := [key for key, answer in known.items() if answer is None]):
            known |= zip(rest, self._cache.get_all([keyed[key] for key in rest]), strict=True)
        return {key: answer for key, answer in known.items() if answer}

    def _run(self, worker: Worker) -> None:
        try:
            info = worker.call(self._on_event, loaded_model.load, self.asked_for, self.data)
            if self._on_ready and info.device == "server":
                worker.call(self._on_event, loaded_model.predict, [_GREETING])
            self._become_ready(info)
            if on_ready := self._on_ready:
                self._on_ready = None  # It holds the model that this one follows, with all of its answers.
                on_ready(self)
            while (job := self._next(info.at_once)) is not None:
                if isinstance(job, Scoring):
                    self._score_some(worker, job, info.at_once)
                elif isinstance(job, Experiment):
                    self._try_some(worker, job, info.at_once)
                else:
                    self._answer(worker, job)
        except KevuiError as error:
            self._update(phase="failed", error=str(error))
            self.score(None)
            worker.stop()

    def _next(self, count: int) -> dict[str, Decision] | Experiment | Scoring | None:
        """Viewers take turns, each with decisions of one case. A split is scored only when none is waiting."""
        with self._changed:
            while self.status.phase == "ready":
                if self._wanted:
                    page = next(iter(self._wanted))
                    if left := {key: job for key, job in self._wanted.pop(page).items() if key not in self._answers}:
                        self._wanted[page], case = left, next(iter(left.values())).case
                        return {key: job for key, job in islice(left.items(), count) if job.case is case}
                elif experiment := next((e for e in self._experiments.values() if e.is_wanted), None):
                    return experiment
                elif self.scoring and self.scoring.state == "running":
                    return self.scoring
                else:
                    self._changed.wait()
            return None

    def _try_some(self, worker: Worker, experiment: Experiment, count: int) -> None:
        trials = experiment.trials[len(experiment.answers) :][:count]
        try:
            experiment.answers += worker.call(self._on_event, loaded_model.try_out, self.status.name, trials)
        except WorkerDied:
            raise
        except KevuiError as error:
            experiment.error = str(error)

    def _score_some(self, worker: Worker, scoring: Scoring, count: int) -> None:
        try:
            decisions = list(islice(scoring.decisions, count))
        except KevuiError:  # The file has gone or keeps changing, which the screen says elsewhere.
            scoring.state = "stopped"
            return
        keyed = {answer_key(decision): decision for decision in decisions}
        was_cached = self._answer(worker, keyed)
        scoring.errors += sum(self._answers[key].error is not None for key in keyed)
        scoring.pace.advance(len(decisions), was_cached=was_cached)
        if not decisions:
            scoring.state = "done"

    def _answer(self, worker: Worker, jobs: dict[str, Decision]) -> bool:
        """Returns whether all were known already."""
        answers = self._known(jobs)
        if missing := {key: decision for key, decision in jobs.items() if key not in answers}:
            started = time.perf_counter()
            answers |= zip(
                missing, worker.call(self._on_event, loaded_model.predict, list(missing.values())), strict=True
            )
            self._update(seconds=(time.perf_counter() - started) / len(missing))
        self._keep(missing, answers)
        return not missing

    def _keep(self, fresh: dict[str, Decision], answers: dict[str, Prediction]) -> None:
        for key, answer in answers.items():
            if self._cache and key in fresh:
                self._cache.put(fresh[key], answer)
            self._answers[key] = answer
            self._answers.move_to_end(key)
        while len(self._answers) > _REMEMBERED:
            self._answers.popitem(last=False)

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
