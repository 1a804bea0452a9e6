"""How close predictions are to gold. `docs/audit.md` defines each metric."""

from typing import Any

import numpy as np
import pandas as pd

from kevui.analysis.calibration import Floats
from kevui.analysis.decisions import SLICES, Decisions, Ints
from kevui.decision import Json

MEANS = ("accuracy", "brier", "kl", "tv", "score_error")
NAMES = (*MEANS, "ece", "temperature")
EDGES = np.array([n / 10 for n in range(1, 10)])
"""The edges between ten bins of probability. A bin holds its lower edge."""
FLOOR = 1e-12
"""A predicted probability counts as at least this, so that one zero does not make `kl` infinite."""

_RESAMPLES = 1000
_Z = 1.959964
"""A normal variable is within so many deviations of its mean 95% of the time."""
_TEMPERATURES = (0.02, 50)


def scores(decisions: Decisions, gold: Floats, predicted: Floats) -> Any:
    """A frame with a row for each decision that has both a gold and a prediction, indexed like `decisions.frame`."""
    total, top, gap = decisions.total, decisions.top(predicted), predicted - gold
    frame = pd.DataFrame(
        {
            "accuracy": decisions.is_top(gold)[top].astype(float),
            "brier": total(gap**2),
            "kl": total(gold * np.log(np.where(gold > 0, gold, 1) / np.maximum(predicted, FLOOR))),
            "tv": total(np.abs(gap)) / 2,
            "score_error": np.abs(total(gap * decisions.values)),
            "confidence": predicted[top],
            "case": decisions.frame.groupby(["file", "anchor"], sort=False).ngroup(),
        }
    )
    return frame[frame["brier"].notna()]


def summary(decisions: Decisions, gold: Floats, predicted: Floats) -> dict[str, Json]:
    """`overall`, with intervals, and the same `by` each kind of slice."""
    scored = scores(decisions, gold, predicted)
    if scored.empty:
        return {"overall": {"decisions": 0, **dict.fromkeys(NAMES), "intervals": {}}, "by": {}}
    fitter, by = _Temperatures(decisions, gold, predicted, scored.index.to_numpy()), {}
    (overall,) = _of_groups(scored, np.zeros(len(scored), np.int64), fitter)
    for name in SLICES:
        groups, values = pd.factorize(decisions.frame[name].to_numpy()[scored.index])
        are_case_ids = name == "build" and len(values) > 20 and len(values) >= scored["case"].nunique()
        if not are_case_ids:
            its = [overall] if len(values) == 1 else _of_groups(scored, groups, fitter)
            by[name] = {value: metrics for value, metrics in zip(values, its, strict=True) if value}
    intervals = _intervals(scored)
    intervals["accuracy"] = _at_least_wilson(intervals["accuracy"], overall["accuracy"], len(scored))
    return {"overall": overall | {"intervals": intervals}, "by": by}


def paired(first: Any, second: Any) -> dict[str, Json]:
    """The second model's `scores` less the first's, over the decisions that both answered."""
    both = first.index.intersection(second.index)
    gaps = (second.loc[both, list(MEANS)] - first.loc[both, list(MEANS)]).assign(case=first.loc[both, "case"])
    means = {name: _plain(gaps[name].mean()) for name in MEANS}
    return {"decisions": len(both), **means, "intervals": _intervals(gaps) if len(both) else {}}


def _of_groups(scored: Any, groups: Ints, fitter: "_Temperatures") -> list[dict[str, Json]]:
    means, counts = scored[list(MEANS)].groupby(groups).mean(), np.bincount(groups)
    cells = groups * 10 + np.digitize(scored["confidence"], EDGES)
    gaps = np.bincount(cells, scored["accuracy"] - scored["confidence"], len(counts) * 10).reshape(-1, 10)
    means = means.assign(ece=np.abs(gaps).sum(1) / counts, temperature=fitter.best(groups, len(counts)))
    rows = zip(counts.tolist(), means.to_numpy().tolist(), strict=True)
    return [{"decisions": count, **dict(zip(means.columns, map(_plain, row), strict=True))} for count, row in rows]


