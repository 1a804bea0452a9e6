"""What the dataset's own labellers would say, given what the models say. Pure functions on arrays.

Each label is taken to be either sound (drawn from the calibrated models' probabilities) or a slip (a mistake). The
parameters in `_Fitted` are each used only where the data clearly supports them, by the Bayesian information criterion.
Otherwise the models' probabilities are used as they are.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kevui.process.threads import one_thread

Floats = NDArray[np.float64]

_SLIP_RATE = 0.1
_FLOOR = 1e-30
_MOST_FITTED, _FEWEST_FITTED = 2000, 30
_MOST_KEYS = 12
"""With more keys, the slips between each two of them are too rare to estimate."""


class Expectation(NamedTuple):
    sound: Floats
    """For each decision and key, the chance that a label is sound and is this key."""
    slipped: Floats
    """The chance that a label is this key by a slip."""


@dataclass(frozen=True)
class _Fitted:
    """Which parameters are fitted. The others keep their defaults."""

    sharpness: bool = False
    """Each model's weight, which is the inverse of its temperature."""
    leaning: bool = False
    """A bias toward each key."""
    confusion: bool = False
    """The rate of slips from each key to each other."""
    habit: bool = False
    """One rate, for slips from each key to its most usual wrong key. It needs less data than `confusion`."""


def expectation(predictions: Floats, gold: Floats, *, shares_keys: bool, is_soft: bool) -> Expectation:
    """`predictions` is models by decisions by keys. A model with no answer has even weights there.

    Soft gold that departs from a model in a regular way is real disagreement, so no pattern of slips is fitted to it.
    """
    models, count, keys = predictions.shape
    logs = np.log(np.maximum(predictions, _FLOOR))
    even = np.full((keys, keys), _SLIP_RATE / max(keys - 1, 1))
    np.fill_diagonal(even, 1 - _SLIP_RATE)
    weights, bias, slips = np.full(models, 1 / models), np.zeros(keys), even
    if count >= _FEWEST_FITTED and keys > 1:
        shapes = [_Fitted(), _Fitted(sharpness=True)]
        if shares_keys and is_soft:
            shapes.append(_Fitted(sharpness=True, leaning=True))
        elif shares_keys and keys <= _MOST_KEYS:
            # No leaning without confusion: labels that all slip toward one key would pass for a bias of the model.
            shapes += [_Fitted(confusion=True), _Fitted(sharpness=True, confusion=True), _Fitted(True, True, True)]
        if shares_keys and not is_soft and keys > 3:
            shapes.append(_Fitted(sharpness=True, habit=True))
        fits = (_fit(logs, gold, shape, is_soft) for shape in shapes)
        _, weights, bias, slips = min(fits, key=lambda fit: fit[0])
    plausible = _softmax(np.tensordot(weights, logs, 1) + bias)
    # Summed without the key itself, because subtracting a probability near 1 from 1 would lose precision.
    return Expectation(plausible * slips.diagonal(), plausible @ (slips - np.diag(slips.diagonal())))


def _fit(logs: Floats, gold: Floats, shape: _Fitted, is_soft: bool) -> tuple[float, Floats, Floats, Floats]:
    """The Bayesian information criterion, the models' weights, the keys' bias, and the matrix of slip rates."""
    from scipy.optimize import minimize

    # A few numbers can be fitted on a sample. A habit for each of many keys needs all the decisions.
    habits = _habits(logs, gold) if shape.habit else 0
    stride = -(-len(gold) // _MOST_FITTED)
    logs, gold = logs[:, ::stride], gold[::stride]
    models, count, keys = logs.shape
    others = 1 - np.eye(keys)
    slip_rates = keys * keys if shape.confusion else 1 if shape.habit else 0
    sizes = [models if shape.sharpness else 0, keys if shape.leaning else 0, slip_rates]

    def unpack(x: Floats) -> tuple[Floats, Floats, Floats]:
        """`x` has the log odds of any slip, then the fitted weights, bias and slip rates, as long as `sizes` says."""
        weights, bias, confusion = np.split(x[1:], np.cumsum(sizes)[:2])
        odds = others * (x[0] + (confusion.reshape(keys, keys) if shape.confusion else confusion.sum() * habits))
        return (
            weights + 1 / models if shape.sharpness else np.full(models, 1 / models),
            bias if shape.leaning else np.zeros(keys),
            _softmax(odds),
        )

    def loss(x: Floats) -> tuple[float, Floats]:
        weights, bias, slips = unpack(x)
        sound = _softmax(np.tensordot(weights, logs, 1) + bias)
        given = sound @ slips
        pull = -gold / given
        by_sound, by_slips = pull @ slips.T, sound.T @ pull
        by_logit = sound * (by_sound - (by_sound * sound).sum(1, keepdims=True))
        by_odds = others * slips * (by_slips - (by_slips * slips).sum(1, keepdims=True))
        by_confusion = [(by_odds * habits).sum()] if shape.habit else by_odds.ravel()
        parts = [(logs * by_logit).sum((1, 2)), by_logit.sum(0), by_confusion]
        gradient = np.concatenate([[by_odds.sum()], *(part for part, size in zip(parts, sizes, strict=True) if size)])
        prior = np.concatenate([[0], np.zeros(sizes[0]), x[1 + sizes[0] :]]) / 2
        return float(-(gold * np.log(given)).sum() + prior @ prior), gradient + prior

    usual = np.log(_SLIP_RATE / (1 - _SLIP_RATE) / (keys - 1))
    rate = (usual, usual + 1) if is_soft else (usual - 3, usual + 1.8)
    slip = (0, 6) if shape.habit else (-3, 2.5)
    bounds = [rate, *[(0.02 - 1 / models, 8)] * sizes[0], *[(-30, 30)] * sizes[1], *[slip] * sizes[2]]
    start = np.concatenate([[usual], np.zeros(sum(sizes))])
    options = {"maxiter": 60, "ftol": 1e-6}
    with one_thread():
        result = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds, options=options)
    free = sizes[0] + (keys - 1 if shape.leaning else 0) + (slip_rates - keys - 1 if shape.confusion else slip_rates)
    # The sample's share of a penalty, as the habits were picked from this data.
    chosen = 2 * keys * np.log(keys - 1) / stride if shape.habit else 0
    return 2 * result.fun + free * np.log(count) + chosen, *unpack(result.x)


def _habits(logs: Floats, gold: Floats) -> Floats:
    """A row for each key, with 1 at the other key that gold most often has where the models say this one."""
    count, keys = gold.shape
    together = -count * np.eye(keys)
    np.add.at(together, logs.mean(0).argmax(1), gold)
    habits = np.zeros((keys, keys))
    habits[np.arange(keys), together.argmax(1)] = 1
    return habits


def _softmax(logits: Floats) -> Floats:
    weights = np.exp(logits - logits.max(-1, keepdims=True))
    return weights / weights.sum(-1, keepdims=True)  # type: ignore[no-any-return]
