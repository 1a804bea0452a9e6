"""A model's answers to the selected cases."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from kevui import models
from kevui.layouts.base import Settings
from kevui.models import cluster, trained
from kevui.models.base import Model, Prediction
from kevui.models.cache import CachedModel
from kevui.workspace import predicting, query_models
from kevui.workspace.dataset import lookup
from kevui.workspace.selection import Selection

_WINDOWS = 24
"""How many of a model's batches are sorted by length together."""
_CLUSTER_WINDOW = 64


def load(selection: Selection, name: str | None, exact: bool = False, chosen: Settings | None = None) -> Model:
    """If the query has loaded this model, it is not loaded again, nor asked again what it has answered."""
    return selection.models.at_hand(name) or query_models.load(
        selection.dataset, selection.feedback, name, exact, chosen
    )


def predict(
    selection: Selection, model: str | None, chosen: Settings, *, exact: bool, cache: bool, ray: str | None
) -> Iterator[Prediction]:
    selection.dataset.refresh()
    addresses = list(selection.addresses())
    cases = (standing.case for standing in selection.standings(addresses))
    if ray:
        name = trained.resolve(model or models.DEFAULT, selection.dataset.runs).place
        name = str(Path(name).absolute()) if Path(name).is_dir() else name
        answers = predicting.stream(cases, _CLUSTER_WINDOW, partial(cluster.predict, ray, name, chosen, exact, cache))
    else:
        loaded = load(selection, model, exact, chosen)
        info, loaded = loaded.info, CachedModel(loaded) if cache else loaded
        size = 1 if info.device == "server" else _WINDOWS * info.at_once
        answers = predicting.stream(cases, size, partial(map, loaded.predict))
    total, report = lookup.count_decisions(selection.dataset, addresses), selection.feedback.progress("predicting")
    failed = 0
    for done, answer in enumerate(answers, 1):
        yield answer
        failed += answer.error is not None
        report(done, total)
    if failed:
        selection.feedback.warn(f"The model gave no answer to {failed:,} of them. Their `error` says why.")
