"""Probabilities that come from outside kevui: a server's reply, or a recorded file."""

from kevui.decision import Distribution, Json, Question
from kevui.errors import KevuiError, Refusal
from kevui.formats.values import number, quote


def weights_in(answer: Json, question: Question) -> Json:
    """From a System One answer, which gives a noul as the probability of yes."""
    yes = number(answer.get("noul"))
    return [1 - yes, yes] if question.type == "noul" and yes is not None else answer.get("probabilities")


def distribution(question: Question, given: Json, source: str) -> Distribution:
    """From weights by key in any order, or in a list in key order. Rounded ones are scaled to sum to 1."""
    if isinstance(given, list) and len(given) == len(question.keys):
        given = dict(zip(question.keys, given, strict=True))
    keyed = {question.key(str(key)): number(p) for key, p in given.items()} if isinstance(given, dict) else {}
    if keyed.keys() != set(question.keys) or len(keyed) != len(given):
        shown = list(given) if isinstance(given, dict) else given
        mismatch = f"{source} gives {quote(shown)}, and the question's keys are {quote(question.keys)}."
        raise Refusal(f"{mismatch} Check that they match.")
    try:
        return Distribution({key: -1.0 if (p := keyed[key]) is None else p for key in question.keys})
    except KevuiError:
        raise Refusal(f"{source} gives {quote(given)}, which are not probabilities. Check the model.") from None
