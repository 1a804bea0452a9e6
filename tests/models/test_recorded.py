import json

import pytest

import kevui
from tests.support.rows import PUBLIC, QUESTIONS, needs_public_data, write

OWN = "python:tests.support.own_model:sections"


def test_predicts_own_output_plays_back(train, small_laya, tmp_path, cli):
    live = cli("predict", train, "--model", small_laya)
    assert "Predicted 9 of 9 decisions" in live.err
    (tmp_path / "p.jsonl").write_text(live.out)
    assert cli("predict", train, "--model", f"recorded:{tmp_path / 'p.jsonl'}").lines == live.lines


@needs_public_data
def test_a_list_of_decisions_plays_back_in_key_order(cli):
    file = PUBLIC / "samples" / "laya-split.predictions.json"
    lines = cli("predict", PUBLIC / "samples" / "laya-split.jsonl", "--model", f"recorded:{file}").lines
    expected = [pytest.approx(decision["p"], abs=1e-3) for decision in json.loads(file.read_text())["decisions"]]
    assert [list(line["probabilities"].values()) for line in lines] == expected


def test_what_is_missing_or_does_not_fit_is_an_error_line_and_never_a_guess(train, tmp_path, cli):
    recorded = [
        {"case": "a", "question": "refund", "probabilities": {"true": 0.7, "false": 0.29}},
        {"case": "a", "question": "team", "probabilities": {"billing": 0.5, "sales": 0.5}},
        *({"case": "a", "question": "urgency", "p": p} for p in ([1, 0, 0], [0, 1, 0])),
    ]
    lines = cli("predict", train, "--model", f"recorded:{write(tmp_path / 'p.jsonl', recorded)}").lines
    assert list(lines[0]["probabilities"].items()) == [
        ("false", pytest.approx(29 / 99)),
        ("true", pytest.approx(70 / 99)),
    ]
    assert [
        cause in line["error"] for line, cause in zip(lines[1:], ["sales", "different", "no prediction"], strict=False)
    ] == [True] * 3


@pytest.mark.parametrize(("rows", "cause"), [([], "empty"), (["{", "{}"], "Line 1"), ([{"a": 1}], "does not hold")])
def test_a_file_that_is_no_recording_is_refused(train, tmp_path, cli, rows, cause):
    result = cli("predict", train, "--model", f"recorded:{write(tmp_path / 'p.jsonl', rows)}")
    assert result.code == 2 and cause in result.err


def row(state, id=None, instructions="The customer wants money back."):
    questions = {"refund": QUESTIONS["refund"] | {"instructions": instructions, "label": True}}
    return {"state": state, "questions": questions, "_meta": {"id": id} if id else {}}


def answered(path, recording):
    return [answer.error is None for answer in kevui.open(path).predict(f"recorded:{recording}")]


def test_a_prediction_follows_its_input_and_reaches_no_other(tmp_path, cli):
    train = write(tmp_path / "data" / "train.jsonl", [row("one"), row("two"), row("three", "x"), row("four", "y")])
    write(tmp_path / "data" / "test.jsonl", [row("five"), row("six", "x")])
    lines = cli("predict", train, "--model", OWN).lines
    recording = write(tmp_path / "p.jsonl", [line | {"probabilities": [1, n]} for n, line in enumerate(lines)])
    assert answered(train.parent, recording) == [True] * 4 + [False] * 2
    write(train, [row("two"), row("one"), row("three, edited", "x"), row("four", "y", "Reworded.")])
    two, one, *changed = kevui.open(train).predict(f"recorded:{recording}")
    assert (one.probabilities["true"], two.probabilities["true"]) == (0, 0.5)
    assert ["another state or question" in answer.error for answer in changed] == [True, True]


def test_the_input_that_users_have_recorded_keeps_its_digest(tmp_path):
    recording = write(
        tmp_path / "p.jsonl", [{"case": "z", "question": "refund", "p": [1, 0], "input": "1-7edd6858384b68dc7efe"}]
    )
    assert answered(write(tmp_path / "train.jsonl", [row({"to": "東京"})]), recording) == [True]


@pytest.mark.parametrize(
    ("split", "in_train", "in_test"),
    [
        (None, ["alone", "twin"], ["twin"]),
        ("train", ["alone", "twin", "both"], ["twin"]),
        ("test", ["twin"], ["twin", "both"]),
    ],
)
def test_a_line_with_no_input_counts_only_where_its_id_can_mean_nothing_else(tmp_path, split, in_train, in_test):
    train = [row("1"), row("2", "alone"), row("3", "twin"), row("4", "both"), row("5", "again"), row("6", "again")]
    write(tmp_path / "data" / "train.jsonl", train)
    write(tmp_path / "data" / "test.jsonl", [row("7"), row("3", "twin"), row("8", "both")])
    ids = ("line-1", "alone", "twin", "both", "again", "again#2")
    whole = {"split": split, "decisions": [{"case_id": id, "question": "refund", "p": [1, 0]} for id in ids]}
    answers = kevui.open(tmp_path / "data").predict(f"recorded:{write(tmp_path / 'p.json', [whole])}")
    assert [answer.case for answer in answers if answer.probabilities] == in_train + in_test
