"""From the text of a query to its terms."""

import difflib
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from operator import ge, gt, le, lt

from kevui.decision import Json
from kevui.errors import KevuiError
from kevui.formats.values import number

COMPARISONS: dict[str, Callable[[Json, Json], Json]] = {"<=": le, ">=": ge, "<": lt, ">": gt}

REF = "case.ref"
"""The field that names one row, as `file/anchor`, where an id may repeat or be missing."""
RUNS = "model.runs"
"""The field that names one run or two, whose stored predictions then answer the query's terms about models."""

_QUOTED = r'"(?:[^"]|"")*"'
_TERM = re.compile(
    r"(?P<negated>-(?=\S))?(?:(?P<field>[^\W\d][\w.-]*)(?::?(?P<comparison>[<>]=?)|:(?!//)(?P<exact>=)?))?"
    rf'(?P<value>(?:{_QUOTED}|[^\s"])*)'
)
_VALUE = re.compile(rf'(?:{_QUOTED}|[^,"])+')
_DATE = re.compile(r"\d{4}-\d\d.*")


@dataclass(frozen=True)
class Term:
    """Holds when any of its values does. With no field, the value is text to look for."""

    field: str | None
    values: tuple[str, ...]
    negated: bool = False
    comparison: str | None = None
    source: tuple[str, int] = ("", 0)
    """Its text, and where that starts in the query."""
    is_exact: bool = False
    """Whether letter case counts."""
    as_typed: tuple[str, ...] = ()
    """The values in their own letter case."""

    def mistake(self, complaint: str) -> KevuiError:
        return KevuiError(f"`{self.source[0]}`, at character {self.source[1] + 1} of the query, {complaint}")

    def unknown(self, what: str, given: str, known: Iterable[str]) -> KevuiError:
        known = list(known)
        near = difflib.get_close_matches(given, known, 1)
        remedy = f"Did you mean `{near[0]}`?" if near else f"Choose from {', '.join(known[:40])}."
        return self.mistake(f"names no {what}. {remedy}")

    def admits(self, text: str) -> bool:
        if self.comparison is None:
            return (text if self.is_exact else text.casefold()) in self.values
        value, bound = number(text), number(self.values[0])
        if bound is None:  # A date, which compares as text at the precision that the query gives.
            date = self.values[0]
            return bool(_DATE.fullmatch(text) and COMPARISONS[self.comparison](text.casefold()[: len(date)], date))
        return value is not None and bool(COMPARISONS[self.comparison](value, bound))


def parse(query: str) -> list[Term]:
    if query.count('"') % 2:
        raise KevuiError(f"The quote at character {query.rindex(chr(34)) + 1} of the query is never closed. Close it.")
    terms = []
    for match in filter(lambda match: match[0], _TERM.finditer(query)):
        name, given = match["field"], match["value"]
        is_exact = bool(match["exact"]) or name == REF
        texts = tuple(map(_unquoted, _VALUE.findall(given) if name else [given]))
        values = tuple(texts if is_exact else map(str.casefold, texts))
        source = match[0], match.start()
        term = Term(name, values, bool(match["negated"]), match["comparison"], source, is_exact, texts)
        as_text = "or put the term in quotes to search for it"
        if name and not values:
            raise term.mistake(f"has no value. Add one, {as_text}.")
        if term.comparison and (len(values) > 1 or (number(values[0]) is None and not _DATE.fullmatch(values[0]))):
            raise term.mistake(f"compares with neither a number nor a date. Give one, {as_text}.")
        if name or values[0]:
            terms.append(term)
    return terms


def runs_in(terms: Iterable[Term]) -> tuple[str, ...]:
    named = [its for its in terms if its.field == RUNS]
    for its in named:
        if its.negated or its.comparison or len(its.values) > 2 or len(named) > 1:
            raise its.mistake(f"names the runs that the other terms ask about. Give it once, as in {RUNS}:ID,ID.")
    return named[0].as_typed if named else ()


def _unquoted(value: str) -> str:
    return re.sub(_QUOTED, lambda match: match[0][1:-1].replace('""', '"'), value)
