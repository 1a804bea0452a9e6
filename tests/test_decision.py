import pytest
from hypothesis import given
from hypothesis import strategies as st

from kevui import Case, Distribution, KevuiError, Question


@given(st.lists(st.floats(0, 1e6), min_size=1, max_size=300).filter(lambda weights: sum(weights) > 0))
def test_rounded_weights_sum_to_one_and_stay_close(weights):
    gold = Distribution({str(n): weight for n, weight in enumerate(weights)})
    rounded = gold.rounded()
    assert sum(round(p * 10**6) for p in rounded.values()) == 10**6
    assert all(abs(rounded[key] - gold[key]) <= 1.001e-6 for key in gold)


@pytest.mark.parametrize("weights", [{"a": 0}, {"a": -1, "b": 2}, {"a": float("nan")}, {"a": float("inf")}])
def test_weights_that_say_nothing_are_refused(weights):
    with pytest.raises(KevuiError, match="finite"):
        Distribution(weights)


def test_a_fingerprint_follows_the_state_and_the_option_order_but_not_the_gold():
    def case(state="s", criteria=("a", "b"), gold=None):
        return Case("id", state, {"q": Question("q", "choice", "Which?", dict.fromkeys(criteria))}, gold or {})

    assert case().fingerprint("q") == case(gold={"q": Distribution({"a": 1})}).fingerprint("q")
    assert len({c.fingerprint("q") for c in (case(), case("other"), case(criteria="ba"))}) == 3
