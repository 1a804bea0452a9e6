"""The confidence from which a model may act alone. `docs/trust.md` has the argument.

As in `vouching.py`, ever larger sets of the surest answers are tested in a fixed order, up to the first that fails.
The order goes by confidences alone, so the chance of passing a set that is not good enough is that of one test.
"""

from bisect import bisect_left
from decimal import ROUND_FLOOR, Decimal
from functools import lru_cache
from itertools import count
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.stats import binom

from kevui.analysis.vouching import CONFIDENCE, Ints, first_size, lower_bound

_MOST_MISSES = 8
"""Testing starts no later than at the set that passes with so many. A later start could pass over all good sets."""


class Figures(NamedTuple):
    """What a threshold does on some decisions."""

    decisions: int
    handled: int
    right: int

    @property
    def coverage(self) -> float:
        return self.handled / self.decisions if self.decisions else 0.0

    @property
    def accuracy(self) -> float | None:
        return self.right / self.handled if self.handled else None

    @property
    def bound(self) -> float | None:
        return lower_bound(self.right, self.handled) if self.handled else None

    def rules_out(self, accuracy: float) -> bool:
        """Whether it has more misses than chance explains."""
        return 1 - lower_bound(self.handled - self.right, self.handled) < accuracy


class Answers:
    """A model's answers to one question in one split. One that it refused has a NaN, and is never handled."""

    def __init__(self, confidences: NDArray[np.float64], is_right: NDArray[np.bool_]) -> None:
        order = np.argsort(-confidences)[: int((~np.isnan(confidences)).sum())]
        self.decisions, self.confidences = len(confidences), confidences[order]
        self.sizes: Ints = np.flatnonzero(np.diff(self.confidences, append=-1)) + 1
        """Of each set that a threshold can make: it cannot part answers that are equally sure."""
        self._misses = np.append(0, np.cumsum(~is_right[order]))

    def misses(self, sizes: Ints) -> Ints:
        return self._misses[sizes]

    def of_surest(self, size: int) -> Figures:
        return Figures(self.decisions, size, size - int(self._misses[size]))

    def at(self, threshold: float | None) -> Figures:
        return self.of_surest(0 if threshold is None else int((self.confidences >= threshold).sum()))


def choose(answers: Answers, accuracy: float) -> float | None:
    """None if the first set fails, or if there is none that could pass."""
    sizes = answers.sizes[answers.sizes >= first_set(answers, accuracy)]
    passed = int(np.append(_passes(answers.misses(sizes), sizes, accuracy), False).argmin())
    if not passed:
        return None
    size = sizes[passed - 1]
    return _round_between(float(np.append(answers.confidences, -1)[size]), float(answers.confidences[size - 1]))


def first_set(answers: Answers, accuracy: float) -> int:
    """Its size. It does not depend on which answers are right."""
    sizes, wanted = answers.sizes, _start(answers, accuracy)
    if not len(sizes):
        return 0
    at = min(int(np.searchsorted(sizes, wanted)), len(sizes) - 1)
    is_far = at > 0 and sizes[at] > 2 * wanted and sizes[at - 1] >= fewest(0, accuracy)  # After a long tie.
    return int(sizes[at - 1 if is_far else at])


@lru_cache(maxsize=256)
def fewest(misses: int, accuracy: float) -> int:
    """The smallest set that passes with so many misses."""
    sizes = range(round(5 * (misses + 1) / (1 - accuracy)))
    return bisect_left(sizes, True, key=lambda size: bool(_passes(misses, size, accuracy)))


def labels_needed(answers: Answers, accuracy: float) -> int | None:
    """About how many labels would give a threshold, if more went as these did. None if no number is in sight."""
    total, sizes = len(answers.confidences), np.append(0, answers.sizes)
    for times in 1.1 ** np.arange(1, 100) if total else ():
        size = _start(answers, accuracy, times)
        if size / times < max(total / 10, min(total, 10) / 2):  # So few of these answers say nothing of more.
            break
        misses = np.ceil(times * np.interp(size / times, sizes, answers.misses(sizes)))
        if size <= total * times and _passes(int(misses), size, accuracy):
            return int(np.ceil(answers.decisions * times / 10)) * 10
    return None


def _start(answers: Answers, accuracy: float, times: float = 1) -> int:
    """Large enough to outlive a miss, unless that would take in answers that the model itself doubts, and most of all.

    `times` is for a split that is so many times as large.
    """
    confidences = answers.confidences
    total, least = len(confidences) * times, fewest(1, accuracy)
    if least > total or (least > total * 2 / 3 and confidences[: round(least / times) or 1].mean() < accuracy):
        return fewest(0, accuracy)
    wanted = max(first_size(confidences, accuracy) * times, total / 10)
    return int(np.clip(wanted, least, fewest(_MOST_MISSES, accuracy)))


def _passes(misses: Ints | int, sizes: Ints | int, accuracy: float) -> NDArray[np.bool_]:
    """The exact binomial test, which is to say that `lower_bound` reaches the accuracy."""
    return np.asarray(binom.cdf(misses, sizes, 1 - accuracy) <= 1 - CONFIDENCE)


def _round_between(left_out: float, taken: float) -> float:
    """A short number that parts the same answers, so that the threshold that people read is the one that was tested."""
    floors = (float(Decimal(repr(taken)).quantize(Decimal(10) ** -digits, ROUND_FLOOR)) for digits in count(2))
    return next(its for its in floors if its > left_out)
