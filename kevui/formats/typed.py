"""The typed question, `{type, instructions, criteria}`, that several formats share."""

from collections.abc import Collection
from typing import cast, get_args

from kevui.decision import Json, Question, QuestionType, noul_key
from kevui.errors import Unreadable
from kevui.formats.base import Findings
from kevui.formats.values import MAX_OPTIONS, MAX_QUESTIONS, kind_of, quote

SHORT = 8000
STRUCT_FIELDS = "struct_fields"
"""Where a working copy lists the keys that a question's `criteria` has in its Parquet file, padding and all."""

_KNOWN: dict[tuple[str, str], Question] = {}


def read_questions(
    raw: dict[str, Json], findings: Findings, labels: Collection[str] = (), *, lenient: bool = False
) -> dict[str, Question]:
    """The well-formed questions; each of the others is a finding.

    `labels` names the fields that hold gold. A `lenient` trainer reads a missing text as an empty one.
    """
    raw = {name: fields for name, fields in raw.items() if fields is not None}  # Arrow pads rows with nulls.
    if not raw:
        raise Unreadable("no-questions", "The row has no questions. Add `questions`, or remove the row.")
    if len(raw) > MAX_QUESTIONS:
        raise Unreadable("limit", f"The case has {len(raw)} questions; the limit is {MAX_QUESTIONS}. Split it.")
    questions = {}
    for name, fields in raw.items():
        try:
            questions[name] = _remembered(name, fields, findings, labels, lenient)
        except Unreadable as error:
            findings.append(error.finding(name))
    return questions


def read_question(
    name: str, fields: Json, findings: Findings, labels: Collection[str] = (), *, lenient: bool = False
) -> Question:
    if not isinstance(fields, dict):
        raise _malformed(f"The question is {kind_of(fields)}. Make it an object with `type` and `instructions`.")
    kind = read_type(fields.get("type"))
    if kind != fields["type"]:
        findings.error("type-case", f"The trainer rejects the type {quote(fields['type'])}. Write `{kind}`.", name)
    report = findings.warning if lenient else findings.error
    consequence = "so the model reads nothing there" if lenient else "so the trainer drops the question"
    instructions = fields.get("instructions")
    if instructions in (None, [], {}) or (isinstance(instructions, str) and not instructions.strip()):
        report("no-instructions", f"The question has no `instructions`, {consequence}. Add them.", name)
    criteria = fields.get("criteria")
    if kind == "noul":
        criteria = _noul_criteria(name, criteria, findings)
    elif kind == "choice":
        _check_choice(criteria)
    else:
        if None in (levels := _levels(criteria)):
            report("null-level", f"Level {levels.index(None)} is null, {consequence}. Describe it.", name)
    known = {"type", "instructions", "criteria", STRUCT_FIELDS, *labels}
    extra = {key: value for key, value in fields.items() if key not in known and value is not None}
    padded = fields.get(STRUCT_FIELDS)
    struct_fields = tuple(map(str, padded)) if isinstance(padded, list) and isinstance(criteria, dict) else ()
    return Question(name, kind, instructions, criteria, extra, struct_fields=struct_fields)


def _remembered(name: str, fields: Json, findings: Findings, labels: Collection[str], lenient: bool) -> Question:
    """Most datasets ask a few questions over and over, so a short one with no finding is read only once."""
    asked = (
        {key: value for key, value in fields.items() if key not in labels}
        if labels and isinstance(fields, dict)
        else fields
    )
    key, count = (name, repr(asked)), len(findings)
    if question := _KNOWN.get(key):
        return question
    question = read_question(name, fields, findings, labels, lenient=lenient)
    if len(findings) == count and len(key[1]) < SHORT:
        if len(_KNOWN) >= 1024:
            _KNOWN.clear()
        _KNOWN[key] = question
    return question


def read_type(value: Json) -> QuestionType:
    kind = value.strip().lower() if isinstance(value, str) else None
    if kind not in get_args(QuestionType):
        raise _malformed(f"The question's type is {quote(value)}. Use `noul`, `choice` or `score`.")
    return cast(QuestionType, kind)


def check_option_count(count: int) -> None:
    if count > MAX_OPTIONS:
        raise Unreadable("limit", f"The question has {count:,} options; the limit is {MAX_OPTIONS:,}. Shorten it.")


def _noul_criteria(name: str, criteria: Json, findings: Findings) -> dict[str, Json] | None:
    if criteria is None:
        return None
    if not isinstance(criteria, dict):
        raise _malformed(f"A noul's `criteria` is {kind_of(criteria)}. Use an object keyed `false` and `true`.")
    odd = [key for key, text in criteria.items() if key.lower() not in ("false", "true") and text is not None]
    if odd:
        message = f"Laya rejects noul criteria keyed {quote(odd)}, and its older versions ignore them, as Kev does."
        findings.error("noul-criteria", f"{message} Key them `false` and `true`.", name)
    return {key: text for spelling, text in criteria.items() if (key := noul_key(spelling))}


def _check_choice(criteria: Json) -> None:
    if not criteria or not isinstance(criteria, dict | list):
        raise _malformed("The choice has no options. Give `criteria` as {key: description}.")
    check_option_count(len(criteria))
    if any(key is None or isinstance(key, dict | list) for key in criteria):
        raise _malformed("A choice's list of options may hold only names. Use {key: description}.")
    if len({str(key) for key in criteria}) < len(criteria):
        raise _malformed("The choice names an option twice. Give each its own key.")


def _levels(criteria: Json) -> list[Json]:
    if not criteria or not isinstance(criteria, list):
        raise _malformed("The score has no list of levels. Give `criteria` as a list, lowest first.")
    check_option_count(len(criteria))
    return criteria


def _malformed(message: str) -> Unreadable:
    return Unreadable("bad-question", message)
