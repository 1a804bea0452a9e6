"""Embeddings, each drawn toward its neighbours. Where cases form clusters, that makes a label go further."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Vectors = NDArray[np.float32]

MOST_SUPPORT = 16_000
"""Neighbours are sought among this many cases at most, so that time and memory grow only in line with the data."""
_NEIGHBOURS = 8
_PULL = 0.7
_ALIKE = 0.5
_ROUNDS = 3
_AT_ONCE = 256


class Points(NamedTuple):
    """Two views of the same texts, a row for each. A classifier takes the blend that suits its question."""

    plain: Vectors
    smooth: Vectors

    def at(self, rows: NDArray[np.intp] | list[int] | slice) -> "Points":
        return Points(self.plain[rows], self.smooth[rows])

    def blend(self, smoothing: float) -> Vectors:
        return unit((1 - smoothing) * self.plain + smoothing * self.smooth) if smoothing else self.plain

    def then(self, other: "Points") -> "Points":
        return Points(np.vstack([self.plain, other.plain]), np.vstack([self.smooth, other.smooth]))


class Space(NamedTuple):
    support: Vectors
    """The embeddings of distinct texts that the probe may learn from. It needs no gold of theirs."""
    settled: Vectors
    """The same after all but the last round of smoothing, which `place` does."""
    centres: Points
    """The support's mean, in each view."""

    @classmethod
    def around(cls, support: Vectors) -> tuple["Space", Points]:
        """Also gives the support's own points, whose neighbours it has had to find anyway."""
        neighbours, settled = _nearest(support, support), support
        for _ in range(_ROUNDS - 1):
            settled = _pulled(support, settled, neighbours)
        points = Points(support, _pulled(support, settled, neighbours))
        return cls(support, settled, Points(*(view.mean(0, keepdims=True) for view in points))), points

    def place(self, vectors: Vectors) -> Points:
        return Points(vectors, _pulled(vectors, self.settled, _nearest(vectors, self.support)))


def unit(vectors: Vectors) -> Vectors:
    scaled: Vectors = vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)
    return scaled


def _nearest(vectors: Vectors, support: Vectors) -> NDArray[np.intp]:
    """A text is not its own neighbour, so it lands in the same place whether or not it is in the support."""
    found = np.empty((len(vectors), min(_NEIGHBOURS, len(support) - 1)), np.intp)
    for start in range(0, len(vectors), _AT_ONCE):
        likeness = vectors[start : start + _AT_ONCE] @ support.T
        rows, best = np.arange(len(likeness)), likeness.argmax(1)
        likeness[rows, best] = np.where(likeness[rows, best] > 0.9999, -2, likeness[rows, best])
        for place in range(found.shape[1]):  # For so few, this is several times quicker than `argpartition`.
            found[start : start + _AT_ONCE, place] = best = likeness.argmax(1)
            likeness[rows, best] = -2
    return found


def _pulled(vectors: Vectors, toward: Vectors, neighbours: NDArray[np.intp]) -> Vectors:
    """A text that is like nothing in the data, such as an option called "b", stays where it is."""
    pulled = (1 - _PULL) * vectors
    for start in range(0, len(vectors) if neighbours.shape[1] else 0, _AT_ONCE):
        some = slice(start, start + _AT_ONCE)
        around = toward[neighbours[some]].mean(1)
        likeness = (vectors[some] * unit(around)).sum(1, keepdims=True)
        pulled[some] += _PULL * np.clip(likeness / _ALIKE, 0, 1) ** 2 * around
    return unit(pulled)
