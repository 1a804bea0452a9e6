"""The next cases of a list that await a spot check's answer."""

from collections.abc import Collection, Hashable
from itertools import islice

from kevui.app.learning.advice import Next
from kevui.app.listing import Listing
from kevui.storage.journal.entry import Address
from kevui.workspace.dataset import Dataset


class ChecksAhead:
    """A check may have drawn hundreds, so those that are out of the running are not read again."""

    def __init__(self, listing: Listing, count: int) -> None:
        self.cases: list[Next] = []
        self.places: dict[Address, int] = {}
        self.changes = 0
        self._listing, self._count = listing, count
        self._as_of: Hashable = None
        self._draws: object = None
        self._out: set[Address] = set()

    def follow(self, dataset: Dataset, passed: Collection[Address]) -> None:
        draws, listing = dataset.spot_checks.draws, self._listing
        if draws is not self._draws:
            self._draws, self._as_of, self._out, self.changes = draws, None, set(), self.changes + 1
        if (as_of := (len(dataset.ledger.entries), len(passed), len(listing))) == self._as_of:
            return
        cases = list[Next]()
        drawn = (its for its in draws if its not in self._out and its not in passed and self._is_listed(its))
        while len(cases) < self._count and (some := list(islice(drawn, self._count - len(cases)))):
            for case in dataset.standings(some):
                if question := next((its.question for its in case.draws if case.awaits(its)), None):
                    cases.append(Next(case.address, question, ""))
                else:
                    self._out.add(case.address)
        self.changes += any(its not in self.cases for its in cases)
        self.cases, self._as_of = cases, as_of

    def _is_listed(self, address: Address) -> bool:
        is_growing = self._listing.is_growing
        if address not in self.places and (place := self._listing.place_of(address)) is not None:
            self.places[address] = place
        if address not in self.places and not is_growing:
            self._out.add(address)
        return address in self.places
