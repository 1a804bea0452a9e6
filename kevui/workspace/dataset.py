"""Split files and their journal, read together."""

import threading
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, islice
from typing import NamedTuple

from kevui import formats
from kevui.errors import Finding, KevuiError
from kevui.storage.durable import Stamp
from kevui.storage.entry import Address, Entry, new_id
from kevui.storage.journal import Journal
from kevui.storage.ledger import Ledger
from kevui.storage.names import split_name
from kevui.storage.sources import Source
from kevui.storage.split_file import FileChanged, Snapshot, SplitFile
from kevui.storage.standing import CaseStanding, Demand, Status, case_standing

_BATCH = 64
_RECENT, _RECENT_ENTRIES = 50, 2000
_PATIENCE = 20
"""How often to start again on a file that changes while it is read."""


@dataclass(frozen=True)
class Marks:
    """What lists and counts need to know of a case that the journal names."""

    reviewed: bool = False
    corrected: bool = False
    flagged: bool = False
    statuses: tuple[Status, ...] = ()
    is_answered: bool = False
    demands: tuple[Demand, ...] = ()
    workers: frozenset[str] = frozenset()
    """Who has answered, corrected or confirmed something."""

    @classmethod
    def of(cls, case: CaseStanding) -> "Marks":
        decisions = case.decisions.values()
        corrected = any(standing.is_corrected for standing in decisions)
        statuses = [standing.status for standing in decisions]
        if case.addition in ("add", "remove"):
            statuses.append("pending")
        workers = frozenset(e.author for e in case.live if e.kind in ("answer", "correction", "confirmation"))
        return cls(
            case.reviewed,
            corrected,
            case.flagged,
            tuple(statuses),
            case.is_answered,
            tuple(case.demands.values()),
            workers,
        )


class Revision(NamedTuple):
    epoch: str
    """New whenever any case may have changed, as when a file does."""
    number: int


class News(NamedTuple):
    revision: Revision
    marks: dict[Address, Marks]
    """Of the cases with new entries."""
    is_whole: bool
    """Whether any case may have changed. `marks` then has all that there are."""
    counts: Counter[Status]
    is_blind: bool


