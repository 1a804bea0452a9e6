"""The model as it lives in the process that runs it: a worker, or on ZeroGPU the app itself."""

from collections.abc import Callable, Sequence
from itertools import groupby
from typing import NamedTuple

from kevui import models
from kevui.layouts.base import Settings
from kevui.models import trained
from kevui.models.base import Decision, Model, ModelInfo, Prediction
from kevui.models.checkpoints.token_model import TokenModel
from kevui.process.progress import Progress
from kevui.storage.runs import Runs
from kevui.storage.sources import Source
from kevui.workspace.audit import probe_examples
from kevui.workspace.dataset import Dataset


class Trial(NamedTuple):
    decision: Decision
    settings: Settings | None = None
    """How to make its tokens, if not in the model's own way."""


_loaded: list[Model] = []
"""The model, and after it any second copy that experiments need."""


def load(
    name: str | None,
    data: tuple[Source, str | None] | None,
    on_found: Callable[[models.Found], None],
    on_download: Progress,
    exact: bool = False,
) -> ModelInfo:
    examples = data and (lambda: probe_examples.examples(Dataset(*data)))
    runs = Runs(data[0].folder) if data else None
    _loaded.append(models.load(name, on_found, on_download, exact=exact, examples=examples, runs=runs))
    return _loaded[0].info


def predict(decisions: list[Decision]) -> list[Prediction]:
    return _loaded[0].predict(decisions)


def try_out(trials: Sequence[Trial]) -> list[Prediction]:
    """A model that runs in fewer bits is loaded a second time, in fp32."""
    if _loaded[-1].info.precision in ("bf16", "fp16"):
        info = _loaded[0].info
        _loaded.append(models.load(str(info.folder) if trained.is_named(info.name) else info.name, exact=True))
    model = _loaded[-1]
    if trials[0].settings and isinstance(model, TokenModel):
        runs = groupby(trials, lambda trial: trial.settings or Settings())
        return [a for settings, run in runs for a in model.reading(settings).predict([trial.decision for trial in run])]
    return model.predict([trial.decision for trial in trials])
