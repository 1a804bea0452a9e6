"""From a table to the trainers' rows, and from any rows back to CSV."""

import csv

import pytest

import kevui
from kevui.formats import TARGETS
from tests.support.rows import nested_row, write
from tests.support.tables import content, labels, saved

ASKED = {
    "team": {"type": "choice", "instructions": "Which team?", "criteria": {"no": "parcels", "=1+1": None, "1.10": "x"}},
    "late": {"type": "noul", "instructions": "Is it late?"},
    "stars": {"type": "score", "instructions": "How good?", "criteria": ["1", "2", "3"]},
}
GOLD = {"team": {"=1+1": 1}, "late": {"false": 0, "true": 1}, "stars": {"1": 1}}
TICKETS = b'text,label\n"The lid, ""new"", leaks",fault\nNo van came,delivery\n'


def lost(conversion):
    return {loss.code for loss in conversion.losses}


@pytest.mark.parametrize("to", TARGETS)
def test_a_table_goes_to_every_trainer_without_its_guidelines(tmp_path, to):
    asked = {
        "type": "choice",
        "instructions": "Which?",
        "guidelines": "SECRET",
        "option_guidelines": {"fault": "SECRET"},
    }
    kevui.open(saved(tmp_path / "a.csv", TICKETS), questions={"label": asked}).convert(out := tmp_path / "b.jsonl", to)
    golds = [[*gold.values()] for case in kevui.open(out).cases() for gold in case.gold.values()]
    assert golds == [[1, 0], [0, 1]] and "SECRET" not in out.read_text()


@pytest.mark.parametrize("out", ["out", "one.csv", "train.csv.gz"])
@pytest.mark.parametrize("state", ['Two\nlines, "東京"', {"subject": "Lid", "body": " It leaks"}])
def test_a_csv_opens_again_as_the_same_cases(tmp_path, state, out):
    write(tmp_path / "in" / "train.jsonl", [nested_row("a", state, ASKED, GOLD) | {"shop": "north"}])
    write(tmp_path / "in" / "test.jsonl", [nested_row("b", state, ASKED, {})])
    assert lost(kevui.open(tmp_path / "in").convert(tmp_path / out, "csv")) <= {"no-gold", "split"}
    assert content(tmp_path / out) == content(tmp_path / "in")
    assert [case.meta["shop"] for case in kevui.open(tmp_path / out).cases()][:1] == ["north"]
    data = kevui.open(tmp_path / out)
    data.label("b", "stars", "2")
    assert len(data.save().written) == 1


def test_what_a_csv_cannot_hold_is_listed_and_no_cell_is_a_formula(tmp_path):
    rows = [
        nested_row("@a", "=HYPERLINK(1)\r\n", ASKED, GOLD | {"late": {"false": 1, "true": 3}}) | {"=x": 1, "y": "+z"},
        nested_row("b", ["a", "list"], ASKED, GOLD),
    ]
    conversion = kevui.open(write(tmp_path / "a.jsonl", rows)).convert(out := tmp_path / "b.csv", "csv")
    assert lost(conversion) == {"formula", "characters", "soft-gold", "metadata", "structure"}
    cells = [cell for row in csv.reader(out.read_text("utf-8-sig").splitlines()) for cell in row]
    assert "'+z" in cells and not any(cell.startswith(("=", "+", "-", "@")) for cell in cells)


def test_questions_that_differ_are_refused_and_nothing_is_written(tmp_path):
    rows = [nested_row("a", "x", ASKED, {}), nested_row("b", "y", ASKED | {"late": ASKED["stars"]}, {})]
    with pytest.raises(kevui.KevuiError, match="`late` differs between a and b"):
        kevui.open(write(tmp_path / "a.jsonl", rows)).convert(tmp_path / "out", "csv")
    assert not (tmp_path / "out").exists()
    with pytest.raises(kevui.KevuiError, match="no question yet"):
        kevui.open(saved(tmp_path / "a.csv", b"text\nNo van came\n")).convert(tmp_path / "out", "kev")


def test_laya_reads_a_simple_one(tmp_path):
    from laya.train import rows_from_csv

    kevui.open(saved(tmp_path / "a.csv", TICKETS)).convert(tmp_path / "b.jsonl", "kev")
    data = kevui.open(tmp_path / "b.jsonl")
    data.convert(tmp_path / "c.csv", "csv")
    read = [(row["state"], row["expected"]["label"]) for row in rows_from_csv(str(tmp_path / "c.csv"))]
    assert read == list(zip([case.state for case in data.cases()], labels(data), strict=True))
