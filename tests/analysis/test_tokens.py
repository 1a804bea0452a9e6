import pytest

import kevui
from tests.support.checkpoints import BERT
from tests.support.rows import QUESTIONS, nested_row, write

TEAM = {"team": QUESTIONS["team"]}
ALIKE = {f"the same opening words, then option {n}": None for n in range(77)}


def codes(tmp_path, state, questions=TEAM, **options):
    data = kevui.open(write(tmp_path / "train.jsonl", [nested_row("a", state, questions, {})]))
    findings = data.check(layout="laya", tokenizer=BERT, **options)
    assert all((finding.case, finding.question, finding.line) == ("a", "team", 1) for finding in findings)
    return {finding.code for finding in findings}


@pytest.mark.parametrize(
    ("state", "questions", "expected"),
    [
        ("A plain state.", TEAM, set()),
        ("word " * 600 + "refund", TEAM, {"state-cut"}),
        (["word " * 600, "refund"], TEAM, {"state-cut", "train-serve-skew"}),
        ("s", {"team": TEAM["team"] | {"option_order": [2, 1, 0]}}, {"train-serve-skew"}),
        ("s", {"team": TEAM["team"] | {"criteria": {"a": "long " * 60, "b": None}}}, {"option-cut"}),
        ("s", {"team": TEAM["team"] | {"criteria": ALIKE}}, {"option-cut", "options-identical"}),
        ("one [SEP] two", TEAM, {"forged-marker"}),
        ("one [MASK] two", TEAM, set()),
        ("a teapot 🫖", TEAM, {"unknown-tokens"}),
        ("half \ud83d", TEAM, {"refused"}),
    ],
    ids=lambda value: "-".join(sorted(value)) if isinstance(value, set) else "",
)
def test_what_laya_does_silently_is_found(tmp_path, state, questions, expected):
    assert codes(tmp_path, state, questions) == expected
