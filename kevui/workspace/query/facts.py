"""Terms that are answered from a table: a pandas frame with a row for each decision."""

from collections.abc import Callable, Sequence
from typing import Any, NoReturn

from kevui.errors import KevuiError
from kevui.storage.journal.entry import Address
from kevui.workspace.query import fields
from kevui.workspace.query.syntax import COMPARISONS, Term

Facts = Callable[[fields.Table], Any]
"""Gives a table, working it out if it must."""

Found = dict[Address, set[str]]

_PLACE = ["file", "anchor", "question"]


def no_facts(table: fields.Table) -> NoReturn:
    raise KevuiError("This query takes a pass over the whole dataset, which cannot be made here. Change it.")


def facts_frame(places: Sequence[tuple[str, str, str]], **columns: Any) -> Any:
    import pandas as pd

    return pd.DataFrame(places, columns=_PLACE, dtype=object).assign(**columns)


def found_by(term: Term, facts: Facts) -> Found:
    found: Found = {}
    for table in fields.tables_for(term):
        frame = facts(table)
        if term.field in fields.NUMBERS:
            column, bounds = frame[term.field], list(map(float, term.values))
            holds = COMPARISONS[term.comparison](column, bounds[0]) if term.comparison else column.isin(bounds)
        elif term.field in fields.NAMES:
            holds = frame[term.field].isin([name for name in frame[term.field].dropna().unique() if term.admits(name)])
        else:
            holds = frame[[v for v in term.values if fields.FLAGS.get((term.field, v)) == table]].any(axis="columns")
        for file, anchor, question in frame.loc[holds, _PLACE].itertuples(index=False):
            found.setdefault(Address(file, anchor), set()).add(question)
    return found
