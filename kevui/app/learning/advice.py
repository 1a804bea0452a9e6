"""What a page asks of a learner: the next cases, hints and the curve. These functions run in the worker."""

from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING, NamedTuple

from kevui.decision import Question
from kevui.storage.journal.entry import Address
from kevui.workspace.query.runs import Chosen

if TYPE_CHECKING:
    from kevui.app.learning.hosted_learner import HostedLearner

Members = list[tuple[list[Address], Chosen]]
"""A search's runs, without their files' indexes."""


class Scope(NamedTuple):
    """The cases that are ordered."""

    split: str | None
    search: str = ""
    """The id of a search's listing. Empty for the whole split."""


class Next(NamedTuple):
    address: Address
    question: str
    reason: str


class Hint(NamedTuple):
    address: Address
    question: str
    input: str
    """Names the decision as it was read, so that the hint cannot show on other options."""
    weights: list[float]


class Ranking(NamedTuple):
    cases: list[Next]
    left: int
    """How many decisions of the scope have no label."""
    hints: list[Hint]


class Estimate(NamedTuple):
    question: str
    answers: int
    """The size of the random sample so far."""
    needed: int | None
    """The size from which there are `points`. None if the question has too few cases ever to reach it."""
    points: list[tuple[int, float, float, float]]
    """Labels, accuracy, and the two ends of its interval."""


def rank(
    learner: "HostedLearner", scope: Scope, members: Members | None, passed: Collection[Address], count: int
) -> Ranking | None:
    """None if it needs a search's `members`. They may be many, so they are sent only then."""
    return learner.ranking(scope, members, passed, count)


def hints(learner: "HostedLearner", addresses: Sequence[Address]) -> list[Hint]:
    return learner.hints(addresses)


def estimate(learner: "HostedLearner", question: Question) -> Estimate | None:
    from kevui.workspace.learning import curve, sample

    if (task := learner.corpus.task_of(question)) is None:
        return None
    found, needed = learner.curves.of(task), curve.FEWEST_ANSWERS
    points = [(its.labels, its.accuracy, float(its.low), float(its.high)) for its in found.points]
    return Estimate(question.id, found.answers, needed if len(sample.set_aside(task)) >= needed else None, points)
