"""Limits on a model's figures, for a user's CI. What cannot be measured does not pass."""

import math
from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, NamedTuple

from kevui.errors import KevuiError

if TYPE_CHECKING:
    from kevui.workspace.audit.result import AuditResult

Limits = Mapping[str, float] | Iterable[str] | None
"""Numbers by metric, or as the command line has them: `accuracy=0.9`."""

_SHARES = ("accuracy", "ece", "tv")
_ROUNDING = 1e-9


class Limit(NamedTuple):
    metric: str
    value: float
    is_least: bool

    def admits(self, figure: float) -> bool:
        return figure >= self.value - _ROUNDING if self.is_least else figure <= self.value + _ROUNDING


def limits(least: Limits, most: Limits) -> list[Limit]:
    """Refuses a mistyped one, so call it before any model is loaded."""
    return [_limit(*pair, is_least) for given, is_least in ((least, True), (most, False)) for pair in _pairs(given)]


def misses(audit: "AuditResult", wanted: list[Limit]) -> Iterator[str]:
    """A sentence for each. With two models, both are held to the limits."""
    if wanted and not audit.models:
        yield "No figure can be measured with no model. Name one."
    sides = zip(audit.names, (audit.metrics, audit.metrics.get("second", {})), audit.refusals, strict=False)
    for name, metrics, refusals in sides if wanted else ():
        overall = metrics["overall"]
        for limit in wanted:
            figure, side = overall.get(limit.metric), "least" if limit.is_least else "most"
            about, asked = f"{name}: {limit.metric}", f"must be at {side} {limit.value:g}"
            if refusals:
                cause = f"the model gave no answer to {refusals.total():,} of the decisions that have gold"
                yield f"{about} {asked}, and cannot be measured: {cause}. {refusals.most_common(1)[0][0]}"
            elif figure is None or not overall["decisions"]:
                cause = "no question is a score" if overall["decisions"] else "no decision has gold that people gave"
                yield f"{about} {asked}, and cannot be measured: {cause}."
            elif not limit.admits(figure):
                yield f"{about} is {figure:.6g}, and {asked}."


def _pairs(given: Limits) -> Iterable[tuple[str, float | str]]:
    if isinstance(given, Mapping):
        return given.items()
    return [its.partition("=")[::2] for its in ([given] if isinstance(given, str) else given or ())]


def _limit(metric: str, given: float | str, is_least: bool) -> Limit:
    from kevui.analysis.metrics import NAMES

    if metric not in (known := (*NAMES, "decisions")):
        raise KevuiError(f"There is no metric `{metric}`. Write NAME=NUMBER, with one of {', '.join(known)}.")
    try:
        value = float(given)
    except (TypeError, ValueError):
        value = math.nan
    if not (math.isfinite(value) and value >= 0 and (value <= 1 or metric not in _SHARES)):
        span = "from 0 to 1" if metric in _SHARES else "of 0 or more"
        example = f"{metric}={100 if metric == 'decisions' else 0.9 if is_least else 0.05}"
        raise KevuiError(f"`{metric}={given}` is no limit. Give a number {span}, as in {example}.")
    return Limit(metric, value, is_least)
