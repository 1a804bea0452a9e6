"""The probe's classifier: kernel ridge regression on gold, with each option's own words as one example of it.

One method serves from no labels to all of them, so there is no count at which its answers jump. It has a closed form,
which also gives each label's prediction as if it had been left out, and those calibrate it.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import cho_solve, cholesky, eigh, solve_triangular
from scipy.optimize import minimize
from scipy.special import expit, log_softmax, softmax

from kevui.models.probe.space import Points, Space, Vectors, unit

Weights = NDArray[np.float64]
"""A row for each decision, and a column for each key."""

QUICK, THOROUGH = 1500, 3000
"""The most landmarks. With more labels, all are learnt from, but a case is compared with only so many.

On 8,000 labels of Banking77 the second is 0.7 points more accurate, and takes two and a half times as long.
"""
_MOST_FOR_SETTINGS = 400
_NOISES = np.geomspace(0.03, 30, 13)
_USUAL_NOISE = 0.1
_CASES_FOR_A_CLUSTER = 20
_WORDS = 30
"""From a case's likeness to an option's words to a logit. It is less with more options."""
_SPILL = 0.25
"""How much of a level's weight counts for each level beside it."""
_FAINT = 0.14
_DOUBT = np.array([0.2, 1, 0.05])
"""Holds the numbers of the calibration near their usual values, while there are few labels."""
_AT_ONCE = 2048


@dataclass(frozen=True)
class Classifier:
    smoothing: float
    """Which blend of the points' two views it reads."""
    reach: float
    """The distance at which a label counts for 1/e."""
    noise: float
    landmarks: Vectors
    coefficients: Vectors
    usual: Weights
    """Each key's share of the examples, which is its score far from all of them."""
    directions: Vectors
    """That of each key's examples, taken together."""
    words: Vectors
    """The options' plain embeddings, times how far they are trusted.

    As examples alone, the first labels would drown them wherever cases are more like one another than like any option.
    """
    sharpness: float
    leaning: Weights
    """With `sharpness`, the calibration: a key's own logit is multiplied by that, and this is added."""

    def view(self, points: Points) -> Vectors:
        return points.blend(self.smoothing)

    def probabilities(self, points: Points) -> Weights:
        found = np.empty((len(points.plain), len(self.leaning)))
        for start in range(0, len(found), _AT_ONCE):
            some = slice(start, start + _AT_ONCE)
            vectors = self.view(points.at(some))
            scores = kernel(vectors, self.landmarks, self.reach) @ self.coefficients + self.usual
            logits = _logits(scores, vectors @ self.directions.T / self.reach)
            found[some] = softmax(self.sharpness * logits + points.plain[some] @ self.words.T + self.leaning, axis=1)
        return found


def kernel(rows: Vectors, columns: Vectors, reach: float) -> Vectors:
    """1 for the same point, and less with distance."""
    table: Vectors = rows @ columns.T
    table -= 1
    table *= 1 / reach
    return np.exp(table, out=table)


def fit(
    space: Space,
    options: Points,
    labelled: Points,
    gold: Weights,
    *,
    is_ordered: bool = False,
    most_landmarks: int = QUICK,
) -> Classifier:
    """Give `labelled` in a random order, as some steps take only the first. A score's levels are `is_ordered`."""
    keys = len(options.plain)
    points, targets = options.then(labelled), np.vstack([np.eye(keys), gold])
    if is_ordered:
        spill = _SPILL ** np.abs(np.subtract.outer(np.arange(keys), np.arange(keys)))
        targets = targets @ (spill / spill.sum(1, keepdims=True))
    shares, usual = targets.astype(np.float32), targets.mean(0)
    targets -= usual
    smoothing, reach, noise = _settings(space, points.at(slice(keys + _MOST_FOR_SETTINGS)), targets)
    vectors = points.blend(smoothing)
    landmarks = vectors[: keys + most_landmarks].copy()
    among = kernel(landmarks, landmarks, reach).astype(float)
    system, pull = noise * (among + 1e-3 * np.eye(len(among))), np.zeros((len(among), keys))
    for start in range(0, len(vectors), _AT_ONCE):
        likeness = kernel(vectors[start : start + _AT_ONCE], landmarks, reach).astype(float)
        system += likeness.T @ likeness
        pull += likeness.T @ targets[start : start + _AT_ONCE]
    root = cholesky(system, lower=True, check_finite=False)
    coefficients = cho_solve((root, True), pull, check_finite=False)

    own = slice(keys, len(among))
    leverage = (solve_triangular(root, among[:, own], lower=True, check_finite=False) ** 2).sum(0)[:, None]
    left_out = (among[own] @ coefficients - leverage * targets[own]) / (1 - leverage) + usual
    sums = shares.T @ vectors
    logits = _logits(left_out, _likeness_without(landmarks[own], shares[own], sums) / reach)
    words = np.float32(_WORDS / np.log2(keys + 1)) * shares[:keys] @ options.plain
    sharpness, trust, leaning = _calibration(logits, points.plain[own] @ words.T, gold[:most_landmarks])
    fitted = landmarks, coefficients.astype(np.float32), usual, unit(sums), np.float32(trust) * words
    return Classifier(smoothing, reach, noise, *fitted, sharpness, leaning)


