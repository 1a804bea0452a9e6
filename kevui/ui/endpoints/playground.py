"""The Playground."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated

from msgspec import Meta

from kevui.app.models.live_model import PLAYING
from kevui.decision import Case
from kevui.errors import KevuiError
from kevui.models.base import Decision, Prediction
from kevui.models.cache import answer_key, input_key
from kevui.ui.endpoints.base import Ask, Changed, endpoint
from kevui.ui.message import Context, Message, OfCases, ref_of
from kevui.ui.views.cases import content_of
from kevui.ui.views.models import PredictionView, TokensView, prediction_view, tokens_view
from kevui.workspace import playground
from kevui.workspace.changes import new_cases
from kevui.workspace.dataset.sight import FULL
from kevui.workspace.learning import spot_checks
from kevui.workspace.playground import Form
from kevui.workspace.tokens import views

_PREDICTED = 32
_SHARED = "A table's cases share their questions, so your changes to those are not kept. Edit them in Review."
_WITHHELD = "Predictions show here once no request for independent answers hides anything from you."
"""All are withheld, since a hidden decision with one letter changed would give its prediction away."""
_CHECKED = "This case is in a spot check, so predictions show once it has been answered in Review."


@endpoint("examples", "viewer")
def examples(ask: Ask, request: Context) -> list[playground.Example]:
    return playground.examples()


class FormRequest(Context):
    text: str | None = None
    refs: Sequence[str] = ()


@endpoint("form", "viewer")
def form(ask: Ask, request: FormRequest) -> Form:
    """From a pasted request, else from a case."""
    if request.text is not None:
        return playground.from_request(request.text)
    return playground.from_case(ask.standing(request.refs).case)


class PlayRequest(Context):
    form: Form
    original: Form
    """What the form started as."""
    focus: Annotated[int, Meta(ge=0)]
    id: str = ""
    """The original's, if it is a case."""


class Side(Message):
    keys: Sequence[str]
    answer: PredictionView | None
    is_recorded: bool


class Played(Message):
    problems: list[str]
    now: Side | None
    before: Side | None


class Play(Message):
    state_problem: str | None
    questions: list[Played]
    request: str
    is_busy: bool


@endpoint("play", "viewer")
def play(ask: Ask, request: PlayRequest) -> Play:
    draft = playground.read(request.form)
    original = replace(playground.read(request.original).case, id=request.id)
    focus = draft.names[request.focus] if request.focus < len(draft.names) else None
    names = sorted(draft.case.questions, key=lambda name: name != focus)[:_PREDICTED]
    before = {name: Decision(original, name) for name in names if name in original.questions}
    same = {name for name in before if input_key(original, name) == input_key(draft.case, name)}
    now = {name: before[name] if name in same else Decision(draft.case, name) for name in names}
    model, viewer = ask.live_models[0], ask.page + PLAYING
    wanted = [side[name] for name in names for side in (now, before) if name in side]
    withheld = _WITHHELD if ask.sight != FULL else _CHECKED if _is_being_checked(ask, draft.case, original) else None
    if withheld is None:
        answers = model.answers(viewer, wanted)
    else:
        answers = model.answers(viewer, [])
        answers |= {answer_key(its): Prediction(its.case.id, its.question, error=withheld) for its in wanted}

    def side(decisions: dict[str, Decision], name: str | None) -> Side | None:
        if name not in decisions:
            return None
        decision = decisions[name]
        answer = answers.get(answer_key(decision))
        recorded = None if answer else ask.app.recorded(decision)
        shown = answer or recorded
        return Side(decision.case.questions[name].keys, prediction_view(shown) if shown else None, bool(recorded))

    questions = [
        Played(problems, side(now, name), None if name in same else side(before, name))
        for name, problems in zip(draft.names, draft.problems, strict=True)
    ]
    return Play(draft.state_problem, questions, draft.request(), model.owes(viewer))


def _is_being_checked(ask: Ask, *cases: Case) -> bool:
    states = {case.state_digest for case in cases}
    awaited = ask.dataset.standings(address for address, _ in spot_checks.awaited(ask.dataset))
    return any(its.case.state_digest in states for its in awaited)


@endpoint("play_tokens", "viewer")
def play_tokens(ask: Ask, request: PlayRequest) -> TokensView | None:
    """A request of its own, so that neither a tokenizer nor a model waits for the other."""
    draft, settings = playground.read(request.form), ask.settings()
    name = draft.names[request.focus] if request.focus < len(draft.names) else None
    cases = [draft.case, playground.read(request.original).case]
    made = (
        ask.app.tokens.call(views.of_questions, settings, case, [name])[0] if name and name in case.questions else None
        for case in cases
    )
    return tokens_view(ask.viewer, settings, ask.live_models[0].status, made, content_of(draft.case))


class Keep(OfCases):
    """`refs` has the case that it was made from, if any."""

    form: Form
    id: Annotated[str, Meta(pattern=r"^\w{8,64}\Z")]
    """The action's, so that sending it twice is harmless."""
    name: str
    split: str


class Kept(Changed):
    ref: str
    ids: list[str]
    losses: list[str]


@endpoint("keep", "labeler", writes=True)
def keep(ask: Ask, request: Keep) -> Kept:
    ask.require_full_sight("keep new cases")  # A copy of a hidden decision would get a prediction.
    draft = playground.read(request.form)
    if draft.state_problem or None in draft.names or any(draft.problems) or not draft.names:
        raise KevuiError("Mend what is marked in red first. A case needs at least one question.")
    case = replace(draft.case, id=request.name.strip(), split=ask.dataset.files.split_named(request.split))
    original = ask.standing(request.refs).stored if request.refs else None
    entries, losses = new_cases.keep(ask.dataset, ask.viewer.author, case, request.id, original)
    addresses = [ask.dataset.ledger.address_of(entry) for entry in entries]
    kept = ask.dataset.standing(addresses[0]).case.questions
    if any(its.is_column and its.typed() != case.questions.get(name, its).typed() for name, its in kept.items()):
        losses = [*losses, _SHARED]
    return Kept(*ask.after(addresses), ref_of(addresses[0]), [entry.case for entry in entries], losses)
