"""What every shape of a table's rows provides. As it stands, it is the plain one, with a column for each question."""

from collections import Counter
from collections.abc import Iterable, Sequence

from kevui.decision import Distribution, Json, Question
from kevui.formats.base import Edit, Place, Row
from kevui.formats.table.cells import is_blank

OWN = "kevui_"
"""Starts the name of a column for corrections, where a label is an annotator's word and has to stay. It wins."""


class Shape:
    name = "plain"
    keeps_answers = False
    """Whether labels are named annotators' answers. They then count as votes."""
    bookkeeping: frozenset[str] = frozenset()
    """The tool's own columns, which are neither text nor labels."""

    def claims(self, rows: Sequence[Row]) -> bool:
        """Whether a file that starts with these rows has this shape."""
        return False

    def fits(self, row: Row) -> bool:
        """A row that does not is plain, as a new case or a split from elsewhere may be."""
        return True

    def of(self, row: Row) -> "Shape":
        return self if self.fits(row) else PLAIN

    def fields(self, row: Row) -> Row:
        """What may be text or metadata. A correction changes none of it, but for the columns of labels."""
        return row

    def place_of(self, field: str) -> Place:
        """Where one of the `fields` lies in the row."""
        return (field,)

    def names(self, row: Row) -> Iterable[str]:
        """The questions that the row has labels for, apart from its plain columns."""
        return ()

    def questions(self, rows: Iterable[Row]) -> dict[str, Json] | None:
        """As they would be written, from all rows. None, without reading any, if only the columns can tell."""
        return None

    def answers(self, row: Row, name: str) -> dict[str, Json]:
        """The labels by annotator. An empty name stands for the one whose file this is."""
        return {}

    def given(self, row: Row, name: str) -> Json:
        """The label that the row came with."""
        return row.get(name)

    def label(self, row: Row, name: str) -> Json:
        corrected = self.fields(row).get(OWN + name)
        return self.given(row, name) if corrected is None or is_blank(corrected) else corrected

    def labels(self, row: Row, name: str) -> Iterable[Json]:
        """All that show what options there are."""
        return (*self.answers(row, name).values(), self.label(row, name))

    def holds_weights(self, row: Row) -> bool:
        return False

    def places(self, row: Row, question: Question) -> list[Place]:
        return [(self.column_for(row, question.id),)]

    def column_for(self, row: Row, name: str) -> str:
        """Where a correction goes in a flat row."""
        return OWN + name if self.keeps_answers or OWN + name in row else name

    def edits(self, row: Row, question: Question, gold: Distribution, cell: Json) -> list[Edit]:
        """`cell` is the gold's top key, as the table spells it."""
        return [Edit(place, cell) for place in self.places(row, question)]

    def flat(self, row: Row) -> Row:
        """The row as plain columns."""
        fields = self.fields(row)
        corrected = (name.removeprefix(OWN) for name in fields if name.startswith(OWN))
        labels = {name: self.label(row, name) for name in (*self.names(row), *corrected)}
        return {name: cell for name, cell in fields.items() if not name.startswith(OWN)} | labels


class AnnotatorFiles(Shape):
    """doccano exports a file for each annotator, and each has all of the texts."""

    name = "annotator-files"
    keeps_answers = True

    def answers(self, row: Row, name: str) -> dict[str, Json]:
        return {"": row.get(name)}


PLAIN = Shape()


def most_fit(shape: Shape, rows: Sequence[Row]) -> bool:
    return 2 * sum(map(shape.fits, rows)) > len(rows)


def majority(labels: Iterable[Json]) -> Json:
    """None for a tie."""
    given = list(labels)
    ranked = Counter(map(repr, given)).most_common(2)
    if not ranked or (len(ranked) > 1 and ranked[0][1] == ranked[1][1]):
        return None
    return next(label for label in given if repr(label) == ranked[0][0])


def one_or_all(labels: Json) -> Json:
    """Tools keep a choice in a list, since some projects allow several."""
    return labels[0] if isinstance(labels, list) and len(labels) == 1 else labels


def objects(value: Json) -> list[Row]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []
