"""What `benchmarks/fuzz.py` has found."""

from random import Random

import pytest

import kevui
from benchmarks import fuzz
from tests.support.rows import GOLD, gold_on_file, nested_row, read, write


@pytest.mark.parametrize("stray", ["", [], {}, False])
def test_a_stray_key_that_holds_no_weight_does_not_stop_a_save(tmp_path, stray):
    path = write(tmp_path / "train.jsonl", [nested_row("a", gold={"team": GOLD["team"] | {"stray": stray}})])
    data, original = kevui.open(path), path.read_bytes()
    data.label("a", "team", "other"), data.save()
    assert gold_on_file(path, "a", "team") == {"billing": 0, "depot": 0, "other": 1}
    data.undo(), data.save()
    assert path.read_bytes() == original


@pytest.mark.parametrize("row", [{"id": "a", "questions": 0.5}, {"state": 5, "questions": None, "gold": {}}])
def test_rows_with_broken_questions_are_findings_and_no_table(tmp_path, row):
    findings = kevui.open(write(tmp_path / "train.jsonl", [row])).check()
    assert (1, "error") in [(finding.line, finding.severity) for finding in findings]
    table = write(tmp_path / "a.jsonl", [{"id": "a", "text": "A lid", "questions": 2}])
    assert kevui.open(table).case("a").state == "A lid"


RAW = {"place": ["gold", "team"], "text": "{}"}


@pytest.mark.parametrize(
    "damage",
    [
        {"gold": {"depot": 0.5, "billing": 10**400}},
        {"seq": float("inf")},
        {"until": []},
        *({"old": [RAW | its]} for its in ({"depth": "1"}, {"position": 0.5}, {"text": 1}, {"place": []})),
        *({"kind": "new-case", "rows": [row]} for row in ("{", "[]")),
    ],
    ids=lambda damage: str(damage)[:70],
)
def test_an_entry_with_a_value_of_the_wrong_kind_is_a_finding(train, damage):
    kevui.open(train).label("a", "team", "other"), kevui.open(train).label("b", "team", "other")
    (journal,) = (train.parent / ".kevui" / "journal").glob("*.jsonl")
    first, second = read(journal)
    write(journal, [first, second | damage])
    data = kevui.open(train)
    assert [(finding.code, finding.line) for finding in data.check()] == [("journal", 2)]
    assert data.case("a").gold["team"].top == "other" and data.save().written == []


@pytest.mark.parametrize("target", fuzz.TARGETS)
def test_the_fuzzer_still_runs(tmp_path, target):
    """Each target makes its own assertions."""
    fuzz.TARGETS[target](Random(1), tmp_path)
