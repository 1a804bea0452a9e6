"""Choosing the data and the models."""

from pathlib import Path
from typing import Annotated

from msgspec import UNSET, Meta, UnsetType

from kevui.errors import KevuiError
from kevui.models.names import short_name
from kevui.ui.endpoints.base import Ask, endpoint
from kevui.ui.message import Context
from kevui.ui.views.dataset import without_folders
from kevui.ui.views.models import ModelView


class Open(Context):
    path: str


@endpoint("open", "owner")
def open_path(ask: Ask, request: Open) -> str:
    """Returns the dataset's handle, as `upload` does."""
    ask.require_trust("name a path on the server")
    try:
        return ask.app.open(request.path, progress=lambda done, total: setattr(ask.site, "fetched", (done, total)))
    finally:
        ask.site.fetched = None


class Upload(Context):
    paths: list[str]


@endpoint("upload", "owner", writes=True)
def upload(ask: Ask, request: Upload) -> str:
    files = [Path(path).resolve() for path in request.paths]
    if not files or not all(file.is_relative_to(ask.site.uploads.resolve()) and file.is_file() for file in files):
        raise KevuiError("The upload did not arrive. Choose the files again.")
    try:
        return ask.app.sandboxes.upload(ask.sandbox(), files) if ask.app.sandboxes else ask.app.upload(files)
    except KevuiError as error:
        raise KevuiError(without_folders(str(error))) from None
    finally:
        for file in files:  # Gradio would serve them to anyone who knows their path.
            file.unlink(missing_ok=True)


class OfModel(Context):
    slot: Annotated[int, Meta(ge=0, le=1)] = 0
    cancel: bool = False
    name: str | UnsetType | None = UNSET
    """To load. Null is the default model, and with none the same model starts again."""
    split: str = ""
    """To score."""


@endpoint("model", "owner")
def model(ask: Ask, request: OfModel) -> list[ModelView]:
    ask.require_trust("change the model")
    current = ask.live_models[request.slot]
    if request.cancel:
        current.drop_successor()
        if current.status.phase != "ready":
            current.stop()
    elif request.name == "":
        raise KevuiError("Name a model first: a folder, a Hub id, a server's address, `probe` or `recorded:FILE`.")
    else:
        ask.app.use_model(request.slot, current.asked_for if request.name is UNSET else request.name, ask.dataset)
    return ask.models()


@endpoint("model_runs", "owner")
def model_runs(ask: Ask, request: Context) -> list[tuple[str, str]]:
    """The runs that can be loaded, the latest first: each one's name as a model, and what tells it from the others."""
    ask.require_trust("change the model")
    runs = ask.dataset.runs
    done = [] if ask.app.sandboxes else [run for run in reversed(runs.all()) if run.status == "done"]
    return [
        (run.name, " · ".join([run.name, short_name(run.base), *["before corrections"] * run.before]))
        for run in done
        if runs.at(run.id).checkpoint.is_dir()
    ]


@endpoint("score", "owner")
def score(ask: Ask, request: OfModel) -> list[ModelView]:
    ask.require_trust("score a whole split")
    if request.cancel:
        ask.live_models[request.slot].stop_scoring()
    else:
        ask.app.score(request.slot, ask.dataset, request.split or None)
    return ask.models()
