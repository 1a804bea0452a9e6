"""Split files and their journal, read together."""

import threading
from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import groupby, islice

from kevui.errors import Finding, KevuiError
from kevui.process.garbage import few_collections
from kevui.storage.files.snapshot import FileChanged
from kevui.storage.gold.standing import CaseStanding, case_standing
from kevui.storage.journal.entry import Address, Entry
from kevui.storage.journal.ledger import Ledger
from kevui.storage.journal.log import Journal
from kevui.storage.sources import Source
from kevui.workspace.dataset.files import SplitFiles
from kevui.workspace.dataset.live_marks import LiveMarks

_BATCH = 64
_PATIENCE = 20
"""How often to start again on a file that changes while it is read."""


class Dataset:
    """Safe to share between threads. Hold `lock` to read and then record as one step."""

    def __init__(self, source: Source, format: str | None = None, *, is_early: bool = False) -> None:
        self.source, self.format = source, format
        self.files = SplitFiles(source, format, is_early)
        self.journal = Journal(source.folder)
        self.ledger = Ledger(self.files.address_of)
        self.marks = LiveMarks(self)
        self.lock = threading.RLock()
        self.refresh()

    def refresh(self, *, hurry: bool = False) -> None:
        """Take in what other processes, or git, have added to the journal. In a `hurry`, that may be a moment old."""
        with self.lock, few_collections():
            entries, afresh = self.journal.read(hurry=hurry)
            if afresh and self.ledger.entries:
                self.ledger = Ledger(self.files.address_of)
                self.marks.start_afresh()
            if self.files.table:
                self.files.table.remember(entries, afresh=afresh)
            was_blind = self.ledger.is_blind
            touched = [address for address in self.ledger.add(entries) if self.files.covers(address.file)]
            self.marks.outdate(touched, is_news_for_all=self.ledger.is_blind != was_blind)
            # Rows with no gold fit several formats, so a save must write the one that they were labelled in.
            for entry in sorted((entry for entry in entries if entry.format), key=lambda entry: entry.order):
                if file := self.files.get(self.files.address_of(entry).file):
                    file.assume(entry.format)

    def record(self, author: str, actions: Iterable[Sequence[Entry]]) -> list[Entry]:
        """Append actions with one sync. The first entry of each gives the action its id."""
        with self.lock:
            entries: list[Entry] = []
            for action in actions:
                for entry in action:
                    entries.append(
                        entry.but(action=action[0].id, seq=self.ledger.seq + len(entries) + 1, format=self.format)
                    )
            self.journal.append(author, entries)
            self.refresh(hurry=True)
            return entries

    def scope(self, split: str | None) -> str:
        """Names the dataset, or one of its splits, in a heading."""
        return f"{self.source.name} · {split or 'all splits'}"

    def additions(self) -> list[CaseStanding]:
        """The new cases that their files are still to gain or lose, oldest first."""
        with self.lock:
            ledger = self.ledger
            waiting = [
                (e.order, a) for a, e in ledger.new_cases.items() if not ledger.is_saved(ledger.latest_reversal(e))
            ]
        cases = self.standings(address for _, address in sorted(waiting) if address.file in self.files)
        return [case for case in cases if case.addition in ("add", "remove")]

    def version(self) -> Hashable:
        """Changes when a file does, or a new case comes or goes. A correction leaves it as it is."""
        additions = tuple((case.address, case.addition) for case in self.additions())
        return (
            tuple(snapshot.index.stamp for snapshot in self.files.snapshots()),
            additions,
            self.files.questions_version(),
        )

    def standing(self, address: Address) -> CaseStanding:
        return next(self.standings([address]))

    def standings(self, addresses: Iterable[Address]) -> Iterator[CaseStanding]:
        """Read in small batches, so that neither memory nor the wait for the lock grows with the file."""
        for name, run in groupby(addresses, lambda address: address.file):
            while batch := list(islice(run, _BATCH)):
                yield from self._read(name, batch)

    def named(self) -> list[Address]:
        """The cases of the open files that the journal names, including any that have vanished."""
        with self.lock:
            return sorted(address for address in self.ledger.addresses() if self.files.covers(address.file))

    def skipped(self) -> list[Finding]:
        """The rows that gave no case, and the journal entries that have no effect."""
        rows = [
            snapshot.locate(finding) for snapshot in self.files.early_snapshots() for finding in snapshot.index.skipped
        ]
        return rows + self.journal.damage

    def _read(self, name: str, batch: list[Address]) -> list[CaseStanding]:
        if name not in self.files:
            if not (self.source.folder / name).exists():
                with self.lock:
                    return [case_standing(self.ledger, address, None, None) for address in batch]
            raise KevuiError(f"{name} is not among the open files. Open {self.source.folder / name}.")
        for _ in range(_PATIENCE):
            self.files.snapshot_with(name, batch)  # Indexing may be slow, so it comes before the lock.
            with self.lock:
                snapshot = self.files.snapshot_with(name, batch)
                positions = {a: p for a in batch if (p := snapshot.index.by_anchor.get(a.anchor)) is not None}
                try:
                    stored = dict(zip(positions, snapshot.read(positions.values()), strict=True))
                except FileChanged:
                    continue
                return [
                    case_standing(self.ledger, address, stored.get(address), snapshot if snapshot.exists else None)
                    for address in batch
                ]
        raise FileChanged(self.files[name].path)