def _intervals(scored: Any) -> dict[str, list[float]]:
    """95% intervals. Whole cases are resampled, because a case's decisions are not independent."""
    values = scored[list(MEANS)].to_numpy()
    columns = [np.nan_to_num(values), ~np.isnan(values)]
    if "confidence" in scored:
        gaps = (scored["accuracy"] - scored["confidence"]).to_numpy()
        columns.append(np.eye(10)[np.digitize(scored["confidence"], EDGES)] * gaps[:, None])
    cases = np.unique(scored["case"], return_inverse=True)[1]
    sums = np.stack([np.bincount(cases, column) for column in np.hstack(columns).T]).astype(np.float32)
    random, count = np.random.default_rng(0), sums.shape[1]
    draws = (np.bincount(random.integers(count, size=count), minlength=count) for _ in range(_RESAMPLES))
    totals, weights, gaps = np.split(np.array([sums @ draw.astype(np.float32) for draw in draws]).T, [5, 10])
    resampled = {
        name: total[weight > 0] / weight[weight > 0] for name, total, weight in zip(MEANS, totals, weights, strict=True)
    }
    if len(gaps):
        resampled["ece"] = np.abs(gaps).sum(0) / weights[0]
    return {name: np.percentile(its, [2.5, 97.5]).round(6).tolist() for name, its in resampled.items() if len(its)}


def _at_least_wilson(interval: list[float], share: float, count: int) -> list[float]:
    """Resampling cannot show a miss that the sample lacks: ten right of ten would give 100% to 100%."""
    middle = (share * count + _Z**2 / 2) / (count + _Z**2)
    half = _Z * (count * share * (1 - share) + _Z**2 / 4) ** 0.5 / (count + _Z**2)
    return [min(interval[0], round(abs(middle - half), 6)), max(interval[1], round(middle + half, 6))]


class _Temperatures:
    """The temperature that makes `kl` least, for many groups at once. The loss is convex in its inverse."""

    def __init__(self, decisions: Decisions, gold: Floats, predicted: Floats, rows: Ints) -> None:
        kept = np.isin(decisions.owner, rows)
        self._sizes = decisions.sizes[rows]
        self._starts = np.cumsum(self._sizes) - self._sizes
        logs = np.log(np.maximum(predicted[kept], FLOOR))
        self._logs = logs - np.repeat(np.maximum.reduceat(logs, self._starts), self._sizes)
        self._wanted = np.add.reduceat(gold[kept] * self._logs, self._starts)

    def best(self, groups: Ints, count: int) -> Floats:
        """Newton's method, kept inside a bracket."""
        least, most = 1 / _TEMPERATURES[1], 1 / _TEMPERATURES[0]
        inverse, low, high = np.ones(count), np.full(count, least), np.full(count, most)
        for _ in range(40):
            weights = np.exp(np.repeat(inverse[groups], self._sizes) * self._logs)
            total, first, second = (np.add.reduceat(weights * x, self._starts) for x in (1, self._logs, self._logs**2))
            slope = np.bincount(groups, first / total - self._wanted, count)
            curve = np.bincount(groups, second / total - (first / total) ** 2, count)
            low, high = np.where(slope < 0, inverse, low), np.where(slope > 0, inverse, high)
            step = np.clip(inverse - slope / np.maximum(curve, 1e-300), least, most)
            is_inside = ((low < step) | (low == least)) & ((step < high) | (high == most))
            before, inverse = inverse, np.where(is_inside | (step == inverse), step, np.sqrt(low * high))
            if np.allclose(before, inverse, rtol=1e-5, atol=0):
                break
        return 1 / inverse


def _plain(value: float) -> float | None:
    return None if np.isnan(value) else float(value)
