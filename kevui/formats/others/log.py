"""A log of System One calls. Each request is a case, and gains `gold` as in Laya's rows. The response is no gold."""

from dataclasses import replace

from kevui.decision import Case, Distribution, Json, Question
from kevui.formats.base import Edit, Format, Lose, Place, Row, Trainer
from kevui.formats.kev import KevFormat
from kevui.formats.laya import NESTED_TRAINER, LayaFormat
from kevui.formats.values import column

TRAINER = Trainer(
    "A trainer",
    readers="No trainer reads a log. For one, use `kevui convert`, as with `--to laya-train`. "
    "To see the logged answers, name the file as a model: `--model recorded:FILE`.",
)
_LAYA, _KEV = LayaFormat(NESTED_TRAINER.style), KevFormat()


class LogFormat(Format):
    name = "log"
    layout = "laya"

    def claims(self, row: Row) -> bool:
        return "request" in row and "response" in row and row.keys().isdisjoint(("questions", "record_id"))

    def trainer(self, row: Row) -> Trainer:
        return TRAINER

    def read(self, row: Row) -> Case:
        # A response shown as metadata would steer a labeler, and would travel into a trainer's rows.
        rest = {name: value for name, value in row.items() if name != "response"}
        if _is_supervised(row):
            return _KEV.read(rest)
        request = column(row, "request")
        rest.pop("request", None)
        case = _LAYA.read(rest | {"state": request.get("state"), "questions": column(request, "questions")})
        return replace(case, meta={**case.meta, "model": request["model"]}) if "model" in request else case

    def places(self, row: Row, question: Question) -> list[Place]:
        return (_KEV if _is_supervised(row) else _LAYA).places(row, question)

    def edits(self, row: Row, question: Question, gold: Distribution) -> list[Edit]:
        return (_KEV if _is_supervised(row) else _LAYA).edits(row, question, gold)

    def question_place(self, row: Row, name: str) -> Place:
        return ("request", "questions", name)

    def state_edits(self, row: Row, state: Json) -> list[Edit]:
        return [Edit(("request", "state"), state)]

    def rows(self, case: Case, lose: Lose) -> list[Row]:
        (row,) = _LAYA.rows(case, lose)
        request = {"state": row.pop("state"), "questions": row.pop("questions")}
        return [row | {"request": request, "response": None}]


def _is_supervised(row: Row) -> bool:
    """Gold that is already in the Kev fork's form stays readable, and is corrected where it is."""
    return "supervision" in row
