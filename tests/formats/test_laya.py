import json

import pytest

import kevui
from tests.support.rows import QUESTIONS, compact, nested_row, read, split_row, write


def opened(tmp_path, *rows):
    return kevui.open(write(tmp_path / "train.jsonl", rows))


def corrected(tmp_path, row, question, value):
    data = opened(tmp_path, row)
    data.label("a", question, value)
    data.save()
    return read(tmp_path / "train.jsonl")[0]


def test_string_columns_and_nested_rows_give_the_same_case(tmp_path):
    state = [{"role": "customer", "text": "Hello"}]
    a, b = opened(tmp_path, split_row("a", state), nested_row("b", state)).cases()
    assert (a.state, a.questions, a.gold) == (b.state, b.questions, b.gold)
    assert a.state == state
    assert a.gold["team"] == {"billing": 0.2, "depot": 0.8, "other": 0}


def test_a_nested_state_that_looks_like_json_stays_text(tmp_path):
    assert opened(tmp_path, nested_row("a", '{"x": 1}')).case("a").state == '{"x": 1}'


def test_a_missing_key_weighs_nothing_and_weights_are_divided_by_their_sum(tmp_path):
    case = opened(tmp_path, split_row("a", gold={"team": {"other": 3, "billing": 1}})).case("a")
    assert list(case.gold["team"].items()) == [("billing", 0.25), ("depot", 0), ("other", 0.75)]
    assert "refund" not in case.gold


def test_derived_fields_follow_a_correction_and_evidence_stays(tmp_path):
    row = nested_row("a")
    row["gold"]["urgency"] |= {"label": "0", "score": 1.0, "votes": {"0": 1, "2": 1}, "note": "hm", "type": "score"}
    entry = corrected(tmp_path, row, "urgency", {"1": 1, "2": 3})["gold"]["urgency"]
    derived = {"probabilities": {"0": 0, "1": 0.25, "2": 0.75}, "label": "2", "score": 1.75}
    assert entry == row["gold"]["urgency"] | derived


def test_probability_true_follows_a_correction(tmp_path):
    row = nested_row("a")
    row["gold"]["refund"]["probability_true"] = 0.0
    assert corrected(tmp_path, row, "refund", "yes")["gold"]["refund"]["probability_true"] == 1


def test_a_first_label_goes_into_a_string_column_like_its_neighbours(tmp_path):
    row = {name: value for name, value in split_row("a").items() if name != "gold"}
    gold = corrected(tmp_path, row, "refund", "true")["gold"]
    assert gold == compact({"refund": {"probabilities": {"false": 0.0, "true": 1.0}}})


def test_expected_labels_are_read_and_written_in_their_own_style(tmp_path):
    row = {
        "id": "a",
        "state": "s",
        "questions": QUESTIONS,
        "expected": {"refund": False, "team": "depot", "urgency": 1},
    }
    assert [gold.top for gold in opened(tmp_path, row).case("a").gold.values()] == ["false", "depot", "1"]
    assert corrected(tmp_path, row, "urgency", "2") == row | {"expected": row["expected"] | {"urgency": 2}}


def test_gold_under_meta_is_corrected_where_it_is(tmp_path):
    row = {"state": "s", "questions": QUESTIONS, "_meta": {"id": "a", "gold": nested_row("a")["gold"]}}
    after = corrected(tmp_path, row, "team", "other")
    assert "gold" not in after
    assert after["_meta"]["gold"]["team"]["probabilities"]["other"] == 1


def test_thirds_are_read_and_written_to_sum_to_one(tmp_path):
    assert opened(tmp_path, split_row("a")).case("a").gold["urgency"]["0"] == pytest.approx(1 / 3)
    after = corrected(tmp_path, split_row("a"), "team", {"billing": 0.33, "depot": 0.33, "other": 0.33})
    assert sum(json.loads(after["gold"])["team"]["probabilities"].values()) == pytest.approx(1, abs=1e-12)


def test_option_order_is_the_files(tmp_path):
    keys = ["z", "a", "10", "2"]
    row = nested_row(
        "a", questions={"q": {"type": "choice", "instructions": "?", "criteria": dict.fromkeys(keys)}}, gold={}
    )
    after = corrected(tmp_path, row, "q", "10")
    assert list(after["gold"]["q"]["probabilities"]) == list(after["questions"]["q"]["criteria"]) == keys


def asking(**question):
    return nested_row("a", questions={"q": {"instructions": "?", **question}}, gold={})


def with_entry(**entry):
    return nested_row("a") | {"gold": {"refund": entry}}


