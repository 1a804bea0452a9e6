"""For queries: each model's top key and its probability, whether or not the decision has gold."""

import math
from collections.abc import Callable, Iterable, Sequence
from itertools import islice
from typing import Any

from kevui.models.base import Decision, Prediction
from kevui.process.steps import Steps
from kevui.storage.journal.entry import Address
from kevui.workspace.dataset import Dataset
from kevui.workspace.dataset.sight import FULL, Sight
from kevui.workspace.query import facts_frame

Predict = Callable[[Sequence[Decision]], Sequence[Prediction | None]]
"""None stands for a prediction that has not been made."""

_WINDOW = 256


def table(dataset: Dataset, chosen: Iterable[Address], models: Sequence[Predict], sight: Sight = FULL) -> Steps[Any]:
    """A frame with a row for each decision that shows. Its column `unasked` marks those that a model has yet to see."""
    addresses = list(chosen)
    standings, places, unasked = dataset.standings(addresses), list[tuple[str, str, str]](), list[bool]()
    tops: dict[str, list[tuple[str | None, float]]] = {"model": [], "second": []}
    for done in range(0, len(addresses), _WINDOW):
        cases = islice(standings, _WINDOW)
        shown = [(its, name) for its in cases for name in its.case.questions if not sight.hides_predictions(its, name)]
        answers = [predict([Decision(its.case, name) for its, name in shown]) for predict in models[:2]]
        places += ((*its.address, name) for its, name in shown)
        unasked += (any(its[n] is None for its in answers) for n in range(len(shown)))
        for slot, column in enumerate(tops.values()):
            column += map(_top, answers[slot] if slot < len(answers) else [None] * len(shown))
        yield min(done + _WINDOW, len(addresses)), len(addresses)
    keys = {f"{name}.top": [key for key, _ in column] for name, column in tops.items()}
    weights = {f"{name}.confidence": [weight for _, weight in column] for name, column in tops.items()}
    return facts_frame(places, **keys, **weights, unasked=unasked)


def _top(answer: Prediction | None) -> tuple[str | None, float]:
    weights = answer.probabilities if answer else None
    return max(weights.items(), key=lambda its: its[1]) if weights else (None, math.nan)
