"""Choosing the data and the models."""

from kevui.decision import Json
from kevui.ui.endpoints.base import Ask, endpoint


@endpoint("open", "owner")
def open_path(ask: Ask) -> Json:
    ask.require_trust("name a path on the server")
    try:
        return ask.desk.open(ask["path"], progress=lambda done, total: setattr(ask.site, "fetched", [done, total]))
    finally:
        ask.site.fetched = None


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
