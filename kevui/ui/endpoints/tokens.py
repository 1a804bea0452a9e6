"""The Tokens tab. A reply with `isBusy` is part of an answer, and the page asks again."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from kevui.analysis import alignment, variations
from kevui.analysis.figures import decision as figures
from kevui.analysis.figures.lengths import histogram
from kevui.app import experiments
from kevui.app.loaded_model import Trial
from kevui.app.model_tasks import Experiment
from kevui.decision import Distribution, Json, digest
from kevui.errors import KevuiError
from kevui.models.cache import input_key
from kevui.ui.endpoints.base import Ask, Later, endpoint
from kevui.workspace.tokens import views
from kevui.workspace.tokens.python_snippet import python_for
from kevui.workspace.tokens.survey import survey


@endpoint("tokens", "viewer", blind=True)
def tokens(ask: Ask) -> Json:
    """With no `questions` it needs no tokenizer, so it can say what the settings are even when they do not work."""
    settings, case = ask.settings(), ask.standings[0].case
    names = [name for name in ask["questions"] if name in case.questions]
    made = ask.app.tokens.call(views.of_questions, settings, case, names, _reach(ask)) if names else []
    return ask.viewer.tokens(settings, ask.live_models[0].status, made) | {"fingerprint": case.fingerprint()}


@endpoint("packed", "viewer", blind=True)
def packed(ask: Ask) -> Json:
    if ask.settings().layout != "kev" or not ask.standings[0].case.questions:
        raise KevuiError("Only the kev layout packs a case, and only one that has questions.")
    return ask.app.tokens.call(views.packed, ask.settings(), ask.standings[0].case, _reach(ask))


@endpoint("chart", "viewer")
def chart(ask: Ask) -> Json:
    """Drawn from the numbers that the page shows, so that the two cannot disagree."""
    standing, name = ask.decision()
    question, given = standing.case.questions[name], [ask["gold"], *ask["predicted"]]
    if any(p and len(p) != len(question.keys) for p in given):
        raise KevuiError("The question has changed in the file.")
    gold, *predicted = (p and Distribution(dict(zip(question.keys, p, strict=True))) for p in given)
    return figures.prediction_against_gold(question, gold, list(zip(ask["names"], predicted, strict=True)))


@endpoint("compare", "viewer")
def compare(ask: Ask) -> Json:
    standing, question = ask.decision()
    other = alignment.pasted_ids(ask["ids"]) if ask.get("ids") is not None else ask.settings("other")
    settings = ask.settings()
    can_pack = settings.layout == "kev" and (isinstance(other, list) or other.layout == "kev")
    is_packed = can_pack and bool(ask.get("packed"))
    compared = ask.app.tokens.call(views.comparison, settings, other, standing.case, None if is_packed else question)
    return compared | {"isPacked": is_packed}


@endpoint("compare_answers", "viewer")
def compare_answers(ask: Ask) -> Json:
    standing, question = ask.decision()
    sides, model = [ask.settings(), ask.settings("other")], ask.live_models[0].status
    can_answer = model.phase != "cancelled" and not ask.viewer.sight.hides(standing, question)
    if not can_answer or not all(experiments.can_read(model.settings, s) for s in sides):
        return {"answers": []}
    run = _experiment(ask, repr(sides), lambda: experiments.comparison_trials(standing.case, question, sides))
    return _progress(ask, run) | {"answers": list(map(ask.viewer.prediction, run.answers))}


@endpoint("salience", "viewer")
def salience(ask: Ask) -> Json:
    """Each part's `span` is in the text that the layout on screen makes of the state."""
    standing, question = ask.decision()
    case = standing.case
    run = _experiment(ask, "salience", lambda: experiments.salience_trials(case, question))
    effects = experiments.salience(variations.parts_of(case.state), run.answers)
    spans = ask.app.tokens.call(views.places, ask.settings(), case.state) if effects else []
    top = run.answers[0].probabilities if run.answers else None
    return _progress(ask, run) | {
        "top": top and case.questions[question].keys.index(top.top),
        "parts": [effect | {"span": span} for effect, span in zip(effects, spans, strict=False)],
    }


@endpoint("order", "viewer")
def order(ask: Ask) -> Json:
    standing, question = ask.decision()
    status = ask.live_models[0].status
    if status.phase == "finding":
        raise Later
    run = _experiment(ask, "order", lambda: experiments.order_trials(standing.case, question, status.settings))
    if not run.is_over:
        return _progress(ask, run)
    answers, summary = experiments.order_sensitivity(run.answers)
    return (
        _progress(ask, run)
        | summary
        | {"figure": figures.order_sensitivity(standing.case.questions[question], answers)}
    )


@endpoint("survey", "viewer")
def survey_split(ask: Ask) -> Json:
    job = ask.app.jobs.ask(ask.dataset, ask.dataset.version(), survey, ask["split"] or None, ask.settings())
    if job.result is None:
        return {"isBusy": True, "progress": job.progress}
    lengths = job.result.lengths
    return lengths.summary() | {"counts": list(job.result.counts.items()), "figure": histogram(lengths)}


@endpoint("python", "viewer")
def python(ask: Ask) -> Json:
    """The model is named where the tokens are its own, because a checkpoint has settings that no option gives."""
    (standing, question), settings, status = ask.decision(), ask.settings(), ask.live_models[0].status
    model = status.name if status.settings and status.settings.layout == settings.layout else None
    if model and status.settings and settings.tokenizer == status.settings.tokenizer:
        settings = replace(settings, tokenizer=None)
    if ask.app.tokens.call(views.is_stand_in, ask.settings()):
        raise KevuiError("These are a stand-in tokenizer's ids, which no command makes. Name Kev's own tokenizer.")
    path = ask.viewer.name(str(ask.dataset.source.folder / standing.address.file))
    asked = None if ask.get("packed") else question
    return python_for(path, ask.dataset.format, standing, asked, model and ask.viewer.name(model), settings)


def _experiment(ask: Ask, kind: str, trials: Callable[[], Sequence[Trial]]) -> Experiment:
    """The model reads the tokens that are on the screen, if it can. Otherwise it reads its own."""
    (standing, question), model, settings = ask.decision(), ask.live_models[0], ask.settings()
    if ask.viewer.sight.hides(standing, question):
        raise KevuiError("This would show the model's answer. Give your own independent answer first, in Review.")
    shown = settings if experiments.can_read(model.status.settings, settings) else None
    key = digest(kind, input_key(standing.case, question), repr(shown))

    def as_shown() -> list[Trial]:
        return [trial._replace(settings=trial.settings or shown) for trial in trials()]

    return model.experiment(key, as_shown, page=ask.page, cancel=bool(ask.get("cancel")))


def _reach(ask: Ask) -> int:
    """How many times the usual number of cut tokens the page wants."""
    return max(int(ask.get("reach", 1)), 1)


def _progress(ask: Ask, run: Experiment) -> dict[str, Json]:
    done, is_as_shown = len(run.answers), experiments.can_read(ask.live_models[0].status.settings, ask.settings())
    return {"isBusy": not run.is_over, "progress": [done, len(run.trials)], "isAsShown": is_as_shown}
