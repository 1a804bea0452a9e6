"""One edit's effects, as tables that lead from old names to new ones, and back."""

from collections.abc import Callable, Iterable

from kevui.storage.journal import edits
from kevui.storage.journal.edits import Effect, Rewording, RowName

_Pair = tuple[RowName, RowName | None]


class Links:
    def __init__(self, edit: edits.Edit, effects: Iterable[Effect], home: Callable[[str], str]) -> None:
        """Where `effects` differ, the last counts. `home` gives a file's present name."""
        self.edit, self.files = edit, frozenset(map(home, edit.files))
        self.by_old: dict[tuple[str, int], Rewording] = {}
        self.by_new: dict[tuple[str, int], Rewording] = {}
        self.rewordings: list[Rewording] = []
        self._wordings: dict[int, int] = {}
        self._from: dict[object, _Pair] = {}
        self._to: dict[object, _Pair] = {}
        for effect in effects:
            self.rewordings += effect.questions
            self.by_old |= {(its.question, its.old): its for its in effect.questions}
            self.by_new |= {(its.question, its.new): its for its in effect.questions}
            self._wordings |= effect.wordings
            for old, new in effect.rows:
                pair = old.but(file=home(old.file)), new and new.but(file=home(new.file))
                self._from |= dict.fromkeys(pair[0].keys, pair)
                self._to |= dict.fromkeys(pair[1].keys, (pair[1], pair[0])) if pair[1] else {}
        self._old_wordings = {new: old for old, new in self._wordings.items()}

    def forward(self, row: RowName) -> RowName | None:
        """None if the edit dropped the case."""
        return self._led(row, self._from, self._wordings)

    def back(self, row: RowName) -> RowName:
        return self._led(row, self._to, self._old_wordings) or row

    def may_have_given(self, row: RowName) -> bool:
        """Whether a case can have this name through the edit."""
        return isinstance(self.edit, edits.AddCases) or any(key in self._to for key in row.keys)

    def of_column(self, file: str, question: str) -> Rewording | None:
        """A table's question is known by its id alone."""
        return next((its for its in reversed(self.rewordings) if its.question == question and file in self.files), None)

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
