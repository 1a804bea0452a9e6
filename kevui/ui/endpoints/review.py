"""Reading: lists, cases, and what has happened since."""

from kevui.decision import Json
from kevui.models.base import Decision
from kevui.ui.endpoints.base import Ask, endpoint
from kevui.ui.payloads import address_of, ref_of
from kevui.workspace import query

_AHEAD = 16
_PREDICTED = 48
"""How many decisions one viewer may be waiting for."""


@endpoint("list")
def list_cases(ask: Ask) -> Json:
    """With `case`, the list is one that has that case, even if the split or the query must give way.

    With `near`, the cursor stays on that case if the list has it.
    """
    desk, viewer = ask.desk, ask.viewer
    desk.look_for_new_files(ask.handle)
    dataset, is_first = ask.dataset, ask.handle == desk.first
    split = ask.get("split", desk.split if is_first and desk.split else dataset.splits()[0])
    split = dataset.split_named(split) if split else None
    where, notice = ask.get("where", desk.where if is_first else ""), None
    members = list(query.select(dataset, where, split, ask.facts(split)))
    if sort := ask.get("sort") == "suspect" and "suspect":
        audit, matching = desk.auditor.result(dataset, split, may_score=viewer.is_local), set(members)
        members = [address for address in audit.queue if address in matching]
        if audit.unpredicted or not audit.models:
            missing = f"{audit.unpredicted:,} decisions have no prediction yet" if audit.models else "No model is ready"
            notice = f"{missing}, so this order goes by votes and twins there. Press R once the split is scored."
    wanted = [address_of(ask["ref"])] if ask.get("ref") else []
    if ask.get("case"):
        wanted = dataset.find(ask["case"], split) or dataset.find(ask["case"])
        notice = notice if wanted else f"There is no case {ask['case']} in {dataset.source.name}."
    if wanted and wanted[0] not in members and (its := dataset.standing(wanted[0])).stored and its.addition != "remove":
        split, sort = split and its.case.split, False
        if wanted[0] not in (members := list(query.select(dataset, where, split, ask.facts(split)))):
            where, members = "", list(query.select(dataset, "", split))
    wanted = wanted or [address_of(ask.get("near") or "")]
    cursor = members.index(wanted[0]) if wanted[0] in members else 0
    return {
        "dataset": viewer.dataset(dataset, ask.handle, split),
        "isFirst": is_first,
        "isLocal": viewer.is_local,
        "split": split or "",
        "where": where,
        "sort": sort or "",
        "notice": notice,
        "members": list(map(ref_of, members)),
        "decisions": dataset.count_decisions(members),
        "cursor": cursor,
        "news": ask.news(),
        "cases": ask.cases(dataset.standings(members[cursor : cursor + _AHEAD])),
        "models": ask.models(),
    }


@endpoint("rows")
def rows(ask: Ask) -> Json:
    return list(map(ask.viewer.row, ask.standings))


@endpoint("cases")
def cases(ask: Ask) -> Json:
    return ask.cases(ask.standings)


@endpoint("state")
def state(ask: Ask) -> Json:
    return ask.viewer.state(ask.standings[0], bool(ask.get("raw")))


@endpoint("poll")
def poll(ask: Ask) -> Json:
    """`refs` are the cases to predict, the one on screen first, beginning with its question `focus`."""
    news = ask.news()
    wanted = [Decision(its.case, name) for its in ask.standings for name in its.case.questions]
    own = len(wanted[0][0].questions) if wanted else 0
    focus = min(ask.get("focus", 0), own)
    wanted = [*wanted[focus:own], *reversed(wanted[:focus]), *wanted[own:]][:_PREDICTED]
    models = list(ask.desk.models)
    answers = [model.answers(ask["viewer"], wanted) for model in models]
    return {
        "news": news,
        "models": list(map(ask.viewer.model, models)),
        "predictions": list(map(ask.viewer.predictions, answers)),
        "fetched": ask.site.fetched,
        "isBusy": any(model.status.phase == "ready" and model.owes(ask["viewer"]) for model in models),
    }
