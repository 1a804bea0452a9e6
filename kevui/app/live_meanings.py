"""Search by meaning in a running app. It goes by the embeddings so far, and has the rest made in the background."""

import contextlib
import threading
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar
from weakref import WeakSet

from kevui.app.learning.live_learner import LiveLearner, Stepping
from kevui.decision import Question
from kevui.errors import KevuiError
from kevui.process.steps import Steps, finished
from kevui.storage.journal.entry import Address
from kevui.workspace.dataset import Dataset
from kevui.workspace.query.nearness import NEEDS_ENCODER, Search, Sought

if TYPE_CHECKING:
    from kevui.workspace.learning.learner import Learner
    from kevui.workspace.learning.meanings import Meanings, Rows

T = TypeVar("T")

_FEW = 64
"""If no more than this many lack an embedding, a search waits for them."""

_awaited: WeakSet[Stepping[None]] = WeakSet()


class Coverage(NamedTuple):
    cases: int
    lacking: int

    @property
    def notice(self) -> str | None:
        so_far = f"This goes by the {self.cases - self.lacking:,} of {self.cases:,} cases that are embedded so far."
        return f"{so_far} The rest are on their way." if self.lacking else None


def rank(
    learner: LiveLearner, dataset: Dataset, search: Search, among: Sequence[Address]
) -> tuple[list[int], str | None]:
    """As `nearness.Rank`, with what the viewer should know."""
    return _asked(learner, dataset, _rank, search, list(map(tuple, among)))  # Plain tuples are pickled far sooner.


def open_near(
    learner: LiveLearner, dataset: Dataset, own: Address, question: Question, barred: Sequence[Address], most: int
) -> tuple[dict[Address, float], str | None]:
    """The other cases of its split that have no label for this question, nearest first, each with its likeness."""
    return _asked(learner, dataset, _open_near, own, question, list(map(tuple, barred)), most)


def _asked(
    learner: LiveLearner, dataset: Dataset, work: Callable[..., tuple[T, Coverage]], *arguments: Any
) -> tuple[T, str | None]:
    try:
        learner.wait_until_usable()
    except KevuiError as error:
        raise KevuiError(f"{NEEDS_ENCODER} {error}") from None
    found, coverage = learner.call(work, *arguments)
    if coverage.lacking and (task := learner.ask(_embed_all, version=dataset.version())) not in _awaited:
        _awaited.add(task)
        threading.Thread(target=_see_through, args=[learner, task], daemon=True, name="embedding").start()
    return found, coverage.notice


def _see_through(learner: LiveLearner, task: Stepping[None]) -> None:
    """The task goes on only while someone waits for it. If it fails, the next search says why, or starts it again."""
    with contextlib.suppress(KevuiError):
        learner.wait(task)


# What follows runs in the learner's worker.


def _rank(learner: "Learner", search: Search, among: Sequence[Address]) -> tuple[list[int], Coverage]:
    known = _meanings(learner)
    coverage = _take_in(learner, known, rows := known.rows(among))
    return known.matching(search, rows), coverage


def _open_near(
    learner: "Learner", own: Address, question: Question, barred: Sequence[Address], most: int
) -> tuple[dict[Address, float], Coverage]:
    from kevui.workspace.learning import meanings, sample

    task, known = learner.corpus.task_of(question), _meanings(learner)
    if task is None or own not in task.places:
        raise KevuiError("The probe has not read this question of this case. Press R, and try again.")
    is_free = task.is_open() & ~task.among([own, *barred])
    is_free[sample.set_aside(task)] = False  # The curve needs answers to those that were given one at a time.
    split, free = task.members[task.places[own]].split, (task.members[n] for n in is_free.nonzero()[0].tolist())
    coverage = _take_in(learner, known, rows := known.rows(its.address for its in free if its.split == split))
    likeness = known.likeness(Sought((own,)), rows)
    return {known.cases[rows[n]].address: float(likeness[n]) for n in meanings.nearest(likeness, most)}, coverage


def _embed_all(learner: "Learner") -> Steps[None]:
    while len(rows := (known := _meanings(learner)).lacking()):
        for progress in known.embed(rows):
            yield progress
            if _meanings(learner) is not known:
                break


def _meanings(learner: "Learner") -> "Meanings":
    from kevui.workspace.learning import meanings

    return meanings.of(learner)


def _take_in(learner: "Learner", known: "Meanings", rows: "Rows") -> Coverage:
    """Whatever can be had at once: what the probe has embedded, and what an earlier run has left in the cache."""
    atlas, lacking = learner.ready_atlas, known.lacking(rows)
    known.recall(lacking.compress([known.cases[row].text in atlas for row in lacking.tolist()]))
    if not known.has_recalled:
        known.has_recalled = True
        known.recall(known.lacking())
    lacking = known.lacking(rows)
    if len(lacking) <= _FEW or len(lacking) == len(rows):
        finished(known.embed(lacking[:_FEW]))
    return Coverage(len(rows), len(known.lacking(rows)))
