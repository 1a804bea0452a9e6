"""A dataset's marks, counts and news as one `Sight` leaves them."""

import threading
from collections.abc import Iterator

from kevui.storage.journal.entry import Address
from kevui.workspace.dataset import Dataset
from kevui.workspace.dataset.marks import MarkBook, Marks, News, Revision
from kevui.workspace.dataset.sight import DIRECTIONS, FULL, Sight


class Outlook:
    """Each sight has its own marks and revisions. A shared revision number would show that hidden work was done."""

    def __init__(self, dataset: Dataset, sight: Sight = FULL) -> None:
        self.sight, self._dataset, self._lock = sight, dataset, threading.Lock()
        self._book = MarkBook()
        self._since: Revision | None = None
        self._hidden: dict[Address, tuple[Marks, list[str]]] = {}
        """What last showed of each case that has a hidden decision: its marks, and the ids of its entries."""

    def hides_anything(self) -> bool:
        """True, to be safe, until the whole journal has been read."""
        if self.sight.is_blind or not self._may_hide():
            return self.sight.is_blind
        with self._lock:
            return self._catch_up().is_counting or bool(self._hidden)

    def shared_sight(self) -> Sight:
        """`FULL` while this sight hides nothing, so that everyone can share one audit."""
        return self.sight if self.hides_anything() else FULL

    def count_hidden(self) -> int:
        """The cases that await this labeler's answer, as of the last `news`."""
        return 0 if self.sight.is_blind else len(self._hidden)

    def marks(self, *, complete: bool) -> dict[Address, Marks]:
        marks = self._dataset.marks.all(complete=complete)
        return self.news(None).marks if self._may_hide() else marks

    def news(self, since: Revision | None) -> News:
        if not self._may_hide():
            return self._dataset.marks.news(since)
        with self._lock:
            latest = self._catch_up()
            return self._book.news(since, latest.is_blind)._replace(is_counting=latest.is_counting)

    def _may_hide(self) -> bool:
        return self.sight.is_blind or (self.sight != FULL and self._dataset.ledger.directions > 0)

    def _catch_up(self) -> News:
        news = self._dataset.marks.news(self._since)
        if news.is_whole:
            self._book, self._hidden = MarkBook(), {}
        for address, marks, entries in sorted(self._shown(news.marks), key=lambda its: its[0]):
            if entries is None:
                self._hidden.pop(address, None)
                self._book.put(address, marks)
            elif (marks, entries) != self._hidden.get(address, (Marks(), [])):
                self._hidden[address] = (marks, entries)
                self._book.put(address, marks)
        self._since = news.revision
        return news

    def _shown(self, changed: dict[Address, Marks]) -> Iterator[tuple[Address, Marks, list[str] | None]]:
        """Each case's visible marks, with the ids of its visible entries if anything of it is hidden.

        Answers may be asked for on a whole split, so a case is read from its file only where the journal is not enough.
        """
        sight, to_read = self.sight, []
        for address, marks in changed.items():
            if not sight.is_blind and all(sight.labeler in demand.given for demand in marks.demands):
                yield address, marks, None
                continue
            with self._dataset.lock:
                entries = self._dataset.ledger.of_case(address)
            if all(entry.kind in DIRECTIONS for entry in entries):
                yield address, marks, [entry.id for entry in entries]
            elif not sight.is_blind or any(e.kind in DIRECTIONS or e.author == sight.labeler for e in entries):
                to_read.append(address)
        for case in self._dataset.standings(to_read):
            seen = sight.of(case)
            yield case.address, Marks.of(seen), [entry.id for entry in seen.entries] if sight.hides(case) else None
