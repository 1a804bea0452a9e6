"""The terms that go by meaning: `like:CASE`, `about:TEXT` and `nearest:N`.

A likeness has no natural cut-off. So these terms keep a number of cases, from among those that the other terms select.
"""

from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple, NoReturn

from kevui.errors import KevuiError
from kevui.storage.journal.entry import Address
from kevui.workspace.dataset import Dataset, lookup
from kevui.workspace.query.syntax import Term

NAMES = ("like", "about", "nearest")
"""A row's own field of such a name comes first. With `case.` before it, the name is always kevui's."""
USUAL_COUNT = 20
NEEDS_ENCODER = "Finding cases by meaning needs the probe's encoder."


class Sought(NamedTuple):
    """One term. A case is as near to it as to the nearest of its values."""

    cases: tuple[Address, ...] = ()
    texts: tuple[str, ...] = ()
    negated: bool = False


class Search(NamedTuple):
    sought: tuple[Sought, ...]
    most: int

    @property
    def is_ranked(self) -> bool:
        return not all(its.negated for its in self.sought)


Rank = Callable[[Search, Sequence[Address]], Sequence[int]]
"""Gives the places of those cases that match, nearest first."""


def no_ranking(search: Search, among: Sequence[Address]) -> NoReturn:
    raise KevuiError("A search by meaning cannot be used here. Leave `like:` and `about:` out.")


def name_of(term: Term, own_fields: Collection[str] = ()) -> str | None:
    """One of `NAMES`, or None for any other term."""
    name = (term.field or "").removeprefix("case.")
    return name if name in NAMES and term.field not in own_fields else None


def search_of(terms: Sequence[Term], dataset: Dataset, split: str | None) -> Search:
    sought, most = [], USUAL_COUNT
    for its in terms:
        if name_of(its) == "nearest":
            most = _count(its)
        elif its.comparison:
            raise its.mistake("cannot compare. Write `like:ID` or `about:WORDS`, and `nearest:50` for more.")
        elif name_of(its) == "like":
            sought.append(Sought(tuple(case_called(dataset, name, split) for name in its.as_typed), (), its.negated))
        elif all(text.strip() for text in its.as_typed):
            sought.append(Sought((), its.as_typed, its.negated))
        else:
            raise its.mistake('has no words. Give some, as in about:"card never came".')
    if not sought:
        raise terms[0].mistake("says how many cases `like:` or `about:` finds. Add one of those.")
    return Search(tuple(sought), most)


def case_called(dataset: Dataset, name: str, split: str | None) -> Address:
    """By its id, in this split if it has one so called, and else in any. Where ids repeat, a `case.ref` will do."""
    address = Address(*name.partition("/")[::2])
    if address.file in dataset.files and dataset.standing(address).stored:
        return address
    return lookup.only(dataset, name, split if lookup.find(dataset, name, split) else None).address


def _count(term: Term) -> int:
    given = term.values[0]
    if term.negated or term.comparison or len(term.values) > 1 or not given.isdecimal() or len(given) > 9:
        raise term.mistake("needs one whole number, as in nearest:50.")
    return int(given)
