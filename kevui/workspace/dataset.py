"""Split files and their journal, read together."""

import contextlib
import os
import threading
import time
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import groupby, islice

from kevui import formats
from kevui.errors import Finding, KevuiError
from kevui.storage.apart import few_collections
from kevui.storage.durable import Stamp
from kevui.storage.entry import Address, Entry
from kevui.storage.journal import Journal
from kevui.storage.ledger import Ledger
from kevui.storage.names import split_name
from kevui.storage.snapshot import FileChanged, Snapshot
from kevui.storage.sources import Source
from kevui.storage.split_file import SplitFile
from kevui.storage.standing import CaseStanding, case_standing
from kevui.workspace.marks import MarkBook, Marks, News, Revision

_BATCH = 64
_RECENT, _RECENT_ENTRIES = 50, 2000
_PATIENCE = 20
"""How often to start again on a file that changes while it is read."""


class Dataset:
    """Safe to share between threads. Hold `lock` to read and then record as one step."""

    def __init__(self, source: Source, format: str | None = None, *, is_early: bool = False) -> None:
        """With `is_early`, as in the app, the first cases of a large file can be read while it is indexed."""
        self.source, self.format, self.is_early = source, format, is_early
        self.files = {path.name: SplitFile(path, format) for path in source.files}
        self.journal = Journal(source.folder)
        self.ledger = Ledger(self._address_of)
        self.lock = threading.RLock()
        self._homes: dict[str, str] = {}
        self._gone: set[str] = set()
        self._book = MarkBook()
        self._marked_at: dict[str, tuple[Stamp, bool]] = {}
        self._marker: threading.Thread | None = None
        self.refresh()

    def refresh(self, *, hurry: bool = False) -> None:
        """Take in what other processes, or git, have added to the journal. In a `hurry`, that may be a moment old."""
        with self.lock, few_collections():
            entries, afresh = self.journal.read(hurry=hurry)
            if afresh and self.ledger.entries:
                self.ledger, self._book = Ledger(self._address_of), MarkBook()
            was_blind = self.ledger.is_blind
            self._book.outdate(address for address in self.ledger.add(entries) if self.covers(address.file))
            if self.ledger.is_blind != was_blind:
                self._book.start_epoch()
            # Bare requests fit several formats, so a save must write the one that they were labelled in.
            for entry in sorted((entry for entry in entries if entry.format), key=lambda entry: entry.order):
                if file := self.files.get(self._address_of(entry).file):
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

    def snapshots(self) -> list[Snapshot]:
        return [file.snapshot() for file in self.files.values()]

    def early_snapshots(self) -> list[Snapshot]:
        """Without waiting for an index, so a large file may show only its start."""
        return [file.early() if self.is_early else file.snapshot() for file in self.files.values()]

    def indexing(self) -> float | None:
        """The share that is done, while any file is being indexed."""
        snapshots = self.early_snapshots()
        if not any(snapshot.index.is_partial for snapshot in snapshots):
            return None
        sizes = [
            (s.index.stamp.size, (self.files[s.path.name].progress or (0, 1)) if s.index.is_partial else (1, 1))
            for s in snapshots
        ]
        return sum(size * done / total for size, (done, total) in sizes) / sum(size for size, _ in sizes)

    def splits(self, *, early: bool = False) -> list[str]:
        snapshots = self.early_snapshots() if early else self.snapshots()
        found = (self.files[s.path.name].split for s in snapshots if not s.index.ids)
        return [*dict.fromkeys(split for s in snapshots for split in s.index.splits) | dict.fromkeys(found)]

    def layout(self) -> str:
        """The layout of the trainer that the files are for."""
        snapshots = self.early_snapshots()
        return formats.named(next((s for s in snapshots if s.index.ids), snapshots[0]).index.format).layout

    def split_named(self, name: str) -> str:
        splits = early if name in (early := self.splits(early=True)) else self.splits()
        for split in splits:
            if split == name or (name not in splits and split_name(split) == split_name(name)):
                return split
        raise KevuiError(f"{self.source.name} has no split `{name}`. Choose from {', '.join(splits)}.")

    def count_cases(self) -> int:
        """In the files."""
        return sum(len(snapshot.index.ids) for snapshot in self.snapshots())

    def recent_yield(self, author: str) -> tuple[int, int]:
        """Of the author's last 50 reviewed cases, or fewer: how many they corrected, and how many there are."""
        with self.lock:
            ledger, corrected = self.ledger, dict[Address, bool]()
            for entry in reversed(ledger.of_author(author)[-_RECENT_ENTRIES:]):
                if (
                    entry.kind in ("correction", "confirmation")
                    and not ledger.is_undone(entry)
                    and not ledger.is_bulk(entry)
                ):
                    address = ledger.address_of(entry)
                    if len(corrected) == _RECENT and address not in corrected:
                        break
                    corrected[address] = corrected.get(address, False) or entry.kind == "correction"
            return sum(corrected.values()), len(corrected)

    def count_decisions(self, addresses: Iterable[Address]) -> int:
        indexes = {snapshot.path.name: snapshot.index for snapshot in self.snapshots()}
        unwritten = {case.address: len(case.case.questions) for case in self.additions() if case.addition == "add"}
        places = ((address, indexes[address.file].by_anchor.get(address.anchor)) for address in addresses)
        return sum(unwritten.get(a, 0) if at is None else indexes[a.file].decisions[at] for a, at in places)

    def in_file_order(self, addresses: Iterable[Address]) -> list[Address]:
        """New cases come last in their file, and those that have left it are dropped."""
        files = {snapshot.path.name: (n, snapshot.index) for n, snapshot in enumerate(self.snapshots())}
        places = []
        for address in (its for its in addresses if its.file in files):
            n, index = files[address.file]
            if address.anchor in index.by_anchor or address in self.ledger.new_cases:
                places.append((n, index.by_anchor.get(address.anchor, len(index.ids)), address))
        return [address for *_, address in sorted(places)]

    def additions(self) -> list[CaseStanding]:
        """The new cases that their files are still to gain or lose, oldest first."""
        with self.lock:
            ledger = self.ledger
            waiting = [(e.order, a) for a, e in ledger.new_cases.items() if not ledger.is_saved(ledger.last_word(e))]
        cases = self.standings(address for _, address in sorted(waiting) if address.file in self.files)
        return [case for case in cases if case.addition in ("add", "remove")]

    def last_file_of(self, split: str) -> Snapshot:
        snapshots = self.snapshots()
        holding = [s for s in snapshots if split in s.index.splits]
        return (holding or [s for s in snapshots if self.files[s.path.name].split == split])[-1]

    def version(self) -> Hashable:
        """Changes whenever the cases do, their corrections aside."""
        additions = tuple((case.address, case.addition) for case in self.additions())
        return tuple(snapshot.index.stamp for snapshot in self.snapshots()), additions

    def find(self, case: str, split: str | None = None, *, early: bool = False) -> list[Address]:
        """Every case with this id."""
        changing = {its.address for its in self.additions() if its.case.id == case and split in (None, its.case.split)}
        in_files = [
            Address(snapshot.path.name, snapshot.index.anchors[position])
            for snapshot in (self.early_snapshots() if early else self.snapshots())
            if (position := snapshot.index.by_id.get(case)) is not None
            and split in (None, snapshot.index.columns["split"][position])
        ]
        return [address for address in in_files if address not in changing] + sorted(changing - set(in_files))

    def only(self, case: str, split: str | None) -> CaseStanding:
        """The one case with this id."""
        found = list(self.standings(self.find(case, split)))
        if not found:
            scope = f"The split {split}" if split else self.source.name
            raise KevuiError(f"{scope} has no case `{case}`. `kevui cases` lists their ids.")
        if len(found) > 1:
            splits = list(dict.fromkeys(its.case.split for its in found))
            if len(splits) > 1:
                raise KevuiError(f"The case `{case}` is in {' and '.join(splits)}. Choose one with --split.")
            raise KevuiError(
                f"The case `{case}` is in {' and '.join(its.address.file for its in found)}. Name one file."
            )
        return found[0]

    def standing(self, address: Address) -> CaseStanding:
        return next(self.standings([address]))

    def standings(self, addresses: Iterable[Address]) -> Iterator[CaseStanding]:
        """Read in small batches, so that neither memory nor the wait for the lock grows with the file."""
        for name, run in groupby(addresses, lambda address: address.file):
            while batch := list(islice(run, _BATCH)):
                yield from self._read(name, batch)

    def covers(self, name: str) -> bool:
        """A split that has left an open folder still counts, so that its corrections show as conflicts."""
        return name in self.files or (self.source.is_whole and name in self._gone)

    def named(self) -> list[Address]:
        """The cases of the open files that the journal names, including any that have vanished."""
        with self.lock:
            return sorted(address for address in self.ledger.addresses() if self.covers(address.file))

    def marks(self, *, complete: bool = True) -> dict[Address, Marks]:
        """Unless `complete`, only those that are at hand."""
        self.refresh()
        if complete:
            self.snapshots()
        while self.remark() and complete:
            pass
        with self.lock:
            return dict(self._book.marks)

    @property
    def is_marked(self) -> bool:
        return not self._book.unmarked

    def marks_of(self, address: Address) -> Marks | None:
        """As of the last `remark`."""
        return self._book.marks.get(address)

    def awaiting_save(self, file: str | None) -> list[Address]:
        """Call `remark` first. Of one file, or with None of those that are gone: every case that a save may concern."""
        with self.lock:
            waiting = [
                *self._book.unmarked,
                *(address for address, marks in self._book.marks.items() if marks.awaits_save),
            ]
            return sorted({a for a in waiting if (a.file == file if file else a.file not in self.files)})

    def remark(self) -> bool:
        """Mark a few cases, those with the newest entries first. Returns whether there are more that could be."""
        snapshots = self.early_snapshots()
        with self.lock:
            book, starts = self._book, {s.path.name: s.index for s in snapshots if s.index.is_partial}
            stamps = {s.path.name: (s.index.stamp, s.index.is_partial) for s in snapshots}
            if changed := {name for name, stamp in stamps.items() if self._marked_at.get(name, stamp) != stamp}:
                book.outdate(address for address in self.ledger.addresses() if address.file in changed)
                book.start_epoch()
            self._marked_at = stamps
            recent = islice(reversed(book.unmarked), 2 * _BATCH)
            ready = sorted(a for a in recent if a.file not in starts or a.anchor in starts[a.file].by_anchor)
            for case in self.standings(ready):
                book.put(case.address, Marks.of(case))
            return bool(ready and book.unmarked)

    def saved(self, file: SplitFile, before: Stamp) -> None:
        """After kevui's own save only the cases that it wrote need new marks, and its receipts name those."""
        if self._marked_at.get(file.name) == (before, False):
            self._marked_at[file.name] = (file.snapshot().index.stamp, False)

    def news(self, since: Revision | None) -> News:
        """A long journal is marked in the background, so that the first case need not wait for it."""
        has_more = self.remark()
        with self.lock:
            if has_more and not (self._marker and self._marker.is_alive()):
                self._marker = threading.Thread(target=self._mark_the_rest, daemon=True, name="marks")
                self._marker.start()
            return self._book.news(since, self.ledger.is_blind)

    def _mark_the_rest(self) -> None:
        with contextlib.suppress(KevuiError):
            while self.remark():
                time.sleep(0.02)  # Lets a request have the lock.

    def skipped(self) -> list[Finding]:
        """The rows that gave no case, and the journal entries that have no effect."""
        rows = [snapshot.locate(finding) for snapshot in self.early_snapshots() for finding in snapshot.index.skipped]
        return rows + self.journal.damage

    def _read(self, name: str, batch: list[Address]) -> list[CaseStanding]:
        if name not in self.files:
            if not (self.source.folder / name).exists():
                with self.lock:
                    return [case_standing(self.ledger, address, None, None) for address in batch]
            raise KevuiError(f"{name} is not among the open files. Open {self.source.folder / name}.")
        for _ in range(_PATIENCE):
            self._snapshot_with(name, batch)  # Indexing may be slow, so it comes before the lock.
            with self.lock:
                snapshot = self._snapshot_with(name, batch)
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

    def _snapshot_with(self, name: str, addresses: list[Address]) -> Snapshot:
        """A case that is not in a file's start is not yet known to be gone."""
        early = self.files[name].early() if self.is_early else self.files[name].snapshot()
        is_enough = not early.index.is_partial or all(address.anchor in early.index.by_anchor for address in addresses)
        return early if is_enough else self.files[name].snapshot()

    def _address_of(self, entry: Entry) -> Address:
        """Corrections follow a split whose file was renamed, as from val.jsonl to validation.jsonl.gz."""
        if entry.file not in self._homes:
            heirs: defaultdict[str, list[str]] = defaultdict(list)
            for name, file in self.files.items():
                heirs[file.split].append(name)
            heir = heirs[split_name(entry.file)]
            # `Path.exists` can raise, and entries that have been read would then never reach the ledger.
            if entry.file not in self.files and not os.path.exists(self.source.folder / entry.file):  # noqa: PTH110
                self._gone.add(entry.file)
            self._homes[entry.file] = heir[0] if len(heir) == 1 and entry.file in self._gone else entry.file
        return Address(self._homes[entry.file], entry.anchor)