@pytest.mark.parametrize(
    ("row", "code"),
    [
        (asking(type="noul", criteria={"yes": "It is", "no": "It is not"}), "noul-criteria"),
        (asking(type="choice"), "bad-question"),
        (asking(type="score", criteria=["low", None]), "null-level"),
        (asking(type="Choice", criteria=["a", "b"]), "type-case"),
        (with_entry(probabilities=[0.2, 0.3, 0.5]), "weight-count"),
        (with_entry(probabilities={"false": 0.5, "true": 0.3, "maybe": 0.2}), "unknown-key"),
        (with_entry(probabilities={"false": 0, "true": 0}), "zero-gold"),
        (with_entry(probabilities={"false": None, "true": 1}), "null-weight"),
        (with_entry(probabilities={"no": 0, "true": 1}), "noul-key"),
        (with_entry(probabilities={"false": -1, "true": 2}), "bad-weight"),
        (with_entry(probabilities={"false": 0.9, "true": 0.1}, label="true"), "label-mismatch"),
        (nested_row("a") | {"expected": {"team": "billing"}}, "label-mismatch"),
        (with_entry(note="later"), "no-probabilities"),
        (nested_row("a", gold={"gone": {"x": 1}}), "unknown-question"),
        (split_row("a") | {"state": "plain text"}, "state-not-json"),
    ],
)
def test_a_fault_is_found_on_its_line(tmp_path, row, code):
    findings = opened(tmp_path, (split_row if isinstance(row["gold"], str) else nested_row)("fine"), row).check()
    assert [(finding.code, finding.line, finding.case) for finding in findings] == [(code, 2, "a")]


@pytest.mark.parametrize(
    "row",
    [
        with_entry(probabilities={"false": 0.5, "true": 0.5}, label="true"),
        asking(type="choice", criteria={"a": {"means": ["x", "y"]}, "b": None}),
        nested_row("a", gold={}),
    ],
    ids=["a tie", "an object as a criterion", "no gold"],
)
def test_what_is_no_fault(tmp_path, row):
    assert opened(tmp_path, row).check() == []


def test_the_first_row_with_an_id_counts(tmp_path):
    data = opened(tmp_path, split_row("a", "first"), split_row("a", "second"))
    assert [case.state for case in data.cases()] == ["first"]
    assert [(finding.code, finding.line) for finding in data.check()] == [("duplicate-id", 2)]


def test_a_nested_row_among_string_columns_is_a_finding(tmp_path):
    findings = opened(tmp_path, split_row("a"), nested_row("b"), split_row("c")).check()
    assert [(finding.code, finding.case) for finding in findings] == [("mixed-style", "b")]


@pytest.mark.parametrize("make", [nested_row, split_row])
@pytest.mark.parametrize(
    ("weights", "first"),
    [({"true": 0.3}, "reads true 1"), ({"false": 2}, "reads false 1"), ({"true": 0}, "drops the question")],
)
def test_a_noul_with_one_key_has_no_gold_and_an_error_with_both_readings(tmp_path, make, weights, first):
    from laya.train import target_from_gold

    data = opened(tmp_path, make("a", gold={"refund": weights}))
    original, (finding,) = (tmp_path / "train.jsonl").read_bytes(), data.check()
    assert (finding.code, finding.severity, data.case("a").gold) == ("noul-one-key", "error", {})
    false, true = target_from_gold({"t": "noul", "crit": None}, {"probabilities": weights})
    assert all(part in finding.message for part in (first, f"false {false:.3g}", f"true {true:.3g}"))
    data.label("a", "refund", "true"), data.save()
    assert data.check() == [] and data.case("a").gold["refund"] == {"false": 0, "true": 1}
    data.undo(), data.save()
    assert (tmp_path / "train.jsonl").read_bytes() == original


def test_a_lone_weight_of_one_stands_only_where_laya_train_cannot_read_it(tmp_path):
    assert opened(tmp_path, split_row("a", gold={"refund": {"true": 1}})).case("a").gold["refund"].top == "true"
    assert opened(tmp_path, nested_row("a", gold={"refund": {"true": 1}})).case("a").gold == {}
    assert opened(tmp_path, nested_row("a", gold={"refund": {"true": 0.3, "false": None}})).case("a").gold == {}


def test_rows_with_and_without_expected_mix_and_then_only_laya_train_reads_them(tmp_path, cli):
    rows = [nested_row(id, id * 9) | {"expected": {}} for id in "ab"]
    result = cli("check", write(tmp_path / "train.jsonl", [*rows, nested_row("c")]))
    assert result.code == 0 and "`laya-evals` needs `expected` in every row" in result.err
