"""How two datasets differ. Only hashes of their cases are held, and a case is read again if it has changed."""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Collection, Hashable, Iterator
from dataclasses import replace
from typing import NamedTuple

from kevui.decision import Case
from kevui.process.garbage import few_collections
from kevui.storage.files.names import split_name
from kevui.storage.journal.entry import Address
from kevui.workspace import query
from kevui.workspace.dataset import Dataset
from kevui.workspace.diff import lines
from kevui.workspace.diff.lines import Line


class _Row(NamedTuple):
    address: Address
    only: str | None
    """The one question that it stands for, if cases are taken apart."""
    split: str
    id: str | None
    state: int
    instructions: int
    questions: int
    gold: int

    @property
    def content(self) -> tuple[object, ...]:
        return self.split, self.state, self.questions, self.gold


_Key = Callable[[_Row], Hashable | None]
"""None for a row that cannot be matched in this way."""


def compare(
    old: Dataset, new: Dataset, chosen: tuple[Collection[Address], Collection[Address]] | None
) -> Iterator[Line]:
    """Both with their corrections and edits. A pair of cases is reported if either of them is `chosen`."""
    # Two lone files are compared whatever they are called.
    splits_count = any(len(its.files.splits()) > 1 for its in (old, new))
    by_decision = _has_a_row_to_each_decision(old) != _has_a_row_to_each_decision(new)
    with few_collections():
        matched = _matched(*(list(_rows(its, splits_count, by_decision)) for its in (old, new)))
        pairs = [its for its in matched if not (its[0] and its[1] and its[0].content == its[1].content)]
    if chosen:
        pairs = [its for its in pairs if any(row and row.address in own for row, own in zip(its, chosen, strict=True))]
    olds, news = _read(old, [its for its, _ in pairs if its]), _read(new, [its for _, its in pairs if its])
    reworded, counts = dict[str, Line](), Counter[str]()
    for before, after in pairs:
        is_moved = bool(before and after and before.split != after.split)
        for line in lines.between(before and next(olds), after and next(news), splits_count=is_moved):
            if line.change != "question":
                yield line
                continue
            first = reworded.setdefault(key := repr((line.question, line.old, line.new)), line)
            if first is not line:
                reworded[key] = replace(
                    first, case=None, state=None, split=first.split if first.split == line.split else None
                )
            counts[key] += 1
    yield from (replace(its, more={"cases": counts[key], "decisions": counts[key]}) for key, its in reworded.items())


def _has_a_row_to_each_decision(dataset: Dataset) -> bool:
    return any(its.format.has_one_question and not its.format.joins_rows for its in dataset.files.snapshots())


def _rows(dataset: Dataset, splits_count: bool, by_decision: bool) -> Iterator[_Row]:
    splits = {name: split_name(name) if splits_count else "" for name in dataset.files.splits()}
    for standing in dataset.standings(query.select(dataset)):
        case, state = standing.case, hash(lines.plain_state(standing.case.state))
        for only in case.questions if by_decision and len(case.questions) > 1 else [None]:
            asked = [its for name, its in case.questions.items() if only in (None, name)]
            yield _Row(
                *(standing.address, only, splits.get(case.split, case.split)),
                id=case.id if standing.has_id and only is None else None,
                state=state,
                instructions=hash(frozenset(repr(its.instructions) for its in asked)),
                questions=hash(frozenset((its.id, lines.plain_question(its)) for its in asked)),
                gold=hash(frozenset((its.id, *case.gold[its.id].items()) for its in asked if its.id in case.gold)),
            )


def _read(dataset: Dataset, rows: list[_Row]) -> Iterator[Case]:
    for row, standing in zip(rows, dataset.standings(row.address for row in rows), strict=True):
        case = standing.case
        yield case if row.only is None else replace(case, questions={row.only: case.questions[row.only]})


def _matched(old: list[_Row], new: list[_Row]) -> Iterator[tuple[_Row | None, _Row | None]]:
    """In the order of the old cases, and then the added ones."""
    partners, left = dict[int, int](), dict(enumerate(new))
    for key in _keys(old, new):
        waiting = defaultdict[Hashable, deque[int]](deque)
        for n, row in left.items():
            waiting[key(row)].append(n)
        waiting.pop(None, None)
        for n, row in enumerate(old if waiting else ()):
            if n not in partners and (alike := waiting.get(key(row))):
                partners[n] = alike.popleft()
                del left[partners[n]]
    yield from ((row, new[partners[n]] if n in partners else None) for n, row in enumerate(old))
    yield from ((None, row) for row in left.values())


def _keys(old: list[_Row], new: list[_Row]) -> list[_Key]:
    """The surest first. Each split may number its own cases, so an id alone counts only where no other case has it."""
    repeated = {id for rows in (old, new) for id, count in Counter(row.id for row in rows).items() if count > 1}
    return [
        lambda row: row.id and (row.id, row.split, row.state),
        lambda row: row.id and (row.id, row.state),
        lambda row: row.id and (row.id, row.split),
        lambda row: None if row.id in repeated else row.id,
        lambda row: (row.state, row.split, row.questions, row.gold),
        lambda row: (row.state, row.split, row.instructions),
        lambda row: (row.state, row.questions, row.gold),
        lambda row: (row.state, row.instructions),
        lambda row: (row.state, row.split),
        lambda row: row.state,
    ]
