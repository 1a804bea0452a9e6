"""What a browser can ask for. Each endpoint takes one JSON string and returns one."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import msgspec

from kevui.errors import KevuiError, first_line

# Importing a module enters its endpoints in the table.
from kevui.ui.endpoints import (  # noqa: F401
    alike,
    audit,
    bulk,
    edits,
    filling,
    labels,
    lists,
    mending,
    next_step,
    playground,
    review,
    rows,
    settings,
    tables,
    team,
    tokens,
    training,
    trust,
)
from kevui.ui.endpoints.base import ENDPOINTS, Ask, Later, Site
from kevui.ui.message import Context
from kevui.ui.viewer import Viewer

__all__ = ["ENDPOINTS", "Site", "answer"]


def answer(site: Site, viewer: Viewer, name: str, request: str) -> str:
    """`json` reads and writes the text, because msgspec's own codec refuses users' lone surrogates and NaN."""
    reply: dict[str, object] = {}
    try:
        value = _handle(site, viewer, name, request)
        reply["value"] = msgspec.to_builtins(value, enc_hook=lambda numpy_scalar: numpy_scalar.item())
    except Later:
        reply["value"] = None
    except KevuiError as error:
        reply["error"] = str(error)
    except OSError as error:
        reply["error"] = f"The server's disk failed: {first_line(error)}. Mend that, and try again."
    if site.app.sandboxes:  # The page compares it with the last, and so learns when its sandbox has gone.
        reply["sandbox"] = site.app.sandboxes.name_of(viewer.sandbox or "")
    return json.dumps(reply)


def _handle(site: Site, viewer: Viewer, name: str, text: str) -> object:
    """Whoever may not call an endpoint is told so, whatever they sent."""
    endpoint = ENDPOINTS[name]
    if not viewer.can(endpoint.role):
        who = "an owner" if endpoint.role == "owner" else "a labeler or an owner"
        raise KevuiError(f"Only {who} can do that, and you are a {viewer.role}.")
    if viewer.role != "owner" and not site.app.knows_the_journal:  # It says what they may not see.
        raise KevuiError("The team's journal cannot be read from the Hub yet. The cases open as soon as it can.")
    with _readable():
        sent = json.loads(text)
        context = msgspec.convert(sent, Context)
    ask = Ask(site, viewer, context, len(text) if endpoint.writes else None)
    if viewer.role != "owner" and _is_blind(ask):
        if not endpoint.blind:
            raise KevuiError("Labelling is blind here, so only an owner can do that. Go on in Review.")
        ask.viewer = replace(viewer, is_blind=True)
    with _readable():
        request = msgspec.convert(sent, endpoint.request)
    return endpoint.handle(ask, request)


@contextmanager
def _readable() -> Iterator[None]:
    try:
        yield
    except (ValueError, TypeError, RecursionError) as error:
        raise KevuiError(f"The page sent what this kevui cannot read: {first_line(error)}. Reload the page.") from None


def _is_blind(ask: Ask) -> bool:
    """The first dataset's setting holds for all, or another view of the same files would get round it."""
    first = ask.app.dataset(ask.app.first)
    if ask.dataset is not first:
        first.refresh()
    return ask.dataset.ledger.is_blind or first.ledger.is_blind
