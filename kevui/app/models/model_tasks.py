"""The work of a live model, most urgent first: what is on a screen, then experiments, then scoring a split."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Literal, NamedTuple

from kevui.app.models import loaded_model
from kevui.app.models.loaded_model import Trial
from kevui.app.models.model_answers import Answers, Keyed
from kevui.errors import KevuiError
from kevui.models.base import Decision, Prediction
from kevui.models.cache import answer_key
from kevui.process.progress import Pace
from kevui.process.tasks import Task
from kevui.process.worker import Worker


class Wishes(Task[None]):
    """The decisions that one page is waiting for. A step takes those of one case, so that pages take quick turns."""

    def __init__(self, page: str, decisions: Keyed, answers: Answers) -> None:
        super().__init__(key=page)
        self.page, self.left, self._answers = page, decisions, answers

    def step(self, worker: Worker) -> None:
        self.left = {key: its for key, its in self.left.items() if key not in self._answers.latest}
        if self.left:
            case = next(iter(self.left.values())).case
            first = islice(self.left.items(), self._answers.at_once)
            self._answers.work_out(worker, {key: its for key, its in first if its.case is case})
        else:
            self.finish()


class Experiment(NamedTuple):
    """Trials whose predictions are compared with the first one's, and the answers so far."""

    trials: Sequence[Trial]
    answers: Sequence[Prediction] = ()

    @property
    def is_over(self) -> bool:
        """If the first has failed, there is nothing to compare the rest with."""
        return len(self.answers) == len(self.trials) or bool(self.answers and self.answers[0].error)


class Trying(Task[None]):
    """Runs an experiment in full precision, so that rounding cannot pass for an effect."""

    rank = 1
    is_on_demand = True

    def __init__(self, key: str, trials: Sequence[Trial], answers: Answers) -> None:
        super().__init__(key=(Trying, key))
        self.experiment, self.page, self._answers = Experiment(trials), "", answers

    def step(self, worker: Worker) -> None:
        trials, answers = self.experiment
        some = trials[len(answers) :][: self._answers.at_once]
        self.record([*answers, *worker.call(loaded_model.try_out, some)])

    def record(self, answers: Sequence[Prediction]) -> None:
        self.experiment = Experiment(self.experiment.trials, answers)
        if self.experiment.is_over:
            self.finish()


class Scoring(Task[bool]):
    """Predicts a whole split. Starting again passes quickly over what is cached."""

    rank = 2

    def __init__(self, title: str, decisions: Iterator[Decision], total: int, answers: Answers) -> None:
        super().__init__(key=self)
        self.title, self.progress, self.errors = title, (0, total), 0
        self._decisions, self._answers, self._pace = decisions, answers, Pace()

    @property
    def state(self) -> Literal["running", "done", "stopped"]:
        return "running" if self.is_due else "done" if self.result else "stopped"

    @property
    def seconds_left(self) -> float | None:
        return self._pace.seconds_left(self.progress[1])

    def step(self, worker: Worker) -> None:
        try:
            decisions = list(islice(self._decisions, self._answers.at_once))
        except KevuiError:  # The file has gone or keeps changing, which the screen says elsewhere.
            self.finish(False)
            return
        keyed, (done, total) = {answer_key(decision): decision for decision in decisions}, self.progress
        was_cached = self._answers.work_out(worker, keyed)
        self.errors += sum(self._answers.latest[key].error is not None for key in keyed)
        self._pace.note(done + len(decisions), was_cached=was_cached)
        self.report(done + len(decisions), total)
        if not decisions:
            self.finish(True)
