"""What a run is going to do, and the refusal of one that cannot learn."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from kevui.decision import Json
from kevui.errors import KevuiError
from kevui.models.base import Decision
from kevui.process.progress import Progress

FEWEST = 10
"""Laya holds a tenth of the decisions back to calibrate on, so with fewer it has none."""


@dataclass(frozen=True)
class Listener:
    """What a trainer reports to. Any of these may raise, to stop it."""

    download: Progress
    embed: Progress
    step: Callable[[int, float], None]
    """Takes the epoch and the loss."""
    tick: Callable[[], None]


@dataclass(frozen=True)
class Verdict:
    """What a trainer has to say of its work."""

    notes: list[str] = field(default_factory=list)
    collapse: str | None = None
    """Why it takes the model to have collapsed to the prior."""


class Trainer(Protocol):
    """Making one is the preflight: it is quick, writes nothing, and refuses what it cannot train."""

    base: str
    decisions: list[Decision]
    """Those that it will learn from."""
    dropped: int
    settings: dict[str, Json]
    device: str
    steps: int
    seconds: float
    notes: list[str]

    def train(self, rows: Path, scratch: Path, out: Path, listener: Listener) -> Verdict:
        """Write a checkpoint to the new folder `out`."""


def answers_by_question(decisions: Iterable[Decision]) -> dict[str, set[str]]:
    found: defaultdict[str, set[str]] = defaultdict(set)
    for case, name in decisions:
        found[name].add(case.gold[name].top)
    return dict(found)


def check_labels(decisions: Sequence[Decision], *, before: bool, filled: int = 0) -> list[str]:
    """Returns notes on the questions that have nothing to teach. `filled` counts the gold that is left out for that."""
    if len(decisions) < FEWEST:
        had = "had gold before any correction" if before else "to train on have gold"
        count = f"Only {len(decisions)} of the decisions" if decisions else "None of the decisions"
        remedy = "Leave out --before." if before else "Label more: `kevui next` lists the most useful."
        unused = f" The probe does not learn from the {filled:,} that are filled." if filled and not before else ""
        raise KevuiError(f"{count} {had}, and a run needs at least {FEWEST}.{unused} {remedy}")
    answers = answers_by_question(decisions)
    alike = [f"Every label of `{name}` is `{min(tops)}`" for name, tops in answers.items() if len(tops) == 1]
    if len(alike) == len(answers):
        raise KevuiError(f"{alike[0]}, so there is nothing to learn. Label cases that have other answers too.")
    return [f"{its}, so the model can only learn to say that." for its in alike[:5]]


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def duration(seconds: float) -> str:
    if seconds < 55:
        return counted(max(5, 5 * round(seconds / 5)), "second")
    return counted(round(seconds / 60), "minute") if seconds < 5400 else counted(round(seconds / 3600), "hour")
