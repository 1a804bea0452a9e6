"""Starts a run, here or in a process of its own, or only says what it would do."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any

from kevui.decision import Json
from kevui.errors import KevuiError
from kevui.process import detached
from kevui.process.progress import ignore
from kevui.storage.journal.entry import Address
from kevui.storage.runs import Run
from kevui.storage.sources import Source
from kevui.training.material import Request
from kevui.workspace.dataset import Dataset
from kevui.workspace.feedback import Feedback
from kevui.workspace.selection import Selection
from kevui.workspace.training import gathering

if TYPE_CHECKING:
    from kevui.training.preflight import Preflight


@dataclass(frozen=True)
class Order:
    """All that a run needs. It can be pickled, and the functions below then open the dataset themselves."""

    source: Source
    format: str | None
    author: str
    request: Request = field(default_factory=Request)
    split: str | None = None
    where: str = ""
    among: frozenset[Address] | None = None
    """What `where` selects, as its models are not at hand in another process."""

    @classmethod
    def of(cls, selection: Selection, request: Request) -> "Order":
        if not selection.is_owner:
            raise KevuiError("Only an owner can train.")
        dataset, among = selection.dataset, frozenset(selection.addresses()) if selection.where.strip() else None
        return cls(dataset.source, dataset.format, selection.author, request, selection.split, selection.where, among)

    def opened(self) -> Dataset:
        return Dataset(self.source, self.format)


def preflight(order: Order, dataset: Dataset | None = None) -> dict[str, Json]:
    """What `--dry-run` prints. It reads the whole dataset and may import torch, so an app calls it in a worker."""
    return _ready(order, dataset or order.opened()).to_json()


def train(order: Order, dataset: Dataset, feedback: Feedback, started: Callable[[Run], None] = ignore) -> Run:
    """In this process. What is refused raises, and once it has started, its `status` says how it ended."""
    with dataset.runs.turn():
        ready = _ready(order, dataset)
        feedback.skipped(dataset.skipped())
        feedback.tell(ready.sentence)
        for note in ready.run.notes:
            feedback.warn(note)
        from kevui.training import running

        meters = feedback.progress("downloading"), feedback.progress("embedding"), feedback.progress("training")
        run = running.train(ready, dataset.runs, order.author, running.Watcher(started, *meters))
    for note in run.notes[len(ready.run.notes) :]:
        feedback.warn(note)
    return run


def detach(order: Order, feedback: Feedback) -> Run:
    """Returns once the run has started, in a process of low priority that outlives this one."""
    run: Run = detached.start(partial(_train_detached, order), lambda kind, said: getattr(feedback, kind)(said))
    return run


def _ready(order: Order, dataset: Dataset) -> "Preflight":
    material = gathering.gather(dataset, order.split, order.where, order.among, order.request.before)
    from kevui.training.preflight import preflight

    return preflight(material, order.request, dataset.runs)


def _train_detached(order: Order, send: detached.Send) -> None:
    relay: Any = Feedback()
    relay.tell, relay.warn = partial(send, "tell"), partial(send, "warn")
    train(order, order.opened(), relay, partial(send, detached.STARTED))
