"""The order "most useful first", hints and the curve. They travel with lists and polls, so no endpoint is here.

The probe learns from every gold and answer. So while a viewer's sight hides any, they are told nothing that it says,
and it only decides which cases their queue brings first.
"""

from collections.abc import Sequence
from typing import Annotated

from msgspec import Meta

from kevui.app.learning import unlabelled
from kevui.app.learning.advice import Next, Scope
from kevui.app.learning.guide import AHEAD, Guide
from kevui.app.learning.live_learner import LiveLearner
from kevui.app.listing import Listing
from kevui.decision import Question, digest
from kevui.storage.journal.entry import Address
from kevui.ui.endpoints.base import Ask
from kevui.ui.message import Message, address_of, ref_of
from kevui.ui.views.learning import Advice, CurvePoint, CurveView, HintView, LearningView, NextView
from kevui.workspace.dataset.sight import FULL

_WORTH_ORDERING = 1 / 8
"""Where fewer of the cases lack a label, the work is to check labels, and the default is file order."""
_MOMENT = 0.6
"""Seconds for which a new list waits for its order, if the learner is ready."""
_PATIENCE = 2
"""The same where it has no unlabelled case to start on, even if the learner is not."""
_CANNOT_RUN = "It cannot run on this server just now."


class Wish(Message):
    """Part of a poll."""

    listing: str = ""
    """The page's list, if the most useful come first in it."""
    passed: Annotated[Sequence[str], Meta(max_length=200)] = ()
    """The cases that the page has shown lately."""
    ahead: Annotated[Sequence[str], Meta(max_length=200)] = ()
    """The cases that it wants hints for, the nearest first."""
    advice: str = ""
    """The id of the last that it was sent."""


def is_default(ask: Ask, listing: Listing) -> bool:
    is_worth_it = unlabelled.share(ask.dataset, listing) >= _WORTH_ORDERING
    return is_worth_it and not ask.app.learners.of(ask.dataset).status.error


def begin(ask: Ask, listing: Listing, split: str | None, where: str, *, is_queue: bool = False) -> list[Address]:
    """Orders the page's new list from now on. Returns the cases to start with, which need not be the best."""
    if listing.is_ranked:
        leave(ask)
        return []
    guide = ask.app.guides.keep(ask.page, Guide(listing, Scope(None, listing.id) if where.strip() else Scope(split)))
    some = unlabelled.some(ask.dataset, listing)
    guide.needs_learner = bool(some) or not is_queue
    learner, is_in_a_hurry = _learner(ask, guide), bool(some) or is_queue
    if learner and learner.becomes_usable(0 if is_in_a_hurry else _PATIENCE):
        guide.renew_order(learner, _count(ask) if is_queue else AHEAD)
        guide.order.wait(_MOMENT if is_in_a_hurry else _PATIENCE)
    first = [its.address for its in guide.next_cases(ask.dataset)]
    is_starting = learner and not learner.status.error and guide.order.value is None
    return list(dict.fromkeys([*first, *some])) if is_starting and not is_queue else first


def leave(ask: Ask) -> None:
    """The page's new list has an order of its own."""
    ask.app.guides.keep(ask.page, Guide())


def for_queue(ask: Ask) -> list[Address]:
    """The cases that the page's queue should bring first."""
    guide = ask.app.guides.of(ask.page)
    first = [its.address for its in guide.next_cases(ask.dataset)]
    guide.passed.update(ask.app.pool(ask.dataset).finished_among(ask.page, first))
    if (learner := _learner(ask, guide)) and learner.status.is_usable:
        guide.renew_order(learner, _count(ask))
    return [its.address for its in guide.next_cases(ask.dataset)]


def has_lost_order(ask: Ask, wish: Wish) -> bool:
    listing = ask.app.guides.of(ask.page).listing
    return bool(wish.listing) and (listing is None or listing.id != wish.listing)


def note(ask: Ask, wish: Wish) -> None:
    ask.app.guides.of(ask.page).passed.update(map(address_of, wish.passed))


def view(ask: Ask, wish: Wish, focused: Question | None, *, is_queue: bool) -> LearningView | None:
    """None if the dataset has no learner, or none for this viewer's eyes."""
    guide, ahead = ask.app.guides.of(ask.page), list(map(address_of, wish.ahead))
    if ask.sight != FULL or (learner := _learner(ask, guide)) is None:
        return None
    if (status := learner.status).is_usable:
        if not is_queue:
            guide.renew_order(learner)
        guide.renew_hints(learner, ahead)
        if focused:
            guide.renew_estimate(learner, focused)
    parts, placed, estimate = (guide.order, guide.hints, guide.estimate), guide.order.value, guide.estimate.value
    lasting = (its.error for its in parts if its.error and status.is_usable and not its.is_behind)
    error = status.error or next(lasting, None)
    points = [CurvePoint(*its) for its in estimate.points] if estimate else []
    return LearningView(
        phase=status.phase,
        progress=status.progress,
        error=error and (error if ask.viewer.is_trusted else _CANNOT_RUN),  # It may name the server's paths.
        left=placed.ranking.left if placed and not status.error else None,
        advice=_advice(ask, guide, wish.advice),
        curve=CurveView(estimate.question, estimate.answers, estimate.needed, points) if estimate else None,
        is_busy=status.is_usable and any(its.is_behind for its in parts),
    )


def _learner(ask: Ask, guide: Guide) -> LiveLearner | None:
    return ask.app.learners.of(ask.dataset) if guide.needs_learner else None


def _count(ask: Ask) -> int:
    """Enough for a queue, once the others have taken theirs."""
    return min(AHEAD + ask.app.pool(ask.dataset).count_held_by_others(ask.page), 10 * AHEAD)


def _advice(ask: Ask, guide: Guide, known: str) -> Advice | None:
    dataset, cases = ask.dataset, guide.next_cases(ask.dataset)
    drawn = [(its.id, len(its.drawn)) for its in dataset.spot_checks.by_subject.values()]
    if (id := digest(guide.version, dataset.ledger.directions, drawn)) == known:
        return None

    def is_unaided(address: Address, question: str) -> bool:
        marks, draws = dataset.marks.of(address), dataset.spot_checks.draws.get(address, ())
        return bool(marks and marks.demands) or any(draw.question == question for draw in draws)

    def next_view(case: Next) -> NextView:
        reason = "" if is_unaided(case.address, case.question) else case.reason
        return NextView(ref_of(case.address), guide.place_of(case.address), case.question, reason)

    hints = [
        HintView(ref_of(its.address), its.input, [float(f"{p:.4g}") for p in its.weights])
        for its in guide.all_hints
        if not is_unaided(its.address, its.question)
    ]
    return Advice(id, list(map(next_view, cases)), hints)
