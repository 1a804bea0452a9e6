"""Kev's rows: labelled requests, with native or string labels, and a fork's prepared splits."""

import contextlib
from dataclasses import dataclass

from kevui.decision import Case, Distribution, Json, Question
from kevui.errors import Unreadable
from kevui.formats import laya, losses, weights
from kevui.formats.base import REMOVE, Edit, Findings, Format, Lose, Place, Row, Trainer
from kevui.formats.typed import read_questions
from kevui.formats.values import case_id, column, kind_of, metadata, parse, quote

MAX_OPTIONS = 255
MAX_QUESTIONS = 32
NATIVE, STRINGS, PREPARED = "native labels", "string labels", "the prepared form"


@dataclass(frozen=True)
class KevFormat(Format):
    name = "kev"
    layout = "kev"

    file_style: str | None = None

    def claims(self, row: Row) -> bool:
        if "request" in row and "questions" not in row:
            return True
        has_laya_gold = any(str(row.get(name)).lstrip().startswith("{") for name in ("gold", "expected"))
        return not has_laya_gold and any("label" in q or "target" in q for q in _raw_questions(row).values())

    def trainer(self, row: Row) -> Trainer:
        styles = _label_styles(row)
        return Trainer("Kev's trainer", PREPARED if _is_prepared(row) else next(iter(styles), None))

    def styled(self, style: str | None) -> Format:
        return KevFormat(style)

    def read(self, row: Row) -> Case:
        findings, request = Findings(), column(row, "request") if _is_prepared(row) else row
        raw = column(request, "questions")
        questions = read_questions(raw, findings, labels=("label", "target"), lenient=True)
        supervision, gold = column(row, "supervision"), dict[str, Distribution]()
        for name, question in questions.items():
            _check_question(question, findings)
            try:
                if _is_prepared(row):
                    found = _supervised_gold(question, supervision.get(name), findings)
                else:
                    found = _labelled_gold(question, raw[name], findings)
                gold |= {name: found} if found else {}
            except Unreadable as error:
                findings.append(error.finding(name))
        for name in (name for name, entry in supervision.items() if entry is not None and name not in raw):
            findings.error("unknown-question", f"There is gold for `{name}`, but no such question. Rename it.")
        if len(_label_styles(row)) > 1:
            findings.error(
                "mixed-style", "The row has both native and string labels, and no trainer reads both. Use one."
            )
        if len(questions) > MAX_QUESTIONS:
            findings.error(
                "question-count", f"Kev takes {MAX_QUESTIONS} questions, and the case has {len(questions)}. Split it."
            )
        if "state" not in request:
            findings.error("no-state", "The row has no `state`, so the trainer cannot use it. Add one.")
        meta = metadata(row, "state", "questions", "request", "supervision", "gold")
        return Case(
            case_id(row),
            _state(request),
            questions,
            gold,
            meta,
            findings=findings.distinct(),
            holds_soft_gold=not _is_prepared(row),
        )

    def places(self, row: Row, question: Question) -> list[Place]:
        if _is_prepared(row):
            return [("supervision", question.id, "gold")]
        copy = [("_meta", "gold", question.id)] if _gold_copy(row, question) else []
        return [("questions", question.id, "label"), ("questions", question.id, "target"), *copy]

    def edits(self, row: Row, question: Question, gold: Distribution) -> list[Edit]:
        if _is_prepared(row):
            return [Edit(("supervision", question.id, "gold"), gold.top)]
        label_place, target_place, *copy_place = self.places(row, question)
        fields = _raw_questions(row)[question.id]
        old = fields.get("label")
        if old is None:
            old = "" if next(iter(_label_styles(row)), self.file_style) == STRINGS else None
        edits = [Edit(label_place, gold.top if isinstance(old, str) else weights.native_label(question, gold.top))]
        if not gold.is_hard:
            edits.append(Edit(target_place, weights.weights_like(question, gold, fields.get("target"))))
        elif fields.get("target") is not None:
            edits.append(Edit(target_place, REMOVE))
        return edits + [
            Edit(place, laya.written_entry(question, gold, _gold_copy(row, question))) for place in copy_place
        ]

    def question_place(self, row: Row, name: str) -> Place:
        return ("request", "questions", name) if _is_prepared(row) else ("questions", name)

    def written_question(self, question: Question) -> Json:
        return losses.typed(question, None, lambda _: None)[0].typed()  # Kev takes no list of options.

    def state_edits(self, row: Row, state: Json) -> list[Edit]:
        return [Edit(("request", "state") if _is_prepared(row) else ("state",), state)]

    def rows(self, case: Case, lose: Lose) -> list[Row]:
        questions, supervision = {}, {}
        for name, asked in case.questions.items():
            question, gold = losses.typed(asked, case.gold.get(name), lose)
            losses.without_evidence(case, question, lose)
            questions[name] = {key: value for key, value in question.typed().items() if key not in ("label", "target")}
            if gold and self.file_style == PREPARED:
                supervision[name] = {"gold": gold.top}
                if not gold.is_hard:
                    lose("soft-gold")
            elif gold:
                label = gold.top if self.file_style == STRINGS else weights.native_label(question, gold.top)
                questions[name] |= {"label": label} | ({} if gold.is_hard else {"target": dict(gold)})
        request, meta = (
            {"state": case.state, "questions": questions},
            losses.spare_metadata(case, ("state", "questions"), lose),
        )
        if self.file_style == PREPARED:
            return [{"record_id": case.id, "request": request, "supervision": supervision} | meta]
        meta = ({"id": case.id} if case.id else {}) | meta
        return [request | ({"_meta": meta} if meta else {})]


