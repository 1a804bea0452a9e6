"""How a corrected split differs from the Hub's, and whether the journal accounts for it."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from kevui.decision import Case, Distribution, Question, same_gold
from kevui.formats.table import TableFormat
from kevui.storage.edits.step import named
from kevui.storage.files import row_names
from kevui.storage.files.snapshot import Snapshot, StoredCase
from kevui.storage.gold.in_force import as_held
from kevui.storage.hub.edits_since import EditsSince
from kevui.storage.journal.edits import RowName
from kevui.storage.journal.entry import Address
from kevui.storage.journal.ledger import Ledger


@dataclass(frozen=True)
class Changed:
    case: str
    question: str
    old: Distribution | None
    new: Distribution | None


@dataclass
class Difference:
    golds: list[Changed] = field(default_factory=list)
    edited: int = 0
    added: int = 0
    removed: int = 0
    foreign: list[str] = field(default_factory=list)
    """The differences that no entry of the journal explains, in words."""

    def __bool__(self) -> bool:
        return bool(self.golds or self.edited or self.added or self.removed or self.foreign)


def compare(
    theirs: Snapshot, ours: Mapping[str, Snapshot], ledger: Ledger, since: int, edits: EditsSince
) -> Difference:
    """`since` is the journal's `seq` at the last push. An older entry explains nothing: someone has reverted it.

    `ours` has every split, as a case may have moved to another.
    """
    return _Comparison(theirs, ours, ledger, since, edits).run()


class _Comparison:
    def __init__(
        self, theirs: Snapshot, ours: Mapping[str, Snapshot], ledger: Ledger, since: int, edits: EditsSince
    ) -> None:
        self._theirs, self._ours, self._ledger, self._since, self._edits = theirs, ours, ledger, since, edits
        self._name, self._found = theirs.path.name, Difference()

    def run(self) -> Difference:
        theirs, own, found = self._theirs, self._ours[self._name], self._found
        staying, order, strays = set[int](), list[int](), list[str]()
        for at, old, was in named(theirs, range(len(theirs.index.ids))):
            now = self._edits.here(was)
            place = self._place_of(now, theirs.index.anchors[at], is_renamed=now != was) if now else None
            if now and place is not None:
                self._hold_against(old, now, place)
            if now and place is not None and now.file == self._name:
                staying.add(place)
                order += [] if self._edits.has_moved(was) else [place]
                continue
            found.removed += 1
            if now and now.file == self._name and not self._is_new_case(theirs.index.anchors[at]):
                strays.append(f"the case {old.case.id} is only on the Hub")
        found.foreign += strays[self._edits.count_added(self._name, is_undone=True) :]
        found.added = len(own.index.ids) - len(staying)
        found.foreign += [*self._newcomers(staying)][self._edits.count_added(self._name, is_undone=False) :]
        if order != sorted(order):
            found.foreign.append("the cases are in another order")
        if len(theirs.index.skipped) != len(own.index.skipped):
            found.foreign.append("the rows that cannot be read differ")
        return found

    def _place_of(self, row: RowName, anchor: str, *, is_renamed: bool) -> int | None:
        if row.file not in self._ours:
            return None
        index = self._ours[row.file].index
        return (
            row_names.position_of(row, index)
            if is_renamed or anchor not in index.by_anchor
            else index.by_anchor[anchor]
        )

    def _newcomers(self, staying: set[int]) -> Iterator[str]:
        own = self._ours[self._name]
        for at, new, row in named(own, (at for at in range(len(own.index.ids)) if at not in staying)):
            if not (self._is_new_case(own.index.anchors[at]) or self._edits.has_brought(row)):
                yield f"the case {new.case.id} is not on the Hub"

    def _is_new_case(self, anchor: str) -> bool:
        new = self._ledger.new_cases.get(Address(self._name, anchor))
        return new is not None and self._ledger.latest_reversal(new).seq > self._since

    def _hold_against(self, old: StoredCase, row: RowName, place: int) -> None:
        """`row` is what the edits would have made of the Hub's case."""
        ours, ledger, found, name = self._ours[row.file], self._ledger, self._found, self._name
        (new,) = ours.read([place])
        if _is_same_text(old, new):
            return
        entries = ledger.of_case(Address(row.file, ours.index.anchors[place]))
        entries = ledger.follower.fitted(entries, new.case, None) if ledger.follower else entries
        changes = [(entry.question, entry.change) for entry in entries if entry.change and entry.seq > self._since]
        for question in new.case.questions:
            golds, after = list(self._edits.golds(name, old, question)), new.case.gold.get(question)
            if any(same_gold(gold, after) for gold in golds):
                continue
            found.golds.append(Changed(new.case.id, question, golds[0], after))
            seen = (as_held(old.case, gold) for q, its in changes if q == question for gold in (its.base, its.gold))
            if not any(same_gold(gold, before) for gold in seen for before in golds):
                found.foreign.append(f"the gold of {question} in {new.case.id} differs")
        asked = {
            q: (old.case.questions.get(q), new.case.questions.get(q))
            for q in {*old.case.questions, *new.case.questions}
        }
        reasked = {q for q, pair in asked.items() if self._is_reasked(*pair)}
        is_edited = bool(reasked) or (old.case.state_mark != row.state == new.case.state_mark)
        found.edited += is_edited
        touched = reasked | {question for question, _ in changes}
        rests = [_rest(its.case, reasked, touched) for its in (old, new)]
        if not (touched or is_edited or row.file != name) or row.state != new.case.state_mark or rests[0] != rests[1]:
            found.foreign.append(f"the case {new.case.id} differs")

    def _is_reasked(self, old: Question | None, new: Question | None) -> bool:
        if old and old.is_column:  # Both are read with today's question.
            return self._edits.route(self._name, old).changes_gold
        return old != new and self._edits.explains(self._name, old, new)


def _is_same_text(a: StoredCase, b: StoredCase) -> bool:
    """Spacing and escapes aside. The bytes are compared first, since that is quicker."""
    if [row.data for row in a.rows.values()] == [row.data for row in b.rows.values()]:
        return True
    return _text(a) == _text(b)


def _text(stored: StoredCase) -> str:
    """A table's cell that is not there is null once it has been through Parquet."""
    rows = [record.row() for record in stored.rows.values()]
    if isinstance(stored.format, TableFormat):
        rows = [{name: row[name] for name in sorted(row) if row[name] is not None} for row in rows]
    return json.dumps(rows)


def _rest(case: Case, reasked: set[str], touched: set[str | None]) -> str:
    """What no edit or correction of those questions can change, the state aside. As text, so that NaN equals itself."""
    questions = {name: its for name, its in case.questions.items() if name not in reasked}
    evidence = {name: its for name, its in case.evidence.items() if name not in touched}
    return repr([questions, case.meta, evidence])
