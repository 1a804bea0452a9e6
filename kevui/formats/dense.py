"""Rows with one typed question and a weight for each of its options."""

import hashlib
import json

from kevui.decision import Case, Distribution, Json, Question, as_text
from kevui.errors import Unreadable
from kevui.formats import losses, weights
from kevui.formats.base import Edit, Findings, Format, Lose, Place, Row, Trainer
from kevui.formats.typed import read_question
from kevui.formats.values import SOLE_QUESTION, case_id, column, metadata, number, quote

_FIELDS = ("split", "state", "qdef", "target", "label")


class DenseFormat(Format):
    name = "dense"
    layout = "answer-slot"
    has_one_question = True
    index_places = (("label",),)

    def claims(self, row: Row) -> bool:
        return "qdef" in row

    def trainer(self, row: Row) -> Trainer:
        return Trainer("The dense trainer", gzip=True)

    def read(self, row: Row) -> Case:
        if row.get("qdef") is None:
            raise Unreadable("no-questions", "The row has no `qdef`. Add it, or remove the row.")
        findings, questions, gold = Findings(), {}, {}
        try:
            questions[SOLE_QUESTION] = read_question(SOLE_QUESTION, column(row, "qdef"), findings, lenient=True)
            if found := _gold(row, questions[SOLE_QUESTION], findings):
                gold[SOLE_QUESTION] = found
        except Unreadable as error:
            findings.append(error.finding(SOLE_QUESTION))
        state = row.get("state")
        if not isinstance(state, str):
            findings.error("not-text", 'The trainer needs `state` as text. Write "" for an empty one.')
        state, split = "" if state is None else state, as_text(row.get("split") or "")
        return Case(case_id(row), state, questions, gold, metadata(row, *_FIELDS), split, findings.distinct())

    def places(self, row: Row, question: Question) -> list[Place]:
        return [("target",), ("label",)]

    def edits(self, row: Row, question: Question, gold: Distribution) -> list[Edit]:
        edits, index = [Edit(("target",), list(gold.values()))], question.keys.index(gold.top)
        if "label" in row or row.get("target") is None:
            edits.append(Edit(("label",), str(index) if isinstance(row.get("label"), str) else index))
        return edits

    def question_place(self, row: Row, name: str) -> Place:
        return ("qdef",)

    def rows(self, case: Case, lose: Lose) -> list[Row]:
        rows, state = [], "" if case.state in (None, [], {}) else as_text(case.state)
        source = as_text(case.meta.get("source") or case.meta.get("site") or "kevui")
        meta = losses.spare_metadata(case, _FIELDS, lose)
        meta.pop("source", None)
        if state and not isinstance(case.state, str):
            lose("structure")
        if len(case.questions) > 1:
            lose("grouping")
        for name, asked in case.questions.items():
            question, gold = losses.typed(asked, case.gold.get(name), lose)
            losses.without_evidence(case, question, lose)
            id = new_id(source, state, question.typed())
            origin = {} if case.id in ("", id) else {"from_case": case.id, "from_question": name}
            labels = {"target": list(gold.values()), "label": question.keys.index(gold.top)} if gold else {}
            row = {"source": source, "split": case.split, "state": state, "qdef": question.typed()}
            rows.append(row | labels | {"meta": meta | origin, "id": id})
        return rows


def new_id(source: str, state: str, qdef: Json) -> str:
    """Gold is no part of it, so a correction never changes it."""
    text = json.dumps([state, qdef], sort_keys=True, ensure_ascii=False)
    return f"{source}:{hashlib.sha1(text.encode(errors='surrogatepass'), usedforsecurity=False).hexdigest()[:16]}"


def _gold(row: Row, question: Question, findings: Findings) -> Distribution | None:
    target, label = row.get("target"), row.get("label")
    index = number(label)
    key = question.keys[int(index)] if index is not None and index in range(len(question.keys)) else None
    if target is None:
        if label is None:
            return None
        findings.error(
            "missing-field", "The trainer needs `target` beside `label`. Label the question again.", question.id
        )
        return Distribution.hard(question.keys, key) if key is not None else None
    try:
        gold = weights.read_weight_list(question, target, findings)
    except Unreadable as error:
        if error.code != "zero-gold":
            raise
        findings.warning(
            "zero-gold", "The weights sum to 0, which the trainer takes for uniform. Label it.", question.id
        )
        return Distribution(dict.fromkeys(question.keys, 1.0))
    if label is not None and key is None:
        findings.error("label-form", f"The label {quote(label)} is no option's index. Label the question.", question.id)
    elif key is not None and gold[key] < gold[gold.top] - 1e-9:
        message = f"The label is {quote(label)}, but the weights favour {question.keys.index(gold.top)}."
        findings.warning("label-mismatch", f"{message} Correct one of them.", question.id)
    return gold
