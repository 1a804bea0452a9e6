"""A labeler's queue."""

from collections.abc import Sequence

from kevui.app.listing import MOMENT, Listing
from kevui.storage.journal.entry import Address
from kevui.ui.endpoints import learning
from kevui.ui.endpoints.base import Ask, endpoint
from kevui.ui.message import Context, Message, address_of, ref_of


class Claim(Context):
    holding: Sequence[str] = ()
    """The case on screen, and those that the page has lined up after it."""
    split: str = ""
    where: str = ""
    leave: bool = False


class Queue(Message):
    refs: list[str]
    """From the case on screen onward."""
    has_lost: bool
    """Whether that case has gone to someone else."""


@endpoint("claim", "labeler", blind=True)
def claim(ask: Ask, request: Claim) -> Queue:
    pool = ask.app.pool(ask.dataset)
    if request.leave:
        pool.leave(ask.page)
        return Queue([], False)
    holding = list(map(address_of, request.holding[:200]))
    pool.prefer(ask.page, learning.for_queue(ask))
    kept = pool.claim(ask.page, holding)
    if kept is None:  # The server has restarted. The page goes on from the case that it shows.
        kept = join(ask, request.split, request.where, holding)
    return Queue(list(map(ref_of, kept)), pool.has_lost(ask.page))


def join(ask: Ask, split: str | None, where: str, holding: list[Address]) -> list[Address]:
    found, viewer = (selection := ask.selection(split, where)).query(), ask.viewer
    candidates = Listing(found.runs())
    candidates.grow(MOMENT, enough=None if ask.dataset.ledger.entries else 1)
    is_searching = where.strip() not in ("", ask.app.where)
    candidates.is_ranked = found.goes_by_meaning
    first = learning.begin(ask, candidates, selection.split, where, is_queue=True)
    return ask.app.pool(ask.dataset).join(
        ask.page, viewer.author, viewer.is_blind, candidates, is_searching=is_searching, holding=holding, first=first
    )
