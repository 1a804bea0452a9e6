"""Row formats: how a row stores a case. A new format is one file and one line in `FORMATS`."""

from collections import Counter
from collections.abc import Iterable, Mapping
from itertools import islice

from kevui.errors import KevuiError
from kevui.formats.base import Format, Row
from kevui.formats.candidates import CandidatesFormat
from kevui.formats.dense import DenseFormat
from kevui.formats.kev import KevFormat
from kevui.formats.laya import EVALUATOR, NESTED_TRAINER, LayaFormat
from kevui.formats.options import OptionsFormat
from kevui.formats.others.log import LogFormat
from kevui.formats.others.one_question import OneQuestionFormat
from kevui.formats.values import ID_FIELDS

FORMATS: dict[str, Format] = {
    "kev": KevFormat(),
    "laya": LayaFormat(),
    "dense": DenseFormat(),
    "candidates": CandidatesFormat(),
    "options": OptionsFormat(),
}

LOG = LogFormat()
READ: dict[str, Format] = {"log": LOG, **FORMATS, "one-question": OneQuestionFormat()}
"""With those that no trainer takes, in the order in which they may claim a row."""

TARGETS = FORMATS | {"laya-train": LayaFormat(NESTED_TRAINER.style), "laya-evals": LayaFormat(EVALUATOR.style)}
"""What a conversion can write: each format in its usual style, and the styles that other programs need."""

UNLABELLED = "laya"
"""The format of bare requests, which could be in several."""

_VOTERS = 25
_BESIDE_QUESTIONS = frozenset([*ID_FIELDS, "state", "gold", "expected", "split", "meta", "_meta"])


def named(name: str, among: Mapping[str, Format] = READ) -> Format:
    if name not in among:
        raise KevuiError(f"There is no format `{name}`. Choose from {', '.join(among)}.")
    return among[name]


def claimant(row: Row) -> Format | None:
    """The format that the row is plainly in. An unlabelled request could be in several."""
    return next((candidate for candidate in READ.values() if candidate.claims(row)), None)


def detect(rows: Iterable[Row]) -> Format | None:
    """The format of most of the first rows that give theirs away."""
    votes = Counter(islice(filter(None, map(claimant, rows)), _VOTERS))
    return votes.most_common(1)[0][0] if votes else None


def holds_questions(row: Row) -> bool:
    """Whether the row is in one of these formats, be it broken. A table's columns may have the same names."""
    if "qdef" in row or "state_text" in row or (isinstance(row.get("state"), str | dict | list) and "questions" in row):
        return True
    if READ["one-question"].claims(row):
        return True
    values = [row.get(name) for name in ("questions", "options", "request")]
    return any(isinstance(its, dict | list) or (isinstance(its, str) and its.startswith("{")) for its in values)


def has_broken_questions(row: Row) -> bool:
    """Whether its `questions` cannot be a table's text, and it has no field that a case would not."""
    return not isinstance(row.get("questions", ""), str) and row.keys() - {"questions"} <= _BESIDE_QUESTIONS