def _settings(space: Space, points: Points, targets: Weights) -> tuple[float, float, float]:
    """The smoothing, reach and noise under which the labels so far are likeliest, as those of a Gaussian process.

    Unlike a cross-validated accuracy, a likelihood is not misled by cases having been chosen for being hard.
    """
    keys = targets.shape[1]
    # Smoothing passes on what the unlabelled cases know, so it is worth less as fewer of them are left.
    most = 1 - 0.6 * min((len(targets) - keys) / len(space.support), 1)
    expected = most if len(space.support) >= _CASES_FOR_A_CLUSTER * keys else 0
    targets, tried = targets[: len(points.plain)], []
    for smoothing in (0, most):
        vectors = points.blend(smoothing)
        centre = (1 - smoothing) * space.centres.plain[0] + smoothing * space.centres.smooth[0]
        reach = max(float(1 - vectors.mean(0) @ centre), 0.05)
        spectrum, basis = eigh(kernel(vectors, vectors, reach), driver="evd", check_finite=False)
        variances = np.maximum(spectrum, 0) + _NOISES[:, None]
        misfit = (((basis.T @ targets) ** 2).sum(1) / variances).mean(1) + 1e-12
        evidence = -(len(vectors) * np.log(misfit) + np.log(variances).sum(1)) / 2
        evidence *= 1 - keys / len(vectors)  # The options' own words say nothing about the data.
        belief = evidence - np.log(_NOISES / _USUAL_NOISE) ** 2 / 8 + 3 * (smoothing == expected)
        tried.append((belief.max(), (smoothing, reach, float(_NOISES[belief.argmax()]))))
    return max(tried)[1]


def _logits(scores: Weights, likeness: Vectors) -> Weights:
    """A score estimates a probability, but can be negative. So below `_FAINT` its log is eased.

    All unlikely keys score about 0. The `likeness` to each key's examples tells a near miss from an absurd one.
    """
    return np.asarray(np.arcsinh(scores / _FAINT) + likeness, float)


def _likeness_without(vectors: Vectors, shares: Vectors, sums: Vectors) -> Vectors:
    """The cosine between each labelled vector and each key's sum of examples, less its own share of that."""
    products = vectors @ sums.T
    likeness: Vectors = (products - shares) / np.sqrt((sums**2).sum(1) - 2 * shares * products + shares**2)
    return likeness


def _calibration(logits: Weights, by_words: Vectors, gold: Weights) -> tuple[float, float, Weights]:
    """Three numbers are fitted: how far to trust the logits, the options' words, and the keys' shares so far."""
    keys = gold.shape[1]
    usual, counts = 0.8 + np.log(keys) / 3.5, gold.sum(0) + 1
    if not len(gold):
        return usual, 1, np.zeros(keys)
    shares = np.log(counts - gold)  # Without the label itself.

    def loss(trust: Weights) -> tuple[float, Weights]:
        own = usual * np.exp(trust[0]) * logits
        logs = log_softmax(own + (1 + trust[1]) * by_words + trust[2] * shares, axis=1)
        slopes = np.array([((np.exp(logs) - gold) * its).sum() for its in (own, by_words, shares)])
        return -(gold * logs).sum() + _DOUBT @ trust**2, slopes + 2 * _DOUBT * trust

    best = minimize(loss, np.zeros(3), jac=True, bounds=[(-3, 2), (-1, 1), (0, 1)])
    # Where all that does no better than the shares alone, it is noise. More labels must show a greater gain.
    gain = -best.fun - (gold * log_softmax(shares, axis=1)).sum()
    belief = float(expit(gain + 10 - 2.3 * np.log(len(gold))))
    leaning = (1 - belief * (1 - best.x[2])) * np.log(counts)
    return float(belief * usual * np.exp(best.x[0])), float(belief * (1 + best.x[1])), leaning
