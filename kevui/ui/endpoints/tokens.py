"""The Tokens tab. A reply with `isBusy` is part of an answer, and the page asks again. So it does after a null."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Annotated

from msgspec import Meta, Struct, field

from kevui.analysis import alignment, variations
from kevui.analysis.figures import decision as figures
from kevui.analysis.figures.lengths import histogram
from kevui.app.models import experiments
from kevui.app.models.loaded_model import Trial
from kevui.app.models.model_tasks import Experiment
from kevui.decision import Distribution, digest
from kevui.errors import KevuiError
from kevui.models.cache import input_key
from kevui.storage.gold.standing import CaseStanding
from kevui.ui.endpoints.base import Ask, endpoint
from kevui.ui.message import Busy, Figure, Message, OfCases, OfSplit, TokenSettings
from kevui.ui.views.cases import content_of
from kevui.ui.views.models import PredictionView, TokensView, prediction_view, tokens_view
from kevui.workspace.tokens import views
from kevui.workspace.tokens.python_snippet import python_for
from kevui.workspace.tokens.survey import survey

_CHANGED = "The question has changed in the file."


class OfTokens(OfCases):
    questions: Sequence[str] = ()
    reach: Annotated[int, Meta(ge=1)] = 1
    """How many times the usual number of cut tokens the page wants."""


@endpoint("tokens", "viewer", blind=True)
def tokens(ask: Ask, request: OfTokens) -> TokensView | None:
    """With no `questions` it needs no tokenizer, so it can say what the settings are even when they do not work."""
    settings, case = ask.settings(), ask.standing(request.refs).case
    names = [name for name in request.questions if name in case.questions]
    made = ask.app.tokens.call(views.of_questions, settings, case, names, request.reach) if names else []
    return tokens_view(ask.viewer, settings, ask.live_models[0].status, made, content_of(case))


@endpoint("packed", "viewer", blind=True)
def packed(ask: Ask, request: OfTokens) -> views.EncodingView | None:
    settings, case = ask.settings(), ask.standing(request.refs).case
    if settings.layout != "kev" or not case.questions:
        raise KevuiError("Only the kev layout packs a case, and only one that has questions.")
    return ask.app.tokens.call(views.packed, settings, case, request.reach)


class OfDecision(OfCases):
    question: str
    packed: bool = False
    """Whether the whole case is meant, where the layout packs it."""
    cancel: bool = False
    """Stops an experiment."""


class Chart(OfDecision, kw_only=True):
    gold: list[float] | None
    predicted: list[list[float] | None]
    names: list[str]


@endpoint("chart", "viewer")
def chart(ask: Ask, request: Chart) -> Figure:
    """Drawn from the numbers that the page shows, so that the two cannot disagree."""
    question, given = _standing(ask, request).case.questions[request.question], [request.gold, *request.predicted]
    if any(p and len(p) != len(question.keys) for p in given):
        raise KevuiError(_CHANGED)
    gold, *predicted = (Distribution(dict(zip(question.keys, p, strict=True))) if p else None for p in given)
    return figures.prediction_against_gold(question, gold, list(zip(request.names, predicted, strict=False)))


class Compare(OfDecision):
    other: TokenSettings = field(default_factory=dict)
    ids: str | None = None
    """Pasted, in place of the tokens that the `other` settings make."""


@endpoint("compare", "viewer")
def compare(ask: Ask, request: Compare) -> views.Comparison | None:
    case = _standing(ask, request).case
    other = ask.settings(request.other) if request.ids is None else alignment.pasted_ids(request.ids)
    settings = ask.settings()
    is_packed = request.packed and settings.layout == "kev" and (isinstance(other, list) or other.layout == "kev")
    return ask.app.tokens.call(views.comparison, settings, other, case, None if is_packed else request.question)


class Trials(Busy):
    """How far an experiment has come."""

    is_as_shown: bool
    """Whether the model reads the tokens that are on the screen."""


class Answers(Trials):
    answers: list[PredictionView]


@endpoint("compare_answers", "viewer")
def compare_answers(ask: Ask, request: Compare) -> Answers | None:
    standing, question = _standing(ask, request), request.question
    sides, model = [ask.settings(), ask.settings(request.other)], ask.live_models[0].status
    can_answer = model.phase != "cancelled" and not ask.viewer.sight.hides_predictions(standing, question)
    if not can_answer or not all(experiments.can_read(model.settings, s) for s in sides):
        return Answers(False, (0, 0), False, [])
    run = _run(
        ask, request, standing, repr(sides), lambda: experiments.comparison_trials(standing.case, question, sides)
    )
    return Answers(*_progress(ask, run), list(map(prediction_view, run.answers)))


class Effect(Message):
    place: str
    text: str
    moved: float | None
    lost: float | None
    error: str | None
    span: tuple[int, int]
    """In the text that the layout on screen makes of the state."""


class Salience(Trials):
    top: int | None
    parts: list[Effect]


@endpoint("salience", "viewer")
def salience(ask: Ask, request: OfDecision) -> Salience | None:
    standing = _standing(ask, request)
    case, question = standing.case, request.question
    run = _run(ask, request, standing, "salience", lambda: experiments.salience_trials(case, question))
    effects = experiments.salience(variations.parts_of(case.state), run.answers)
    spans = ask.app.tokens.call(views.places, ask.settings(), case.state) if effects else []
    whole = run.answers[0].probabilities if run.answers else None
    top = case.questions[question].keys.index(whole.top) if whole else None
    parts = [Effect(**effect, span=span) for effect, span in zip(effects, spans, strict=False)]
    return Salience(*_progress(ask, run), top, parts)


class Orders(Trials):
    others: int
    moved: float
    flips: int
    figure: Figure


@endpoint("order", "viewer")
def order(ask: Ask, request: OfDecision) -> Orders | Trials | None:
    standing, status = _standing(ask, request), ask.live_models[0].status
    case, question = standing.case, request.question
    if status.phase == "finding":
        return None
    run = _run(ask, request, standing, "order", lambda: experiments.order_trials(case, question, status.settings))
    if not run.is_over:
        return Trials(*_progress(ask, run))
    answers, summary = experiments.order_sensitivity(run.answers)
    return Orders(*_progress(ask, run), **summary, figure=figures.order_sensitivity(case.questions[question], answers))


class SurveyView(Struct):
    """The fields of `Lengths.summary` keep the names that `kevui stats` prints."""

    limit: int | None
    longest: int | None
    fits_99: int | None
    head_needed: int | None
    limits: list[dict[str, int]]
    counts: list[tuple[str, int]]
    figure: Figure


@endpoint("survey", "viewer")
def survey_split(ask: Ask, request: OfSplit) -> SurveyView | Busy | None:
    job = ask.app.jobs.ask(ask.dataset, ask.dataset.version(), survey, request.split or None, ask.settings())
    if job.result is None:
        return Busy(True, job.progress)
    lengths = job.result.lengths
    return SurveyView(**lengths.summary(), counts=list(job.result.counts.items()), figure=histogram(lengths))


@endpoint("python", "viewer")
def python(ask: Ask, request: OfDecision) -> str | None:
    """The model is named where the tokens are its own, because a checkpoint has settings that no option gives."""
    standing, settings, status = _standing(ask, request), ask.settings(), ask.live_models[0].status
    if ask.app.tokens.call(views.is_stand_in, settings):
        raise KevuiError("These are a stand-in tokenizer's ids, which no command makes. Name Kev's own tokenizer.")
    model = status.name if status.settings and status.settings.layout == settings.layout else None
    if model and status.settings and settings.tokenizer == status.settings.tokenizer:
        settings = replace(settings, tokenizer=None)
    path = ask.viewer.name(str(ask.dataset.source.folder / standing.address.file))
    asked = None if request.packed else request.question
    return python_for(path, ask.dataset.format, standing, asked, model and ask.viewer.name(model), settings)


def _standing(ask: Ask, request: OfDecision) -> CaseStanding:
    standing = ask.standing(request.refs)
    if request.question not in standing.case.questions:
        raise KevuiError(_CHANGED)
    return standing


def _run(
    ask: Ask, request: OfDecision, standing: CaseStanding, kind: str, trials: Callable[[], Sequence[Trial]]
) -> Experiment:
    """The model reads the tokens that are on the screen, if it can. Otherwise it reads its own."""
    model, settings = ask.live_models[0], ask.settings()
    if ask.viewer.sight.hides_predictions(standing, request.question):
        raise KevuiError("This would show the model's answer. Give your own answer first, in Review.")
    shown = settings if experiments.can_read(model.status.settings, settings) else None
    key = digest(kind, input_key(standing.case, request.question), repr(shown))

    def as_shown() -> list[Trial]:
        return [trial._replace(settings=trial.settings or shown) for trial in trials()]

    return model.experiment(key, as_shown, page=ask.page, cancel=request.cancel)


def _progress(ask: Ask, run: Experiment) -> tuple[bool, tuple[int, int], bool]:
    """The fields of `Trials`."""
    is_as_shown = experiments.can_read(ask.live_models[0].status.settings, ask.settings())
    return not run.is_over, (len(run.answers), len(run.trials)), is_as_shown
