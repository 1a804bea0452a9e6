"""Hands out cases, so that labelers get different ones. A lease is in memory only: losing it loses no work."""

import threading
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from kevui.app.listing import Listing
from kevui.storage.journal.entry import Address
from kevui.workspace.dataset import Dataset, lookup
from kevui.workspace.dataset.marks import Marks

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
    is_searching: bool = False
    """Whether the labeler has narrowed the queue. If not, it takes in the requested cases of every split."""
    asked: list[Address] = field(default_factory=list)
    """The cases that answers are wanted for, which come before the rest."""
    first: Sequence[Address] = ()
    """The most useful of the rest, which come before the others."""
    is_reordered: bool = False
    directions: int = -1
    """The value of `Ledger.directions` for which `asked` and `finished` were worked out."""
    finished: int = 0
    """How many of the first candidates need nothing more from this labeler."""
    seen: set[Address] = field(default_factory=set)
    queue: list[Address] = field(default_factory=list)
    current: Address | None = None
    """The case on screen."""
    is_visiting: bool = False
    """Whether the labeler went to that case on purpose, by a link or by going back. Then it is theirs to look at."""
    has_lost: bool = False
    moved_at: float = field(default_factory=time.monotonic)
    asked_at: float = field(default_factory=time.monotonic)


class Pool:
    def __init__(self, dataset: Dataset) -> None:
        self._dataset, self._lock = dataset, threading.Lock()
        self._seats: dict[str, _Seat] = {}
        self._leases: defaultdict[Address, dict[str, float]] = defaultdict(dict)
        self._held: defaultdict[str, list[Address]] = defaultdict(list)

    def join(
        self,
        page: str,
        author: str,
        is_blind: bool,
        candidates: Listing,
        *,
        is_searching: bool = False,
        holding: Sequence[Address] = (),
        first: Sequence[Address] = (),
    ) -> list[Address]:
        """Start a queue over these cases, after those that answers are wanted for."""
        with self._lock:
            for old in [name for name, seat in self._seats.items() if time.monotonic() - seat.asked_at > 6 * _IDLE]:
                self._hold(old, [], 0)
                del self._seats[old], self._held[old]
            for other in [name for name, seat in self._seats.items() if seat.author == author]:  # As after a reload.
                self._hold(other, [], 0)
            self._seats[page] = _Seat(author, is_blind, candidates, is_searching, first=first)
        return self.claim(page, holding) or []

    def prefer(self, page: str, first: Sequence[Address]) -> None:
        """At the page's next claim, the cases that it has lined up give way to these. Those that it has shown stay."""
        with self._lock:
            if (seat := self._seats.get(page)) and first != seat.first:
                seat.first, seat.is_reordered = first, True

    def finished_among(self, page: str, addresses: Iterable[Address]) -> list[Address]:
        """Those that need nothing more from this page's labeler."""
        seat = self._seats.get(page)
        return [its for its in addresses if its in seat.seen or self._places(its, seat) <= 0] if seat else []

    def count_held_by_others(self, page: str) -> int:
        with self._lock:
            active = (name for name, its in self._seats.items() if time.monotonic() - its.asked_at < _LEASE)
            return sum(len(self._held[name]) for name in active if name != page)

    def visit(self, page: str, address: Address) -> list[Address]:
        """Put a case at the front of a page's queue, whoever has it and whether or not it is finished."""
        with self._lock:
            seat = self._seats[page]
            seat.seen.add(address)
            ahead = [its for its in seat.queue if its != address]
        return self.claim(page, [address, *ahead]) or []

    def claim(self, page: str, holding: Sequence[Address]) -> list[Address] | None:
        """`holding` is the case on screen and those after it. Returns them as they now are. None: `join` first."""
        self._dataset.marks.update()
        if (seat := self._seats.get(page)) and seat.directions != self._dataset.ledger.directions:
            self._follow_directions(seat)
        with self._lock:
            seat, now = self._seats.get(page), time.monotonic()
            if seat is None:
                return None
            if holding and holding[0] != seat.current:
                seat.current, seat.moved_at, seat.is_visiting = holding[0], now, holding[0] in seat.seen
            seat.asked_at, seat.has_lost = now, bool(holding) and self._has_lost(page, holding[0])
            passed = seat.queue[: seat.queue.index(holding[0])] if holding and holding[0] in seat.queue else []
            seat.seen.update(passed, holding[:1])
            if holding and now - seat.moved_at > _IDLE and not seat.has_lost:
                self._hold(page, [holding[0]] if self._has_begun(holding[0], seat) else [], 0)
                return [holding[0]]
            ahead = [a for a in holding[1:] if a in seat.seen or (not seat.is_reordered and self._is_free(a, seat))]
            kept, seat.is_reordered = [*holding[:1], *ahead], False
            for address in self._unseen(seat) if len(kept) <= AHEAD else ():
                if address not in kept and self._is_free(address, seat):
                    kept.append(address)
                    if len(kept) > AHEAD:
                        break
            self._hold(page, kept[int(seat.has_lost) : AHEAD + 1], _GRACE)
            seat.queue = kept
            return kept

    def has_lost(self, page: str) -> bool:
        """Whether, at its last claim, the case on this page's screen had gone to someone else."""
        return page in self._seats and self._seats[page].has_lost

    def is_half_done(self, address: Address, page: str) -> bool:
        seat = self._seats[page]
        return self._has_begun(address, seat) and self._places(address, seat) > 0

    def others_at(self, address: Address, author: str) -> set[str]:
        """Who else has this case on screen."""
        with self._lock:
            return {seat.author for seat in self._holders(address) if seat.current == address} - {author}

    def leave(self, page: str) -> None:
        with self._lock:
            if page in self._seats:
                self._hold(page, [], 0)

    def _has_lost(self, page: str, address: Address) -> bool:
        """A lease can lapse, or go with a restart. A case that others only have lined up is still this page's."""
        seat = self._seats[page]
        if (
            seat.is_visiting
            or self._has_begun(address, seat)
            or self._leases.get(address, {}).get(page, 0) > time.monotonic()
        ):
            return False
        return not self._is_free(address, seat, [its for its in self._holders(address) if its.current == address])

    def _has_begun(self, address: Address, seat: _Seat) -> bool:
        return seat.author in self._marks(address).round_workers

    def _marks(self, address: Address) -> Marks:
        return self._dataset.marks.of(address) or _UNTOUCHED

    def _holders(self, address: Address) -> list[_Seat]:
        now, leases = time.monotonic(), self._leases.get(address, {})
        return [self._seats[page] for page, end in leases.items() if end > now and page in self._seats]

    def _follow_directions(self, seat: _Seat) -> None:
        ledger = self._dataset.ledger
        directions, marks = ledger.directions, self._dataset.marks.all(complete=bool(ledger.entries))
        asked = [address for address, its in marks.items() if its.demands]
        asked = lookup.in_file_order(self._dataset, asked) if asked else []  # That waits until the files are indexed.
        if seat.is_searching:
            asked = [address for address in asked if seat.rest.place_of(address) is not None]
        with self._lock:
            seat.asked, seat.finished, seat.directions = asked, 0, directions

    def _unseen(self, seat: _Seat) -> Iterator[Address]:
        first = (address for address in seat.first if address not in seat.seen and self._places(address, seat))
        for n in range(seat.finished, len(seat.asked) + len(seat.rest.grow(enough=0))):
            if n >= len(seat.asked):
                yield from first
            address = seat.asked[n] if n < len(seat.asked) else seat.rest[n - len(seat.asked)]
            if address not in seat.seen and self._places(address, seat):
                yield address
            elif n == seat.finished:
                seat.finished += 1

    def _places(self, address: Address, seat: _Seat) -> int:
        """How many more people the case needs, if this labeler can be one of them."""
        marks = self._marks(address)
        if marks.demands:
            return max(
                (its.wanted - len(its.given) for its in marks.demands if seat.author not in its.given), default=0
            )
        return int(not (marks.is_answered if seat.is_blind else marks.reviewed))

    def _is_free(self, address: Address, seat: _Seat, holders: list[_Seat] | None = None) -> bool:
        """A labeler who has answered is counted among the answers, and no longer as holding the case."""
        names = {its.author for its in (self._holders(address) if holders is None else holders)}
        demands = self._marks(address).demands
        done = frozenset.intersection(*(its.given for its in demands)) if demands else frozenset()
        return len(names - done - {seat.author}) < self._places(address, seat)

    def _hold(self, page: str, addresses: list[Address], grace: float) -> None:
        now, passed = time.monotonic(), []
        for address in self._held[page]:
            leases = self._leases[address]
            leases[page] = min(leases[page], now + grace)
            if leases[page] > now:
                passed += [] if address in addresses else [address]
            elif leases.pop(page) and not leases:
                del self._leases[address]
        for address in addresses:
            self._leases[address][page] = now + _LEASE
        self._held[page] = [*passed, *dict.fromkeys(addresses)]
