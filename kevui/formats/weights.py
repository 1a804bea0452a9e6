"""Gold as files hold it: weights by key, weights in a list, or one label."""

from kevui.decision import Distribution, Json, Question, as_text
from kevui.errors import KevuiError, Unreadable
from kevui.formats.base import Findings
from kevui.formats.values import kind_of, number, quote

_NUMBERS = frozenset([int, float])


def read_weights(question: Question, raw: Json, findings: Findings) -> Distribution:
    """Gold from `{key: weight}`. A missing key weighs 0."""
    if isinstance(raw, list):
        gold = read_weight_list(question, raw, findings)
        findings.error("weights-list", "The trainer needs weights by key, not a list. Key them.", question.id)
        return gold
    if not isinstance(raw, dict):
        raise Unreadable("bad-gold", f"The weights are {kind_of(raw)}. Give them as {{key: weight}}.")
    if tuple(raw) == question.keys and _NUMBERS.issuperset(map(type, raw.values())):
        try:  # Nearly every gold is this plain.
            return Distribution(raw)
        except (KevuiError, OverflowError):
            pass
    weights = dict.fromkeys(question.keys, 0.0)
    for spelling, value in raw.items():
        key, weight = question.key(spelling), _weight(question, value, findings)
        if key is not None:
            weights[key] += weight
            if key != spelling:
                message = f"The trainer does not read the key {quote(spelling)}. Write `{key}`."
                findings.error("noul-key", message, question.id)
        elif value is not None:
            report = findings.error if weight else findings.warning
            report("unknown-key", f"Gold has weight {weight:g} under {_unknown(question, spelling)}", question.id)
    return _distribution(weights)


def read_weight_list(question: Question, raw: Json, findings: Findings) -> Distribution:
    """Gold from one weight for each option, in key order."""
    if not isinstance(raw, list):
        raise Unreadable("bad-gold", f"The weights are {kind_of(raw)}. Give them as a list, in option order.")
    if len(raw) != len(question.keys):
        counts = f"Gold has {len(raw)} weights for {len(question.keys)} options."
        raise Unreadable("weight-count", f"{counts} Give one weight for each option.")
    return _distribution({k: _weight(question, v, findings) for k, v in zip(question.keys, raw, strict=True)})


def read_label(question: Question, label: Json) -> Distribution:
    """Gold from one answer."""
    key = label_key(question, label)
    if key is None:
        raise Unreadable("unknown-key", f"The label is {_unknown(question, label)}")
    return Distribution.hard(question.keys, key)


def label_key(question: Question, label: Json) -> str | None:
    """The key that a label names, whether it is text, a boolean or a number."""
    if key := question.key(as_text(label)) or question.key(str(label)):
        return key
    index = number(label)
    if index is None or not index.is_integer():
        return None
    if question.type == "noul":
        return {0: "false", 1: "true"}.get(int(index))
    return question.key(str(int(index)))


def check_label(question: Question, label: Json, gold: Distribution, findings: Findings) -> None:
    """Report a label that its own weights contradict. A tie is no fault."""
    key = label_key(question, label)
    if key is None or gold[key] < gold[gold.top] - 1e-9:
        message = f"The label is {quote(label)}, but the weights favour {quote(gold.top)}. Correct one of them."
        findings.warning("label-mismatch", message, question.id)


def native_label(question: Question, key: str) -> Json:
    """A key in JSON's own types: a boolean for noul and an integer for score."""
    if question.type == "noul":
        return key == "true"
    return int(key) if question.type == "score" else key


def label_like(question: Question, key: str, old: Json) -> Json:
    """A key in the style of the label that it replaces."""
    if not isinstance(old, str):
        return native_label(question, key)
    if question.type == "noul" and old.lower() in ("yes", "no"):
        return "yes" if key == "true" else "no"
    return key


def weights_like(question: Question, gold: Distribution, old: Json) -> Json:
    """Weights in the order and spelling of those that they replace."""
    if isinstance(old, list) and len(old) == len(gold):
        return list(gold.values())
    written: dict[str, Json] = {}
    left = dict(gold)
    for spelling, value in old.items() if isinstance(old, dict) else ():
        if (key := question.key(spelling)) in left:
            written[spelling] = left.pop(key)
        elif value is None or number(value) == 0:  # Under a stray key, anything else would spoil the gold.
            written[spelling] = value
    return written | left


def _weight(question: Question, value: Json, findings: Findings) -> float:
    if value is None:
        cause = "If Arrow padded the row with another row's option, take that out. Otherwise write 0."
        findings.error("null-weight", f"The trainer fails on a null weight. {cause}", question.id)
        return 0.0
    weight = number(value)
    if weight is None or weight < 0:
        raise Unreadable("bad-weight", f"The weight {quote(value)} is not a number, 0 or more. Correct the gold.")
    if isinstance(value, str):
        findings.warning("text-weight", "A weight is written as text. Write it as a number.", question.id)
    return weight


def _distribution(weights: dict[str, float]) -> Distribution:
    total = sum(weights.values())
    if total == 0:
        raise Unreadable("zero-gold", "The options' weights sum to 0, which says nothing. Label the question.")
    if number(total) is None:
        raise Unreadable("bad-weight", "The weights are too large to add up. Correct the gold.")
    return Distribution(weights)


def _unknown(question: Question, spelling: Json) -> str:
    return f"{quote(spelling)}, which is not among the keys {quote(question.keys[:30])}. Correct the gold."
