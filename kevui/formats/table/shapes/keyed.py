"""Rows as Laya has them, but with the questions in a file of their own. The gold is an object, by question id."""

from collections.abc import Iterable, Sequence

from kevui.decision import Distribution, Json, Question
from kevui.formats.base import Edit, Place, Row
from kevui.formats.laya import LayaFormat
from kevui.formats.table.shapes.base import Shape


class Keyed(Shape):
    """`{state, expected: {id: answer}}`, or the same under `gold`."""

    def __init__(self, field: str) -> None:
        self.name, self._field = f"{type(self).__name__.lower()}-{field}", field

    def claims(self, rows: Sequence[Row]) -> bool:
        return any(_group(row, self._field) for row in rows) and all("label" not in row for row in rows)

    def fits(self, row: Row) -> bool:
        return isinstance(row.get(self._field), dict | None)

    def fields(self, row: Row) -> Row:
        return {name: value for name, value in row.items() if name != self._field}

    def names(self, row: Row) -> Iterable[str]:
        return (name for name, label in _group(row, self._field).items() if label is not None)

    def questions(self, rows: Iterable[Row]) -> dict[str, Json]:
        return dict.fromkeys(name for row in rows for name in self.names(row))

    def given(self, row: Row, name: str) -> Json:
        label = _group(row, self._field).get(name)
        return row.get(name) if label is None else label

    def places(self, row: Row, question: Question) -> list[Place]:
        return [(self._field, question.id)]


class Weighted(Keyed):
    """`{state, gold: {id: {probabilities}}}`, perhaps with `expected` beside it."""

    def claims(self, rows: Sequence[Row]) -> bool:
        return any(weights_in(entry) for row in rows for entry in _group(row, "gold").values())

    def fields(self, row: Row) -> Row:
        return {name: value for name, value in row.items() if name not in ("gold", "expected")}

    def given(self, row: Row, name: str) -> Json:
        return _group(row, "gold").get(name) or _group(row, "expected").get(name)

    def labels(self, row: Row, name: str) -> Iterable[Json]:
        label = self.label(row, name)
        return weights_in(label) or [label]

    def holds_weights(self, row: Row) -> bool:
        return True

    def places(self, row: Row, question: Question) -> list[Place]:
        return LayaFormat().places(row, question)

    def edits(self, row: Row, question: Question, gold: Distribution, cell: Json) -> list[Edit]:
        return LayaFormat().edits(row, question, gold)


def weights_in(entry: Json) -> Row:
    return _group(entry, "probabilities") if isinstance(entry, dict) else {}


def _group(row: Row, name: str) -> Row:
    group = row.get(name)
    return group if isinstance(group, dict) else {}
