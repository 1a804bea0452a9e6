"""The models that an audit holds against gold: live ones, or two runs by the predictions that they stored."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from kevui.errors import KevuiError
from kevui.layouts.base import Settings
from kevui.models import recorded, trained
from kevui.models.base import Decision, Model, ModelInfo, Prediction
from kevui.storage.runs import Learnt, Runs
from kevui.workspace.audit.top_answers import Predict

_NOT_STORED = "not among the predictions that each run stored"


class Contender(NamedTuple):
    name: str
    predict: Predict
    learnt: Learnt | None = None
    """What it was trained on, if that is known."""

    @classmethod
    def of(cls, info: ModelInfo, predict: Predict, name: str | None = None) -> "Contender":
        return cls(name or info.name, predict, trained.learnt_by(info.folder))

    def has_learnt(self, decision: Decision) -> bool:
        return self.learnt is not None and self.learnt.has(*decision)


def of_runs(runs: Runs, names: Sequence[str]) -> list[Contender]:
    """No model is loaded. Each answers only what all have answered, so that their figures are on the same gold."""
    found = list(map(runs.read, names))
    for run in found:
        if not runs.at(run.id).predictions.exists():
            why = "Train again, with gold in validation or test." if run.status == "done" else f"It is {run.status}."
            raise KevuiError(f"Run {run.id} has stored no predictions here. {why}")
    files = (f"{recorded.PREFIX}{runs.at(run.id).predictions}" for run in found)
    stored = [recorded.Recorded(file, None).load(Settings(), False, None) for file in files]
    return [Contender(run.name, partial(_shared, stored, n), runs.at(run.id).learnt()) for n, run in enumerate(found)]


def _shared(stored: Sequence[Model], n: int, decisions: Sequence[Decision]) -> list[Prediction]:
    by_decision = zip(*(model.predict(decisions) for model in stored), strict=True)
    return [
        its[n] if all(one.probabilities for one in its) else Prediction(its[n].case, its[n].question, error=_NOT_STORED)
        for its in by_decision
    ]