def _is_prepared(row: Row) -> bool:
    return "request" in row and "questions" not in row


def _raw_questions(row: Row) -> dict[str, dict[str, Json]]:
    with contextlib.suppress(Unreadable):
        return {name: fields for name, fields in column(row, "questions").items() if isinstance(fields, dict)}
    return {}


def _label_styles(row: Row) -> dict[str, None]:
    """A choice's label is a string in both styles."""
    telling = (q.get("label") for q in _raw_questions(row).values() if str(q.get("type")).lower() != "choice")
    return dict.fromkeys(STRINGS if isinstance(label, str) else NATIVE for label in telling if label is not None)


def _gold_copy(row: Row, question: Question) -> Json:
    """Rows that were made from Laya's keep their first gold under `_meta`, where it must not go stale."""
    meta = row.get("_meta")
    copies = meta.get("gold") if isinstance(meta, dict) else None
    return copies.get(question.id) if isinstance(copies, dict) else None


def _state(request: Row) -> Json:
    state = request.get("state", "")
    if isinstance(state, str) and isinstance(request.get("questions"), str):
        with contextlib.suppress(Unreadable):
            return parse(state, "The `state` string")
    return state


def _check_question(question: Question, findings: Findings) -> None:
    if question.type == "choice" and isinstance(question.criteria, list):
        findings.error("criteria-list", "Kev needs a choice's `criteria` as an object. Write {key: null}.", question.id)
    if len(question.keys) > MAX_OPTIONS:
        message = f"Kev takes {MAX_OPTIONS} options, and the question has {len(question.keys):,}. Shorten it."
        findings.error("option-count", message, question.id)


def _labelled_gold(question: Question, fields: dict[str, Json], findings: Findings) -> Distribution | None:
    label, target = fields.get("label"), fields.get("target")
    if target is None:
        return None if label is None else _label(question, label, findings)
    gold = weights.read_weights(question, target, findings)
    if label is None:
        findings.error(
            "missing-field", "The trainer needs a `label` beside a `target`. Add the top option.", question.id
        )
    elif weights.label_key(question, label) is None:
        findings.error(
            "label-form", f"The label {quote(label)} is none of the keys. Write the top option.", question.id
        )
    else:
        weights.check_label(question, label, gold, findings)
    return gold


def _supervised_gold(question: Question, entry: Json, findings: Findings) -> Distribution | None:
    if not isinstance(entry, dict | None):
        raise Unreadable("bad-gold", f"The supervision is {kind_of(entry)}. Give it as {{gold: key}}.")
    if entry is None or entry.get("gold") is None:
        return None
    if not isinstance(entry["gold"], str):
        findings.error(
            "label-form", f"The trainer needs the gold {quote(entry['gold'])} as a string. Quote it.", question.id
        )
    return _label(question, entry["gold"], findings)


def _label(question: Question, label: Json, findings: Findings) -> Distribution:
    gold = weights.read_label(question, label)
    if repr(label) not in map(repr, (gold.top, weights.native_label(question, gold.top))):
        findings.error(
            "label-form", f"The trainer does not read the label {quote(label)}. Write {quote(gold.top)}.", question.id
        )
    return gold
