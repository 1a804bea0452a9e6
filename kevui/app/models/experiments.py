"""What takes several predictions to find out: salience, order sensitivity and comparisons."""

from collections.abc import Sequence
from dataclasses import replace

from kevui.analysis import variations
from kevui.analysis.variations import Part
from kevui.app.models.loaded_model import Trial
from kevui.decision import Case, Distribution, Json, Question
from kevui.errors import KevuiError
from kevui.layouts.base import Settings
from kevui.models.base import Decision, Prediction


def salience_trials(case: Case, question: str) -> list[Trial]:
    """The whole state first, then the state without each part."""
    states = [case.state, *(part.taken_from(case.state) for part in variations.parts_of(case.state))]
    return [_trial(case, state, case.questions[question]) for state in states]


def salience(parts: Sequence[Part], answers: Sequence[Prediction]) -> list[dict[str, Json]]:
    """For each part that has its answer: how far the prediction moved, and how much its top option lost."""
    whole = _required(answers[0]) if answers else None
    effects = []
    for part, answer in zip(parts, answers[1:], strict=False):
        assert whole is not None
        without = answer.probabilities
        effects.append(
            {
                "place": ".".join(map(str, part.path)),
                "text": " ".join(part.text[:400].split())[:160],
                "moved": without and variations.distance(whole, without),
                "lost": without and whole[whole.top] - without[whole.top],
                "error": answer.error,
            }
        )
    return effects


def order_trials(case: Case, question: str, of_model: Settings | None) -> list[Trial]:
    asked = case.questions[question]
    if len(asked.keys) < 2:
        raise KevuiError("The question has one option, and so one order.")
    is_laya = of_model is not None and of_model.layout == "laya"
    orders = variations.orders_of(len(asked.keys))
    return [_trial(case, case.state, variations.reordered(asked, o, follows_option_order=is_laya)) for o in orders]


def order_sensitivity(answers: Sequence[Prediction]) -> tuple[list[Distribution], dict[str, Json]]:
    given, *others = distributions = list(map(_required, answers))
    return distributions, {
        "others": len(others),
        "moved": max(variations.distance(given, other) for other in others),
        "flips": sum(other[other.top] > other[given.top] + 1e-9 for other in others),
    }


def can_read(of_model: Settings | None, settings: Settings) -> bool:
    """Whether the model can be fed these tokens: they are in its own layout and vocabulary."""
    return of_model is not None and (settings.layout, settings.tokenizer) == (of_model.layout, of_model.tokenizer)


def comparison_trials(case: Case, question: str, sides: Sequence[Settings]) -> list[Trial]:
    return [_trial(case, case.state, case.questions[question])._replace(settings=side) for side in sides]


def _trial(case: Case, state: Json, question: Question) -> Trial:
    """With no id, since a model that finds its answers by id would return those of the unchanged case."""
    return Trial(Decision(replace(case, id="", state=state, questions={question.id: question}, gold={}), question.id))


def _required(answer: Prediction) -> Distribution:
    if answer.probabilities is None:
        raise KevuiError(f"The model gives no answer. {answer.error}")
    return answer.probabilities
