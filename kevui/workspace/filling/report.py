"""Where a spot check stands, as data and in a plain sentence."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import floor
from typing import NamedTuple

from kevui.analysis.vouching import CONFIDENCE, Verdict
from kevui.decision import Json
from kevui.workspace.filling.by_option import OptionRow

_NAMED = 5


class Asked(NamedTuple):
    case: str
    split: str
    question: str


@dataclass(frozen=True)
class Report:
    sentence: str
    remaining: int
    """The decisions that are left with no gold, outside validation and test."""
    answered: int = 0
    spot_check: Sequence[Asked] = ()
    filled: int = 0
    bound: float | None = None
    options: Sequence[OptionRow] = ()
    digest: str = ""
    """Equal for two reports only if they fill the same."""

    def to_json(self) -> dict[str, Json]:
        return {
            "spot_check": [its._asdict() for its in self.spot_check],
            "filled": self.filled,
            "remaining": self.remaining,
            "bound": self.bound,
            "answered": self.answered,
            "options": [its._asdict() for its in self.options],
        }

    def doubts(self) -> list[str]:
        """A line for each kind of doubt, with the first options that have it."""
        by_doubt: dict[str, list[str]] = {}
        has_several = len({row.question for row in self.options}) > 1
        for row in self.options:
            if row.doubt:
                by_doubt.setdefault(row.doubt, []).append(f"{row.question}: {row.key}" if has_several else row.key)
        return [
            f"{doubt.capitalize()}: {', '.join(names[:_NAMED])}"
            + (f" and {len(names) - _NAMED:,} more." if names[_NAMED:] else ".")
            for doubt, names in by_doubt.items()
        ]


def percent(share: float) -> str:
    """Rounded down, so that a promise is never overstated."""
    return f"{floor(share * 1000 + 1e-6) / 10:g}%"


def asking(awaited: int, answered: int) -> str:
    so_far = f", after {answered:,} so far" if answered else ""
    return f"The spot check needs {awaited:,} unaided {'answer' if awaited == 1 else 'answers'}{so_far}."


def promise(filled: int, bound: float, remaining: int, *, is_made: bool) -> str:
    sure = f"with {percent(CONFIDENCE)} confidence, at least {percent(bound)} of them are right"
    if is_made:
        return f"Filled {filled:,} decisions, which leaves {remaining:,}: {sure}."
    return f"The model can fill {filled:,} decisions, which leaves {remaining:,}: {sure}."


def shortfall(verdict: Verdict, accuracy: float, pool: int, unknown: int, void: int) -> str:
    """Why nothing is filled, and what to do. `void` counts those of the sample that could not be judged."""
    if not unknown:
        return "There is nothing to fill: no decision of this selection is unlabelled, outside validation and test."
    start, lower = f"Nothing can be filled at {percent(accuracy)}", "or ask for a lower accuracy"
    if not verdict.answers and not verdict.tried:
        return f"{start}: {unknown:,} unlabelled decisions are too few to be worth a check. Label them, {lower}."
    remedy = f"Label more and ask again, which starts a new check, {lower}."
    if not verdict.answers:
        return f"{start}: this check has had all the answers that it may ask for. {remedy}"
    right = verdict.answers - verdict.misses
    seen = f"the model was right on {right:,} of {verdict.answers:,} ({percent(right / verdict.answers)})"
    among = f"drawn from its {verdict.tried:,} surest" if verdict.tried < pool else "drawn from all its answers"
    close = ", which is too close to be sure" if right / verdict.answers >= accuracy else ""
    unjudged = (
        f" {void:,} of them count against it, as they were flagged, changed or not answered unaided." if void else ""
    )
    return f"{start}: {seen} {among}{close}.{unjudged} {remedy}"
