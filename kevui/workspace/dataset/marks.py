"""Marks: a summary of each case that the journal names, so that lists and counts need not read the case."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from kevui.decision import new_id
from kevui.storage.gold.in_force import DISPUTED, Status
from kevui.storage.gold.standing import CaseStanding, Demand
from kevui.storage.journal.entry import Address, Entry


@dataclass(frozen=True)
class Marks:
    reviewed: bool = False
    corrected: bool = False
    flagged: bool = False
    statuses: tuple[Status, ...] = ()
    awaits_save: bool = False
    """Whether a save has something to write, record or report."""
    is_answered: bool = False
    demands: tuple[Demand, ...] = ()
    workers: frozenset[str] = frozenset()
    """Who has answered, corrected or confirmed something."""
    round_workers: frozenset[str] = frozenset()
    """The same, since the case was last sent round."""
    filled: bool = False

    @property
    def is_disputed(self) -> bool:
        return any(status in DISPUTED for status in self.statuses)

    @classmethod
    def of(cls, case: CaseStanding) -> "Marks":
        decisions = case.decisions.values()
        filled = case.filled
        corrected = any(its.is_corrected and name not in filled for name, its in case.decisions.items())
        statuses = [standing.status for standing in decisions]
        statuses += ["pending" for standing in decisions if standing.is_unsaved and standing.status in DISPUTED]
        statuses += ["conflict" for _ in case.displaced]
        if case.addition in ("add", "remove"):
            statuses.append("pending")
        return cls(
            case.reviewed,
            corrected,
            case.flagged,
            tuple(statuses),
            case.awaits_save,
            case.is_answered,
            tuple(case.demands.values()),
            _workers(case.live),
            _workers(case.this_round),
            bool(filled),
        )


def _workers(entries: Iterable[Entry]) -> frozenset[str]:
    return frozenset(e.author for e in entries if e.kind in ("answer", "correction", "confirmation") and not e.filled)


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
    is_counting: bool
    """Whether some cases are still to be marked, so that `counts` may be too low."""


@dataclass
class MarkBook:
    marks: dict[Address, Marks] = field(default_factory=dict)
    unmarked: dict[Address, None] = field(default_factory=dict)
    """The cases whose marks are missing or out of date. The last are the most urgent."""
    counts: Counter[Status] = field(default_factory=Counter)
    _revised: list[Address] = field(default_factory=list)
    _epoch: str = field(default_factory=new_id)

    def outdate(self, addresses: Iterable[Address]) -> None:
        for address in addresses:
            self.unmarked.pop(address, None)
            self.unmarked[address] = None

    def start_epoch(self) -> None:
        self._revised, self._epoch = [], new_id()

    def put(self, address: Address, marks: Marks) -> None:
        self.counts.subtract(self.marks[address].statuses if address in self.marks else ())
        self.counts.update(marks.statuses)
        self.marks[address] = marks
        self.unmarked.pop(address, None)
        self._revised.append(address)

    def news(self, since: Revision | None, is_blind: bool) -> News:
        now = Revision(self._epoch, len(self._revised))
        changed = self._revised[since.number :] if since and since.epoch == now.epoch else None
        marks = dict(self.marks) if changed is None else {address: self.marks[address] for address in changed}
        return News(now, marks, changed is None, self.counts.copy(), is_blind, bool(self.unmarked))
