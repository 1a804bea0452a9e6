"""What the dataset's own labellers would say, given what the models say. Pure functions on arrays.

A label is taken to be sound, and then drawn from `plausible`, or to be a slip. A model's temperature, its leaning
toward a key, and the slips' leaning toward a key are each fitted only where the data clearly shows them. Otherwise
the model's probabilities stand as they are.
"""

from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

_SLIP_RATE = 0.1
_FLOOR = 1e-30
_SAMPLE = 2000
_FEWEST = 30
_MOST_KEYS = 12
"""With more keys, the slips between each two of them are too rare to estimate."""


class Expectation(NamedTuple):
    plausible: Floats
    """For each decision and key, the chance that a sound label is this key."""
    slipped: Floats
    """The chance that a label is this key by a slip."""


@dataclass(frozen=True)
class _Shape:
    """Which parameters are free."""

    sharpness: bool = False
    leaning: bool = False
    confusion: bool = False
    habit: bool = False
    """Each key slips mostly to one other, as to its neighbour in a list. This shows in less data than `confusion`."""


def expectation(predictions: Floats, gold: Floats, *, shares_keys: bool, is_soft: bool) -> Expectation:
    """`predictions` is models by decisions by keys. A model with no answer has even weights there.

    Where gold is soft, people who part from a model in some regular way are disagreeing, and not slipping.
    """
    models, count, keys = predictions.shape
    logs = np.log(np.maximum(predictions, _FLOOR))
    even = np.full((keys, keys), _SLIP_RATE / max(keys - 1, 1))
    np.fill_diagonal(even, 1 - _SLIP_RATE)
    weights, bias, slips = np.full(models, 1 / models), np.zeros(keys), even
    if count >= _FEWEST and keys > 1:
        shapes = [_Shape(), _Shape(sharpness=True)]
        if shares_keys and is_soft:
            shapes.append(_Shape(sharpness=True, leaning=True))
        elif shares_keys and keys <= _MOST_KEYS:
            # Never a leaning alone: it would explain away the very labels that all slip in one direction.
            shapes += [_Shape(confusion=True), _Shape(sharpness=True, confusion=True), _Shape(True, True, True)]
        if shares_keys and not is_soft and keys > 3:
            shapes.append(_Shape(sharpness=True, habit=True))
        sample = slice(None, None, -(-count // _SAMPLE))
        _, weights, bias, slips = min(
            (_fit(logs[:, sample], gold[sample], s, is_soft) for s in shapes), key=lambda fit: fit[0]
        )
    plausible = _softmax(np.tensordot(weights, logs, 1) + bias)
    # Summed without the key itself, because one less a probability near 1 is lost to rounding.
    return Expectation(plausible * slips.diagonal(), plausible @ (slips - np.diag(slips.diagonal())))


def _fit(logs: Floats, gold: Floats, shape: _Shape, is_soft: bool) -> tuple[float, Floats, Floats, Floats]:
    """The Bayesian information criterion, the models' weights, the keys' bias, and who slips to what."""
    from scipy.optimize import minimize

    models, count, keys = logs.shape
    others = 1 - np.eye(keys)
    sizes = [models * shape.sharpness, keys * shape.leaning, keys * keys * shape.confusion + shape.habit]
    habits = _habits(logs, gold) if shape.habit else 0

    def unpack(x: Floats) -> tuple[Floats, Floats, Floats]:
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
    with _libraries().limit(limits=1):  # On arrays this small, threads cost more than they give.
        result = minimize(
            loss, start, jac=True, method="L-BFGS-B", bounds=bounds, options={"maxiter": 60, "ftol": 1e-6}
        )
    free = sizes[0] + (keys - 1) * shape.leaning + (keys * keys - keys - 1) * shape.confusion + shape.habit
    chosen = 2 * keys * np.log(keys - 1) * shape.habit  # The habits were picked from this same data.
    return 2 * result.fun + free * np.log(count) + chosen, *unpack(result.x)


def _habits(logs: Floats, gold: Floats) -> Floats:
    """A row for each key, with 1 at the other key that gold most often has where the models say this one."""
    count, keys = gold.shape
    together = -count * np.eye(keys)
    np.add.at(together, logs.mean(0).argmax(1), gold)
    habits = np.zeros((keys, keys))
    habits[np.arange(keys), together.argmax(1)] = 1
    return habits


@cache
def _libraries() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def _softmax(logits: Floats) -> Floats:
    weights = np.exp(logits - logits.max(-1, keepdims=True))
    return weights / weights.sum(-1, keepdims=True)  # type: ignore[no-any-return]
