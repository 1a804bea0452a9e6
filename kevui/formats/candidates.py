"""Rows with one question whose candidates have ids and texts. Rows with one id and one state are one case."""

import contextlib
import math
from itertools import pairwise

from kevui.decision import NOUL_KEYS, Case, Distribution, Json, Question, as_text
from kevui.errors import Unreadable
from kevui.formats import losses, weights
from kevui.formats.base import Edit, Findings, Format, Lose, Place, Row, Trainer
from kevui.formats.reasking import Reasking
from kevui.formats.text import compact, option_texts
from kevui.formats.typed import check_option_count, read_type
from kevui.formats.values import SOLE_QUESTION, case_id, column, metadata, number, quote

FEWEST, MOST = 2, 255
TOLERANCE = 1e-6
_FIELDS = ("state_text", "question", "target")
_TARGET_FIELDS = {"noul": ("probability",), "choice": ("probabilities", "choice_id"), "score": ("probabilities",)}


class CandidatesFormat(Format):
    name = "candidates"
    layout = "candidates"
    joins_rows = True
    has_one_question = True

    def claims(self, row: Row) -> bool:
        return "state_text" in row

    def trainer(self, row: Row) -> Trainer:
        return Trainer("The trainer")

    def read(self, row: Row) -> Case:
        fields = column(row, "question")
        if not fields:
            raise Unreadable("no-questions", "The row has no `question`. Add it, or remove the row.")
        name = SOLE_QUESTION if fields.get("id") in (None, "") else as_text(fields["id"])
        findings, questions, gold = Findings(), {}, {}
        try:
            questions[name] = _question(name, fields, findings)
            if found := _gold(questions[name], column(row, "target"), findings):
                gold[name] = found
        except Unreadable as error:
            findings.append(error.finding(name))
        state = "" if row.get("state_text") is None else row["state_text"]
        _check_text("`state_text`", state, name, findings)
        return Case(case_id(row), state, questions, gold, metadata(row, *_FIELDS), findings=findings.distinct())

    def places(self, row: Row, question: Question) -> list[Place]:
        return [("target", field) for field in _TARGET_FIELDS[question.type]]

    def edits(self, row: Row, question: Question, gold: Distribution) -> list[Edit]:
        if question.type == "noul":
            return [Edit(("target", "probability"), gold["true"])]
        target: Row = {}
        with contextlib.suppress(Unreadable):  # One that is no object is replaced.
            target = column(row, "target")
        edits = []
        has_id = question.type == "choice" and target.get("choice_id") is not None
        if has_id:
            ids = [option["id"] for option in column(row, "question")["options"]]
            edits.append(Edit(("target", "choice_id"), ids[question.keys.index(gold.top)]))
        if not has_id or not gold.is_hard or target.get("probabilities") is not None:
            edits.append(Edit(("target", "probabilities"), list(gold.values())))
        return edits

    def question_place(self, row: Row, name: str) -> Place:
        return ("question",)

    def question_edits(self, row: Row, fields: Row, change: Reasking) -> list[Edit]:
        """A candidate that stays keeps its other fields."""
        written = _written(change.new)
        for field in {"options", "levels"} & written.keys() & fields.keys():
            before = dict(zip(change.old.keys, fields[field], strict=True))
            written[field] = [
                _kept(before[origin], new, is_level=field == "levels") if origin in before else new
                for origin, new in zip(change.origins, written[field], strict=True)
            ]
        return [Edit(("question", name), value) for name, value in written.items() if name != "id"]

    def written_question(self, question: Question) -> Json:
        return _written(question)

    def state_edits(self, row: Row, state: Json) -> list[Edit]:
        return [Edit(("state_text",), state)]

    def rows(self, case: Case, lose: Lose) -> list[Row]:
        rows, meta = [], losses.spare_metadata(case, (*_FIELDS, "questions", "options"), lose)
        for name, question in case.questions.items():
            losses.as_plain_text(case, question, lose)
            row = {
                "id": case.id or case.content_digest()[:16],
                "state_text": compact(case.state),
                "question": _written(question),
            }
            if gold := case.gold.get(name):
                row["target"] = (
                    {"probability": gold["true"]} if question.type == "noul" else {"probabilities": [*gold.values()]}
                )
            rows.append(row | meta)
        return rows


def _kept(old: Row, new: Row, *, is_level: bool) -> Row:
    """A level's id is its own, unless it only counts the levels."""
    keeps_id = as_text(old.get("id")) == new["id"] or (is_level and not as_text(old.get("id")).isdecimal())
    return old | {"text": new["text"]} | ({} if keeps_id else {"id": new["id"]})


