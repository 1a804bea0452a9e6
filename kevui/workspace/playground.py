"""The Playground's form: from a case or a pasted request, and back to a case.

Options travel as lists, because JavaScript reorders keys such as "10".
"""

import json
import re
from collections import Counter
from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple, NotRequired, TypedDict

from kevui import formats
from kevui.decision import NOUL_KEYS, Case, Distribution, Json, Question, as_text
from kevui.errors import KevuiError, Unreadable
from kevui.formats.base import Findings
from kevui.formats.typed import read_question, read_type
from kevui.formats.values import MAX_QUESTIONS, column, kind_of, number, parse
from kevui.storage.folders import assets_folder

_ROUNDING = 1e-4
"""How far from 1 a form's weights may add up, since each is written with six digits."""


class Cell(NamedTuple):
    text: str
    is_json: bool


class OptionForm(NamedTuple):
    key: str
    description: Cell
    gold: str


class QuestionForm(TypedDict):
    id: str
    type: str
    instructions: Cell
    options: list[OptionForm]
    textOnly: NotRequired[bool]
    isList: NotRequired[bool]
    """Whether its options were a list of names, which they stay until one is described."""
    values: NotRequired[list[int | float] | None]
    """What a score's levels are worth."""
    pasted: NotRequired[str | None]
    """What was wrong with it as it was pasted."""
    extra: NotRequired[str | None]
    """Further fields, as JSON."""
    removed: NotRequired[list[tuple[int, OptionForm]]]
    """For the page: the options that it can put back, with their places, the latest last."""


class Form(TypedDict):
    state: Cell
    questions: list[QuestionForm]


class Example(TypedDict):
    title: str
    hint: str
    form: Form


@dataclass(frozen=True)
class Draft:
    """What a form says. A malformed question is left out of the case."""

    case: Case
    state_problem: str | None
    problems: list[list[str]]
    """For each question of the form."""
    names: list[str | None]
    """For each question of the form, its id in the case."""

    def request(self) -> str:
        questions = {name: question.typed() for name, question in self.case.questions.items()}
        return json.dumps({"state": self.case.state, "questions": questions}, ensure_ascii=False, indent=2)


@cache
def examples() -> list[Example]:
    listed = json.loads((assets_folder() / "examples.json").read_bytes())
    return [Example(title=e["title"], hint=e["hint"], form=from_request(json.dumps(e["request"]))) for e in listed]


def from_case(case: Case) -> Form:
    questions: list[QuestionForm] = [
        _question_form(name, question.typed(), case.gold.get(name))
        | {"textOnly": question.text_only, "values": list(question.values)}
        for name, question in case.questions.items()
    ]
    return {"state": _cell(case.state, indent=2), "questions": questions}


def from_request(text: str) -> Form:
    """A request, a row of any format, or a command that holds one. A malformed question comes along, to be mended."""
    if not text.strip():
        raise KevuiError("There is nothing in the box. Paste an object with `state` and `questions`.")
    quoted = re.search(r"\{.*\}", text, re.DOTALL)
    row = parse(quoted[0] if quoted and not text.lstrip().startswith(("{", "[")) else text, "The request")
    if not isinstance(row, dict):
        raise KevuiError(f"The request is {kind_of(row)}. Paste an object with `state` and `questions`.")
    if row.keys() <= {"state", "model", "questions"} and not row.get("questions"):
        return {"state": _cell(row.get("state"), indent=2), "questions": []}
    format = formats.claimant(row) or formats.named(formats.UNLABELLED)
    case = format.read(row)
    read = {question["id"]: question for question in from_case(case)["questions"]}
    listed = column(row, "questions") or read
    reasons = {finding.question: finding.message for finding in case.findings}
    forms = (read.get(name) or _question_form(name, listed[name]) | {"pasted": reasons.get(name)} for name in listed)
    return from_case(case) | {"questions": list(forms)}


def read(form: Form) -> Draft:
    if len(form["questions"]) > MAX_QUESTIONS:
        raise KevuiError(f"A case takes at most {MAX_QUESTIONS} questions. Remove some.")
    text, is_json = form["state"]
    try:
        state, state_problem = parse(text, "The state") if is_json else text, None
    except Unreadable as error:
        state, state_problem = text, str(error).replace("Mend or remove it.", "Mend it, or untick JSON.")
    questions: dict[str, Question] = {}
    gold: dict[str, Distribution] = {}
    problems, names = [], list[str | None]()
    for fields in form["questions"]:
        findings, name = Findings(), fields["id"]
        try:
            if not name.strip() or name in questions:
                raise Unreadable("bad-question", "Give the question an id of its own.")
            questions[name] = _question(fields, findings)
            names.append(name)
        except Unreadable as error:
            findings.append(error.finding())
            names.append(None)
        try:
            gold |= {name: found} if names[-1] and (found := _gold(questions[name], fields["options"])) else {}
        except KevuiError as error:
            findings.error("bad-weight", str(error))
        problems.append([finding.message for finding in findings])
    return Draft(Case("", state, questions, gold), state_problem, problems, names)


class Changes(NamedTuple):
    """The first two are as `row_previews.edit_case` takes them."""

    state: Json
    questions: dict[str, Json] | None
    has_other_gold: bool


