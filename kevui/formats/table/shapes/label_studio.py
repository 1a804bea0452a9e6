"""Label Studio's exports. A question is a `Choices` tag, and goes by the tag's name."""

import contextlib
from collections.abc import Iterable, Iterator, Sequence

from kevui.decision import Json, Question, as_text
from kevui.errors import Unreadable
from kevui.formats.base import Place, Row
from kevui.formats.table.shapes.base import OWN, Shape, majority, most_fit, objects, one_or_all
from kevui.formats.values import parse


class Tasks(Shape):
    """The JSON export: a task, with its `data` and all of its `annotations`."""

    name = "label-studio"
    keeps_answers = True

    def claims(self, rows: Sequence[Row]) -> bool:
        return most_fit(self, rows)

    def fits(self, row: Row) -> bool:
        return isinstance(row.get("data"), dict) and isinstance(row.get("annotations"), list)

    def fields(self, row: Row) -> Row:
        """The rest is about the project, or has models' guesses and drafts."""
        return {**row["data"], **{name: row[name] for name in ("id", "meta") if row.get(name) not in (None, {})}}

    def place_of(self, field: str) -> Place:
        return ("data", field)

    def names(self, row: Row) -> Iterable[str]:
        return dict.fromkeys(name for _, name, _ in _choices(row))

    def questions(self, rows: Iterable[Row]) -> dict[str, Json]:
        return dict.fromkeys(name for row in rows for name in self.names(row))

    def answers(self, row: Row, name: str) -> dict[str, Json]:
        return {_author(annotation): label for annotation, its, label in _choices(row) if its == name}

    def given(self, row: Row, name: str) -> Json:
        truths = [label for annotation, its, label in _choices(row) if its == name and annotation.get("ground_truth")]
        return majority(truths or self.answers(row, name).values())

    def places(self, row: Row, question: Question) -> list[Place]:
        """Label Studio keeps what is under `data` when the file is imported again."""
        return [("data", OWN + question.id)]


class FlatAnnotations(Shape):
    """The JSON-MIN, CSV and TSV exports: a row for each annotation."""

    name = "label-studio-flat"
    keeps_answers = True
    bookkeeping = frozenset(["annotator", "lead_time", "agreement", "was_cancelled"])

    def claims(self, rows: Sequence[Row]) -> bool:
        return any(map(self.fits, rows))

    def fits(self, row: Row) -> bool:
        return "annotator" in row and "annotation_id" in row

    def answers(self, row: Row, name: str) -> dict[str, Json]:
        return {as_text(row["annotator"]): self.given(row, name)}

    def given(self, row: Row, name: str) -> Json:
        if as_text(row.get("was_cancelled")).lower() == "true":
            return None
        cell = row.get(name)
        if isinstance(cell, str) and cell.startswith('{"choices"'):  # Several, in a CSV.
            with contextlib.suppress(Unreadable):
                cell = parse(cell, "The label")
        return one_or_all(cell["choices"]) if isinstance(cell, dict) and "choices" in cell else cell


def _choices(task: Row) -> Iterator[tuple[Row, str, Json]]:
    """Each annotation with a tag's name and its label. A skipped task's have none, and a span's are not the text's."""
    for annotation in objects(task.get("annotations")):
        for result in objects(None if annotation.get("was_cancelled") else annotation.get("result")):
            value = result.get("value")
            if isinstance(value, dict) and value.get("choices") and "start" not in value:
                yield annotation, as_text(result.get("from_name", "label")), one_or_all(value["choices"])


def _author(annotation: Row) -> str:
    who = annotation.get("completed_by")
    return as_text(who.get("id", who) if isinstance(who, dict) else annotation if who is None else who)
