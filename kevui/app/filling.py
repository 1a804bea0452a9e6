"""A fill in the app. Its work is done in other processes, while the page keeps asking how far it has come."""

import threading
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from kevui.app.jobs import Jobs
from kevui.errors import KevuiError
from kevui.process import priority
from kevui.process.progress import Progress, ignore
from kevui.process.steps import Steps
from kevui.process.worker import Worker
from kevui.storage.sources import Source
from kevui.storage.spot_checks import Subject
from kevui.workspace.commands import fill
from kevui.workspace.dataset import Dataset
from kevui.workspace.feedback import Activity, Feedback
from kevui.workspace.selection import Selection

if TYPE_CHECKING:
    from kevui.workspace.filling.report import Report

_AT_ONCE = 2
_KEPT = 16


class Order(NamedTuple):
    id: str
    """The page's, so that asking again does nothing twice."""
    author: str
    subject: Subject
    accuracy: float
    restart: bool
    shown: str | None
    """The digest of the preview that is to be filled."""


@dataclass
class Run:
    folder: Path
    worker: Worker = field(default_factory=lambda: Worker(priority.BACKGROUND))
    """Holds the model while a check starts, and no longer."""
    progress: tuple[int, int] = (0, 0)
    report: "Report | None" = None
    error: str | None = None
    over: threading.Event = field(default_factory=threading.Event)


class Fills:
    def __init__(self, jobs: Jobs) -> None:
        self._jobs, self._lock = jobs, threading.Lock()
        self._runs: dict[tuple[Path, str], Run] = {}

    def find(self, dataset: Dataset, id: str) -> Run | None:
        return self._runs.get((dataset.source.folder, id))

    def begin(self, dataset: Dataset, order: Order) -> Run:
        with self._lock:
            if run := self.find(dataset, order.id):
                return run
            if sum(not its.over.is_set() for its in self._runs.values()) >= _AT_ONCE:
                raise KevuiError("Other spot checks are being prepared. Try again when they are done.")
            for key in [key for key, its in self._runs.items() if its.over.is_set()][:-_KEPT]:
                del self._runs[key]
            run = self._runs[dataset.source.folder, order.id] = Run(dataset.source.folder)
        threading.Thread(target=self._work, args=(dataset, order, run), daemon=True, name="fill").start()
        return run

    def stop(self, dataset: Dataset | None = None) -> None:
        """Ends the checks that are starting: those of one dataset, or all."""
        for run in list(self._runs.values()):
            if dataset is None or run.folder == dataset.source.folder:
                run.worker.stop()

    def _work(self, dataset: Dataset, order: Order, run: Run) -> None:
        def note(done: int, total: int) -> None:
            run.progress = done, total

        try:
            (report,) = (None,) if order.restart else self._jobs.result(dataset, order.id, _go_on, order)
            run.report = report or run.worker.call(_start, dataset.source, dataset.format, order, note)
        except KevuiError as error:
            run.error = "The spot check was cancelled." if run.worker.is_stopped else str(error)
        finally:
            run.worker.stop()
            run.over.set()


class _Reporting(Feedback):
    def __init__(self, report: Progress) -> None:
        self._report = report

    def progress(self, activity: Activity) -> Progress:
        def now_and_then(done: int, total: int) -> None:
            if (total - done) % (total // 200 + 1) == 0:
                self._report(done, total)

        return now_and_then if activity == "predicting" else ignore


def _go_on(dataset: Dataset, order: Order) -> Steps[tuple["Report | None"]]:
    """In a tuple, since None would mean that the job is not done."""
    from kevui.workspace.filling.rounds import Filling

    yield 0, 1
    selection = Selection(dataset, order.author)
    return (Filling(selection, order.subject, order.accuracy, order.shown is None, order.shown).go_on(),)


def _start(source: Source, format: str | None, order: Order, report: Progress) -> "Report":
    subject = order.subject
    selection = Selection(
        Dataset(source, format), order.author, subject.split, subject.where, feedback=_Reporting(report)
    )
    return fill.fill(selection, subject, order.accuracy, preview=True, restart=order.restart)
