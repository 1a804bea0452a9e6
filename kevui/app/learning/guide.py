"""What one page is told by its dataset's learner. Nothing here waits: it gives the latest, and asks for newer."""

import threading
import time
from collections.abc import Callable, Hashable, Sequence
from itertools import islice
from typing import Generic, NamedTuple, TypeVar

from kevui.app.learning import asking
from kevui.app.learning.advice import Estimate, Hint, Next, Ranking, Scope
from kevui.app.learning.checks_ahead import ChecksAhead
from kevui.app.learning.live_learner import Call, Errand, LiveLearner
from kevui.app.listing import Listing
from kevui.decision import Question, new_id
from kevui.storage.journal.entry import Address
from kevui.workspace.dataset import Dataset

T = TypeVar("T")

AHEAD = 24
"""So many cases are ranked, and have hints, ahead of a page."""
_NEAR = 12
"""New hints are asked for once one of the next so many cases has none."""
_FEW = 3
_LULL = 1.5
"""A refit follows a few journal entries, or any change once this many seconds have passed since the last."""
_MOST_PAGES = 300


class Placed(NamedTuple):
    ranking: Ranking
    places: dict[Address, int]
    """Where its cases are in the listing."""


class Latest(Generic[T]):
    """The result of the last errand of one kind. Only one runs at a time."""

    def __init__(self) -> None:
        self.value: T | None = None
        self.id, self.error = "", ""
        self.is_behind = False
        self._errand: Errand[T] | None = None
        self._about: Hashable = None
        self._learner, self._revision, self._entries, self._began = "", 0, 0, 0.0

    def renew(self, learner: LiveLearner, about: Hashable, deed: Callable[[Call], T]) -> None:
        """Another `about` is asked for at once."""
        self._collect()
        is_another = (learner.spec.id, about) != (self._learner, self._about)
        self.is_behind = is_another or learner.revision != self._revision or self._errand is not None
        is_time = learner.entries - self._entries >= _FEW or time.monotonic() - self._began > _LULL
        if self.is_behind and (is_another or is_time) and (self._errand is None or learner.spec.id != self._learner):
            self._learner, self._revision, self._entries = learner.spec.id, learner.revision, learner.entries
            self._about, self._began, self._errand = about, time.monotonic(), learner.start(deed)

    def wait(self, seconds: float) -> None:
        if self._errand:
            self._errand.over.wait(seconds)
        self._collect()

    def _collect(self) -> None:
        if (errand := self._errand) and errand.over.is_set():
            self._errand, self.error = None, str(errand.error or "")
            if not errand.error:
                self.value, self.id = errand.result, new_id()


class Guide:
    def __init__(self, listing: Listing | None = None, scope: Scope | None = None) -> None:
        """Without a `listing`, the page is in an order of its own, and gets only hints and the curve."""
        self.listing, self._scope = listing, scope
        self.needs_learner = False
        """Whether the page has met an unlabelled decision, or asked for this order."""
        self.passed: set[Address] = set()
        self.order, self.hints, self.estimate = Latest[Placed](), Latest[list[Hint]](), Latest[Estimate | None]()
        self._checks = None if listing is None else ChecksAhead(listing, AHEAD)
        self._hinted: tuple[Address, ...] = ()
        self._round = 0

    @property
    def version(self) -> tuple[str, str, int]:
        """Changes when `next_cases` or `all_hints` have anything new."""
        return self.order.id, self.hints.id, self._checks.changes if self._checks else 0

    def next_cases(self, dataset: Dataset) -> list[Next]:
        """Those that await a spot check, and then the most useful. None of them has been passed."""
        if self._checks is None:
            return []
        self._checks.follow(dataset, self.passed)
        checks, placed = {its.address: its for its in self._checks.cases}, self.order.value
        ranked = [its for its in placed.ranking.cases if its.address in placed.places] if placed else []
        return [
            *checks.values(),
            *(its for its in ranked if its.address not in checks and its.address not in self.passed),
        ]

    def place_of(self, address: Address) -> int:
        """Of one of `next_cases`, in the listing."""
        assert self._checks is not None
        places = self.order.value.places if self.order.value else {}
        return places[address] if address in places else self._checks.places[address]

    @property
    def all_hints(self) -> list[Hint]:
        """Those of the ranking come last, and so count: its reasons quote them."""
        return [*(self.hints.value or ()), *(self.order.value.ranking.hints if self.order.value else ())]

    def renew_order(self, learner: LiveLearner, count: int = AHEAD) -> None:
        listing, scope = self.listing, self._scope
        if listing is None or scope is None or listing.grow(enough=0).is_growing:
            return

        def rank(call: Call) -> Placed:
            passed = self.passed.copy()
            ranking = call(asking.rank, scope, None, passed, count)
            while ranking is None:
                ranking = call(asking.rank, scope, [(list(run), run.chosen) for run in listing.runs], passed, count)
            places = {its.address: listing.place_of(its.address) for its in ranking.cases}
            return Placed(ranking, {address: place for address, place in places.items() if place is not None})

        self.order.renew(learner, (len(self.passed) // (AHEAD // 3), count // AHEAD), rank)

    def renew_hints(self, learner: LiveLearner, ahead: Sequence[Address]) -> None:
        ranked = self.order.value.places if self.order.value else {}
        wanted = tuple(its for its in ahead[:AHEAD] if its not in ranked)
        if any(its not in ranked and its not in self._hinted for its in ahead[:_NEAR]):
            self._hinted, self._round = wanted, self._round + 1
        self.hints.renew(learner, self._round, lambda call: call(asking.hints, wanted) if wanted else [])

    def renew_estimate(self, learner: LiveLearner, question: Question) -> None:
        self.estimate.renew(learner, (question.id, question.keys), lambda call: call(asking.estimate, question))


class Guides:
    """The guide of each page's latest list."""

    def __init__(self) -> None:
        self._by_page: dict[str, Guide] = {}
        self._lock = threading.Lock()

    def keep(self, page: str, guide: Guide) -> Guide:
        with self._lock:
            self._by_page.pop(page, None)
            self._by_page[page] = guide
            for name in list(islice(self._by_page, max(len(self._by_page) - _MOST_PAGES, 0))):
                del self._by_page[name]
        return guide

    def of(self, page: str) -> Guide:
        return self.keep(page, self._by_page.get(page) or Guide())
