"""What a run is given: cases, as plain values, and what the user asked for."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from kevui.decision import Case, Json, Question
from kevui.errors import KevuiError
from kevui.models.base import Decision
from kevui.models.probe import Example
from kevui.storage import jsontext


@dataclass(frozen=True)
class Request:
    model: str | None = None
    epochs: int | None = None
    seed: int = 0
    before: bool = False

    def __post_init__(self) -> None:
        if self.epochs is not None and not (type(self.epochs) is int and self.epochs >= 1):
            raise KevuiError(f"The number of epochs is {self.epochs}. Give a whole number, 1 or more.")
        if not (type(self.seed) is int and 0 <= self.seed < 2**32):
            raise KevuiError(f"The seed is {self.seed}. Give a whole number from 0 to {2**32 - 1:,}.")


@dataclass(frozen=True)
class Material:
    chosen: Sequence[Case]
    """In file order, with the gold that a Laya run learns: filled gold too, or that from before any correction."""
    held_out: Sequence[Case]
    """Validation and test, with the gold that people give them today."""
    examples: Sequence[Example]
    """For the probe: every case. Only the chosen ones have gold, and none of it is filled."""
    is_corrected: Callable[[Decision], bool]
    twinned: int
    """How many labelled held-out cases have a twin among the labelled cases that are chosen."""
    files: list[str]
    splits: list[str]
    where: str
    journal: dict[str, Json]


def labelled(cases: Iterable[Case]) -> Iterator[Decision]:
    return (Decision(case, name) for case in cases for name in case.questions if name in case.gold)


def as_trained(question: Question) -> Question:
    """Where keys are mere ids, a model reads only the options' texts. So in a row, those are the keys."""
    if not (question.text_only and question.type == "choice"):
        return question
    return replace(question, criteria=[str(option.description) for option in question.options], text_only=False)


def rows(decisions: Iterable[Decision]) -> Iterator[bytes]:
    """Lines for `laya-train`. They hold nothing but what is learnt, so their hash changes only when that does."""
    by_case: dict[int, tuple[Case, list[str]]] = {}
    for case, name in decisions:
        by_case.setdefault(id(case), (case, []))[1].append(name)
    for case, names in by_case.values():
        questions, gold = {}, {}
        for name in names:
            asked, weights = as_trained(case.questions[name]), case.gold[name]
            keys = asked.keys if len(set(asked.keys)) == len(asked.keys) else case.questions[name].keys
            ordered = (weights.get(key, 0.0) for key in case.questions[name].keys)
            questions[name], gold[name] = asked.typed(), {"probabilities": dict(zip(keys, ordered, strict=True))}
        yield jsontext.dumps({"state": case.state, "questions": questions, "gold": gold}).encode() + b"\n"