def changes_to(case: Case, original: Form, form: Form) -> Changes:
    """Only what was retyped counts, so that whatever else has happened to the case since `original` stays."""
    draft, before, now = read(form), read(original).case, read(from_case(case)).case
    if draft.state_problem or None in draft.names or not draft.names:
        raise KevuiError("Mend what is marked in red first. A case needs at least one question.")
    after = draft.case
    names = dict.fromkeys([*before.questions, *after.questions])
    retyped = [name for name in names if _asked(after, name) != _asked(before, name)]
    if any(problems for name, problems in zip(draft.names, draft.problems, strict=True) if name in retyped):
        raise KevuiError("Mend what is marked in red first.")
    has_new_state = repr(after.state) != repr(before.state)
    if (has_new_state and repr(now.state) != repr(before.state)) or any(
        _asked(now, name) != _asked(before, name) for name in retyped
    ):
        raise KevuiError("The case has changed in the same place since you started from it. Start from it again.")
    questions = {
        name: its.typed() for name, its in case.questions.items() if name in after.questions or name not in retyped
    }
    questions |= {name: after.questions[name].typed() for name in retyped if name in after.questions}
    has_other_gold = any(after.gold.get(name) != before.gold.get(name) for name in names if name not in retyped)
    return Changes(after.state if has_new_state else ..., questions if retyped else None, has_other_gold)


def _asked(case: Case, name: str) -> str | None:
    return repr(case.questions[name].typed()) if name in case.questions else None


def _question(fields: QuestionForm, findings: Findings) -> Question:
    options = [(key, _value(cell) if cell[0] else None) for key, cell, _ in fields["options"]]
    criteria: Json = [text for _, text in options]
    kind = read_type(fields["type"])
    if kind == "noul":
        if len(options) != len(NOUL_KEYS):
            raise Unreadable("bad-question", "A yes-or-no question has two options. Choose its type again.")
        criteria = {key: text for key, text in options if text is not None} or None
    elif kind == "choice":
        criteria = dict(options)
        if not options or not all(key.strip() for key in criteria):
            raise Unreadable("bad-question", "Give every option a name." if options else "Add an option.")
        if len(criteria) < len(options):
            twice = Counter(key for key, _ in options).most_common(1)[0][0]
            raise Unreadable("bad-question", f"Two options are named `{twice}`. Give each its own name.")
        if fields.get("isList") and all(text is None for _, text in options):
            criteria = list(criteria)
    elif not options:
        raise Unreadable("bad-question", "Add a level.")
    typed = {"type": fields["type"], "instructions": _value(fields["instructions"]), "criteria": criteria}
    question = read_question(fields["id"], _further_fields(fields.get("extra") or "") | typed, findings)
    _check_option_order(question, findings)
    values = tuple(fields.get("values") or ())
    return replace(
        question, text_only=bool(fields.get("textOnly")), values=values if len(values) == len(options) else ()
    )


def _further_fields(text: str) -> dict[str, Json]:
    fields = parse(text, "What is also passed on") if text.strip() else {}
    if not isinstance(fields, dict):
        raise Unreadable("bad-question", f"What is also passed on is {kind_of(fields)}. Make it an object, or empty.")
    return fields


def _check_option_order(question: Question, findings: Findings) -> None:
    places = list(range(len(question.keys)))
    order = question.extra.get("option_order", places)
    if not (isinstance(order, list) and all(type(n) is int for n in order) and sorted(order) == places):
        message = f"Laya rejects an `option_order` that lacks or repeats any of 0 to {places[-1]}. Mend or remove it."
        findings.error("bad-question", message)


def _gold(question: Question, options: list[OptionForm]) -> Distribution | None:
    """The page's editor completes a gold. One that does not add up is refused, since scaling would change it."""
    if not any(text for _, _, text in options):
        return None
    weights = {key: number(text or 0) or 0.0 for key, (_, _, text) in zip(question.keys, options, strict=True)}
    if abs((total := sum(weights.values())) - 1) > _ROUNDING:
        raise KevuiError(f"The gold's weights add up to {total:g}, and not to 1. Type one of them again.")
    return Distribution(weights)


def _question_form(name: str, typed: Json, gold: Distribution | None = None) -> QuestionForm:
    typed = typed if isinstance(typed, dict) else {"instructions": typed}
    kind, criteria = as_text(typed.get("type") or ""), typed.get("criteria")
    if kind == "noul":
        options = [(key, criteria.get(key) if isinstance(criteria, dict) else None) for key in NOUL_KEYS]
    elif isinstance(criteria, list):
        options = [(str(item), None) if kind == "choice" else (str(n), item) for n, item in enumerate(criteria)]
    else:
        options = list(criteria.items()) if isinstance(criteria, dict) else []
    extra = {key: value for key, value in typed.items() if key not in ("type", "instructions", "criteria")}
    weights = {key: f"{p:.6g}" for key, p in (gold or {}).items() if p}
    return {
        "id": name,
        "type": kind,
        "instructions": _cell(typed.get("instructions")),
        "options": [OptionForm(key, _cell(text), weights.get(key, "")) for key, text in options],
        "isList": kind == "choice" and isinstance(criteria, list) and all(isinstance(key, str) for key in criteria),
        "extra": json.dumps(extra) if extra else None,
    }


def _cell(value: Json, indent: int | None = None) -> Cell:
    if isinstance(value, str | None):
        return Cell(value or "", False)
    return Cell(json.dumps(value, ensure_ascii=False, indent=indent), True)


def _value(cell: Cell) -> Json:
    """What was JSON stays JSON for as long as it parses."""
    try:
        return parse(cell[0], "It") if cell[1] else cell[0]
    except Unreadable:
        return cell[0]
