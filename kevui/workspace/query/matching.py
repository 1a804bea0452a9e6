"""Whether a case that has been read matches a query."""

from kevui.storage.standing import CaseStanding
from kevui.workspace.query import fields
from kevui.workspace.query.facts import Facts, Found, found_by
from kevui.workspace.query.syntax import Term
from kevui.workspace.team.sight import Sight


class Matcher:
    """Terms about a decision must all hold for the same one. A negated term holds for none of the case's."""

    def __init__(self, terms: list[Term], facts: Facts, sight: Sight) -> None:
        self._terms, self._sight = terms, sight
        self._found: dict[Term, Found] = {its: found_by(its, facts) for its in terms if fields.tables_for(its)}

    def questions(self, case: CaseStanding) -> list[str]:
        """Those of a matching case's questions that the query is about."""
        case = self._sight.of(case)
        terms = [its for its in self._terms if fields.is_about_decisions(its) and not its.negated]
        return [name for name in case.case.questions if all(self._holds_for(its, case, name) for its in terms)]

    def _holds(self, case: CaseStanding) -> bool:
        case = self._sight.of(case)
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
        if fields.is_about_a_lack(its) and self._sight.hides(case, question):
            return False
        return question in self._found.get(its, {}).get(case.address, ()) or fields.holds_for_decision(
            its, case, question
        )

    def _is_tabled(self, its: Term) -> bool:
        return its in self._found and (
            its.field not in ("is", "has") or all((its.field, v) in fields.FLAGS for v in its.values)
        )
