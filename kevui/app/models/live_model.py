"""A model in the app: loaded and run in a worker, on whatever its viewers are looking at."""

import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, NamedTuple

from kevui import models
from kevui.app import following
from kevui.app.models import loaded_model
from kevui.app.models.loaded_model import Trial
from kevui.app.models.model_answers import Answers
from kevui.app.models.model_tasks import Experiment, Scoring, Trying, Wishes
from kevui.decision import Case, Question, new_id
from kevui.errors import KevuiError
from kevui.layouts.base import Settings
from kevui.models import trained
from kevui.models.base import Decision, ModelInfo, Prediction
from kevui.models.cache import CacheSpec, RunCache, answer_key
from kevui.models.names import short_name
from kevui.process import priority
from kevui.process.tasks import Scheduler, Task
from kevui.process.worker import WorkerDied
from kevui.storage.runs import Learnt
from kevui.storage.tables.table import Table
from kevui.workspace.dataset import Dataset

Phase = Literal["off", "finding", "downloading", "loading", "ready", "cancelled", "failed"]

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
    download: tuple[int, int] | None = None
    """The bytes done, and in all."""
    info: ModelInfo | None = None
    seconds: float | None = None
    """How long a decision last took."""
    error: str | None = None


class DataAsRead(NamedTuple):
    """It leaves out the journal's folder, since a sandbox has its own journal but the same files."""

    files: tuple[Path, ...]
    format: str | None
    table: Table | None
    edits: str

    @classmethod
    def of(cls, dataset: Dataset) -> "DataAsRead":
        return cls(dataset.source.files, dataset.format, dataset.table, following.edits_in(dataset))


