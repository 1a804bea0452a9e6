"""Reading: cases, and what has happened since."""

from itertools import islice

from kevui.decision import Json
from kevui.models.base import Decision
from kevui.ui.endpoints import lists, queue
from kevui.ui.endpoints.base import Ask, endpoint

_PREDICTED = 48
"""How many decisions one viewer may be waiting for."""


@endpoint("dataset", "viewer", blind=True)
def dataset(ask: Ask) -> Json:
    return ask.about_dataset(ask["split"] or None)


@endpoint("rows", "viewer", blind=True)
def rows(ask: Ask) -> Json:
    return list(map(ask.viewer.row, ask.standings))


@endpoint("cases", "viewer", blind=True)
def cases(ask: Ask) -> Json:
    return ask.cases(ask.standings)


@endpoint("state", "viewer", blind=True)
def state(ask: Ask) -> Json:
    return ask.viewer.state(ask.standings[0], bool(ask.get("raw")))


@endpoint("poll", "viewer", blind=True)
def poll(ask: Ask) -> Json:
    """`refs` are the cases to predict, the one on screen first, beginning with its question `focus`."""
    news, sight = ask.news(), ask.viewer.sight
    queue.note_presence(ask)
    near = [(its, name) for its in ask.standings for name in its.case.questions]
    own = len(near[0][0].case.questions) if near else 0
    focus = min(ask.get("focus", 0), own)
    in_turn = [*near[focus:own], *reversed(near[:focus]), *near[own:]]
    wanted = list(islice((Decision(its.case, name) for its, name in in_turn if not sight.hides(its, name)), _PREDICTED))
    models = ask.live_models
    answers = [model.answers(ask.page, wanted) for model in models]
    return {
        "news": news,
        "models": list(map(ask.viewer.model, models)),
        "predictions": list(map(ask.viewer.predictions, answers)),
        "you": ask.viewer.own(),
        "keeping": ask.app.journal_status(ask.dataset),
        "queue": queue.claim(ask) if ask.get("isQueue") and ask.viewer.can("labeler") else None,
        "wantsGpu": models[0].wants_gpu(ask.page),
        "listing": lists.growth(ask) if ask.get("listing") else None,
        "fetched": ask.site.fetched,
        "isBusy": any(model.status.phase == "ready" and model.owes(ask.page) for model in models),
    }
