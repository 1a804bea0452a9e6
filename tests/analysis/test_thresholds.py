import numpy as np
import pytest

from kevui.analysis.thresholds import Answers, choose, fewest, first_set, labels_needed


def answers(confidences, wrong=()):
    return Answers(np.array(confidences, float), ~np.isin(np.arange(len(confidences)), list(wrong)))


def falling(count):
    return np.linspace(0.999, 0.5, count)


@pytest.mark.parametrize(
    ("chance", "least_found"),
    [(lambda c: 0.949 + 0 * c, 0), (lambda c: 1 - 0.4 * (1 - c), 0.6), (lambda c: 1 - 0.3 * (1 - c) ** 2, 0.9)],
    ids=["just short everywhere", "falling", "falling late"],
)
@pytest.mark.parametrize("digits", [1, 9], ids=["tied", "apart"])
def test_the_promise_breaks_at_most_one_time_in_ten(chance, least_found, digits):
    random, traffic = np.random.default_rng(0), np.linspace(0.3, 1, 20_001).round(digits)
    chances, broken, found = chance(traffic), 0, 0
    for _ in range(400):
        drawn = random.integers(len(traffic), size=800)
        threshold = choose(Answers(traffic[drawn], random.random(800) < chances[drawn]), 0.95)
        if threshold is not None:
            found += 1
            broken += chances[traffic >= threshold].mean() < 0.95
    assert broken <= 40 and found >= least_found * 400


def test_the_first_set_can_pass_and_outlives_an_early_miss():
    assert [fewest(misses, 0.98) for misses in (0, 1)] == [114, 194]
    assert choose(answers(falling(1000), [0]), 0.98) == 0.5
    assert choose(answers(falling(113)), 0.98) is None
    small = answers(falling(150), range(120, 150))
    assert small.at(choose(small, 0.98)).handled == 120
    assert first_set(answers(falling(1000), range(500)), 0.98) == first_set(answers(falling(1000)), 0.98)


def test_testing_ends_at_the_first_failure():
    its = answers(falling(2000), range(300, 320))
    assert its.at(0).bound > 0.98 and 300 <= its.at(choose(its, 0.98)).handled < 310


def test_ties_stay_together_and_a_refusal_is_never_handled():
    its = answers([0.9] * 150 + [0.8] * 850 + [np.nan] * 500, range(900, 1000))
    assert choose(its, 0.98) == 0.9 and its.at(0.9).coverage == 0.1 and its.at(0).handled == 1000
    assert choose(answers([0.9] * 1000, range(900, 1000)), 0.98) is None


def test_the_labels_that_it_asks_for_would_do():
    needed = labels_needed(answers(falling(40)), 0.98)
    assert 114 <= needed <= 130 and choose(answers(falling(needed)), 0.98)
    assert labels_needed(answers(falling(400), range(0, 400, 5)), 0.98) is None
