"""Prodigy's `db-out`. A task offers `options`, or else one `label` to say yes or no to."""

from collections.abc import Iterable, Sequence

from kevui.decision import Distribution, Json, Question, as_text
from kevui.errors import KevuiError
from kevui.formats.base import Edit, Place, Row
from kevui.formats.table.questions import INSTRUCTIONS
from kevui.formats.table.shapes.base import OWN, Shape, most_fit, objects, one_or_all
from kevui.formats.values import quote

CHOICE = "accept"
"""The id of the question that has the options. A yes-or-no question goes by its label."""

_VERDICTS = {"accept": True, "reject": False, "ignore": None}


class Prodigy(Shape):
    name = "prodigy"
    keeps_answers = True

    def claims(self, rows: Sequence[Row]) -> bool:
        return most_fit(self, rows) and any(_options(row) or row.get("answer") or "_task_hash" in row for row in rows)

    def fits(self, row: Row) -> bool:
        is_binary = isinstance(row.get("label"), str) and as_text(row.get("answer")) in (*_VERDICTS, "")
        is_task = isinstance(row.get("_task_hash"), int) or (bool(_options(row)) and "text" in row)
        return "state" not in row and (is_binary or is_task)

    def fields(self, row: Row) -> Row:
        left_out = {"options", "accept"} if _options(row) else {"label"}
        if not _annotator(row):  # A correction then goes there.
            left_out.add("answer")
        return {name: value for name, value in row.items() if name not in left_out}

    def names(self, row: Row) -> Iterable[str]:
        if _options(row):
            return [CHOICE]
        return [row["label"].strip()] if isinstance(row.get("label"), str) and row["label"].strip() else []

    def questions(self, rows: Iterable[Row]) -> dict[str, Json]:
        asked: dict[str, Json] = {}
        options: dict[str, Json] = {}
        for row in filter(self.fits, rows):
            for name in self.names(row):
                asked[name] = {"type": "noul", "instructions": f"Does the label {name} apply?"}
            for option in _options(row):
                key, text = as_text(option["id"]).strip(), option.get("text")
                described = None if text == key else text
                if options.setdefault(key, described) != described:
                    raise KevuiError(
                        f"The option {quote(key)} is {quote(options[key] or key)} in one task and {quote(text)} in"
                        " another, and a table's cases share their options. Write these rows in the `options` format."
                    )
        choice = {"type": "choice", "instructions": INSTRUCTIONS, "criteria": options}
        return asked | ({CHOICE: choice} if options else {})

    def answers(self, row: Row, name: str) -> dict[str, Json]:
        return {who: self.given(row, name)} if (who := _annotator(row)) else {}

    def given(self, row: Row, name: str) -> Json:
        """Options may be ticked in a task that was turned down, or that only a model has seen."""
        verdict = _VERDICTS.get(as_text(row.get("answer")))
        if name not in self.names(row):
            return None
        if not _options(row):
            return verdict
        return one_or_all(row.get("accept")) if verdict else None

    def places(self, row: Row, question: Question) -> list[Place]:
        is_tasks_own = question.id in self.names(row) and (question.type == "noul") != bool(_options(row))
        if _annotator(row) or OWN + question.id in row or not is_tasks_own:
            return [(OWN + question.id,)]
        return [("accept",), ("answer",)] if _options(row) else [("answer",)]

    def edits(self, row: Row, question: Question, gold: Distribution, cell: Json) -> list[Edit]:
        if ("answer",) not in self.places(row, question):
            return super().edits(row, question, gold, cell)
        if not _options(row):
            return [Edit(("answer",), "accept" if gold.top == "true" else "reject")]
        id = next((option["id"] for option in _options(row) if as_text(option["id"]) == gold.top), cell)
        return [Edit(("accept",), [id]), Edit(("answer",), "accept")]


def _options(row: Row) -> list[Row]:
    return [option for option in objects(row.get("options")) if "id" in option]


def _annotator(row: Row) -> str:
    return as_text(row.get("_annotator_id") or row.get("_session_id") or "")
