"""Hands out cases, so that labelers get different ones. A lease is in memory only: losing it loses no work."""

import threading
import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from kevui.storage.entry import Address
from kevui.workspace.dataset import Dataset
from kevui.workspace.listing import Listing
from kevui.workspace.marks import Marks

AHEAD = 4
_LEASE = 45
"""Seconds for which a page that has stopped asking keeps its cases."""
_IDLE = 600
"""Seconds for which a page that stays on one case keeps them."""
_GRACE = 3
"""Seconds for which a case that was passed stays leased, while its answers are on their way."""
_UNTOUCHED = Marks()


@dataclass
class _Seat:
    """One page of one labeler."""

    author: str
    is_blind: bool
    rest: Listing
    asked: list[Address] = field(default_factory=list)
    """The cases that answers are wanted for, which come before the rest."""
    directions: int = -1
    """As `Ledger.directions`, when `asked` and `finished` were last right."""
    finished: int = 0
    """How many of the first candidates need nothing more from this labeler."""
    seen: set[Address] = field(default_factory=set)
    queue: list[Address] = field(default_factory=list)
    current: Address | None = None
    moved_at: float = field(default_factory=time.monotonic)
    asked_at: float = field(default_factory=time.monotonic)


class Pool:
    def __init__(self, dataset: Dataset) -> None:
        self._dataset, self._lock = dataset, threading.Lock()
        self._seats: dict[str, _Seat] = {}
        self._leases: defaultdict[Address, dict[str, float]] = defaultdict(dict)
        self._held: defaultdict[str, list[Address]] = defaultdict(list)

    def join(self, page: str, author: str, is_blind: bool, candidates: Listing) -> list[Address]:
        """Start a queue over these cases, those that answers are wanted for first."""
        with self._lock:
            for old in [name for name, seat in self._seats.items() if time.monotonic() - seat.asked_at > 6 * _IDLE]:
                self._hold(old, [], 0)
                del self._seats[old], self._held[old]
            for other in [name for name, seat in self._seats.items() if seat.author == author]:  # As after a reload.
                self._hold(other, [], 0)
            self._seats[page] = _Seat(author, is_blind, candidates)
        return self.claim(page, []) or []

    def claim(self, page: str, holding: Sequence[Address]) -> list[Address] | None:
        """`holding` is the case on screen and those after it. Returns them as they now are. None: `join` first."""
        self._dataset.remark()
        if (seat := self._seats.get(page)) and seat.directions != self._dataset.ledger.directions:
            self._follow_directions(seat)
        with self._lock:
            seat, now = self._seats.get(page), time.monotonic()
            if seat is None:
                return None
            if holding and holding[0] != seat.current:
                seat.current, seat.moved_at = holding[0], now
            seat.asked_at = now
            passed = seat.queue[: seat.queue.index(holding[0])] if holding and holding[0] in seat.queue else []
            seat.seen.update(passed, holding[:1])
            if now - seat.moved_at > _IDLE and holding:
                self._hold(page, [], 0)
                return list(holding[:1])
            kept = [*holding[:1], *(a for a in holding[1:] if a in seat.seen or self._is_free(a, seat))]
            for address in self._unseen(seat) if len(kept) <= AHEAD else ():
                if address not in kept and self._is_free(address, seat):
                    kept.append(address)
                    if len(kept) > AHEAD:
                        break
            self._hold(page, kept[: AHEAD + 1], _GRACE)
            seat.queue = kept
            return kept

    def leave(self, page: str) -> None:
        with self._lock:
            if page in self._seats:
                self._hold(page, [], 0)

    def holders(self) -> Counter[str]:
        with self._lock:
            now = time.monotonic()
            return Counter(
                self._seats[page].author
                for its in self._leases.values()
                for page, end in its.items()
                if end > now and page in self._seats
            )

    def _follow_directions(self, seat: _Seat) -> None:
        ledger = self._dataset.ledger
        directions, marks = ledger.directions, self._dataset.marks(complete=bool(ledger.entries))
        places = ((seat.rest.place_of(address), address) for address, its in marks.items() if its.demands)
        asked = sorted((place, address) for place, address in places if place is not None)
        with self._lock:
            seat.asked, seat.finished, seat.directions = [address for _, address in asked], 0, directions

    def _unseen(self, seat: _Seat) -> Iterator[Address]:
        for n in range(seat.finished, len(seat.asked) + len(seat.rest.grow(enough=0))):
            address = seat.asked[n] if n < len(seat.asked) else seat.rest[n - len(seat.asked)]
            if address not in seat.seen and self._places(address, seat):
                yield address
            elif n == seat.finished:
                seat.finished += 1

    def _places(self, address: Address, seat: _Seat) -> int:
        """How many more people the case needs, if this labeler can be one of them."""
        marks = self._dataset.marks_of(address) or _UNTOUCHED
        if marks.demands:
            return max(
                (its.wanted - len(its.given) for its in marks.demands if seat.author not in its.given), default=0
            )
        return int(not (marks.is_answered if seat.is_blind else marks.reviewed))

    def _is_free(self, address: Address, seat: _Seat) -> bool:
        """A labeler who has answered is counted among the answers, and no longer as holding the case."""
        now, marks = time.monotonic(), self._dataset.marks_of(address) or _UNTOUCHED
        holders = {
            self._seats[page].author
            for page, end in self._leases.get(address, {}).items()
            if end > now and page in self._seats
        }
        done = frozenset.intersection(*(its.given for its in marks.demands)) if marks.demands else frozenset()
        return len(holders - done - {seat.author}) < self._places(address, seat)

    def _hold(self, page: str, addresses: list[Address], grace: float) -> None:
        now, passed = time.monotonic(), []
        for address in self._held[page]:
            leases = self._leases[address]
            leases[page] = min(leases[page], now + grace)
            if leases[page] > now:
                passed += [address] * (address not in addresses)
            elif leases.pop(page) and not leases:
                del self._leases[address]
        for address in addresses:
            self._leases[address][page] = now + _LEASE
        self._held[page] = [*passed, *dict.fromkeys(addresses)]
