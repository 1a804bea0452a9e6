"""Split files and their journal, read together."""

import contextlib
import threading
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby, islice
from pathlib import Path

from kevui.errors import Finding, KevuiError
from kevui.process.garbage import few_collections
from kevui.storage.edits import unfinished
from kevui.storage.edits.following import fitting
from kevui.storage.edits.following.finder import Finder
from kevui.storage.edits.following.fitting import Fitter
from kevui.storage.edits.history import History
from kevui.storage.files.snapshot import FileChanged
from kevui.storage.gold.standing import CaseStanding, case_standing
from kevui.storage.journal.entry import Address, Entry
from kevui.storage.journal.ledger import Ledger
from kevui.storage.journal.log import Journal
from kevui.storage.runs import Runs
from kevui.storage.sources import Source
from kevui.storage.tables.table import Table
from kevui.workspace.dataset.edited import Edited, as_saved
from kevui.workspace.dataset.files import SplitFiles
from kevui.workspace.dataset.live_marks import LiveMarks
from kevui.workspace.dataset.open_checks import OpenChecks

_BATCH = 64
_PATIENCE = 20
"""How often to start again on a file that changes while it is read."""


class Dataset:
    """Safe to share between threads. Hold `lock` to read and then record as one step."""

    edited: Edited
    files: SplitFiles
    ledger: Ledger
    """These three are replaced when an edit comes or goes."""

    def __init__(self, source: Source, format: str | None = None, *, is_early: bool = False) -> None:
        self.source, self.format, self._is_early = source, format, is_early
        self.journal = Journal(source.folder)
        self.marks = LiveMarks(self)
        self.spot_checks = OpenChecks(self)
        self.lock = threading.RLock()
        self._unread: list[Entry] = []
        self._saves_of_edits: set[str] | None = None
        with few_collections():
            self._start(self.journal.read()[0])

    @property
    def table(self) -> Table | None:
        """With the pending edits, which `source.table` lacks."""
        return self.edited.drafted.stage.table

    @property
    def runs(self) -> Runs:
        return Runs(self.source.folder, self.files.covers)

    def refresh(self, *, hurry: bool = False) -> None:
        """Take in what other processes, or git, have added to the journal. In a `hurry`, that may be a moment old."""
        with self.lock, few_collections():
            entries, afresh = self.journal.read(hurry=hurry)
            # They must not be lost if the files cannot be read, or the edits applied, just now.
            entries = self._unread = [*([] if afresh else self._unread), *entries]
            is_rewritten = afresh and bool(self.ledger.entries)
            if is_rewritten or not self.edited.is_current or any(map(self._changes_the_files, entries)):
                self._start(entries if afresh else [*self.ledger.entries.values(), *entries])
            else:
                self._unread = []
                self._take_in(entries)

    def follow_files(self) -> None:
        """A case with no id has a new address once any of its questions has been changed outside."""
        with self.lock:
            if self._finder.has_moved():
                self._replay(list(self.ledger.entries.values()))

    def record(self, author: str, actions: Iterable[Sequence[Entry]]) -> list[Entry]:
        """Append actions with one sync."""
        with self.lock:
            entries = self.numbered(actions)
            self.journal.append(author, entries)
            self.refresh(hurry=True)
            return entries

    def numbered(self, actions: Iterable[Sequence[Entry]]) -> list[Entry]:
        """As they would be recorded now. The first entry of each action gives it its id."""
        listed = ((action[0].id, entry) for action in actions for entry in action)
        return [
            entry.but(action=action, seq=seq, format=self.format)
            for seq, (action, entry) in enumerate(listed, self.ledger.seq + 1)
        ]

    def edited_with(self, entries: Sequence[Entry]) -> Edited:
        """As it would be with these entries too. The drafts are cached, so recording the entries is then quick."""
        with self.lock:
            source, known = self.source, [*self.ledger.entries.values(), *self.numbered([entries])]
        return Edited(source, self.format, known)

    def _changes_the_files(self, entry: Entry) -> bool:
        if entry.id in self.ledger.entries or entry.kind == "blind":
            return False
        stage = self.edited.drafted.stage
        return not entry.file or bool(entry.format and stage.assumed.get(self.edited.homes(entry.file)) != entry.format)

    def _start(self, entries: list[Entry]) -> None:
        """`entries` is the whole journal."""
        edited, entries = self._edited(entries)
        self.edited, self.files, self._unread = edited, SplitFiles(edited, self._is_early), []
        self._finder = Finder(edited.trail, self.files.whole_index, edited.drafted.stage.is_table)
        self._replay(entries)

    def _edited(self, entries: list[Entry]) -> tuple[Edited, list[Entry]]:
        """With any entries that have come since. If another process saves the edits meanwhile, this starts again."""
        for _ in range(_PATIENCE):
            finished = unfinished.finish(self.journal, self.source.folder)
            entries = [*entries, *finished.receipts]
            self._follow_saves(History(entries), finished.aside)
            with contextlib.suppress(FileChanged):
                edited = Edited(self.source, self.format, entries)
                if not edited.history.steps():
                    return edited, entries
                is_being_saved = not finished.receipts and self.journal.edits_intent.exists()
                later, afresh = self.journal.read()
                self._unread = later if afresh else [*self._unread, *later]
                entries = [*later, *finished.receipts] if afresh else [*entries, *later]
                known = {entry.id for entry in edited.history.entries}
                if not is_being_saved and all(entry.id in known for entry in later if entry.is_about_an_edit):
                    return edited, entries
        raise FileChanged(self.source.folder)

    def _follow_saves(self, history: History, aside: Sequence[Path]) -> None:
        saves = {save.id for its in history.saves.values() for save in its}
        if self._saves_of_edits not in (None, saves):
            self.source = as_saved(self.source, history)
        if notes := [str(unfinished.set_aside(path)) for path in aside]:
            self.source = replace(self.source, notes=(*self.source.notes, *notes))
        self._saves_of_edits = saves

    def _replay(self, entries: Sequence[Entry]) -> None:
        self.ledger = Ledger(self._finder.address_of, Fitter(self._finder))
        self.marks.start_afresh()
        self._take_in(entries)

    def _take_in(self, entries: Sequence[Entry]) -> None:
        if self.files.table:
            self.files.table.remember(fitting.in_columns(self._finder, entries))
        was_blind = self.ledger.is_blind
        touched = [address for address in self.ledger.add(entries) if self.files.covers(address.file)]
        has_drawn = self.spot_checks.refresh()
        self.marks.outdate(touched, is_news_for_all=has_drawn or self.ledger.is_blind != was_blind)
        self.follow_files()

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
            if not name or not self.edited.drafted.stage.exists(name):
                with self.lock:
                    return [case_standing(self.ledger, address, None, None) for address in batch]
            raise KevuiError(f"{name} is not among the open files. Open {self.source.folder / name}.")
        for _ in range(_PATIENCE):
            self.files.snapshot_with(name, batch)  # Indexing may be slow, so it comes before the lock.
            with self.lock:
                self.follow_files()
                if name not in self.files:  # An edit has just been undone, and its new split has gone.
                    return self._read(name, batch)
                snapshot = self.files.snapshot_with(name, batch)
                if not snapshot.exists and self.files[name].draft:  # Another process has saved it, and cleared up.
                    self.refresh()
                    continue
                positions = {a: p for a in batch if (p := snapshot.index.by_anchor.get(a.anchor)) is not None}
                try:
                    stored = dict(zip(positions, snapshot.read(positions.values()), strict=True))
                except FileChanged:
                    continue
                file, draws = snapshot if snapshot.exists else None, self.spot_checks.draws
                cases = (case_standing(self.ledger, address, stored.get(address), file) for address in batch)
                return [replace(its, draws=draws[its.address]) if its.address in draws else its for its in cases]
        raise FileChanged(self.files[name].path)
