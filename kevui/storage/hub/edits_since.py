"""What the journal's edits have done to the cases since the Hub got them."""

from collections.abc import Iterator
from functools import cached_property

from kevui.decision import Case, Distribution, Question, as_text
from kevui.formats.table import TableFormat
from kevui.storage.edits.following.routes import Route
from kevui.storage.edits.following.trail import Trail, legs_through
from kevui.storage.edits.history import InForce
from kevui.storage.files.snapshot import StoredCase
from kevui.storage.journal import edits
from kevui.storage.journal.edits import RowName


class EditsSince:
    """It goes by their effects, which a purge leaves."""

    def __init__(self, trail: Trail, then: InForce) -> None:
        self._trail, self._then = trail, then
        self._links = trail.between(then)

    def __bool__(self) -> bool:
        return bool(self._links)

    def here(self, row: RowName) -> RowName | None:
        """What one of the Hub's cases is called here. None if it was dropped, as the Hub has it."""
        now, is_dropped = self._trail.row(row, self._then)
        return None if is_dropped and now.state in self._dropped else now

    def has_brought(self, row: RowName) -> bool:
        """Whether a case here was moved in, or is back after a drop."""
        before, is_dropped = self._trail.row(row, self._trail.now, self._then)
        return is_dropped or before.file != row.file

    def has_moved(self, row: RowName) -> bool:
        """Such a case may be back in its file, in another place."""
        return row.state in self._moved

    def count_added(self, file: str, *, is_undone: bool) -> int:
        """An `add` names no case, so only their number can be held against it."""
        return sum(
            links.edit.cases
            for links, is_forward in self._links
            if isinstance(links.edit, edits.AddCases)
            and is_forward != is_undone
            and self._trail.home(links.edit.files[0]) == file
        )

    def route(self, file: str, question: Question) -> Route:
        of_file = (its for its in self._links if not question.is_column or file in its[0].files)
        legs = legs_through(of_file, question.id, None if question.is_column else question.wording)
        return Route(tuple(leg for _, leg in legs))

    def explains(self, file: str, old: Question | None, new: Question | None) -> bool:
        """Whether edits have made the one question of the other."""
        if old is None:
            added = ((its, is_forward) for links, is_forward in self._links for its in links.rewordings)
            return any(new and its.question == new.id and not (its.old if f else its.new) for its, f in added)
        wordings = [leg.end for leg in self.route(file, old).legs]
        return (new.wording if new else 0) in wordings

    def golds(self, file: str, old: StoredCase, name: str) -> Iterator[Distribution | None]:
        """What the Hub's gold may have become. A table's is read with today's options, so its cell counts too."""
        case: Case = old.case
        yield case.gold.get(name)
        if name in case.questions and (route := self.route(file, case.questions[name])).changes_gold:
            yield route.gold(case.gold.get(name))
            if isinstance(old.format, TableFormat):
                row = old.rows[name].row()
                yield route.gold({as_text(old.format.shape.of(row).label(row, name)).strip(): 1.0})

    @cached_property
    def _dropped(self) -> set[str]:
        return self._states_in(edits.Drop)

    @cached_property
    def _moved(self) -> set[str]:
        return self._states_in(edits.Move)

    def _states_in(self, kind: type) -> set[str]:
        return {row.state for links, _ in self._links if isinstance(links.edit, kind) for row in links.edit.rows or ()}
