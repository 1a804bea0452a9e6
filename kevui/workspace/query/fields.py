"""What a term can ask of a case or of a decision."""

from collections.abc import Callable
from typing import Literal

from kevui.analysis import tokens, twins
from kevui.decision import Case, Json, Question, option_names
from kevui.errors import CODES
from kevui.formats.values import number
from kevui.storage.files.index import FACETS, facets_of
from kevui.storage.files.search_text import folded, rows_with, searched, texts_in, wording_of
from kevui.storage.gold.standing import CaseStanding
from kevui.workspace.dataset.marks import Marks
from kevui.workspace.query.syntax import REF, RUNS, Term

Table = Literal["tokens", "twins", "audit", "skips", "tops"]
"""Facts that take a pass over the whole dataset to find."""

MARKS: dict[str, Callable[[Marks], bool]] = {
    "reviewed": lambda marks: marks.reviewed,
    "corrected": lambda marks: marks.corrected,
    "flagged": lambda marks: marks.flagged,
    "pending": lambda marks: "pending" in marks.statuses,
    "conflict": lambda marks: marks.is_disputed,
}
_STATES: dict[str, Callable[[CaseStanding, str], bool]] = {
    "unlabelled": lambda standing, question: question not in standing.case.gold,
    "filled": lambda standing, question: standing.is_filled(question),
    "spot-check": lambda standing, question: standing.awaits_spot_check(question),
    "outdated": lambda standing, question: standing.is_outdated(question),
    "unworded": lambda standing, question: any(
        (its.code, its.question) == ("no-instructions", question) for its in standing.case.findings
    ),
    "answered": lambda standing, question: question in standing.answers,
    "asked": lambda standing, question: question in standing.demands,
    "disputed": lambda standing, question: sum(map(bool, (standing.votes(question) or {}).values())) > 1,
}
_OF_DECISION: dict[str, Callable[[Case, str], list[str]]] = {
    "question": lambda _, question: [question],
    "type": lambda case, question: [case.questions[question].type],
    "gold": lambda case, question: list(case.gold[question].tops) if question in case.gold else [],
}
_OF_MODELS = ("model.support", "model.suspicion", "second.support")
_IN_TABLES: list[tuple[Table, str, tuple[str, ...]]] = [
    ("tokens", "has", tokens.CODES),
    ("twins", "has", twins.CODES),
    ("twins", "is", ("copy",)),
    ("audit", "is", ("suspect", "scored", "mispredicted", "parted", "unscored")),
    ("audit", "is", ("second-scored", "second-mispredicted", "scored-before", "mispredicted-before")),
    ("audit", "is", ("mended", "broken", "learnt", "second-learnt")),
]
NUMBERS: dict[str, Table] = {
    "tokens": "tokens",
    **dict.fromkeys(("gold.weight", *_OF_MODELS), "audit"),
    **dict.fromkeys(("model.confidence", "second.confidence"), "tops"),
}
NAMES: dict[str, Table] = {
    **dict.fromkeys(("gold.top", "second.gold"), "audit"),
    **dict.fromkeys(("model.top", "second.top"), "tops"),
    **dict.fromkeys(("model.skipped", "second.skipped"), "skips"),
}
FLAGS: dict[tuple[str | None, str], Table] = {(field, v): table for table, field, values in _IN_TABLES for v in values}

FIELDS = (*FACETS, "id", REF, RUNS, "is", "has", "by", "wording", *_OF_DECISION, *NUMBERS, *NAMES)


def check(term: Term) -> None:
    flags = [value for field, value in FLAGS if field == term.field]
    what, known = {"is": ("state", [*MARKS, *_STATES]), "has": ("finding", list(CODES))}.get(term.field or "", ("", []))
    for value in term.values if what else ():
        if value not in (*known, *flags):
            raise term.unknown(what, value, [*known, *flags])
    if term.field in NUMBERS and None in map(number, term.values):
        raise term.mistake(f"needs a number, as in {term.field}>1.")


def is_indexed(term: Term) -> bool:
    return term.field in (*FACETS, "id", "by") or (term.field == "is" and set(term.values) <= MARKS.keys())


def tables_for(term: Term) -> set[Table]:
    found = [(NUMBERS | NAMES).get(term.field or ""), *(FLAGS.get((term.field, value)) for value in term.values)]
    return set(filter(None, found))


def models_needed(term: Term) -> int:
    """0, 1 or 2."""
    if not tables_for(term) & {"audit", "skips", "tops"} or term.field in ("gold.top", "gold.weight"):
        return 0
    names = term.values if term.field == "is" else [term.field or ""]
    return 2 if any(name.startswith("second") or name in ("parted", "mended", "broken") for name in names) else 1


def is_about_suspicion(term: Term) -> bool:
    """Votes and twins can answer such a term, with no model."""
    of_audit = {value for value in term.values if FLAGS.get((term.field, value)) == "audit"}
    return term.field == "model.suspicion" or of_audit == {"suspect"}


def is_about_decisions(term: Term) -> bool:
    is_state = term.field == "is" and not is_indexed(term)
    return is_state or term.field in (*_OF_DECISION, "wording") or bool(tables_for(term))


def is_about_a_lack(term: Term) -> bool:
    """Whether it asks for missing gold or predictions. Those that are merely hidden from a labeler must not match."""
    return term.field == "is" and set(term.values) <= {"unlabelled", "unscored"}


def holds_for_decision(term: Term, standing: CaseStanding, question: str) -> bool:
    """As far as the case itself can tell, without any table."""
    if term.field == "wording":
        sought = list(map(folded, term.values))
        return any(its in text for text in wording_of(standing.case.questions[question]) for its in sought)
    if term.field in _OF_DECISION:
        asked = standing.case.questions[question]
        spellings = [_key_called(value, asked) for value in term.values] if term.field == "gold" else []
        return any(term.admits(text) or text in spellings for text in _OF_DECISION[term.field](standing.case, question))
    if term.field == "is" and any(_STATES[value](standing, question) for value in term.values if value in _STATES):
        return True
    return term.field in ("is", "has") and holds_for_case(term, standing)


def _key_called(value: str, question: Question) -> str | None:
    """The key that `value` spells, or else the key of the option that has this name."""
    if own := question.key(value):
        return own
    by_name = zip(option_names(question), question.keys, strict=True)
    return next((key for name, key in by_name if name.casefold() == value), None)


def holds_for_marks(term: Term, marks: Marks) -> bool:
    if term.field == "by":
        return any(map(term.admits, marks.workers))
    return any(MARKS[value](marks) for value in term.values if value in MARKS)


def has_text(needle: bytes, standing: CaseStanding) -> bool:
    notes = (folded(entry.note) for entry in standing.live if entry.note)
    return any(1 in rows_with(needle, text) for text in (searched(standing.case, standing.case.id), *notes))


def holds_for_case(term: Term, standing: CaseStanding) -> bool:
    case = standing.case
    if term.field == REF:
        return "/".join(standing.address) in term.values
    if term.field in ("is", "by"):
        return holds_for_marks(term, Marks.of(standing))
    if term.field == "has":
        return any(finding.code in term.values for finding in case.findings)
    own = {"id": case.id, **facets_of(case, standing.has_id)} if is_indexed(term) else case.meta
    return any(map(term.admits, texts_in(_at(own, (term.field or "").removeprefix("meta.")))))


def _at(value: Json, path: str) -> Json:
    """The value at a path such as `a.b`. A field whose own name has the dot comes first."""
    if not isinstance(value, dict):
        return None
    if path in value:
        return value[path]
    name, _, rest = path.partition(".")
    return _at(value.get(name), rest)
