"""How many of a model's surest answers a random check can vouch for. `docs/filling.md` has the argument.

Decisions are known by their rank, the surest first. A *set* is the surest so many. Ever larger sets are tested in a
fixed order, up to the first that fails, so the chance of passing any that is not good enough is that of one test.
"""

from functools import lru_cache
from itertools import takewhile
from math import floor
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.stats import beta, betabinom

Ints = NDArray[np.intp]

CONFIDENCE = 0.9
UNKNOWN, RIGHT, WRONG, VOID = range(4)
"""What is known of the model's answer. A void one can be neither judged nor filled, and in a sample counts as wrong."""

_ROUND = 50
_STEPS = 50
_HOPELESS = 0.05


class Verdict(NamedTuple):
    wanted: list[int]
    """The ranks that need an answer next. Empty once the check is over."""
    vouched: int
    """The size of the largest set whose unknown decisions may be filled. 0 if there is none."""
    bound: float | None
    """At least this share of those is right."""
    tried: int
    """The size of the first set that has not passed. 0 if all have, or if none is large enough to test."""
    answers: int
    misses: int
    """Of that set's sample so far."""


def most_answers(accuracy: float) -> int:
    """The most that a check asks for: 500 at 95%, which is enough for about 25 misses to be expected."""
    return max(round(25 / (1 - accuracy)), 250)


def first_size(confidences: NDArray[np.float64], accuracy: float) -> int:
    """Where testing starts. A small set costs more answers, but if the first one fails, nothing is filled."""
    expected = np.cumsum(confidences) / np.arange(1, len(confidences) + 1)
    return min(int((expected >= accuracy).sum()) // 2, len(confidences) // 3)


def weigh(draw: Ints, outcomes: Ints, first: int, accuracy: float, asked: int) -> Verdict:
    """`draw` is a random order of all ranks, fixed before any answer. `asked` counts those wanted so far.

    A set's sample is `draw` less the ranks outside it, as far as that has been answered. So one answer serves every set
    that holds it, and none is spent outside the set that is being tested.
    """
    sizes = _sizes(len(draw), first, accuracy)
    passed = len(list(takewhile(lambda size: _passes(draw, outcomes, size, accuracy), sizes)))
    bounds = ((size, _bound(outcomes[:size], accuracy)) for size in reversed(sizes[:passed]))
    vouched, bound = next(((size, its) for size, its in bounds if its >= accuracy), (0, None))
    if passed == len(sizes):
        return Verdict([], vouched, bound, 0, 0, 0)
    size, left = sizes[passed], most_answers(accuracy) - asked
    known = _answered(outcomes[_sample(draw, size, accuracy)])
    answers, misses, allowed = len(known), int((known != RIGHT).sum()), _allowed(size, accuracy)
    more = min(left, len(allowed) - answers)
    is_worth_it = more > 0 and (not asked or _chance(answers, misses, more, allowed[answers + more - 1]) > _HOPELESS)
    wanted = _wanted(draw, outcomes.copy(), sizes[passed:], accuracy, min(left, _ROUND)) if is_worth_it else []
    return Verdict(wanted, vouched, bound, size, answers, misses)


def lower_bound(right: int, answers: int, confidence: float = CONFIDENCE) -> float:
    """Clopper and Pearson's exact bound on an accuracy, from a random sample of a fixed size."""
    return float(beta.ppf(1 - confidence, right, answers - right + 1)) if right else 0.0


def interval(right: int, answers: int) -> tuple[float, float]:
    """The same on both sides, at 95%."""
    return lower_bound(right, answers, 0.975), 1 - lower_bound(answers - right, answers, 0.975)


def _sizes(count: int, first: int, accuracy: float) -> list[int]:
    """A set that is too small to pass with one miss is left out, since it would bar the way."""
    sizes = dict.fromkeys([*range(max(first, 1), count, count // _STEPS + 1), count])
    start = next((size for size in sizes if (_allowed(size, accuracy) > 0).any()), count)
    return [size for size in sizes if size >= start and (_allowed(size, accuracy) >= 0).any()]


def _longest(size: int, accuracy: float) -> int:
    return min(most_answers(accuracy), 2 * size // 5)


def _most_wrong(size: int, accuracy: float) -> int:
    """A set that passes has at most so many wrong answers: few enough even if its sample takes out none of them."""
    return floor((1 - accuracy) * (size - _longest(size, accuracy)) + 1e-9)


@lru_cache(maxsize=256)
def _allowed(size: int, accuracy: float) -> Ints:
    """After each number of answers, the most misses with which a set passes. -1 where it cannot yet.

    This follows every way in which drawing from a set with one wrong answer too many can go. The chance that such a set
    has passed by then grows with the answers, and ends at 1 - `CONFIDENCE`. So a check may stop whenever it likes.
    """
    longest, wrong = _longest(size, accuracy), _most_wrong(size, accuracy) + 1
    misses = np.arange(min(wrong, floor((1 - accuracy) * longest) + 2) + 1)  # With more, a set never passes.
    chances, spent, allowed = (misses == 0).astype(float), 0.0, np.empty(longest, np.intp)
    for drawn in range(longest):
        missed = chances * np.clip((wrong - misses) / (size - drawn), 0, 1)
        chances -= missed
        chances[1:] += missed[:-1]
        to_spend = (1 - CONFIDENCE) * (drawn + 1) / longest - spent
        passing = np.searchsorted(np.cumsum(chances[:-1]), to_spend, "right")
        spent += chances[:passing].sum()
        chances[:passing], allowed[drawn] = 0, passing - 1
    return allowed


def _sample(draw: Ints, size: int, accuracy: float) -> Ints:
    return draw[draw < size][: _longest(size, accuracy)]


def _answered(sample: Ints) -> Ints:
    return sample[: np.append(sample == UNKNOWN, True).argmax()]


def _passes(draw: Ints, outcomes: Ints, size: int, accuracy: float) -> bool:
    misses = np.cumsum(_answered(outcomes[_sample(draw, size, accuracy)]) != RIGHT)
    return bool((misses <= _allowed(size, accuracy)[: len(misses)]).any())


def _chance(answers: int, misses: int, more: int, allowed: int) -> float:
    """Of passing after so many more answers. Giving up early can only fill less, so this need not be exact."""
    return float(betabinom.cdf(allowed - misses, more, misses + 0.5, answers - misses + 0.5))


def _bound(outcomes: Ints, accuracy: float) -> float:
    """For a set that has passed: the wrong answers that it may have, less those found, are among the unknown."""
    unknown = int((outcomes == UNKNOWN).sum())
    unfound = _most_wrong(len(outcomes), accuracy) - int((outcomes == WRONG).sum())
    return (
        round(1 - unfound / unknown, 9) if unknown and unfound >= 0 else 0
    )  # Below 0, the test is known to have erred.


def _wanted(draw: Ints, outcomes: Ints, sizes: list[int], accuracy: float, most: int) -> list[int]:
    """What the next sets need in order to pass, if no further answer is a miss."""
    wanted: list[int] = []
    for size in sizes:
        sample = _sample(draw, size, accuracy)
        would_pass = np.cumsum(outcomes[sample] > RIGHT) <= _allowed(size, accuracy)
        if len(wanted) >= most or not would_pass.any():
            break
        needed = sample[: would_pass.argmax() + 1]
        wanted += needed[outcomes[needed] == UNKNOWN].tolist()
        outcomes[wanted] = RIGHT
    return wanted[:most]