def _written(question: Question) -> dict[str, Json]:
    fields: dict[str, Json] = {"id": question.id, "type": question.type, "text": compact(question.instructions)}
    if question.type == "noul":
        given = (option for option in question.options if option.description not in (None, ""))
        return fields | {f"{option.key}_criterion": compact(option.description) for option in given}
    if question.type == "choice":
        texts = zip(question.keys, option_texts(question), strict=True)
        return fields | {"options": [{"id": key, "text": text} for key, text in texts]}
    levels = zip(question.options, question.values or range(len(question.keys)), strict=True)
    return fields | {"levels": [{"id": o.key, "text": compact(o.description), "value": value} for o, value in levels]}


def _question(name: str, fields: dict[str, Json], findings: Findings) -> Question:
    kind, text = read_type(fields.get("type")), fields.get("text")
    _check_text("The question's `text`", text, name, findings)
    if kind == "noul":
        criteria = {key: given for key in NOUL_KEYS if (given := fields.get(f"{key}_criterion")) is not None}
        for key, criterion in criteria.items():
            _check_text(f"`{key}_criterion`", criterion, name, findings)
        return Question(name, kind, text, criteria or None, text_only=True)

    field = "options" if kind == "choice" else "levels"
    candidates = fields.get(field)
    if not candidates or not isinstance(candidates, list) or not all(isinstance(item, dict) for item in candidates):
        raise Unreadable("bad-question", f"The {kind} has no list of `{field}`. Give each as {{id, text}}.")
    check_option_count(len(candidates))
    if not FEWEST <= len(candidates) <= MOST:
        findings.error("option-count", f"The trainer wants {FEWEST} to {MOST} {field}, not {len(candidates):,}.", name)
    for n, candidate in enumerate(candidates):
        _check_text(f"The text of {field[:-1]} {n}", candidate.get("text"), name, findings)
    ids, texts = [candidate.get("id") for candidate in candidates], [compact(c.get("text")) for c in candidates]
    if None in ids or "" in ids or len(set(map(as_text, ids))) < len(ids):
        fault = Unreadable(
            "bad-question", f"The {field} lack distinct ids, which the trainer needs. Give each its own."
        )
        if kind == "choice":  # There the ids are the keys.
            raise fault
        findings.append(fault.finding(name))
    if kind == "choice":
        return Question(name, kind, text, dict(zip(map(as_text, ids), texts, strict=True)), text_only=True)
    return Question(name, kind, text, texts, text_only=True, values=_values(name, candidates, findings))


def _values(name: str, levels: list[dict[str, Json]], findings: Findings) -> tuple[float, ...]:
    values = tuple(value for level in levels if (value := number(level.get("value"))) is not None)
    if len(values) < len(levels) or any(low >= high for low, high in pairwise(values)):
        findings.error(
            "level-values", "The trainer wants each level's `value` finite, and above the last. Mend them.", name
        )
    return values if len(values) == len(levels) else ()


def _gold(question: Question, target: dict[str, Json], findings: Findings) -> Distribution | None:
    given = {field: value for field, value in target.items() if value is not None}
    if not given.keys() & {"probability", "probabilities", "choice_id"}:
        if given:
            raise Unreadable("bad-gold", f"The trainer does not read the target {quote(given)}. Label the question.")
        return None
    field = next((field for field in _TARGET_FIELDS[question.type] if field in given), None)
    if field is None:
        wanted = "` or `".join(_TARGET_FIELDS[question.type])
        raise Unreadable("bad-gold", f"The trainer needs `{wanted}` in a {question.type}'s target. Label the question.")
    if field == "choice_id":
        return weights.read_label(question, given[field])
    if field == "probability":
        yes = number(given[field])
        if yes is None or not 0 <= yes <= 1:
            raise Unreadable(
                "bad-weight", f"The probability {quote(given[field])} is not from 0 to 1. Correct the gold."
            )
        if isinstance(given[field], str):
            findings.warning("text-weight", "The probability is written as text. Write it as a number.", question.id)
        return Distribution({"false": round(1 - yes, 15), "true": yes})
    gold = weights.read_weight_list(question, given[field], findings)
    total = math.fsum(number(weight) or 0 for weight in given[field])
    if abs(total - 1) > TOLERANCE:
        findings.error(
            "weight-sum", f"The weights sum to {total:.8g}, and the trainer wants 1. Scale them.", question.id
        )
    if question.type == "choice" and "choice_id" in given:
        weights.check_label(question, given["choice_id"], gold, findings)
    return gold


def _check_text(subject: str, text: Json, question: str, findings: Findings) -> None:
    if text is None or (isinstance(text, str) and not text.strip()):
        findings.error("blank-text", f"{subject} is blank, which the trainer refuses. Fill it in.", question)
    elif not isinstance(text, str):
        findings.error("not-text", f"{subject} is not text, which the trainer needs. Quote it.", question)
