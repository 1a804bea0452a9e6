"""A Parquet struct has the fields of all rows, so each row's `criteria` gains the others' options, as nulls.

A null is also how an option with no description is written. The rest of the file tells the two apart.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from kevui.decision import Json
from kevui.formats.base import Row
from kevui.formats.typed import STRUCT_FIELDS


class Padding:
    def __init__(self, rows: Iterable[Row]) -> None:
        """It reads all of a file's rows first, to learn which options have descriptions."""
        self.unvouched: set[str] = set()
        """The options that were kept, though their row has neither a description nor gold for them."""
        self._described: defaultdict[str, set[str]] = defaultdict(set)
        for row in rows:
            for name, question in _choices(row):
                self._described[name].update(key for key, text in question["criteria"].items() if text is not None)

    def remove(self, row: Row) -> None:
        for name, question in _choices(row):
            criteria = question["criteria"]
            golds = (_at(row, "gold", name, "probabilities"), question.get("target"))
            weighings = [its for its in golds if isinstance(its, dict)]
            weights = {key: weight for its in weighings for key, weight in its.items() if weight is not None}
            labels = [question.get("label"), _at(row, "expected", name), _at(row, "supervision", name, "gold")]
            named = {*weights, *(str(label) for label in labels if label is not None)}
            doubtful = {key for key, text in criteria.items() if text is None and key not in named}
            # A gold that writes out its zeros lists all of its own options, so the others are padding.
            padding = doubtful if 0 in weights.values() else doubtful & self._described[name]
            if padding and len(padding) < len(criteria):
                question[STRUCT_FIELDS] = list(criteria)
                question["criteria"] = {key: text for key, text in criteria.items() if key not in padding}
                for its in weighings:
                    for key in padding:
                        its.pop(key, None)
                doubtful -= padding
            self.unvouched |= doubtful
        # A dense row's weights go by position, so with fewer options they could land on the wrong ones.
        if _is_choice(row.get("qdef")):
            self.unvouched.update(key for key, text in row["qdef"]["criteria"].items() if text is None)


def _choices(row: Row) -> Iterator[tuple[str, dict[str, Json]]]:
    questions = row.get("questions") or _at(row, "request", "questions")
    if isinstance(questions, dict):
        yield from ((name, question) for name, question in questions.items() if _is_choice(question))


def _is_choice(question: Json) -> bool:
    return str(_at(question, "type")).lower() == "choice" and isinstance(question.get("criteria"), dict)


def _at(value: Json, *keys: str) -> Json:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value