class LiveModel:
    """One model, from its start to its stop. Nothing here makes its caller wait."""

    works_unasked = True
    """False on ZeroGPU, where it can work only inside a visitor's request."""

    def __init__(
        self, name: str | None, dataset: Dataset | None = None, on_ready: Callable[["LiveModel"], None] | None = None
    ) -> None:
        """The probe learns from `dataset`. `on_ready` is called once the model is known to work."""
        models.check_name(name)
        self.data = (dataset.source, dataset.format) if dataset else None
        self.learnt_from = DataAsRead.of(dataset) if dataset else None
        self._scratch = tempfile.TemporaryDirectory(prefix="kevui-answers-", ignore_cleanup_errors=True)
        self.asked_for = name
        self.status = ModelStatus("off" if name == models.NONE else "finding", name or models.DEFAULT)
        self.scoring: Scoring | None = None
        self.peers: Sequence[LiveModel] = ()
        """The models that are shown beside it."""
        self.successor: LiveModel | None = None
        """A model that is starting in order to replace this one, or that failed to start."""
        self.answers_with_failure = True
        """Whether, once it has failed, each decision shows the error. That would hide a Space's recorded answers."""
        self.learnt: Learnt | None = None
        """What it was trained on, if a run made it."""
        self._on_ready = on_ready
        self._lock = threading.RLock()
        self._tasks = Scheduler(priority.BACKGROUND, kept=32, on_failure=self._on_failure)
        self._answers = Answers(lambda seconds: self._update(seconds=seconds))
        self._owed: set[str] = set()
        if name != models.NONE:
            self._start()

    def stop(self) -> None:
        self._update(phase="cancelled")
        self.stop_scoring()
        self.drop_successor()
        self._tasks.stop()
        self._scratch.cleanup()

    def hand_over(self, name: str | None, dataset: Dataset, install: Callable[["LiveModel"], None]) -> None:
        """Start another model, and `install` it if it works. Until then this one goes on."""

        def on_ready(successor: LiveModel) -> None:
            with self._lock:
                if self.successor is successor:
                    self.successor = None
                    install(successor)

        with self._lock:
            self.drop_successor()
            self.successor = LiveModel(name, dataset, on_ready)

    def drop_successor(self) -> None:
        with self._lock:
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
        is_scoring = self.scoring is not None and self.scoring.is_due
        return is_scoring or self.status.phase in ("finding", "downloading", "loading")

    @property
    def milestone(self) -> tuple[int, int]:
        """Changes with each tenth of a split that is scored, and at its end."""
        scoring = self.scoring
        if scoring and scoring.is_due:
            done, total = scoring.progress
            return id(scoring), 10 * done // max(total, 1)
        return id(scoring), -1

    def score(self, title: str, decisions: Iterator[Decision], total: int) -> None:
        with self._lock:
            self.stop_scoring()
            self.scoring = self._tasks.ask(Scoring(title, decisions, total, self._answers))

    def stop_scoring(self) -> None:
        if (scoring := self.scoring) and scoring.is_due:
            scoring.finish(False)

    def answers(self, page: str, wanted: Sequence[Decision]) -> dict[str, Prediction]:
        """What is ready, by `answer_key`. The rest replaces the page's earlier wishes, and is done in order."""
        if self.status.phase == "off":
            return {}
        keyed = {answer_key(decision): decision for decision in wanted}
        ready = self._answers.known(keyed)
        with self._lock:
            earlier = self._tasks.drop(page)
            if earlier and earlier.left.keys() - keyed.keys():  # The viewer has moved on without an answer.
                priority.hold_back()
            self._owed.discard(page)
            if len(ready) < len(keyed) and self.status.phase not in ("cancelled", "failed"):
                self._owed.add(page)
                self._tasks.ask(Wishes(page, {key: keyed[key] for key in keyed if key not in ready}, self._answers))
        if self.answers_with_failure and (error := self.status.error):
            return {
                key: ready.get(key) or Prediction(its.case.id, its.question, error=error) for key, its in keyed.items()
            }
        return ready

    def has_learnt(self, decisions: Sequence[Decision]) -> set[str]:
        """Those that it was trained on, by `answer_key`."""
        return {answer_key(its) for its in decisions if self.learnt and self.learnt.has(*its)}

    def owes(self, page: str) -> bool:
        """Whether the page's last `answers` left out some that are to come."""
        return page in self._owed

    def experiment(
        self, key: str, trials: Callable[[], Sequence[Trial]], *, page: str = "", cancel: bool = False
    ) -> Experiment:
        """How far it has come. It goes on for as long as it is asked for, and after a cancel, from where it was.

        One in which a trial failed is forgotten once it has been returned, so that asking again tries again.
        """
        if self.status.error:
            raise KevuiError(f"{self.status.error} Then start the model again, from the menu at the top.")
        if self.status.phase in ("off", "cancelled"):
            raise KevuiError("This needs a model. Load one from the menu at the top.")
        earlier: Trying | None = self._tasks.get((Trying, key))
        task = self._tasks.ask(earlier or Trying(key, trials(), self._answers), pause=cancel)
        task.page, so_far = page, task.experiment
        if so_far.is_over and any(answer.error for answer in so_far.answers):
            self._tasks.drop(task.key)
        return so_far

    def wants_gpu(self, page: str) -> bool | str:
        return False

    def work_for(self, page: str) -> None:
        """For a model that works only inside a page's own request."""

    def _start(self) -> None:
        threading.Thread(target=self._load, daemon=True, name="model").start()

    def _load(self) -> None:
        worker = self._tasks.worker
        try:
            info = worker.call(loaded_model.load, self.asked_for, self.data, self._on_found, self._on_download)
            if self._on_ready and info.device == "server":
                worker.call(loaded_model.predict, [_GREETING])
            self._become_ready(info)
            if on_ready := self._on_ready:
                self._on_ready = None  # Otherwise it would keep the model before this one, and its answers, in memory.
                on_ready(self)
            self._tasks.start()
        except KevuiError as error:
            self._fail(error)

    def _become_ready(self, info: ModelInfo) -> None:
        self.learnt = trained.learnt_by(info.folder)
        self._update(info=info)
        if self.status.info:  # Otherwise it has been stopped meanwhile.
            self._answers.cache, self._answers.at_once = RunCache(self.cache_spec), info.at_once
        self._update(phase="ready")

    def _on_found(self, found: models.Found) -> None:
        self._update(phase="loading", name=found.name, settings=found.settings, stand_in=found.stand_in)

    def _on_download(self, done: int, total: int) -> None:
        self._update(phase="downloading" if done < total else "loading", download=(done, total))

    def _on_failure(self, task: Task[Any], error: Exception) -> None:
        """An experiment may fail alone, as when there is no room for its copy of the model."""
        if isinstance(error, WorkerDied) or not isinstance(task, Trying):
            self._fail(error)

    def _fail(self, error: Exception) -> None:
        self._update(phase="failed", error=str(error))
        self.stop_scoring()
        self._tasks.stop()

    def _update(self, **changes: Any) -> None:
        with self._lock:
            if self.status.phase not in ("off", "cancelled"):
                self.status = replace(self.status, **changes)
