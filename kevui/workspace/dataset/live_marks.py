"""Keeps a dataset's marks in step with its files and its journal."""

import contextlib
import threading
import time
from collections.abc import Hashable, Iterable
from itertools import islice
from typing import TYPE_CHECKING

from kevui.errors import KevuiError
from kevui.storage.durable import Stamp
from kevui.storage.files.split_file import SplitFile
from kevui.storage.journal.entry import Address
from kevui.workspace.dataset.marks import MarkBook, Marks, News, Revision

if TYPE_CHECKING:
    from kevui.workspace.dataset import Dataset

_AT_ONCE = 128


class LiveMarks:
    def __init__(self, dataset: "Dataset") -> None:
        self._dataset, self._book = dataset, MarkBook()
        self._marked_at: dict[str, tuple[Stamp, bool]] = {}
        self._questions: Hashable = None
        self._thread: threading.Thread | None = None

    def start_afresh(self) -> None:
        self._book = MarkBook()

    def outdate(self, addresses: Iterable[Address], *, is_news_for_all: bool) -> None:
        self._book.outdate(addresses)
        if is_news_for_all:
            self._book.start_epoch()

    def all(self, *, complete: bool = True) -> dict[Address, Marks]:
        """Unless `complete`, only those that are at hand."""
        self._dataset.refresh()
        if complete:
            self._dataset.files.snapshots()
        while self.update() and complete:
            pass
        with self._dataset.lock:
            return dict(self._book.marks)

    @property
    def is_complete(self) -> bool:
        return not self._book.unmarked

    def of(self, address: Address) -> Marks | None:
        """As of the last `update`."""
        return self._book.marks.get(address)

    def awaiting_save(self, file: str | None) -> list[Address]:
        """Call `update` first. Of one file, or with None of those that are gone: every case that a save may concern."""
        with self._dataset.lock:
            waiting = [
                *self._book.unmarked,
                *(address for address, marks in self._book.marks.items() if marks.awaits_save),
            ]
            return sorted({a for a in waiting if (a.file == file if file else a.file not in self._dataset.files)})

    def update(self) -> bool:
        """Mark a few cases, those with the newest entries first. Returns whether there are more that could be."""
        snapshots = self._dataset.files.early_snapshots()
        with self._dataset.lock:
            self._dataset.follow_files()
            book, starts = self._book, {s.path.name: s.index for s in snapshots if s.index.is_partial}
            stamps = {s.path.name: (s.index.stamp, s.index.is_partial) for s in snapshots}
            changed = {name for name, stamp in stamps.items() if self._marked_at.get(name, stamp) != stamp}
            if (questions := self._dataset.files.questions_version()) != self._questions:
                changed, self._questions = set(self._marked_at), questions
            if changed:
                book.outdate(address for address in self._dataset.ledger.addresses() if address.file in changed)
                book.start_epoch()
            self._marked_at = stamps
            recent = islice(reversed(book.unmarked), _AT_ONCE)
            ready = sorted(a for a in recent if a.file not in starts or a.anchor in starts[a.file].by_anchor)
            for case in self._dataset.standings(ready):
                book.put(case.address, Marks.of(case))
            return bool(ready and book.unmarked)

    def saved(self, file: SplitFile, before: Stamp) -> None:
        """After kevui's own save only the cases that it wrote need new marks, and its receipts name those."""
        if self._marked_at.get(file.name) == (before, False):
            self._marked_at[file.name] = (file.snapshot().index.stamp, False)

    def news(self, since: Revision | None) -> News:
        """A long journal is marked in the background, so that the first case need not wait for it."""
        has_more = self.update()
        with self._dataset.lock:
            if has_more and not (self._thread and self._thread.is_alive()):
                self._thread = threading.Thread(target=self._update_the_rest, daemon=True, name="marks")
                self._thread.start()
            return self._book.news(since, self._dataset.ledger.is_blind)

    def _update_the_rest(self) -> None:
        with contextlib.suppress(KevuiError):
            while self.update():
                time.sleep(0.02)  # Lets a request have the lock.
