import json

import pytest

import kevui
from tests.support.rows import QUESTIONS, compact, faults, nested_row, split_row, write
from tests.support.styles import STYLES


def found(tmp_path, *rows):
    return faults(kevui.open(write(tmp_path / "train.jsonl", rows)))


@pytest.mark.parametrize("dumps", [compact, json.dumps])
@pytest.mark.parametrize("style", STYLES)
def test_a_key_twice_in_a_question_is_an_error_in_every_style(tmp_path, style, dumps):
    rows = [dumps(STYLES[style](id, QUESTIONS["team"], [0.0, 1.0, 0.0])) for id in "ab"]
    key = {"options/": '"question"', "laya/split": '\\"type\\"'}.get(style, '"type"')
    (finding,) = found(tmp_path, rows[0], rows[1].replace(key, f"{key}:0,{key}", 1))
    assert (finding.code, finding.severity, finding.line, finding.case) == ("duplicate-key", "error", 2, "b")


@pytest.mark.parametrize(
    ("row", "old", "new", "message"),
    [
        (nested_row("a"), '"other":null', '"depot":null', '"questions.team.criteria" has the key "depot"'),
        (split_row("a"), '\\"other\\":0.0', '\\"depot\\":0.0', '"gold.team.probabilities" has the key "depot"'),
        (split_row("a", [{"x": 1, "y": 2}]), '\\"y\\"', '\\"x\\"', '"state.0" has the key "x"'),
        (nested_row("a", x=1, y=":"), '"y":":"', '"\\u0078":"\\u003a"', 'The row has the key "x"'),
        (nested_row("a", x=float("nan"), y="\ud800"), '"y"', '"x"', 'The row has the key "x"'),
    ],
)
def test_the_finding_names_the_key_and_its_place(tmp_path, row, old, new, message):
    assert message in found(tmp_path, compact(row).replace(old, new))[-1].message


def test_text_that_only_looks_like_a_repeat_is_none(tmp_path):
    assert (
        found(tmp_path, compact(nested_row("a", '{"x":1,"x":2}', note="\ud800:")).replace('00:"', '00\\u003a"')) == []
    )
