"""The query language of the search box and of `--where`."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from kevui.decision import Json, as_text
from kevui.errors import KevuiError
from kevui.storage.entry import Address
from kevui.storage.index import FACETS
from kevui.storage.standing import CaseStanding
from kevui.workspace.dataset import Dataset, Marks

_TERM = re.compile(r'(?P<negated>-(?=\S))?(?:(?P<field>[A-Za-z_][\w.]*):(?!//))?(?P<value>(?:"[^"]*"|[^\s"])*)')
_VALUE = re.compile(r'(?:"[^"]*"|[^,"])+')

_MARKS: dict[str, Callable[[Marks], bool]] = {
    "reviewed": lambda marks: marks.reviewed,
    "corrected": lambda marks: marks.corrected,
    "flagged": lambda marks: marks.flagged,
    "pending": lambda marks: "pending" in marks.statuses,
    "conflict": lambda marks: "conflict" in marks.statuses or "outside" in marks.statuses,
}
STATES = (*_MARKS, "unlabelled")


@dataclass(frozen=True)
class Term:
    """Holds when any of its values does. With no field, the value is text to look for."""

    field: str | None
    values: tuple[str, ...]
    negated: bool = False

    @property
    def is_indexed(self) -> bool:
        return self.field in (*FACETS, "id") or (self.field == "is" and "unlabelled" not in self.values)


def parse(query: str) -> list[Term]:
    if query.count('"') % 2:
        raise KevuiError(f"The quote at character {query.rindex(chr(34)) + 1} of the query is never closed. Close it.")
    terms = []
    for match in _TERM.finditer(query):
        field, value = match["field"], match["value"]
        values = tuple(v.replace('"', "").casefold() for v in (_VALUE.findall(value) if field else [value]))
        if field and not values:
            raise KevuiError(f'`{field}:` has no value. Add one, or put "{field}:" in quotes to search for it.')
        if field == "is" and not set(values) <= set(STATES):
            raise KevuiError(f"`is:{value}` is not known. Choose from {', '.join(STATES)}.")
        if field or values[0]:
            terms.append(Term(field, values, bool(match["negated"])))
    return terms


def select(dataset: Dataset, query: str = "", split: str | None = None) -> Iterator[Address]:
    """The matching cases, in file order. A case is read only if the index cannot settle the matter."""
    terms = parse(query)
    candidates = _by_index(dataset, [term for term in terms if term.is_indexed], split)
    if unsettled := [term for term in terms if not term.is_indexed]:
        cases = dataset.standings(candidates)
        return (case.address for case in cases if all(_holds(term, case) != term.negated for term in unsettled))
    return candidates


def _by_index(dataset: Dataset, terms: list[Term], split: str | None) -> Iterator[Address]:
    marks = dataset.marks() if any(term.field == "is" for term in terms) else {}
    for snapshot in dataset.snapshots():
        index, name = snapshot.index, snapshot.path.name
        positions = [position for position, its in enumerate(index.facets["split"]) if split in (None, its)]
        for term in terms:
            if term.field == "is":
                hits = {a.anchor for a, m in marks.items() if a.file == name and any(_MARKS[v](m) for v in term.values)}
                column = index.anchors
            else:
                column = index.facets.get(term.field or "", index.ids)
                hits = {value for value in set(column) if value.casefold() in term.values}
            positions = [position for position in positions if (column[position] in hits) != term.negated]
        yield from (Address(name, index.anchors[position]) for position in positions)


def _holds(term: Term, standing: CaseStanding) -> bool:
    case = standing.case
    if term.field is None:
        asked = [[question.instructions, question.criteria] for question in case.questions.values()]
        notes = [entry.note for entry in standing.live]
        return any(term.values[0] in text.casefold() for text in _texts([case.id, case.state, asked, notes]))
    if term.field == "is":
        is_unlabelled = len(case.gold) < len(case.questions)
        return any(is_unlabelled if v == "unlabelled" else _MARKS[v](Marks.of(standing)) for v in term.values)
    own: dict[str, Json] = {
        "question": list(case.questions),
        "type": [question.type for question in case.questions.values()],
        "has": [finding.code for finding in case.findings],
    }
    return any(text.casefold() in term.values for text in _texts(own.get(term.field, case.meta.get(term.field))))


def _texts(value: Json) -> Iterator[str]:
    if isinstance(value, dict):
        yield from _texts([*value, *value.values()])
    elif isinstance(value, list):
        for item in value:
            yield from _texts(item)
    elif value is not None:
        yield as_text(value)
