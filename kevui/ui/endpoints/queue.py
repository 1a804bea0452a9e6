"""A labeler's queue."""

from kevui.app.listing import Listing
from kevui.app.presence import Place
from kevui.decision import Json
from kevui.storage.journal.entry import Address
from kevui.ui.endpoints.base import Ask, endpoint
from kevui.ui.payloads import address_of, ref_of

_MOMENT = 0.12
"""How long the candidates are given to come in."""


@endpoint("claim", "labeler", blind=True)
def claim(ask: Ask) -> Json:
    """The viewer's queue from the case on screen onward, and whether that case has gone to someone else."""
    pool = ask.app.pool(ask.dataset)
    if ask.get("leave"):
        pool.leave(ask.page)
        return {}
    holding = list(map(address_of, ask["holding"][:200]))
    kept = pool.claim(ask.page, holding)
    if kept is None:  # The server has restarted. The page goes on from the case that it shows.
        kept = join(ask, ask.get("split") or None, ask.get("where", ""), holding)
    return {"refs": list(map(ref_of, kept)), "hasLost": pool.has_lost(ask.page)}


def join(ask: Ask, split: str | None, where: str, holding: list[Address]) -> list[Address]:
    candidates, viewer = Listing(ask.query(where, split).runs()), ask.viewer
    candidates.grow(_MOMENT, enough=None if ask.dataset.ledger.entries else 1)
    is_searching = where.strip() not in ("", ask.app.where)
    pool = ask.app.pool(ask.dataset)
    return pool.join(ask.page, viewer.author, viewer.is_blind, candidates, is_searching=is_searching, holding=holding)


def note_presence(ask: Ask) -> None:
    if ask.viewer.role == "labeler" and ask.standings:
        case = ask.standings[0].case
        ask.app.presence.note(ask.viewer.author, Place(ask.handle, case.split, case.id))
