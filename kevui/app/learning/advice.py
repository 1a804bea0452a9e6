"""What a learner tells a page: the next cases, hints and the curve."""

from typing import NamedTuple

from kevui.storage.journal.entry import Address
from kevui.workspace.query.runs import Chosen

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
