"""The promise of a fill, against pools whose truth is known."""

from itertools import combinations

import numpy as np
import pytest

from kevui.analysis import vouching
from kevui.analysis.vouching import RIGHT, UNKNOWN, VOID, WRONG


def checked(right, accuracy, draw, outcomes=None):
    """Answers whatever is wanted. Gives whether each filled decision is right, how many were asked, and the verdict."""
    outcomes, asked = np.full(len(right), UNKNOWN) if outcomes is None else outcomes, 0
    while wanted := (verdict := vouching.weigh(draw, outcomes, len(right) // 3, accuracy, asked)).wanted:
        assert (outcomes[wanted] == UNKNOWN).all() and len(set(wanted)) == len(wanted)
        outcomes[wanted] = np.where(right[wanted], RIGHT, WRONG)
        asked += len(wanted)
    return right[: verdict.vouched][outcomes[: verdict.vouched] == UNKNOWN], asked, verdict


@pytest.mark.parametrize(("size", "accuracy"), [(20, 0.6), (22, 0.7), (25, 0.7)])
def test_over_every_draw_a_set_with_one_miss_too_many_passes_at_most_a_tenth_of_the_time(size, accuracy):
    allowed, wrong = vouching._allowed(size, accuracy), vouching._most_wrong(size, accuracy) + 1
    places = np.array(list(combinations(range(size), wrong)))
    misses = (places[:, :, None] <= np.arange(len(allowed))).sum(1)
    assert 0.02 < (misses <= allowed).any(1).mean() <= 0.1


@pytest.mark.parametrize("misses", [np.linspace(0, 0.4, 600), np.full(600, 0.105)], ids=["rising", "just too many"])
def test_the_promise_is_rarely_broken(misses):
    right, chance = np.diff(np.floor(np.cumsum(misses)), prepend=0) == 0, np.random.default_rng(0)
    fills = [checked(right, 0.9, chance.permutation(600))[0] for _ in range(60)]
    assert sum(len(its) > 0 and its.mean() < 0.9 for its in fills) <= 6


def test_a_good_model_fills_everything_for_few_answers_even_if_the_first_is_a_miss():
    draw, right = np.random.default_rng(0).permutation(3000), np.ones(3000, bool)
    right[draw[draw < 1000][0]] = False
    filled, asked, verdict = checked(right, 0.95, draw)
    assert len(filled) == 3000 - asked and asked < 400 and verdict.bound >= 0.95


def test_a_bad_model_is_given_up_after_one_round():
    filled, asked, verdict = checked(np.arange(3000) % 3 > 0, 0.95, np.random.default_rng(0).permutation(3000))
    assert (len(filled), asked, verdict.answers, verdict.bound) == (0, 50, 50, None) and verdict.misses > 8


def test_a_pool_that_is_too_small_is_not_checked():
    assert checked(np.ones(30, bool), 0.95, np.arange(30))[1:] == (0, ([], 0, None, 0, 0, 0))


def test_the_easy_cases_being_labelled_meanwhile_takes_the_promise_away():
    draw, outcomes = np.random.default_rng(0).permutation(3000), np.full(3000, UNKNOWN)
    _, asked, verdict = checked(np.ones(3000, bool), 0.95, draw, outcomes)
    assert verdict.vouched == 3000
    outcomes[(outcomes == UNKNOWN) & (np.arange(3000) % 4 > 0)] = VOID
    assert vouching.weigh(draw, outcomes, 1000, 0.95, asked).vouched == 0


def test_the_interval_is_the_exact_one():
    assert vouching.interval(0, 10) == pytest.approx((0, 1 - 0.025**0.1))
    assert vouching.interval(8, 10) == pytest.approx((0.4439, 0.9748), abs=1e-4)
