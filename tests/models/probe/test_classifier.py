"""The classifier and the choice of cases, on clouds of points whose truth is known."""

import numpy as np
import pytest

from kevui.analysis import choosing
from kevui.models.probe import classifier
from kevui.models.probe.space import Space, unit


class Clouds:
    def __init__(self, keys, count=1200, spread=0.25):
        chance = np.random.default_rng(0)
        centres, self.truth = unit(chance.normal(size=(keys, 32))), np.arange(count) % keys
        vectors = unit(centres[self.truth] + spread * chance.normal(size=(count, 32))).astype(np.float32)
        self.space, self.points = Space.around(vectors)
        self.options = self.space.place(unit(centres + 0.3 * chance.normal(size=centres.shape)).astype(np.float32))
        self.gold = np.eye(keys)[self.truth]
        self.turns = chance.permutation(count)

    def fit(self, rows, gold=None, **options):
        gold = self.gold if gold is None else gold
        return classifier.fit(self.space, self.options, self.points.at(rows), gold[rows], **options)

    def predicted(self, count, gold=None, **options):
        return self.fit(self.turns[:count], gold, **options).probabilities(self.points.at(self.turns[-500:]))

    def right(self, probabilities):
        return probabilities.argmax(1) == self.truth[self.turns[-500:]]


def test_it_starts_from_the_options_and_no_label_makes_it_much_worse():
    clouds = Clouds(20)
    accuracies = [clouds.right(clouds.predicted(count)).mean() for count in [*range(41), 200]]
    assert accuracies[0] > 0.4 and min(np.diff(accuracies)) > -0.04 and accuracies[-1] > accuracies[0] + 0.1


@pytest.mark.parametrize("keys", [2, 20])
def test_its_confidence_is_its_accuracy(keys):
    clouds = Clouds(keys, spread=0.5 if keys == 2 else 0.28)
    probabilities = clouds.predicted(300)
    assert 0.6 < clouds.right(probabilities).mean() == pytest.approx(probabilities.max(1).mean(), abs=0.05)


def test_where_the_gold_has_nothing_to_do_with_the_points_it_gives_the_keys_shares():
    clouds = Clouds(3)
    gold = np.eye(3)[np.random.default_rng(1).choice(3, 1200, p=[0.7, 0.2, 0.1])]
    probabilities = clouds.predicted(300, gold)
    assert probabilities.mean(0) == pytest.approx([0.7, 0.2, 0.1], abs=0.07) and probabilities.std(0).max() < 0.08


def test_soft_gold_is_answered_softly():
    clouds = Clouds(2, spread=0.1)
    assert clouds.predicted(200, 0.3 + 0.4 * clouds.gold).max(1) == pytest.approx(0.7, abs=0.06)


def test_a_level_is_likelier_for_being_beside_the_likeliest():
    clouds = Clouds(5, spread=0.1)

    def near_over_far(**options):
        probabilities = clouds.predicted(5, **options)
        lowest = probabilities[probabilities.argmax(1) == 0].mean(0)
        return lowest[1] / lowest[3:].mean()

    assert near_over_far(is_ordered=True) > 1.5 * near_over_far()


def test_it_learns_from_more_labels_than_it_has_landmarks():
    clouds = Clouds(20)
    many, few = (clouds.right(clouds.predicted(count, most_landmarks=60)).mean() for count in (700, 60))
    assert many > few + 0.03


def test_a_text_lands_in_the_same_place_whether_or_not_it_is_in_the_support():
    clouds = Clouds(4, count=100)
    assert clouds.space.place(clouds.points.plain).smooth == pytest.approx(clouds.points.smooth, abs=1e-6)


def test_the_first_cases_to_ask_are_one_of_each_cluster():
    clouds = Clouds(12, spread=0.1)
    order = choosing.most_useful(clouds.fit(clouds.turns[:0]), clouds.points, np.ones(1200), seed=0)
    assert sorted(order) == list(range(1200)) and len(set(clouds.truth[order[:12]])) == 12
