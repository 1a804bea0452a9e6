"""What a save would change: first the edits, in their order, and then corrections and new cases, in file order."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from dataclasses import replace
from itertools import accumulate

from kevui.process.garbage import few_collections
from kevui.storage.gold.standing import CaseStanding
from kevui.storage.journal.entry import Address, Entry
from kevui.storage.journal.ledger import Ledger
from kevui.workspace.dataset import Dataset, lookup
from kevui.workspace.diff import lines, of_edits
from kevui.workspace.diff.lines import Line
from kevui.workspace.diff.of_edits import EditDiff


class Pending:
    """Counts the lines without reading a case, so that a window of a long list is quick."""

    def __init__(self, dataset: Dataset, earlier: "Pending | None") -> None:
        self._edited, self._files, self._entries = dataset.edited, dataset.version(), len(dataset.ledger.entries)
        is_edited_alike = earlier and earlier._edited is self._edited
        self.edits: list[EditDiff] = earlier.edits if earlier and is_edited_alike else of_edits.of(self._edited)
        marks = dataset.marks.all()
        counts = {address: count for address, its in marks.items() if (count := its.statuses.count("pending"))}
        known = [its for its in earlier.cases if its in counts] if earlier and earlier._files == self._files else []
        self.cases: list[Address] = known if len(known) == len(counts) else lookup.in_file_order(dataset, counts)
        self._starts = [0, *accumulate(map(counts.__getitem__, self.cases))]
        self.conflicts = sum(its.statuses.count("conflict") for its in marks.values())

    @classmethod
    def of(cls, dataset: Dataset, earlier: "Pending | None" = None) -> "Pending":
        """What still holds of an `earlier` one is used again."""
        dataset.refresh()
        now = dataset.edited, dataset.version(), len(dataset.ledger.entries)
        with few_collections():
            is_current = earlier and (earlier._edited, earlier._files, earlier._entries) == now
            return earlier if earlier and is_current else cls(dataset, earlier)

    def __len__(self) -> int:
        return sum(map(len, self.edits)) + self._starts[-1]

    def window(self, dataset: Dataset, start: int, stop: int) -> list[tuple[Line, Address | None]]:
        """The lines of the cases have their addresses."""
        found: list[tuple[Line, Address | None]] = []
        for edit in self.edits:
            found += ((line, None) for line in edit.window(start, stop))
            start, stop = max(start - len(edit), 0), max(stop - len(edit), 0)
        first = bisect_right(self._starts, start) - 1
        cases = dataset.standings(self.cases[first : bisect_left(self._starts, stop)])
        own = [(line, case.address) for case in cases for line in of_case(dataset.ledger, case)]
        return found + own[start - self._starts[first] : stop - self._starts[first]]


def of_case(ledger: Ledger, case: CaseStanding) -> Iterator[Line]:
    if case.stored is None:
        return
    if case.addition in ("add", "remove"):
        made = ledger.new_cases[case.address]
        sides = (None, case.case) if case.addition == "add" else (case.case, None)
        yield next(lines.between(*sides)).by(made if case.addition == "add" else ledger.latest_reversal(made))
    for name, standing in case.decisions.items():
        if standing.write and standing.write.changes_row:
            entry = _cause(ledger, case, name)
            line = Line.of("gold", case.case, case.stored.case.gold.get(name), standing.write.gold, name).by(entry)
            yield line if line.note else replace(line, note=_note_beside(case, entry))


def _cause(ledger: Ledger, case: CaseStanding, question: str) -> Entry:
    """The correction in force, unless a later undo is taking a saved one out of the file."""
    standing, history = case.decisions[question], case.history(question)
    last_save = max((its.seq for its in history if its.kind == "saved"), default=0)
    saved = (ledger.entries[its.id] for its in history if its.kind == "correction" and ledger.is_saved(its))
    undos = [ledger.latest_reversal(its) for its in saved if ledger.is_undone(its)]
    heads = [head.entry for head in standing.heads if standing.is_corrected]
    causes = [*heads, *(its for its in undos if its.seq > last_save)] or undos or history
    return max(causes, key=lambda entry: entry.order)


def _note_beside(case: CaseStanding, entry: Entry) -> str | None:
    """In the app, a labeler gives the reason for a correction as a note on its case."""
    own = (its for its in reversed(case.live) if its.kind == "note" and its.author == entry.author)
    return next((its.note for its in own if its.question in (None, entry.question)), None)
