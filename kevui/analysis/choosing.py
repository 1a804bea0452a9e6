"""Which unlabelled decisions to ask next."""

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import cholesky, solve_triangular

from kevui.models.probe.classifier import Classifier, Weights, kernel
from kevui.models.probe.space import Points, Vectors

_SHORTLIST = 1500
"""So many are compared with one another. They are drawn by chance, the more doubtful the likelier."""
_MOST_SPREAD = 100
_NEARNESS = 0.25
"""An answer is taken to tell about cases within this share of the classifier's own reach."""


def doubt(probabilities: Weights) -> Weights:
    """1 where the two likeliest keys tie, and 0 where one is certain."""
    if probabilities.shape[1] < 2:
        return np.zeros(len(probabilities))
    second, first = np.partition(probabilities, -2, axis=1)[:, -2:].T
    found: Weights = 1 - first + second
    return found


def most_useful(classifier: Classifier, points: Points, doubts: Weights, seed: int) -> NDArray[np.intp]:
    """An order of all the rows. The first are those whose answers would settle most of the doubt around them.

    So a case in a crowd of doubtful ones comes before a lone oddity, and two that are alike do not come together. With
    no labels, all are in doubt, and the first are typical of the data's clusters. The rest follow by their doubt alone.
    """
    if not len(doubts):
        return np.zeros(0, np.intp)
    weights = (doubts + 1e-9).astype(np.float32)
    shortlist = np.argsort(np.random.default_rng(seed).exponential(size=len(weights)) / weights)[:_SHORTLIST]
    chosen = shortlist[
        _greedy(_covariance(classifier, classifier.view(points.at(shortlist))), weights[shortlist], classifier.noise)
    ]
    by_doubt = np.argsort(-doubts, kind="stable")
    return np.concatenate([chosen, by_doubt[~np.isin(by_doubt, chosen)]])


def _covariance(classifier: Classifier, vectors: Vectors) -> Vectors:
    """How much an answer at one point would say about another, beyond what the labels so far do."""
    known, reach = classifier.landmarks, _NEARNESS * classifier.reach
    among = kernel(known, known, reach) + np.float32(classifier.noise) * np.eye(len(known), dtype=np.float32)
    root = cholesky(among, lower=True, check_finite=False)
    explained = solve_triangular(root, kernel(known, vectors, reach), lower=True, check_finite=False)
    left: Vectors = kernel(vectors, vectors, reach) - explained.T @ explained
    return left


def _greedy(covariance: Vectors, weights: Vectors, noise: float) -> list[int]:
    """Each pick takes away the most weighted variance that is left by those before it."""
    gains, variances, is_open = covariance**2 @ weights, covariance.diagonal().copy(), np.ones(len(weights), bool)
    told = np.zeros((min(_MOST_SPREAD, len(weights)), len(weights)), np.float32)
    chosen: list[int] = []
    for tells in told:
        row = int(np.argmax(np.where(is_open, weights * gains / (variances + noise), -np.inf)))
        tells[:] = news = (covariance[row] - told[:, row] @ told) / np.sqrt(variances[row] + noise)
        earlier, weighted = told[: len(chosen)], news * weights
        gains += news * (news * (news @ weighted) - 2 * (covariance @ weighted - (earlier @ weighted) @ earlier))
        variances -= news**2
        is_open[row] = False
        chosen.append(row)
    return chosen
