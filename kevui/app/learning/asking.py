"""What a page asks of a learner. These run in the worker, and the app can name them without importing SciPy."""

from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING

from kevui.app.learning.advice import Estimate, Hint, Members, Ranking, Scope
from kevui.decision import Question
from kevui.storage.journal.entry import Address

if TYPE_CHECKING:
    from kevui.app.learning.hosted_learner import HostedLearner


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
