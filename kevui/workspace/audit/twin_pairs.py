"""The pairs of cases in a dataset that repeat one another."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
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


@dataclass(frozen=True)
class Repeats:
    pairs: list[Pair]

    @cached_property
    def by_case(self) -> dict[Address, list[Pair]]:
        found: defaultdict[Address, list[Pair]] = defaultdict(list)
        for pair in self.pairs:
            found[pair.later].append(pair)
            found[pair.earlier].append(pair)
        return dict(found)

    def corrected(self, dataset: Dataset, sight: Sight, cases: Iterable[Address]) -> "Repeats":
        """The first few pairs of these cases, judged again after corrections. It reads only those pairs."""
        pairs = {(*pair[:2], pair.finding.code): pair for case in cases for pair in self.by_case.get(case, ())[:_FEW]}
        found = []
        for pair in pairs.values():
            code: str | None = pair.finding.code
            if code in ("duplicate", "conflicting-gold") and any(map(dataset.ledger.of_case, pair[:2])):
                code = twins.code_for(*(sight.of(its).case for its in dataset.standings(pair[:2])))
            if code:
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
        columns = {code: [its == code for _, its in rows] for code in twins.CODES}
        return query.facts_frame([place for place, _ in rows], **columns)


class RepeatFinder:
    """Give it every case of a dataset, in order."""

    def __init__(self, dataset: Dataset) -> None:
        self._dataset, self._finder = dataset, twins.TwinFinder()
        self._addresses: list[Address] = []

    def add(self, standing: CaseStanding) -> None:
        self._finder.add(standing.case)
        self._addresses.append(standing.address)

    def finish(self) -> Steps[Repeats]:
        addresses, pairs = self._addresses, []
        read = lru_cache(maxsize=256)(lambda place: self._dataset.standing(addresses[place]))
        for found in self._finder.found(lambda place: read(place).case):
            if found and (stored := read(found.later).stored):
                row = stored.rows.get(found.finding.question or "") or next(iter(stored.rows.values()), None)
                place = str(self._dataset.files[addresses[found.later].file].path)
                finding = replace(found.finding, file=place, line=(row and row.span.line) or None)
                asked = tuple(read(found.later).case.questions), tuple(read(found.earlier).case.questions)
                pairs.append((found.later, Pair(addresses[found.later], addresses[found.earlier], finding, asked)))
            yield len(addresses), len(addresses)
        return Repeats([pair for _, pair in sorted(pairs, key=lambda its: its[0])])


def repeats(dataset: Dataset) -> Steps[Repeats]:
    finder, total = RepeatFinder(dataset), dataset.files.count_cases()
    for done, standing in enumerate(dataset.standings(query.select(dataset))):
        finder.add(standing)
        yield done, total
    return (yield from finder.finish())
