"""Reading: cases, and what has happened since."""

from collections.abc import Sequence
from itertools import islice

from kevui.app.journal_status import JournalStatus
from kevui.app.presence import Place
from kevui.models.base import Decision
from kevui.ui.endpoints import learning, lists, queue
from kevui.ui.endpoints.base import Ask, endpoint
from kevui.ui.message import Message, OfCases, OfSplit
from kevui.ui.viewer import You
from kevui.ui.views import state
from kevui.ui.views.cases import CaseRow, CaseView, case_row
from kevui.ui.views.dataset import DatasetView, NewsView, TableView, table_view
from kevui.ui.views.learning import LearningView
from kevui.ui.views.models import ModelView, PredictionView, model_view, prediction_view

_PREDICTED = 48
"""How many decisions one viewer may be waiting for."""


@endpoint("dataset", "viewer", blind=True)
def dataset(ask: Ask, request: OfSplit) -> DatasetView:
    return ask.about_dataset(request.split or None)


@endpoint("rows", "viewer", blind=True)
def rows(ask: Ask, request: OfCases) -> list[CaseRow]:
    return list(map(case_row, ask.standings(request.refs)))


@endpoint("cases", "viewer", blind=True)
def cases(ask: Ask, request: OfCases) -> list[CaseView]:
    return ask.cases(ask.standings(request.refs))


class OfState(OfCases):
    raw: bool = False


@endpoint("state", "viewer", blind=True)
def whole_state(ask: Ask, request: OfState) -> state.StateNode:
    whole = ask.standing(request.refs).case.state
    return state.raw(whole) if request.raw else state.readable(whole, whole=True)


class Poll(queue.Claim):
    refs: Sequence[str] = ()
    """The cases to predict, the one on screen first, beginning with its question `focus`."""
    focus: int = 0
    is_queue: bool = False
    listing: str = ""
    """The page's list, while that is growing."""
    learn: learning.Wish | None = None


class Polled(Message):
    news: NewsView
    table: TableView | None
    models: list[ModelView]
    predictions: list[list[tuple[str, PredictionView]]]
    """For each model, by a question's `input`."""
    you: You
    journal: JournalStatus
    queue: queue.Queue | None
    wants_gpu: bool | str
    listing: lists.Growth | None
    fetched: tuple[int, int] | None
    is_busy: bool
    learning: LearningView | None
    has_lost_order: bool
    """Whether the server no longer orders the page's list, as after a restart."""


@endpoint("poll", "viewer", blind=True)
def poll(ask: Ask, request: Poll) -> Polled:
    news, viewer, sight, standings = ask.news(), ask.viewer, ask.viewer.sight, ask.standings(request.refs)
    if viewer.role == "labeler" and standings:
        ask.app.presence.note(viewer.author, Place(ask.handle, standings[0].case.split, standings[0].case.id))
    near = [(its, name) for its in standings for name in its.case.questions]
    own = len(near[0][0].case.questions) if near else 0
    focus = min(request.focus, own)
    in_turn = [*near[focus:own], *reversed(near[:focus]), *near[own:]]
    shown = (Decision(its.case, name) for its, name in in_turn if not sight.hides_predictions(its, name))
    wanted = list(islice(shown, _PREDICTED))
    models = ask.live_models
    answers = [model.answers(ask.page, wanted) for model in models]
    learnt = [model.has_learnt(wanted) for model in models]
    focused = next((its.case.questions[name] for its, name in in_turn[:1]), None)
    has_lost_order = bool(request.learn and learning.has_lost_order(ask, request.learn))
    if wish := None if has_lost_order else request.learn:
        learning.note(ask, wish)
    return Polled(
        news=news,
        table=table_view(ask.dataset),
        models=[model_view(viewer, model) for model in models],
        predictions=[
            [(key, prediction_view(answer, key in seen)) for key, answer in its.items()]
            for its, seen in zip(answers, learnt, strict=True)
        ],
        you=viewer.own(),
        journal=ask.app.journal_status(ask.dataset),
        queue=queue.claim(ask, request) if request.is_queue and viewer.can("labeler") else None,
        wants_gpu=models[0].wants_gpu(ask.page),
        listing=lists.growth(ask, request.listing, request.split or None) if request.listing else None,
        fetched=ask.site.fetched,
        is_busy=any(model.status.phase == "ready" and model.owes(ask.page) for model in models),
        learning=learning.view(ask, wish, focused, is_queue=request.is_queue) if wish else None,
        has_lost_order=has_lost_order,
    )