class Dataset:
    """Safe to share between threads. Hold `lock` to read and then record as one step."""

    def __init__(self, source: Source, format: str | None = None) -> None:
        self.source, self.format = source, format
        self.files = {path.name: SplitFile(path, format) for path in source.files}
        self.journal = Journal(source.folder)
        self.ledger = Ledger(self._address_of)
        self.lock = threading.RLock()
        self._homes: dict[str, str] = {}
        self._gone: set[str] = set()
        self._marks: dict[Address, Marks] = {}
        self._counts: Counter[Status] = Counter()
        self._marked_at: dict[str, Stamp] = {}
        self._unmarked: set[Address] = set()
        self._revised: list[Address] = []
        self._epoch = new_id()
        self.refresh()

    def refresh(self) -> None:
        """Take in what other processes, or git, have added to the journal."""
        with self.lock:
            entries, afresh = self.journal.read()
            if afresh:
                self.ledger = Ledger(self._address_of)
                if self._marks:
                    self._marks, self._counts, self._revised, self._epoch = {}, Counter(), [], new_id()
            was_blind = self.ledger.is_blind
            self._unmarked |= self.ledger.add(entries)
            if self.ledger.is_blind != was_blind:
                self._revised, self._epoch = [], new_id()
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
                        replace(entry, action=action[0].id, seq=self.ledger.seq + len(entries) + 1, format=self.format)
                    )
            self.journal.append(author, entries)
            self.refresh()
            return entries

    def snapshots(self) -> list[Snapshot]:
        return [file.snapshot() for file in self.files.values()]

    def splits(self) -> list[str]:
        found = (self.files[s.path.name].split for s in self.snapshots() if not s.index.ids)
        stated = (split for snapshot in self.snapshots() for split in snapshot.index.facets["split"])
        return [*dict.fromkeys(stated) | dict.fromkeys(found)]

    def layout(self) -> str:
        """The layout of the trainer that the files are for."""
        snapshots = self.snapshots()
        return formats.named(next((s for s in snapshots if s.index.ids), snapshots[0]).index.format).layout

    def split_named(self, name: str) -> str:
        splits = self.splits()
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

    def additions(self) -> list[CaseStanding]:
        """The new cases that their files are still to gain or lose, oldest first."""
        with self.lock:
            ledger = self.ledger
            waiting = [(e.order, a) for a, e in ledger.new_cases.items() if not ledger.is_saved(ledger.last_word(e))]
        cases = self.standings(address for _, address in sorted(waiting) if address.file in self.files)
        return [case for case in cases if case.addition in ("add", "remove")]

    def last_file_of(self, split: str) -> Snapshot:
        snapshots = self.snapshots()
        holding = [s for s in snapshots if split in s.index.facets["split"]]
        return (holding or [s for s in snapshots if self.files[s.path.name].split == split])[-1]

    def version(self) -> Hashable:
        """Changes whenever the cases do, their corrections aside."""
        additions = tuple((case.address, case.addition) for case in self.additions())
        return tuple(snapshot.index.stamp for snapshot in self.snapshots()), additions

    def find(self, case: str, split: str | None = None) -> list[Address]:
        """Every case with this id."""
        changing = {its.address for its in self.additions() if its.case.id == case and split in (None, its.case.split)}
        in_files = [
            Address(snapshot.path.name, snapshot.index.anchors[position])
            for snapshot in self.snapshots()
            if (position := snapshot.index.by_id.get(case)) is not None
            and split in (None, snapshot.index.facets["split"][position])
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

    def marks(self) -> dict[Address, Marks]:
        with self.lock:
            self.refresh()
            self.remark()
            return dict(self._marks)

    def marks_of(self, address: Address) -> Marks | None:
        """As of the last `remark`."""
        return self._marks.get(address)

    def remark(self) -> None:
        """Bring the marks up to date with the files, and with as much of the journal as has been read."""
        with self.lock:
            stamps = {snapshot.path.name: snapshot.index.stamp for snapshot in self.snapshots()}
            if changed := {name for name, stamp in stamps.items() if self._marked_at.get(name) != stamp}:
                self._unmarked.update(address for address in self.named() if address.file in changed)
                self._revised, self._epoch = [], new_id()
            for case in self.standings(sorted(address for address in self._unmarked if self.covers(address.file))):
                self._counts.subtract(self._marks.get(case.address, Marks()).statuses)
                self._marks[case.address] = Marks.of(case)
                self._counts.update(self._marks[case.address].statuses)
                self._revised.append(case.address)
            self._unmarked, self._marked_at = set(), stamps

    def news(self, since: Revision | None) -> News:
        with self.lock:
            self.remark()
            now = Revision(self._epoch, len(self._revised))
            changed = self._revised[since.number :] if since and since.epoch == now.epoch else None
            marks = dict(self._marks) if changed is None else {address: self._marks[address] for address in changed}
            return News(now, marks, changed is None, self._counts.copy(), self.ledger.is_blind)

    def skipped(self) -> list[Finding]:
        """The rows that gave no case, and the journal entries that have no effect."""
        rows = [snapshot.locate(finding) for snapshot in self.snapshots() for finding in snapshot.index.skipped]
        return rows + self.journal.damage

    def _read(self, name: str, batch: list[Address]) -> list[CaseStanding]:
        if name not in self.files:
            if not (self.source.folder / name).exists():
                with self.lock:
                    return [case_standing(self.ledger, address, None, None) for address in batch]
            raise KevuiError(f"{name} is not among the open files. Open {self.source.folder / name}.")
        for _ in range(_PATIENCE):
            self.files[name].snapshot()  # Indexing may be slow, so it comes before the lock.
            with self.lock:
                snapshot = self.files[name].snapshot()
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

    def _address_of(self, entry: Entry) -> Address:
        """Corrections follow a split whose file was renamed, as from val.jsonl to validation.jsonl.gz."""
        if entry.file not in self._homes:
            heirs: defaultdict[str, list[str]] = defaultdict(list)
            for name, file in self.files.items():
                heirs[file.split].append(name)
            heir = heirs[split_name(entry.file)]
            if not (self.source.folder / entry.file).exists():
                self._gone.add(entry.file)
            self._homes[entry.file] = heir[0] if len(heir) == 1 and entry.file in self._gone else entry.file
        return Address(self._homes[entry.file], entry.anchor)
