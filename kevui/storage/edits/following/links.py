"""One edit's effects, as tables that lead from old names to new ones, and back."""

from collections.abc import Callable, Iterable

from kevui.storage.journal import edits
from kevui.storage.journal.edits import Effect, Rewording, RowName

_Pair = tuple[RowName, RowName | None]


class Links:
    def __init__(self, edit: edits.Edit, effects: Iterable[Effect], home: Callable[[str], str]) -> None:
        """Where `effects` differ, the last counts. `home` gives a file's present name."""
        self.edit, self.files = edit, frozenset(map(home, edit.files))
        self.rewordings: list[Rewording] = []
        self._chosen = {key for row in edit.rows or () for key in row.but(file=home(row.file)).keys}
        self._wordings: dict[int, int] = {}
        self._from: dict[object, _Pair] = {}
        self._to: dict[object, _Pair] = {}
        for effect in effects:
            self.rewordings += effect.questions
            self._wordings |= effect.wordings
            for old, new in effect.rows:
                self._link(old.but(file=home(old.file)), new and new.but(file=home(new.file)))
        self._old_wordings = {new: old for old, new in self._wordings.items()}
        self._by_old = {(its.question, its.old): its for its in self.rewordings}
        self._by_new = {(its.question, its.new): its for its in self.rewordings}
        self._by_column = {its.question: its for its in self.rewordings}

    def forward(self, row: RowName) -> RowName | None:
        """None if the edit dropped the case."""
        return self._led(row, self._from, self._wordings)

    def back(self, row: RowName) -> RowName:
        return self._led(row, self._to, self._old_wordings) or row

    def may_have_given(self, row: RowName) -> bool:
        """Whether a case can have this name, and as many copies, through the edit."""
        given = (self._to[key][0] for key in row.keys if key in self._to)
        return isinstance(self.edit, edits.AddCases) or any(not its.number or its.copies == row.copies for its in given)

    def reaches(self, row: RowName) -> bool:
        """Whether the edit is about the case that had this name before it."""
        return row.file in self.files and (self.edit.rows is None or not self._chosen.isdisjoint(row.keys))

    def rewording(self, question: str, wording: int | None, *, is_old: bool) -> Rewording | None:
        """The `wording` is that from before the edit, or after. A table's question has none, and goes by its id."""
        if wording is None:
            return self._by_column.get(question)
        return (self._by_old if is_old else self._by_new).get((question, wording))

    def _link(self, old: RowName, new: RowName | None) -> None:
        self._from |= dict.fromkeys(old.keys, (old, new))
        if new:
            self._to |= dict.fromkeys(new.keys, (new, old))

    def _led(self, row: RowName, pairs: dict[object, _Pair], wordings: dict[int, int]) -> RowName | None:
        if row.file not in self.files:
            return row
        pair = next(filter(None, map(pairs.get, row.keys)), None)
        if pair is None:
            return row.but(wordings=wordings.get(row.wordings, row.wordings))
        start, end = pair
        if end is None:
            return None
        # What the entry's author saw may have been out of date already, and must not come to fit through the edit.
        state = end.state if row.state == start.state else row.state
        return end.but(state=state, copies=end.copies if row.copies == start.copies else 0)
