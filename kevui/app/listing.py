"""A list of cases that a page reads in windows. It grows in the background, while its query runs."""

import math
import threading
import time
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from kevui.decision import new_id
from kevui.errors import KevuiError
from kevui.storage.journal.entry import Address
from kevui.workspace.query import Run

MOMENT = 0.12
"""Seconds that a list is given to finish, before its first cases are used."""
_ABANDONED = 10
"""A list that nobody has asked about for this many seconds stops growing, until someone does."""


class Listing:
    def __init__(self, runs: Iterator[Run]) -> None:
        self.id, self.decisions, self.is_growing = new_id(), 0, True
        self.error: KevuiError | None = None
        self.edits = ""
        """For a page's list: the edits in force when it was begun. Its addresses hold only under those."""
        self.is_ranked = False
        """Whether its search gives it an order, as one by meaning does."""
        self._runs: list[Run] = []
        self._ends = [0]
        self._source, self._asked_at, self._grown = runs, 0.0, threading.Condition()
        self._thread: threading.Thread | None = None

    def __len__(self) -> int:
        return self._ends[-1]

    def __getitem__(self, position: int) -> Address:
        n = bisect_right(self._ends, position) - 1
        return self._runs[n][position - self._ends[n]]

    def questions_at(self, position: int) -> Sequence[str] | None:
        """Those that a member was selected for. None if it was selected whole."""
        n = bisect_right(self._ends, position) - 1
        return chosen[position - self._ends[n]] if (chosen := self._runs[n].chosen) else None

    @property
    def runs(self) -> Sequence[Run]:
        return self._runs[:]

    def window(self, start: int, count: int) -> list[Address]:
        return [self[position] for position in range(max(start, 0), min(start + count, len(self)))]

    def place_of(self, address: Address) -> int | None:
        found = ((end, run.place_of(address)) for end, run in zip(self._ends[:-1], self._runs, strict=False))
        return next((start + place for start, place in found if place is not None), None)

    def count_among(self, addresses: Iterable[Address]) -> int:
        runs, chosen = self._runs[:], set(addresses)
        if len(chosen) * len(runs) < len(self):
            return sum(self.place_of(address) is not None for address in chosen)
        return sum(address in chosen for run in runs for address in run)

    def grow(self, seconds: float = 0, *, enough: int | None = None, at_most: float = math.inf) -> "Listing":
        """Go on in the background. Waits for the end, or once `seconds` have passed, for `enough` members."""
        began = time.monotonic()
        with self._grown:
            while True:
                self._asked_at = time.monotonic()
                if self.is_growing and self._thread is None:
                    self._thread = threading.Thread(target=self._run, daemon=True, name="listing")
                    self._thread.start()
                waited = self._asked_at - began
                if (
                    not self.is_growing
                    or waited > at_most
                    or (enough is not None and len(self) >= enough and waited >= seconds)
                ):
                    break
                self._grown.wait(0.02)
        if self.error:
            raise self.error
        return self

    def reach(self, address: Address, at_most: float) -> None:
        """Wait for one member, or for the end."""
        deadline = time.monotonic() + at_most
        while self.is_growing and self.place_of(address) is None and (left := deadline - time.monotonic()) > 0:
            self.grow(0.02, enough=0, at_most=left)

    def stop(self) -> None:
        self._asked_at = -_ABANDONED

    def _run(self) -> None:
        try:
            for run in self._source:
                with self._grown:
                    if len(run):
                        self._runs.append(run)
                        self._ends.append(len(self) + len(run))
                        self.decisions += run.decisions
                    if time.monotonic() - self._asked_at > _ABANDONED:
                        self._thread = None
                        return
                time.sleep(0.0002)  # Lets a request have the interpreter.
        except Exception as error:
            self.error = (
                error if isinstance(error, KevuiError) else KevuiError(f"The search failed: {error!r}. Try again.")
            )
        with self._grown:
            self.is_growing = False
            self._grown.notify_all()


class Listings:
    """The latest list of each page."""

    def __init__(self) -> None:
        self._by_page: dict[str, list[Listing]] = {}
        self._lock = threading.Lock()

    def keep(self, page: str, listing: Listing) -> None:
        """The page's previous list stays too, because replies can arrive out of order."""
        with self._lock:
            earlier = self._by_page.pop(page, [])[-1:]
            self._by_page[page] = [*earlier, listing]
            for old in earlier:
                old.stop()
            for name in list(islice(self._by_page, max(len(self._by_page) - 300, 0))):
                del self._by_page[name]

    def get(self, page: str, id: str) -> Listing | None:
        return next((listing for listing in self._by_page.get(page, ()) if listing.id == id), None)
