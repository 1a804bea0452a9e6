"""A gold in words."""

from kevui.decision import Distribution, Question, option_names, shortened

_MOST_SHARES = 6
_LONGEST_NAME = 80


def spoken(question: Question | None, gold: Distribution | None) -> str:
    """Of many shares, those that stand out. `sharesWords` in `words.js` says the same."""
    if gold is None:
        return "no gold"
    names = dict(zip(question.keys, option_names(question), strict=True)) if question else {}
    given = [key for key, p in gold.items() if p]
    named = _leaders(gold) if len(given) > _MOST_SHARES else given
    shares = (
        shortened(names.get(key, key), _LONGEST_NAME) + ("" if gold.is_hard else f" {_weight(gold[key])}")
        for key in named
    )
    return ", ".join(shares) + (f", and {len(given) - len(named):,} more" if len(named) < len(given) else "")


def _leaders(gold: Distribution) -> list[str]:
    """The top key, and the next that neither show as 0.00 nor tie with one that is left out."""
    top, *rest = sorted(gold, key=gold.__getitem__, reverse=True)[: _MOST_SHARES + 1]
    bar = max(0.005, gold[rest[-1]] + 1.5e-6)
    return [top, *(key for key in rest if gold[key] >= bar)]


def _weight(p: float) -> str:
    """Two decimals, or three where they say it exactly."""
    return f"{p:.3f}".removesuffix("0") if f"{p:.6f}".endswith("000") else f"{p:.2f}"
