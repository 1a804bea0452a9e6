"""Finds the nulls that Arrow adds. It gives every row's objects the keys of all rows, and a model then reads them."""

from collections import defaultdict
from collections.abc import Iterator

from kevui.decision import Case, Json
from kevui.errors import Finding
from kevui.formats.values import quote

_ROWS = 1000
_CAUSE = "Arrow pads rows in this way, as in Parquet files and what `datasets` exports."
_REMEDY = "If so, export it again with `state`, `questions` and `gold` as JSON strings."

_Place = tuple[str, ...]
"""Of an object: `state` and the keys that lead into it, or `options` and a question's id."""


class PaddingWatch:
    """A null may be meant, so only a pattern counts: every row has the same keys, and fills some that others do not."""

    def __init__(self) -> None:
        self._rows = 0
        self._keys: defaultdict[_Place, set[tuple[str, ...]]] = defaultdict(set)
        self._nulls: defaultdict[_Place, dict[str, int]] = defaultdict(dict)
        self._filled: defaultdict[_Place, set[str]] = defaultdict(set)

    def add(self, case: Case, line: int) -> None:
        self._rows += 1
        if self._rows > _ROWS:
            return
        choices = (its for its in case.questions.values() if its.type == "choice" and isinstance(its.criteria, dict))
        for place, fields in [*_objects(case.state, ("state",)), *((("options", q.id), q.criteria) for q in choices)]:
            self._keys[place].add(tuple(fields))
            for key, value in fields.items():
                if value is None:
                    self._nulls[place].setdefault(key, line)
                else:
                    self._filled[place].add(key)

    def findings(self) -> Iterator[Finding]:
        """One for the states, and one for the options."""
        padded: defaultdict[str, dict[str, int]] = defaultdict(dict)
        for place, nulls in self._nulls.items():
            if len(self._keys[place]) == 1:
                padded[place[0]] |= {key: line for key, line in nulls.items() if key in self._filled[place]}
        for kind, lines in padded.items():
            if lines:
                seen = (
                    f"The states' fields {quote([*lines])} are null in some rows, and a model reads those nulls."
                    if kind == "state"
                    else f"The options {quote([*lines])} are null in some rows, and may be other rows' options."
                )
                yield Finding("null-padding", "warning", f"{seen} {_CAUSE} {_REMEDY}", line=min(lines.values()))


def _objects(value: Json, place: _Place) -> Iterator[tuple[_Place, dict[str, Json]]]:
    if isinstance(value, dict):
        yield place, value
        for key, child in value.items():
            yield from _objects(child, (*place, key))
    elif isinstance(value, list):
        for child in value:
            yield from _objects(child, place)
