"""The Team tab."""

from dataclasses import asdict
from itertools import islice

from kevui.decision import Json
from kevui.storage.journal.entry import Address
from kevui.ui.endpoints.base import Ask, endpoint
from kevui.ui.endpoints.bulk import planned
from kevui.ui.payloads import address_of
from kevui.workspace.edit import bulk
from kevui.workspace.query import Query
from kevui.workspace.team import directing, progress

_ROWS = 50
_CARDS = 12


@endpoint("team", "owner")
def team(ask: Ask) -> Json:
    """`cards` are those on screen. They keep their places, and others follow while there is room."""
    dataset = ask.dataset
    job = ask.app.jobs.ask(dataset, (dataset.version(), ask.get("round")), progress.measure, ask["split"] or None)
    if job.result is None:
        return {"isBusy": True}
    summary, disputes = job.result.summary, job.result.disputes
    skip = max(ask.get("skip", 0), 0)
    skip = skip if skip < len(disputes) else 0
    kept = [(address_of(ref), question) for ref, question in ask.get("cards", ())]
    shown = list(dict.fromkeys([*kept, *disputes[skip : skip + _CARDS]]))[:_CARDS]
    return {
        "sheets": [asdict(sheet) for sheet in progress.sheets_of(summary, _ROWS)],
        "asked": summary["asked"],
        "labelers": [name for name, its in summary["labelers"].items() if its["answers"]][:200],
        "places": _places(ask),
        "startsOn": None if ask.handle == ask.app.first else ask.app.dataset(ask.app.first).source.name,
        "disputeCount": len(disputes),
        "skip": skip,
        "cards": _cards(ask, shown),
    }


@endpoint("rule", "owner", writes=True)
def rule(ask: Ask) -> Json:
    """The reply has the card as it is now, whether or not the ruling was made."""
    address, question = address_of(ask["ref"]), ask["question"]
    is_made = directing.rule(ask.dataset, ask.viewer.author, address, question, dict(ask["gold"]), ask["mark"])
    return ask.after([address]) | {"isMade": is_made, "cards": _cards(ask, [(address, question)])}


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


def _cards(ask: Ask, decisions: list[tuple[Address, str]]) -> Json:
    cases = ask.dataset.standings(address for address, _ in decisions)
    return [
        {
            "case": ask.cases([case])[0],
            "question": question,
            "mark": directing.card_mark(case, question),
            "isWaiting": progress.urgency_of(case, question) is not None,
        }
        for case, (_, question) in zip(cases, decisions, strict=True)
        if question in case.case.questions
    ]


def _places(ask: Ask) -> Json:
    """Each labeler at work, with their dataset's name if that is not the one on the owner's screen."""
    return [
        [author, None if data == ask.handle else ask.app.dataset(data).source.name, split, case]
        for author, (data, split, case) in islice(ask.app.presence.places().items(), _ROWS)
    ]
