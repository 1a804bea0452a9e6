"""Reading: lists, cases, and what has happened since."""

from typing import NamedTuple

from kevui.decision import Json
from kevui.errors import KevuiError
from kevui.models.base import Decision
from kevui.storage.entry import Address
from kevui.storage.index import FACETS
from kevui.ui.endpoints import team
from kevui.ui.endpoints.base import Ask, endpoint
from kevui.ui.payloads import address_of, ref_of
from kevui.workspace import query

_AHEAD = 16
_PREDICTED = 48
"""How many decisions one viewer may be waiting for."""


class _View(NamedTuple):
    split: str | None
    where: str
    sort: str
    """`suspect`, `queue`, or empty for file order."""


@endpoint("list", "viewer", blind=True)
def list_cases(ask: Ask) -> Json:
    """With `case`, the list is one that has that case, even if the split or the query must give way.

    With `near`, the cursor stays on that case if the list has it.
    """
    desk, viewer = ask.desk, ask.viewer
    if desk.look_for_new_files(ask.handle):
        vars(ask).pop("dataset", None)
    dataset, is_first = ask.dataset, ask.handle == desk.first
    split = ask.get("split", desk.split if is_first and desk.split else dataset.splits()[0])
    usual_sort = "queue" if viewer.role == "labeler" and not ask.get("case") else ""
    view = _View(
        dataset.split_named(split) if split else None,
        ask.get("where", desk.where if is_first else ""),
        ask.get("sort", usual_sort),
    )
    members, notice = _members(ask, view)
    wanted = [address_of(ask["ref"])] if ask.get("ref") else []
    if ask.get("case") and view.sort != "queue":
        wanted = dataset.find(ask["case"], view.split) or dataset.find(ask["case"])
        notice = notice if wanted else f"There is no case {ask['case']} in {dataset.source.name}."
    if wanted and wanted[0] not in members and (its := dataset.standing(wanted[0])).stored and its.addition != "remove":
        for view in (its_view := _View(view.split and its.case.split, view.where, ""), its_view._replace(where="")):  # noqa: B020
            if wanted[0] in (members := _members(ask, view)[0]):
                break
    wanted = wanted or [address_of(ask.get("near") or "")]
    cursor = members.index(wanted[0]) if wanted[0] in members else 0
    split, where, sort = view
    return {
        "dataset": viewer.dataset(dataset, ask.handle, split),
        "isFirst": is_first,
        "you": viewer.own(),
        "recordedBy": desk.shipped and viewer.name(desk.shipped.model) + " (stand-in)" * bool(desk.shipped.stand_in),
        "keeping": desk.keeping(dataset),
        "split": split or "",
        "where": where,
        "sort": sort,
        "notice": notice,
        "members": list(map(ref_of, members)),
        "decisions": dataset.count_decisions(members),
        "cursor": cursor,
        "news": ask.news(),
        "cases": ask.cases(dataset.standings(members[cursor : cursor + _AHEAD])),
        "models": ask.models(),
    }


def _members(ask: Ask, view: _View) -> tuple[list[Address], str | None]:
    """The cases in their order, and what the viewer should know about that."""
    dataset, viewer, (split, where, sort) = ask.dataset, ask.viewer, view
    if viewer.is_blind and (sort == "suspect" or any(its.field not in (*FACETS, "id") for its in query.parse(where))):
        raise KevuiError("Labelling is blind here, so a search can name only an id, split, site, workflow or build.")
    members = list(query.select(dataset, where, split, ask.facts(split)))
    if sort == "queue" and viewer.can("labeler"):
        return ask.desk.pool(dataset).join(ask.page, viewer.author, viewer.is_blind, members), None
    if sort != "suspect":
        return members, None
    audit, matching = ask.desk.auditor.result(dataset, split, may_score=True), set(members)
    missing = f"{audit.unpredicted:,} decisions have no prediction yet" if audit.models else "No model is ready"
    notice = f"{missing}, so this order goes by votes and twins there. Press R once the split is scored."
    return [
        address for address in audit.queue if address in matching
    ], notice if audit.unpredicted or not audit.models else None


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
    news = ask.news()
    wanted = [
        Decision(its.case, name)
        for its in (() if ask.viewer.is_blind else ask.standings)
        for name in its.case.questions
    ]
    own = len(wanted[0][0].questions) if wanted else 0
    focus = min(ask.get("focus", 0), own)
    wanted = [*wanted[focus:own], *reversed(wanted[:focus]), *wanted[own:]][:_PREDICTED]
    models = list(ask.desk.models)
    answers = [model.answers(ask.page, wanted) for model in models]
    return {
        "news": news,
        "models": list(map(ask.viewer.model, models)),
        "predictions": list(map(ask.viewer.predictions, answers)),
        "you": ask.viewer.own(),
        "keeping": ask.desk.keeping(ask.dataset),
        "queue": team.claim(ask) if ask.get("isQueue") and ask.viewer.can("labeler") else None,
        "wantsGpu": models[0].wants_gpu(ask.page),
        "fetched": ask.site.fetched,
        "isBusy": any(model.status.phase == "ready" and model.owes(ask.page) for model in models),
    }
