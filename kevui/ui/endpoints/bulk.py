"""Corrections of a whole list."""

from collections import Counter

from kevui.decision import Distribution, Json
from kevui.errors import KevuiError
from kevui.storage.gold.standing import CaseStanding
from kevui.storage.journal.entry import Address
from kevui.ui.endpoints.base import Ask, endpoint
from kevui.ui.payloads import address_of, spoken
from kevui.workspace.edit import bulk

_ADDED = ("no row", "the new case")
_SHOWN = 8


@endpoint("bulk", "labeler", writes=True)
def correct_all(ask: Ask) -> Json:
    """A preview. With its `digest`, the corrections are made, provided that they are still the same."""
    dataset, author, query = ask.dataset, ask.viewer.author, ask.query(ask["where"], ask["split"] or None)
    choose = _where_allowed(ask, bulk.to_value(ask["value"]))
    return planned(
        ask, bulk.plan(dataset, author, query, ask["question"], choose, ask.get("note"), listed=_listed(ask))
    )


def _listed(ask: Ask) -> list[Address] | None:
    """What the page's list shows. Only the page knows all of a queue, so it sends those `members`."""
    if ask.get("members") is not None:
        return list(map(address_of, ask["members"]))
    if not ask.get("listing"):
        return None
    if (listing := ask.app.listings.get(ask.page, ask["listing"])) is None:
        raise KevuiError("The server no longer has this list. Close this, and press R to refresh it.")
    return listing.grow().window(0, len(listing))


@endpoint("reapply", "owner", writes=True)
def reapply(ask: Ask) -> Json:
    return planned(ask, bulk.plan_reapplying(ask.dataset, ask.viewer.author))


def planned(ask: Ask, plan: bulk.Plan) -> Json:
    if ask.get("digest") is None:
        moves = Counter(
            (spoken(question, change["old"]), spoken(question, change["new"])) if question else _ADDED
            for question, change in zip(plan.questions, plan.changes, strict=True)
        )
        return {
            "digest": plan.digest,
            "changes": len(plan.changes),
            "moves": moves.most_common(_SHOWN),
            "cases": [change["case"] for change in plan.changes[:_SHOWN]],
            "unchanged": plan.unchanged,
            "confirms": len(plan.confirmations),
            "skipped": plan.skipped.most_common(_SHOWN),
        }
    if ask["digest"] != plan.digest:
        raise KevuiError("The cases have changed since the preview, so nothing was corrected. Look at it again.")
    bulk.apply(ask.dataset, ask.viewer.author, plan)
    return ask.after([]) | {"changes": len(plan.changes), "confirms": len(plan.confirmations)}


def _where_allowed(ask: Ask, choose: bulk.Choose) -> bulk.Choose:
    def guarded(case: CaseStanding, question: str) -> Distribution:
        if ask.viewer.sight.hides(case, question):
            raise KevuiError("A decision that awaits your independent answer cannot be corrected. Answer it first.")
        if case.decisions[question].status == "conflict" and not ask.viewer.can("owner"):
            raise KevuiError("A conflict is for an owner to settle.")
        return choose(case, question)

    return guarded
