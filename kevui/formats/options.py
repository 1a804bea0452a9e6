"""Rows with one question, a list of option texts, and the index of the right one."""

from kevui.decision import Case, Distribution, Json, Question
from kevui.errors import Unreadable
from kevui.formats import losses, weights
from kevui.formats.base import Edit, Findings, Format, Lose, Place, Row, Trainer
from kevui.formats.reasking import Reasking
from kevui.formats.text import compact, option_texts
from kevui.formats.typed import check_option_count
from kevui.formats.values import SOLE_QUESTION, case_id, kind_of, metadata, quote

_FIELDS = ("state", "question", "options", "label")


class OptionsFormat(Format):
    name = "options"
    layout = "sections"
    has_one_question = True
    has_option_keys = False

    def claims(self, row: Row) -> bool:
        return "options" in row and "questions" not in row

    def trainer(self, row: Row) -> Trainer:
        return Trainer("The trainer")

    def read(self, row: Row) -> Case:
        if "options" not in row:
            raise Unreadable("no-questions", "The row has no `options`. Add them, or remove the row.")
        findings, questions, gold = Findings(), {}, {}
        try:
            question = questions[SOLE_QUESTION] = _question(row, findings)
            if row.get("label") is not None:
                gold[SOLE_QUESTION] = weights.read_label(question, row["label"])
                if type(row["label"]) is not int:
                    message = f"The trainer needs the label {quote(row['label'])} as an integer. Write it as one."
                    findings.error("label-form", message, SOLE_QUESTION)
        except Unreadable as error:
            findings.append(error.finding(SOLE_QUESTION))
        if row.get("state") is None:
            remedy = 'If its text is in another field, rename that. If it has none, write "state": "".'
            findings.warning("no-state", f"The row has no `state`, so a model reads only the question. {remedy}")
        state, meta = "" if row.get("state") is None else row["state"], metadata(row, *_FIELDS)
        return Case(case_id(row), state, questions, gold, meta, findings=findings.distinct(), holds_soft_gold=False)

    def places(self, row: Row, question: Question) -> list[Place]:
        return [("label",)]

    def edits(self, row: Row, question: Question, gold: Distribution) -> list[Edit]:
        return [
            Edit(("label",), gold.top if isinstance(old := row.get("label"), str) and old.isdigit() else int(gold.top))
        ]

    def question_place(self, row: Row, name: str) -> Place:
        return ()

    def question_edits(self, row: Row, fields: Row, change: Reasking) -> list[Edit]:
        return [Edit(("question",), change.new.instructions), Edit(("options",), list(change.new.criteria.values()))]

    def rows(self, case: Case, lose: Lose) -> list[Row]:
        rows, meta = [], losses.spare_metadata(case, (*_FIELDS, "questions"), lose)
        for name, question in case.questions.items():
            losses.as_plain_text(case, question, lose)
            gold, base = case.gold.get(name), case.id or case.content_digest()[:16]
            lost = {
                "question-type": question.type != "choice",
                "option-keys": question.keys != tuple(map(str, range(len(question.keys)))),
                "grouping": len(case.questions) > 1,
                "soft-gold": gold and not gold.is_hard,
            }
            for code in filter(lost.get, lost):
                lose(code)
            row: dict[str, Json] = {
                "id": base if name == SOLE_QUESTION else f"{base}.{name}",
                "state": compact(case.state),
            }
            row |= {"question": compact(question.instructions), "options": option_texts(question)}
            rows.append(row | ({"label": question.keys.index(gold.top)} if gold else {}) | meta)
        return rows


def _question(row: Row, findings: Findings) -> Question:
    options = row["options"]
    if not isinstance(options, list) or not options:
        held = "empty" if options == [] else kind_of(options)
        raise Unreadable("bad-question", f"`options` is {held}, on which the trainer stops. Give a list of texts.")
    check_option_count(len(options))
    if row.get("question") is None:
        findings.error("no-instructions", "The trainer needs `question`. Add it.", SOLE_QUESTION)
    if not all(isinstance(text, str) for text in [*options, row.get("question") or "", row.get("state") or ""]):
        findings.error(
            "not-text", "The trainer needs the state, question and options as text. Quote them.", SOLE_QUESTION
        )
    criteria = {str(n): compact(text) for n, text in enumerate(options)}
    return Question(SOLE_QUESTION, "choice", row.get("question"), criteria, text_only=True)
