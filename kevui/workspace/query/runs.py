"""Runs: the consecutive parts in which a query's result arrives."""

from array import array
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence

from kevui.storage.files.index import Index
from kevui.storage.journal.entry import Address

Chosen = Sequence[Sequence[str]] | None
"""For each case, the questions that it was selected for. None where cases are selected whole."""


class InFile:
    """Cases of one file, in its order."""

    def __init__(self, file: str, index: Index, positions: Iterable[int], chosen: Chosen = None) -> None:
        self._file, self._index, self._positions, self.chosen = file, index, array("I", positions), chosen

    @property
    def decisions(self) -> int:
        if self.chosen is not None:
            return sum(map(len, self.chosen))
        return sum(map(self._index.decisions.__getitem__, self._positions))

    def __len__(self) -> int:
        return len(self._positions)

    def __getitem__(self, place: int) -> Address:
        return Address(self._file, self._index.anchors[self._positions[place]])

    def __iter__(self) -> Iterator[Address]:
        return (Address(self._file, self._index.anchors[position]) for position in self._positions)

    def place_of(self, address: Address) -> int | None:
        position = self._index.by_anchor.get(address.anchor) if address.file == self._file else None
        place = len(self) if position is None else bisect_left(self._positions, position)
        return place if place < len(self) and self._positions[place] == position else None


class Named:
    """Cases in any order."""

    def __init__(self, addresses: Sequence[Address], decisions: int, chosen: Chosen = None) -> None:
        self.decisions, self._addresses, self.chosen = decisions, addresses, chosen
        self._places = {address: place for place, address in enumerate(addresses)}

    def __len__(self) -> int:
        return len(self._addresses)

    def __getitem__(self, place: int) -> Address:
        return self._addresses[place]

    def __iter__(self) -> Iterator[Address]:
        return iter(self._addresses)

    def place_of(self, address: Address) -> int | None:
        return self._places.get(address)


Run = InFile | Named
