"""The Team tab."""

from dataclasses import asdict

from kevui.decision import Json
from kevui.ui.endpoints.base import Ask, endpoint
from kevui.ui.endpoints.bulk import planned
from kevui.ui.payloads import address_of, ref_of
from kevui.workspace import bulk
from kevui.workspace.query import Query
from kevui.workspace.team import directing, progress

_ROWS = 50
_DISPUTES = 12


@endpoint("claim", "labeler", blind=True)
def claim(ask: Ask) -> Json:
    """The viewer's queue from the case on screen onward, or null if the server no longer knows of it."""
    pool = ask.desk.pool(ask.dataset)
    if ask.get("leave"):
        pool.leave(ask.page)
        return []
    kept = pool.claim(ask.page, list(map(address_of, ask["holding"][:200])))
    return kept and list(map(ref_of, kept))


@endpoint("team", "owner")
def team(ask: Ask) -> Json:
    dataset = ask.dataset
    job = ask.desk.jobs.ask(dataset, (dataset.version(), ask.get("round")), progress.measure, ask["split"] or None)
    if job.result is None:
        return {"isBusy": True}
    summary, disputes = job.result.summary, job.result.disputes
    shown = disputes[ask.get("skip", 0) :][:_DISPUTES]
    cases = ask.cases(dataset.standings(address for address, _ in shown))
    return {
        "sheets": [asdict(sheet) for sheet in progress.sheets_of(summary, _ROWS)],
        "asked": summary["asked"],
        "labelers": [name for name, its in summary["labelers"].items() if its["answers"]][:200],
        "holders": ask.desk.pool(dataset).holders().most_common(_ROWS),
        "disputeCount": len(disputes),
        "disputes": [[case, question] for case, (_, question) in zip(cases, shown, strict=True)],
    }


@endpoint("request_answers", "owner", writes=True)
def request_answers(ask: Ask) -> Json:
    count = directing.ask(ask.dataset, ask.viewer.author, _query(ask), ask["wanted"])
    return ask.after([]) | {"count": count}


@endpoint("send_again", "owner", writes=True)
def send_again(ask: Ask) -> Json:
    count = directing.send_round_again(ask.dataset, ask.viewer.author, _query(ask))
    return ask.after([]) | {"count": count}


@endpoint("blind", "owner", writes=True)
def blind(ask: Ask) -> Json:
    directing.set_blind(ask.dataset, ask.viewer.author, bool(ask["isBlind"]))
    return ask.after([])


@endpoint("adjudicate", "owner", writes=True)
def adjudicate(ask: Ask) -> Json:
    """Previewed like any correction of a query."""
    choose = directing.ruling(ask["by"], ask.get("labeler"))
    plan = bulk.plan(ask.dataset, ask.viewer.author, _query(ask, "is:answered"), None, choose, confirms=True)
    return planned(ask, plan)


def _query(ask: Ask, more: str = "") -> Query:
    return ask.query(f"{ask['where']} {more}", ask["split"] or None)
