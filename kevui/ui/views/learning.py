"""What the probe that learns as people label has to tell a page."""

from typing import NamedTuple

from kevui.app.learning.live_learner import Phase
from kevui.ui.message import Message


class NextView(Message):
    ref: str
    position: int
    """In the list, as the server has it."""
    question: str
    reason: str


class HintView(NamedTuple):
    ref: str
    input: str
    """As in the question's view."""
    weights: list[float]


class Advice(Message):
    id: str
    cases: list[NextView]
    """The most useful first. Empty for a page in another order."""
    hints: list[HintView]


class CurvePoint(NamedTuple):
    labels: int
    accuracy: float
    low: float
    high: float


class CurveView(Message):
    question: str
    answers: int
    needed: int | None
    """How many `answers` it takes. None if the question has too few cases."""
    points: list[CurvePoint]


class LearningView(Message):
    phase: Phase
    progress: tuple[int, int]
    error: str | None
    left: int | None
    """How many of the list's decisions have no label, where it is ranked."""
    advice: Advice | None
    """None if the page has the latest."""
    curve: CurveView | None
    is_busy: bool
