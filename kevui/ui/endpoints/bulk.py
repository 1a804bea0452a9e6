"""Corrections of many decisions. Each is previewed first, and made only if it is still what the preview showed."""

from collections import Counter
from typing import Literal

from kevui.errors import KevuiError
from kevui.storage.journal.entry import Address
from kevui.ui.endpoints.base import Ask, Changed, endpoint
from kevui.ui.message import Context, Message, Search, address_of
from kevui.ui.views.gold_words import spoken
from kevui.workspace.changes import bulk
from kevui.workspace.team import directing

_ADDED = ("no row", "the new case")
_SHOWN = 8


class Preview(Message):
    digest: str
    """A request that sends this back has the corrections made."""
    changes: int
    confirms: int
    moves: list[tuple[tuple[str, str], int]]
    cases: list[str]
    unchanged: int
    skipped: list[tuple[str, int]]


class Applied(Changed):
    changes: int
    confirms: int


class Relabel(Search):
    question: str
    value: str
    note: str | None = None
    listing: str = ""
    members: list[str] | None = None
    """In place of `listing` for a queue, all of which only the page knows."""
    digest: str | None = None


@endpoint("bulk", "labeler", writes=True)
def relabel(ask: Ask, request: Relabel) -> Preview | Applied:
    selection = ask.selection(request.split, request.where)
    plan = selection.plan_relabelling(request.question, request.value, request.note, _listed(ask, request))
    return _preview_or_apply(ask, plan, request.digest)


class Reapply(Context):
    digest: str | None = None


@endpoint("reapply", "owner", writes=True)
def reapply(ask: Ask, request: Reapply) -> Preview | Applied:
    return _preview_or_apply(ask, ask.selection().plan_reapplying(), request.digest)


class Adjudicate(Search):
    by: Literal["shares", "majority", "labeler"]
    labeler: str | None = None
    digest: str | None = None


@endpoint("adjudicate", "owner", writes=True)
def adjudicate(ask: Ask, request: Adjudicate) -> Preview | Applied:
    query = ask.selection(request.split, f"{request.where} is:answered").query()
    choose = directing.ruling(request.by, request.labeler)
    plan = bulk.plan(ask.dataset, ask.viewer.author, query, None, choose, confirms=True)
    return _preview_or_apply(ask, plan, request.digest)


def _listed(ask: Ask, request: Relabel) -> list[Address] | None:
    """What the page's list shows."""
    if request.members is not None:
        return list(map(address_of, request.members))
    return ask.listed(request.listing) if request.listing else None


def _preview_or_apply(ask: Ask, plan: bulk.Plan, digest: str | None) -> Preview | Applied:
    counts = len(plan.changes), len(plan.confirmations)
    if digest is None:
        moves = Counter(
            (spoken(question, change["old"]), spoken(question, change["new"])) if question else _ADDED
            for question, change in zip(plan.questions, plan.changes, strict=True)
        )
        cases, skipped = [change["case"] for change in plan.changes[:_SHOWN]], plan.skipped.most_common(_SHOWN)
        return Preview(plan.digest, *counts, moves.most_common(_SHOWN), cases, plan.unchanged, skipped)
    if digest != plan.digest:
        raise KevuiError("The cases have changed since the preview, so nothing was corrected. Look at it again.")
    ask.selection().apply(plan)
    return Applied(*ask.after(), *counts)
