"""Models: from a name to something that predicts."""

import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from kevui.errors import KevuiError
from kevui.layouts.base import Settings
from kevui.models import probe, trained
from kevui.models.base import Model, Source
from kevui.process.garbage import few_collections
from kevui.process.progress import Progress, ignore
from kevui.storage.hub.downloading import Unavailable
from kevui.storage.runs import Runs

DEFAULT = "convaiinnovations/laya-typed-decisions"
STAND_IN = "google/flan-t5-base"
NONE = "none"


@dataclass(frozen=True)
class Found:
    """What is known of a model before its weights are loaded: enough to show its tokens."""

    name: str
    settings: Settings | None
    stand_in: str | None = None
    """Why this model runs in place of the default."""


def find(name: str, examples: probe.Examples | None = None) -> Source:
    """Nothing large is downloaded. The kinds are imported only now, so that other commands start sooner."""
    from kevui.models import python_function, recorded, server
    from kevui.models.checkpoints.checkpoint import Checkpoint

    if probe.is_named(name):
        from kevui.models.probe.model import Probe

        return Probe(name, examples)
    if name.startswith(server.PREFIXES):
        return server.Server(name)
    if name.startswith(recorded.PREFIX):
        return recorded.Recorded(name, examples)
    if name.startswith(python_function.PREFIX):
        return python_function.PythonFunction(name)
    if os.path.isfile(Path(name, probe.CONFIG).expanduser()):  # noqa: PTH113 (a name may be too long for a path)
        from kevui.models.probe.saved import SavedProbe

        return SavedProbe(name)
    return Checkpoint.find(name)


def check_name(name: str | None) -> None:
    """Refuse, before it can be shown anywhere, an address that holds a key."""
    from kevui.models import server

    if name and name.startswith(server.PREFIXES):
        server.Server(name)


def load(
    name: str | None,
    on_found: Callable[[Found], None] = ignore,
    on_download: Progress = ignore,
    *,
    exact: bool = False,
    chosen: Settings | None = None,
    examples: probe.Examples | None = None,
    runs: Runs | None = None,
) -> Model:
    """With no name, the default or else its stand-in. A model that was named never falls back."""

    @few_collections()  # Importing torch and transformers is most of a small model's loading.
    def attempt(name: str, stand_in: str | None = None) -> Model:
        name, place = trained.resolve(name, runs)
        source = find(place, examples)
        on_found(Found(name, source.settings, stand_in))
        model = source.load(chosen or Settings(), exact, on_download)
        if not probe.is_named(place) and os.path.isdir(folder := Path(place).expanduser()):  # noqa: PTH112
            model.info = replace(model.info, name=name, folder=folder.absolute())
        return model

    if name == NONE:
        raise KevuiError("The model `none` predicts nothing. Name a checkpoint's folder or Hub id.")
    try:
        return attempt(name or DEFAULT)
    except Unavailable as error:
        if name:
            raise
        why = f"{DEFAULT} cannot be downloaded: {error.cause}."
        return attempt(STAND_IN, f"{STAND_IN} is a general-purpose stand-in, not a trained decision model. {why}")
