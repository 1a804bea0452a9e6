"""Keeps a dataset's journal in a Hub dataset too, for a machine whose disk does not last."""

import threading
from dataclasses import dataclass

from kevui.errors import KevuiError, first_line
from kevui.storage.files import manifest
from kevui.storage.files.split_file import SplitFile
from kevui.storage.hub import remote_journal, replaying_saves
from kevui.storage.hub.remote import HubFailure, Remote
from kevui.storage.hub.remote_journal import HubJournal
from kevui.storage.journal.entry import Address, Entry
from kevui.storage.journal.ledger import Ledger
from kevui.storage.write import file_edits, swapping
from kevui.workspace.dataset import Dataset

INTERVAL = 60.0
"""Seconds between commits. The Hub allows about 128 an hour, and this uses under half of them."""
_MOST_DOUBLINGS = 3
_LONGEST_WAIT = 3600


@dataclass(frozen=True)
class SyncStatus:
    is_current: bool
    """Every entry that is now on this disk is on the Hub."""
    error: str | None = None
    """Why the last attempt failed."""
    is_restored: bool = True


class HubSync:
    """A fault of the Hub's raises nothing: it shows in `status`, and the next round tries again."""

    def __init__(self, repo_id: str, dataset: Dataset, *, interval: float = INTERVAL) -> None:
        self._repo, self._dataset, self._interval = repo_id, dataset, interval
        self._hub = HubJournal(Remote(repo_id, "dataset"))
        self._error: str | None = None
        self._failures = 0
        self.pause = interval
        """The seconds between the last round and the next."""
        self.is_restored = False
        """Whether the Hub has been read. Until then, earlier corrections may not show, nor that labelling is blind."""
        self._sent: tuple[Ledger, int] | None = None
        """The ledger and its length when all of it was last on the Hub. It only grows, so the length tells enough."""
        self._busy, self._stopping = threading.Lock(), threading.Event()

    @property
    def status(self) -> SyncStatus:
        """Never waits for the Hub."""
        self._dataset.refresh(hurry=True)
        ledger = self._dataset.ledger
        is_current = not ledger.entries or self._sent == (ledger, len(ledger.entries))
        return SyncStatus(is_current, self._error, self.is_restored)

    def restore(self) -> None:
        """Take in what the Hub has, and bring the splits to where its saves had left them."""
        self._round(sends=False)

    def flush(self) -> None:
        """Take in what is new on the Hub, and send what is new here, in one commit at most."""
        self._round(sends=True)

    def start(self) -> None:
        threading.Thread(target=self._run, name="kevui-hub-sync", daemon=True).start()

    def stop(self) -> None:
        """Returns after a last flush. `status` tells whether it got through."""
        self._stopping.set()
        self.flush()

    def _run(self) -> None:
        while not self._stopping.wait(self.pause):
            self.flush()

    def _round(self, *, sends: bool) -> None:
        with self._busy:
            try:
                head = self._hub.head()
                try:
                    self._hub.read(head, self._take_in)
                    self.is_restored = True
                finally:  # New corrections are sent even if the Hub's own cannot be read.
                    self._send(sends)
            except Exception as error:  # The thread must outlive any fault, and the screen must tell of it.
                is_worded = isinstance(error, KevuiError)
                self._error = str(error) if is_worded else f"Cannot sync with {self._repo}: {first_line(error)}."
                self._failures += 1
                asked = min(error.retry_after, _LONGEST_WAIT) if isinstance(error, HubFailure) else 0
                self.pause = max(asked, self._interval * 2 ** min(self._failures, _MOST_DOUBLINGS))
            else:
                self._error, self._failures, self.pause = None, 0, self._interval

    def _send(self, may_commit: bool) -> None:
        with self._dataset.lock:
            self._dataset.refresh()
            ledger = self._dataset.ledger
            entries = list(ledger.entries.values())
        if unsent := self._hub.lacking(entries):
            self._sent = None
            if not may_commit:
                return
            self._hub.write(unsent)
        self._sent = ledger, len(entries)

    def _take_in(self, entries: list[Entry]) -> None:
        """A save from before the deploy is not made again: if the splits lack it, their owner took it out."""
        if entries:
            deployed = remote_journal.deployed_with(self._dataset.source.folder)
            self._merge([entry for entry in entries if entry.id in deployed], saves_again=False)
            self._merge([entry for entry in entries if entry.id not in deployed], saves_again=True)

    def _merge(self, entries: list[Entry], *, saves_again: bool) -> None:
        """Writes the splits before the journal: after a crash in between, the entries are still new and come again."""
        dataset = self._dataset
        if not entries:
            return
        with dataset.journal.lock("save", "saving this dataset"), dataset.lock:
            dataset.refresh()
            unknown = {entry.id: entry for entry in entries if entry.id not in dataset.ledger.entries}
            fresh = sorted(unknown.values(), key=lambda entry: entry.order)
            merged = Ledger(dataset.ledger.address_of)
            merged.add([*dataset.ledger.entries.values(), *fresh])
            if dataset.files.table:  # A save may have written an option that no row of the splits has.
                dataset.files.table.remember(fresh)
            for name, file in dataset.files.items():
                own = [entry for entry in fresh if merged.address_of(entry).file == name]
                for entry in (entry for entry in own if entry.format):
                    file.assume(entry.format)
                if saves_again:
                    saved = {merged.address_of(entry) for entry in own if entry.kind == "saved"}
                    self._save_again(file, sorted(saved), merged)
            if fresh:
                dataset.journal.append("restored", fresh)
                dataset.refresh()

    def _save_again(self, file: SplitFile, addresses: list[Address], merged: Ledger) -> None:
        dataset, snapshot = self._dataset, file.snapshot()
        cases = (replaying_saves.owed(case, dataset.ledger, merged, snapshot) for case in dataset.standings(addresses))
        if snapshot.exists and (rows := file_edits.edits_for(snapshot, filter(None, cases), dataset.ledger).rows):
            with swapping.drafted(snapshot, rows) as draft:
                swapping.publish(draft, snapshot.path, snapshot.index.stamp)
            manifest.update(file.path)
