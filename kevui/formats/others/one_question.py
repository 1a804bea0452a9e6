"""Rows with one typed `question`, and its answer as `label` or `expected`, as in some of Laya's benchmarks."""

from kevui.decision import Case, Distribution, Json, Question
from kevui.errors import Unreadable
from kevui.formats import losses, weights
from kevui.formats.base import Edit, Findings, Format, Lose, Place, Row, Trainer
from kevui.formats.typed import read_questions
from kevui.formats.values import SOLE_QUESTION, case_id, metadata

TRAINER = Trainer("A trainer", readers="No trainer reads rows with one `question`. For one, use `kevui convert`.")
_ANSWERS = ("label", "expected", "gold")


class OneQuestionFormat(Format):
    name = "one-question"
    layout = "laya"
    has_one_question = True

    def claims(self, row: Row) -> bool:
        question = row.get("question")
        return "state" in row and "questions" not in row and isinstance(question, dict) and "type" in question

    def trainer(self, row: Row) -> Trainer:
        return TRAINER

    def read(self, row: Row) -> Case:
        if row.get("question") is None:
            raise Unreadable("no-questions", "The row has no `question`. Add one, or remove the row.")
        findings, gold = Findings(), {}
        questions = read_questions({SOLE_QUESTION: row["question"]}, findings)
        first, *others = _answers(row) or [None]
        if questions and first is not None:
            try:
                gold[SOLE_QUESTION] = weights.read_label(questions[SOLE_QUESTION], first)
                for label in others:
                    weights.check_label(questions[SOLE_QUESTION], label, gold[SOLE_QUESTION], findings)
            except Unreadable as error:
                findings.append(error.finding(SOLE_QUESTION))
        if (state := row.get("state")) is None:
            findings.error("no-state", "The row has no `state`, so a trainer cannot use it. Add one.")
        meta, state = metadata(row, "state", "question", *_ANSWERS), "" if state is None else state
        return Case(case_id(row), state, questions, gold, meta, findings=findings.distinct(), holds_soft_gold=False)

    def places(self, row: Row, question: Question) -> list[Place]:
        return [(name,) for name in _ANSWERS if name in row] or [("label",)]

    def edits(self, row: Row, question: Question, gold: Distribution) -> list[Edit]:
        """A new label is the key as text, which those benchmarks ask for."""
        places = self.places(row, question)
        return [Edit(its, weights.label_like(question, gold.top, row.get(its[0], ""))) for its in places]

    def question_place(self, row: Row, name: str) -> Place:
        return ("question",)

    def rows(self, case: Case, lose: Lose) -> list[Row]:
        rows, meta = [], losses.spare_metadata(case, ("state", "question", "questions", *_ANSWERS), lose)
        if len(case.questions) > 1:
            lose("grouping")
        for name, asked in case.questions.items():
            question, gold = losses.typed(asked, case.gold.get(name), lose)
            losses.without_evidence(case, question, lose)
            if gold and not gold.is_hard:
                lose("soft-gold")
            row = {"id": f"{case.id}.{name}" if len(case.questions) > 1 else case.id, "state": case.state}
            rows.append(row | {"question": question.typed()} | ({"label": gold.top} if gold else {}) | meta)
        return rows


def _answers(row: Row) -> list[Json]:
    return [row[name] for name in _ANSWERS if row.get(name) is not None]
