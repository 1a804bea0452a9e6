"""The model as it lives in the process that runs it: a worker, or on ZeroGPU the app itself."""

from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

from kevui import models
from kevui.layouts.base import Settings
from kevui.models.base import Decision, Model, ModelInfo, Prediction
from kevui.models.checkpoints.token_model import TokenModel
from kevui.process.worker import Emit
from kevui.storage.sources import Source
from kevui.workspace.audit import probe_examples
from kevui.workspace.dataset import Dataset


class Trial(NamedTuple):
    decision: Decision
    settings: Settings | None = None
    """How to make its tokens, if not in the model's own way."""


_loaded: list[Model] = []


def load(emit: Emit, name: str | None, data: tuple[Source, str | None] | None, exact: bool = False) -> ModelInfo:
    _loaded.append(
        models.load(name, emit, exact=exact, examples=data and (lambda: probe_examples.examples(Dataset(*data))))
    )
    return _loaded[0].info


def predict(_: Emit, decisions: list[Decision]) -> list[Prediction]:
    return _loaded[0].predict(decisions)


def try_out(_: Emit, name: str, trials: Sequence[Trial]) -> list[Prediction]:
    """A model that runs in fewer bits is loaded a second time, in fp32."""
    if _loaded[-1].info.precision in ("bf16", "fp16"):
        _loaded.append(models.load(name, lambda _: None, exact=True))
    model = _loaded[-1]
    if trials[0].settings and isinstance(model, TokenModel):
        runs = groupby(trials, lambda trial: trial.settings or Settings())
        return [a for settings, run in runs for a in model.reading(settings).predict([trial.decision for trial in run])]
    return model.predict([trial.decision for trial in trials])
