"""Cases that must stay in one split: those joined by any chain of equal or nearly equal states."""

from collections.abc import Callable, Iterator
from itertools import count

import numpy as np
from numpy.typing import NDArray

from kevui.analysis import likeness, twins
from kevui.decision import Case, Json

_REACH = 64
"""A state is compared with the first in its bucket, and with this many before it."""
_MOST_MISSES = 32
"""States from one template all seem alike. After this many that were not, the rest are taken not to be either."""


class TwinGroups:
    """Unlike `TwinFinder`, which names one twin for each case, it follows every link."""

    def __init__(self) -> None:
        self._numbers: dict[bytes, int] = {}
        self._states: list[int] = []
        """For each case, the number of its state. The other lists have an item for each distinct state."""
        self._places: list[int] = []
        self._features: list[bytes] = []
        self._parents: list[int] = []

    def add(self, case: Case) -> None:
        number = self._numbers.setdefault(twins.state_key(case), len(self._places))
        if number == len(self._places):
            self._places.append(len(self._states))
            self._features.append(likeness.features_of(case.state).tobytes())
            self._parents.append(number)
        self._states.append(number)

    def groups(self, state_at: Callable[[int], Json]) -> list[list[int]]:
        """Cases are numbered in the order that they were added."""
        misses, tried = np.zeros(len(self._places), np.intp), set[tuple[int, int]]()
        for a, b in self._candidates(misses):
            if self._root(a) == self._root(b) or (a, b) in tried:
                continue
            if self._are_near(a, b, state_at):
                self._parents[self._root(a)] = self._root(b)
            else:
                tried.add((a, b))
                misses[a] += 1
        found: dict[int, list[int]] = {}
        for place, number in enumerate(self._states):
            found.setdefault(self._root(number), []).append(place)
        return list(found.values())

    def _candidates(self, misses: NDArray[np.intp]) -> Iterator[tuple[int, int]]:
        signed = np.flatnonzero(list(map(bool, self._features)))
        hashes = b"".join(likeness.signature_of(self._features_of(number)) or b"" for number in signed.tolist())
        signatures = np.frombuffer(hashes, np.uint32).reshape(-1, likeness.HASHES)
        for order, firsts in likeness.buckets(signatures):
            places, roots = np.arange(len(order)), np.array([self._root(number) for number in signed.tolist()])
            for step in count():
                places = places[places - max(step, 1) >= firsts[places]]
                places = places[misses[signed[order[places]]] < _MOST_MISSES]
                if step > _REACH or not len(places):
                    break
                later, earlier = order[places], order[places - step if step else firsts[places]]
                apart = roots[later] != roots[earlier]
                later, earlier = later[apart], earlier[apart]
                alike = (signatures[later] == signatures[earlier]).mean(1) > likeness.LIKELY
                yield from zip(signed[later[alike]].tolist(), signed[earlier[alike]].tolist(), strict=True)

    def _are_near(self, a: int, b: int, state_at: Callable[[int], Json]) -> bool:
        ours, theirs = (set(self._features_of(number).tolist()) for number in (a, b))
        if len(ours & theirs) < likeness.NEAR * len(ours | theirs):  # This spares reading most of them again.
            return False
        return likeness.likeness(state_at(self._places[a]), state_at(self._places[b])) >= likeness.NEAR

    def _features_of(self, number: int) -> NDArray[np.uint32]:
        return np.frombuffer(self._features[number], np.uint32)

    def _root(self, number: int) -> int:
        parents = self._parents
        while parents[number] != number:
            parents[number] = parents[parents[number]]
            number = parents[number]
        return number
