"""Whether this app may train, and the work for the Train tab that reads a whole dataset."""

import os
from collections.abc import Hashable
from typing import TYPE_CHECKING

from kevui.app.jobs import Job
from kevui.app.state import App
from kevui.decision import Json
from kevui.errors import KevuiError
from kevui.process.steps import Steps
from kevui.storage.runs import Run
from kevui.training.material import Request
from kevui.workspace.dataset import Dataset
from kevui.workspace.training import changed, gathering

if TYPE_CHECKING:
    from kevui.workspace.audit.comparing import Comparison


def why_not(app: App) -> str | None:
    """Why no run can start here."""
    if not app.models[0].works_unasked:
        return (
            "ZeroGPU lends a GPU for seconds at a time, and loads no model after the start, so nothing trains here."
            " Download the data, and run `kevui train` on your own machine."
        )
    return None


def warning() -> str | None:
    if os.environ.get("SPACE_ID"):
        return (
            "A restart of this Space ends a run, and wipes every run and its weights."
            " To keep a model, download the data and run `kevui train` on your own machine."
        )
    return None


def preflight(app: App, dataset: Dataset, request: Request, attempt: int) -> Job[dict[str, Json]]:
    """What `kevui train --dry-run` prints, or else a `refusal`, and the count of `leaks`."""
    return app.training_jobs.ask(dataset, (_version(dataset), attempt), _preflight, request)


def changed_since(app: App, dataset: Dataset, runs: list[Run]) -> dict[str, bool | None]:
    """Empty until it has been worked out."""
    if not (ids := tuple(run.id for run in runs if run.data)):
        return {}
    try:
        return app.training_jobs.ask(dataset, _version(dataset), changed.since, ids).result or {}
    except KevuiError:  # The runs must still be listed, so that one can be stopped.
        return {}


def comparison(app: App, dataset: Dataset, first: str, second: str, split: str | None) -> "Job[Comparison]":
    return app.jobs.ask(dataset, _version(dataset), _compare, first, second, split)


def _version(dataset: Dataset) -> Hashable:
    return dataset.version(), len(dataset.ledger.entries)


def _preflight(dataset: Dataset, request: Request) -> Steps[dict[str, Json]]:
    from kevui.training.preflight import preflight

    yield 0, 1
    found: dict[str, Json] = {}
    try:
        material = gathering.gather(dataset, None, "", None, request.before)
        found["leaks"] = material.twinned
        return found | preflight(material, request, dataset.runs).to_json()
    except KevuiError as error:
        return found | {"refusal": str(error)}


def _compare(dataset: Dataset, first: str, second: str, split: str | None) -> Steps["Comparison"]:
    from kevui.workspace.audit import comparing

    return comparing.compare_runs(dataset, first, second, split)
