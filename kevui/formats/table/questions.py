"""A table's questions as people write them: Laya's typed questions, with guidelines that only labelers see."""

from dataclasses import replace

from kevui.decision import Json, Question, as_text
from kevui.errors import KevuiError, Unreadable
from kevui.formats.base import Findings
from kevui.formats.typed import read_question
from kevui.formats.values import MAX_QUESTIONS, kind_of, quote

INSTRUCTIONS = "Classify the input into the correct category."
"""Laya's own words for a CSV's question, and so part of its tokens."""

_FIELDS = ("type", "instructions", "criteria", "guidelines", "option_guidelines", "labels", "option_order")


def read(written: Json) -> dict[str, Question]:
    """A choice with no `criteria` takes its options from its column. An empty question is such a choice."""
    if not isinstance(written, dict):
        raise KevuiError(f"The questions are {kind_of(written)}. Give them as id: {{type, instructions, criteria}}.")
    if len(written) > MAX_QUESTIONS:
        raise KevuiError(f"There are {len(written)} questions; the limit is {MAX_QUESTIONS}. Leave some out.")
    questions = {}
    for name, fields in written.items():
        try:
            questions[name] = _question(name, fields or {"type": "choice", "instructions": INSTRUCTIONS})
        except Unreadable as error:
            raise KevuiError(f"The question `{name}` cannot be used. {error}") from None
    return questions


def written(question: Question) -> dict[str, Json]:
    """What `read` takes."""
    guidelines = {"guidelines": question.guidelines, "option_guidelines": dict(question.option_guidelines)}
    return question.typed() | {name: its for name, its in guidelines.items() if its}


def _question(name: str, fields: Json) -> Question:
    if not name or name != name.strip():
        raise _malformed("Its id names its column, so it cannot be blank, or start or end with a space.")
    if not isinstance(fields, dict):
        raise _malformed(f"It is {kind_of(fields)}. Give it a `type` and `instructions`.")
    if unknown := [field for field in fields if field not in _FIELDS]:
        raise _malformed(f"It has the field {quote(unknown[0])}. Use only {', '.join(_FIELDS[:5])}.")
    kind = str(fields.get("type")).strip().lower()
    is_open = kind == "choice" and fields.get("criteria") is None
    findings = Findings()
    typed = fields | {"type": kind} | ({"criteria": ["any"]} if is_open else {})
    question = read_question(name, typed, findings, labels=("guidelines", "option_guidelines"))
    if findings:
        raise _malformed(findings[0].message)
    if any(not key.strip() or key != key.strip() for key in question.keys):
        raise _malformed("An option's name cannot be blank, or start or end with a space: a cell would not keep that.")
    by_option = fields.get("option_guidelines") or {}
    if not isinstance(by_option, dict):
        raise _malformed(f"Its `option_guidelines` are {kind_of(by_option)}. Give them as option: text.")
    if not is_open and (stray := [key for key in by_option if question.key(key) is None]):
        raise _malformed(f"It has guidelines for {quote(stray[0])}, which is none of its keys {quote(question.keys)}.")
    return replace(
        question,
        criteria=None if is_open else question.criteria,
        is_column=True,
        guidelines=as_text(fields.get("guidelines") or ""),
        option_guidelines={question.key(key) or key: as_text(text) for key, text in by_option.items() if text},
    )


def _malformed(message: str) -> Unreadable:
    return Unreadable("bad-question", message)
