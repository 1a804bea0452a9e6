"""Whether a case that has been read matches a query."""

from collections.abc import Collection

from kevui.storage.files.search_text import needle_for
from kevui.storage.gold.standing import CaseStanding
from kevui.storage.journal.entry import Address
from kevui.workspace.dataset.sight import Sight
from kevui.workspace.query import fields
from kevui.workspace.query.facts import Facts, Found, found_by
from kevui.workspace.query.syntax import Term


class Matcher:
    """Terms about decisions must all hold for one and the same decision. A negated one must hold for no decision."""

    def __init__(self, terms: list[Term], facts: Facts, sight: Sight, shared_wording: Collection[bytes]) -> None:
        self._terms, self._sight = terms, sight
        self._choosers = [its for its in terms if fields.is_about_decisions(its) and not its.negated]
        """The terms that choose among a case's questions."""
        self._needles = {its: needle_for(its.values[0], shared_wording) for its in terms if its.field is None}
        self._found: dict[Term, Found] = {its: found_by(its, facts) for its in terms if fields.tables_for(its)}

    def questions(self, case: CaseStanding) -> list[str]:
        """Those of a matching case's questions that the query is about."""
        case = self._sight.of(case)
        return [name for name in case.case.questions if all(self._holds_for(t, case, name) for t in self._choosers)]

    def _tabled_questions(self, address: Address) -> list[str]:
        """Like `questions`, without reading the case. Only for when tables answer all the terms about decisions."""
        return sorted(set.intersection(*(self._found[its].get(address, set()) for its in self._choosers)))

    def _holds(self, case: CaseStanding) -> bool:
        case = self._sight.of(case)
        for its in self._terms:
            if its.field is None:
                if fields.has_text(self._needles[its], case) == its.negated:
                    return False
            elif not fields.is_about_decisions(its):
                if fields.holds_for_case(its, case) == its.negated:
                    return False
            elif its.negated and any(self._holds_for(its, case, name) for name in case.case.questions):
                return False
        return not self._choosers or bool(self.questions(case))

    def _holds_for(self, its: Term, case: CaseStanding, question: str) -> bool:
        if fields.is_about_a_lack(its) and self._sight.hides(case, question):
            return False
        is_in_table = question in self._found.get(its, {}).get(case.address, ())
        return is_in_table or fields.holds_for_decision(its, case, question)

    def _is_tabled(self, its: Term) -> bool:
        """Whether tables alone answer the term. `is:suspect,flagged`, for one, also needs the case."""
        is_mixed = its.field in ("is", "has") and any((its.field, value) not in fields.FLAGS for value in its.values)
        return its in self._found and not is_mixed
