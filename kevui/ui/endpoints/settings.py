"""Choosing the data and the models."""

from kevui.decision import Json
from kevui.errors import KevuiError
from kevui.ui.endpoints.base import Ask, endpoint


@endpoint("open", "owner")
def open_path(ask: Ask) -> Json:
    ask.require_trust("name a path on the server")
    try:
        return ask.app.open(ask["path"], progress=lambda done, total: setattr(ask.site, "fetched", [done, total]))
    finally:
        ask.site.fetched = None


@endpoint("model", "owner")
def model(ask: Ask) -> Json:
    """With no `name`, the same model starts again. A null one is the default."""
    ask.require_trust("change the model")
    slot = ask.get("slot", 0)
    current = ask.live_models[slot]
    if ask.get("cancel"):
        current.drop_successor()
        if current.status.phase != "ready":
            current.stop()
    elif ask.get("name") == "":
        raise KevuiError("Name a model first: a folder, a Hub id, a server's address, `probe` or `recorded:FILE`.")
    else:
        ask.app.use_model(slot, ask.get("name", current.asked_for), ask.dataset)
    return ask.models()


@endpoint("score", "owner")
def score(ask: Ask) -> Json:
    ask.require_trust("score a whole split")
    if ask.get("cancel"):
        ask.live_models[ask["slot"]].stop_scoring()
    else:
        ask.app.score(ask["slot"], ask.dataset, ask["split"] or None)
    return ask.models()
