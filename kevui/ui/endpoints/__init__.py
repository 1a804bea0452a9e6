"""What a browser can ask for. Each endpoint takes one JSON string and returns one."""

import json
from dataclasses import replace

from kevui.decision import Json
from kevui.errors import KevuiError, first_line
from kevui.ui.endpoints import audit, bulk, labels, lists, playground, review, settings, team, tokens, upload
from kevui.ui.endpoints.base import ENDPOINTS, Ask, Later, Site
from kevui.ui.payloads import Viewer

__all__ = [
    "ENDPOINTS",
    "Ask",
    "Site",
    "answer",
    "audit",
    "bulk",
    "labels",
    "lists",
    "playground",
    "review",
    "settings",
    "team",
    "tokens",
    "upload",
]


def answer(site: Site, viewer: Viewer, name: str, request: str) -> str:
    reply = _outcome(site, viewer, name, request)
    if site.app.sandboxes:  # The page compares it with the last, and so learns when its sandbox has gone.
        reply["sandbox"] = site.app.sandboxes.name_of(viewer.sandbox or "")
    return json.dumps(reply)


def _outcome(site: Site, viewer: Viewer, name: str, request: str) -> dict[str, Json]:
    try:
        endpoint = ENDPOINTS[name]
        ask = Ask(site, viewer, json.loads(request), len(request) if endpoint.writes else None)
        if not viewer.can(endpoint.role):
            who = "an owner" if endpoint.role == "owner" else "a labeler or an owner"
            raise KevuiError(f"Only {who} can do that, and you are a {viewer.role}.")
        if viewer.role != "owner" and not site.app.knows_the_journal:  # It says what they may not see.
            raise KevuiError("The team's journal cannot be read from the Hub yet. The cases open as soon as it can.")
        if viewer.role != "owner" and _is_blind(ask):
            if not endpoint.blind:
                raise KevuiError("Labelling is blind here, so only an owner can do that. Go on in Review.")
            ask.viewer = replace(viewer, is_blind=True)
        return {"value": endpoint.handle(ask)}
    except Later:
        return {"value": None}
    except KevuiError as error:
        return {"error": str(error)}
    except OSError as error:
        return {"error": f"The server's disk failed: {first_line(error)}. Mend that, and try again."}


def _is_blind(ask: Ask) -> bool:
    """The first dataset's setting holds for all, or another view of the same files would get round it."""
    first = ask.app.dataset(ask.app.first)
    if ask.dataset is not first:
        first.refresh()
    return ask.dataset.ledger.is_blind or first.ledger.is_blind
