"""The Team tab."""

from collections.abc import Sequence
from itertools import islice

from kevui.storage.journal.entry import Address
from kevui.ui.endpoints.base import Ask, Changed, endpoint
from kevui.ui.message import Busy, Context, KeyedWeights, Message, OfSplit, Search, address_of
from kevui.ui.views.cases import CaseView
from kevui.workspace.sheets import Sheet
from kevui.workspace.team import directing, progress

_ROWS = 50
_CARDS = 12


class Card(Message):
    case: CaseView
    question: str
    mark: str
    """Changes with anything that a ruling goes by."""
    is_waiting: bool


class TeamRequest(OfSplit):
    round: int = 0
    """A new value has the figures counted again."""
    skip: int = 0
    cards: Sequence[tuple[str, str]] = ()
    """The ref and question of those on screen. They keep their places, and others follow while there is room."""


class Team(Message):
    sheets: list[Sheet]
    asked: dict[str, int]
    """How many answers are `wanted`, and how many of those are `given`."""
    labelers: list[str]
    places: list[tuple[str, str | None, str, str]]
    """Each labeler at work, their dataset's name if the owner has another on screen, and their split and case."""
    starts_on: str | None
    """The dataset that labelers open, if it is not this one."""
    dispute_count: int
    skip: int
    cards: list[Card]


@endpoint("team", "owner")
def team(ask: Ask, request: TeamRequest) -> Team | Busy:
    app, dataset = ask.app, ask.dataset
    job = app.jobs.ask(dataset, (dataset.version(), request.round), progress.measure, request.split or None)
    if job.result is None:
        return Busy(True, job.progress)
    summary, disputes = job.result.summary, job.result.disputes
    skip = request.skip if 0 <= request.skip < len(disputes) else 0
    kept = [(address_of(ref), question) for ref, question in request.cards]
    return Team(
        sheets=progress.sheets_of(summary, _ROWS),
        asked=summary["asked"],
        labelers=[name for name, its in summary["labelers"].items() if its["answers"]][:200],
        places=[
            (author, None if data == ask.handle else app.dataset(data).source.name, split, case)
            for author, (data, split, case) in islice(app.presence.places().items(), _ROWS)
        ],
        starts_on=None if ask.handle == app.first else app.dataset(app.first).source.name,
        dispute_count=len(disputes),
        skip=skip,
        cards=_cards(ask, list(dict.fromkeys([*kept, *disputes[skip : skip + _CARDS]]))[:_CARDS]),
    )


class Rule(Context):
    ref: str
    question: str
    gold: KeyedWeights
    mark: str


class Ruled(Changed):
    is_made: bool
    cards: list[Card]
    """The card as it is now, whether or not the ruling was made."""


@endpoint("rule", "owner", writes=True)
def rule(ask: Ask, request: Rule) -> Ruled:
    address, question = address_of(request.ref), request.question
    is_made = directing.rule(ask.dataset, ask.viewer.author, address, question, dict(request.gold), request.mark)
    return Ruled(*ask.after([address]), is_made, _cards(ask, [(address, question)]))


class RequestAnswers(Search):
    wanted: int


class Counted(Changed):
    count: int


@endpoint("request_answers", "owner", writes=True)
def request_answers(ask: Ask, request: RequestAnswers) -> Counted:
    query = ask.selection(request.split, request.where).query()
    count = directing.ask(ask.dataset, ask.viewer.author, query, request.wanted)
    return Counted(*ask.after(), count)


@endpoint("send_again", "owner", writes=True)
def send_again(ask: Ask, request: Search) -> Counted:
    query = ask.selection(request.split, request.where).query()
    count = directing.send_round_again(ask.dataset, ask.viewer.author, query)
    return Counted(*ask.after(), count)


class SetBlind(Context):
    is_blind: bool


@endpoint("blind", "owner", writes=True)
def blind(ask: Ask, request: SetBlind) -> Changed:
    directing.set_blind(ask.dataset, ask.viewer.author, request.is_blind)
    return Changed(*ask.after())


def _cards(ask: Ask, decisions: list[tuple[Address, str]]) -> list[Card]:
    cases = ask.dataset.standings(address for address, _ in decisions)
    return [
        Card(ask.cases([case])[0], name, directing.card_mark(case, name), progress.urgency_of(case, name) is not None)
        for case, (_, name) in zip(cases, decisions, strict=True)
        if name in case.case.questions
    ]
