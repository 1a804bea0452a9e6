"""Choosing the data and the models."""

from pathlib import Path

from kevui.decision import Json
from kevui.errors import KevuiError
from kevui.ui.endpoints.base import Ask, endpoint


@endpoint("open", "owner")
def open_path(ask: Ask) -> Json:
    ask.require_trust("name a path on the server")
    try:
        return ask.desk.open(ask["path"], progress=lambda done, total: setattr(ask.site, "fetched", [done, total]))
    finally:
        ask.site.fetched = None


@endpoint("upload", "owner", writes=True)
def upload(ask: Ask) -> Json:
    files = [Path(path).resolve() for path in ask["paths"]]
    if not files or not all(file.is_relative_to(ask.site.uploads.resolve()) and file.is_file() for file in files):
        raise KevuiError("The upload did not arrive. Choose the files again.")
    try:
        return ask.desk.sandboxes.upload(ask.sandbox(), files) if ask.desk.sandboxes else ask.desk.upload(files)
    finally:
        for file in files:  # Gradio would serve them to anyone who knows their path.
            file.unlink(missing_ok=True)


@endpoint("model", "owner")
def model(ask: Ask) -> Json:
    ask.require_trust("change the model")
    slot = ask.get("slot", 0)
    if ask.get("cancel"):
        ask.desk.models[slot].stop()
    else:
        ask.desk.use_model(slot, ask.get("name", ask.desk.models[slot].asked_for) or None, ask.dataset)
    return ask.models()


@endpoint("score", "owner")
def score(ask: Ask) -> Json:
    ask.require_trust("score a whole split")
    if ask.get("cancel"):
        ask.desk.models[ask["slot"]].score(None)
    else:
        ask.desk.score(ask["slot"], ask.dataset, ask["split"] or None)
    return ask.models()
