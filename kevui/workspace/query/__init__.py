"""The query language of the search box and of `--where`."""

from collections.abc import Iterator
from itertools import chain

from kevui.storage.entry import Address
from kevui.storage.standing import CaseStanding
from kevui.workspace.dataset import Dataset
from kevui.workspace.query import fields, syntax
from kevui.workspace.query.facts import Facts, Found, facts_frame, found_by, no_facts
from kevui.workspace.query.syntax import Term

__all__ = ["Facts", "Query", "facts_frame", "parse", "select"]


def parse(query: str) -> list[Term]:
    terms = syntax.parse(query)
    for its in terms:
        fields.check(its)
    return terms


def select(dataset: Dataset, query: str = "", split: str | None = None, facts: Facts = no_facts) -> Iterator[Address]:
    return Query(dataset, query, split, facts).addresses()


class Query:
    """Terms about a decision must all hold for the same one. A negated term holds for none of the case's."""

    def __init__(self, dataset: Dataset, query: str, split: str | None = None, facts: Facts = no_facts) -> None:
        self._dataset, self._terms, self._split = dataset, parse(query), split
        known = [*fields.FIELDS, *(name for snapshot in dataset.snapshots() for name in snapshot.index.fields)]
        for its in self._terms:
            if its.field and its.field not in known and its.field.removeprefix("meta.").partition(".")[0] not in known:
                raise its.unknown("field that a case has", its.field, dict.fromkeys(known))
        self._found: dict[Term, Found] = {t: found_by(t, facts) for t in self._terms if fields.tables_for(t)}

    def addresses(self) -> Iterator[Address]:
        """The matching cases, in file order. A case is read only if the index and the tables cannot settle it."""
        dataset, additions = self._dataset, self._dataset.additions()
        leaving = {case.address for case in additions}
        candidates = (address for address in self._by_index() if address not in leaving and self._by_tables(address))
        if not all(fields.is_indexed(its) or self._is_tabled(its) for its in self._terms):
            candidates = (case.address for case in dataset.standings(candidates) if self._holds(case))
        new = (c for c in additions if c.addition == "add" and self._split in (None, c.case.split) and self._holds(c))
        return chain(candidates, (case.address for case in new))

    def questions(self, case: CaseStanding) -> list[str]:
        """Those of a matching case's questions that the query is about."""
        terms = [its for its in self._terms if fields.is_about_decisions(its) and not its.negated]
        return [name for name in case.case.questions if all(self._holds_for(its, case, name) for its in terms)]

    def _holds(self, case: CaseStanding) -> bool:
        for its in self._terms:
            if not fields.is_about_decisions(its):
                if fields.holds_for_case(its, case) == its.negated:
                    return False
            elif its.negated and any(self._holds_for(its, case, name) for name in case.case.questions):
                return False
        return bool(self.questions(case)) or not any(
            fields.is_about_decisions(t) and not t.negated for t in self._terms
        )

    def _holds_for(self, its: Term, case: CaseStanding, question: str) -> bool:
        return question in self._found.get(its, {}).get(case.address, ()) or fields.holds_for_decision(
            its, case, question
        )

    def _is_tabled(self, its: Term) -> bool:
        return its in self._found and (
            its.field not in ("is", "has") or all((its.field, v) in fields.FLAGS for v in its.values)
        )

    def _by_tables(self, address: Address) -> bool:
        questions: set[str] | None = None
        for its in filter(self._is_tabled, self._found):
            found = self._found[its].get(address, set())
            if not its.negated:
                questions = found if questions is None else questions & found
            elif found:
                return False
        return questions is None or bool(questions)

    def _by_index(self) -> Iterator[Address]:
        terms = list(filter(fields.is_indexed, self._terms))
        marks = self._dataset.marks() if any(its.field in ("is", "by") for its in terms) else {}
        for snapshot in self._dataset.snapshots():
            index, name = snapshot.index, snapshot.path.name
            positions = [position for position, its in enumerate(index.facets["split"]) if self._split in (None, its)]
            for its in terms:
                if its.field in ("is", "by"):
                    hits = {a.anchor for a, m in marks.items() if a.file == name and fields.holds_for_marks(its, m)}
                    column = index.anchors
                else:
                    column = index.facets.get(its.field or "", index.ids)
                    hits = set(filter(its.admits, set(column)))
                positions = [position for position in positions if (column[position] in hits) != its.negated]
            yield from (Address(name, index.anchors[position]) for position in positions)
