import json

import pytest

from tests.support.rows import PUBLIC, needs_public_data, write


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
