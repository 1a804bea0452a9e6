"""The pairs of cases in a dataset that repeat one another."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

from kevui.analysis import twins
from kevui.errors import Finding
from kevui.process.steps import Steps
from kevui.storage.gold.standing import CaseStanding
from kevui.storage.journal.entry import Address
from kevui.workspace import query
from kevui.workspace.dataset import Dataset
from kevui.workspace.dataset.sight import Sight

_FEW = 5


class Pair(NamedTuple):
    later: Address
    earlier: Address
    finding: Finding
    questions: tuple[tuple[str, ...], tuple[str, ...]]
    """The question ids of the later case, and of the earlier."""
    splits: tuple[str, str]
    states: frozenset[str]
    """Their marks, which is what a dismissal names."""


Leak = dict[Address, tuple[str, ...]]
"""All the cases of a state that is in several splits, with their question ids. Not every one is in a pair."""


@dataclass(frozen=True)
class Repeats:
    pairs: list[Pair]
    leaks: list[Leak] = field(default_factory=list)
    dismissed: list[Pair] = field(default_factory=list)
    """The near-duplicates that someone has said are fine. They are not among `pairs`."""

    @cached_property
    def by_case(self) -> dict[Address, list[Pair]]:
        return _by_case(self.pairs)

    @cached_property
    def _dismissed_by_case(self) -> dict[Address, list[Pair]]:
        return _by_case(self.dismissed)

    def touching(self, cases: Collection[Address]) -> "Repeats":
        pairs, dismissed = (
            [pair for pair in its if pair.later in cases or pair.earlier in cases]
            for its in (self.pairs, self.dismissed)
        )
        return Repeats(pairs, [leak for leak in self.leaks if any(case in cases for case in leak)], dismissed)

    def groups(self, *codes: str) -> list[list[Address]]:
        """The sets of cases that findings with these codes hold together. A set of copies starts with its first."""
        links = [[pair.earlier, pair.later] for pair in self.pairs if pair.finding.code in {*codes} - {"leak"}]
        group_of: dict[Address, list[Address]] = {}
        for first, *others in [*links, *(map(list, self.leaks) if "leak" in codes else ())]:
            for other in others:
                own, theirs = group_of.setdefault(first, [first]), group_of.get(other, [other])
                if own is not theirs:
                    own, theirs = (own, theirs) if len(own) >= len(theirs) else (theirs, own)
                    own += theirs
                    group_of |= dict.fromkeys([other, *theirs], own)
        return list({id(group): group for group in group_of.values()}.values())

    def corrected(self, dataset: Dataset, sight: Sight, cases: Iterable[Address]) -> "Repeats":
        """The first few pairs of these cases, judged again after corrections and dismissals. It reads only those."""
        near = (its.get(case, ())[:_FEW] for case in cases for its in (self.by_case, self._dismissed_by_case))
        pairs, found = {(*pair[:2], pair.finding.code): pair for some in near for pair in some}, []
        for pair in pairs.values():
            code: str | None = pair.finding.code
            if code in ("duplicate", "conflicting-gold") and any(map(dataset.ledger.of_case, pair[:2])):
                code = twins.code_for(*(sight.of(its).unfilled for its in dataset.standings(pair[:2])))
            if code and not _is_dismissed(dataset, pair):
                found.append(pair._replace(finding=replace(pair.finding, code=code)))
        return Repeats(found)

    @cached_property
    def facts(self) -> Any:
        """The table that answers `has:leak` and the like. It has both cases of a pair, as either may be wrong."""
        rows = [
            ((*address, question), pair.finding.code)
            for pair in self.pairs
            for address, questions in zip(pair[:2], pair.questions, strict=True)
            for question in questions
            if pair.finding.question in (None, question) or pair.finding.question not in questions
        ]
        rows += [((*case, name), "leak") for leak in self.leaks for case, names in leak.items() for name in names]
        copies = (pair for pair in self.pairs if pair.finding.code == "duplicate")
        rows += [((*pair.later, name), "copy") for pair in copies for name in pair.questions[0]]
        columns = {code: [its == code for _, its in rows] for code in (*twins.CODES, "copy")}
        return query.facts_frame([place for place, _ in rows], **columns)


class RepeatFinder:
    """Give it every case of a dataset, in order."""

    def __init__(self, dataset: Dataset) -> None:
        self._dataset, self._finder = dataset, twins.TwinFinder()
        self._addresses: list[Address] = []
        self._splits: list[str] = []

    def add(self, standing: CaseStanding) -> None:
        self._finder.add(standing.unfilled)
        self._addresses.append(standing.address)
        self._splits.append(standing.case.split)

    def finish(self) -> Steps[Repeats]:
        addresses, pairs = self._addresses, []
        read = lru_cache(maxsize=256)(lambda place: self._dataset.standing(addresses[place]))
        for found in self._finder.found(lambda place: read(place).unfilled):
            if found and (stored := read(found.later).stored):
                row = stored.rows.get(found.finding.question or "") or next(iter(stored.rows.values()), None)
                place = str(self._dataset.files[addresses[found.later].file].path)
                finding = replace(found.finding, file=place, line=(row and row.span.line) or None)
                pairs.append((found.later, _pair(read(found.later), read(found.earlier), finding)))
            yield len(addresses), len(addresses)
        repeats = Repeats([])
        for _, pair in sorted(pairs, key=lambda its: its[0]):
            (repeats.dismissed if _is_dismissed(self._dataset, pair) else repeats.pairs).append(pair)
        for places in self._finder.same_states():
            if len({self._splits[place] for place in places}) > 1:
                cases = self._dataset.standings(addresses[place] for place in places)
                repeats.leaks.append({its.address: tuple(its.case.questions) for its in cases})
                yield len(addresses), len(addresses)
        return repeats


def repeats(dataset: Dataset) -> Steps[Repeats]:
    finder, total = RepeatFinder(dataset), dataset.files.count_cases()
    for done, standing in enumerate(dataset.standings(query.select(dataset))):
        finder.add(standing)
        yield done, total
    return (yield from finder.finish())


def _pair(later: CaseStanding, earlier: CaseStanding, finding: Finding) -> Pair:
    one, other = later.case, earlier.case
    asked, states = (tuple(one.questions), tuple(other.questions)), frozenset([one.state_mark, other.state_mark])
    return Pair(later.address, earlier.address, finding, asked, (one.split, other.split), states)


def _is_dismissed(dataset: Dataset, pair: Pair) -> bool:
    return pair.finding.code == "near-duplicate" and dataset.ledger.is_dismissed(pair.states)


def _by_case(pairs: Iterable[Pair]) -> dict[Address, list[Pair]]:
    found: defaultdict[Address, list[Pair]] = defaultdict(list)
    for pair in pairs:
        found[pair.later].append(pair)
        found[pair.earlier].append(pair)
    return dict(found)
