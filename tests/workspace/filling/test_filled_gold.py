"""Filled gold stays marked as the model's, and never passes for a person's."""

import json
import shutil

import pytest

import kevui
from kevui import KevuiError
from kevui.workspace.audit.result import FILLED
from tests.support.fillable import KEYS, SETTINGS, Fillable, truth
from tests.support.rows import write


@pytest.fixture
def table(tmp_path):
    return Fillable(tmp_path, count=120, sure=1)


def test_the_mark_outlasts_saves_edits_and_undos(table, cli):
    table.checked()
    table.data.save()
    before, filled = table.file.read_bytes(), table.filled()
    assert [line["filled"] for line in table.data.diff()] == [table.model] * len(filled)
    assert json.loads(cli("cases", table.folder, "--where", f"id:{filled[0]}").out)["filled"] == ["team"]
    table.data.save()
    assert table.ids("is:filled") == filled and f"{filled[0][1:]},{table.answers[filled[0]]}" in table.file.read_text()
    table.data.undo()
    table.data.save()
    assert table.file.read_bytes() == before and table.ids("is:filled") == []
    table.data.redo()
    table.data.save()
    table.file.write_bytes(before)
    assert len(table.data.reapply()) == len(filled) and table.ids("is:filled") == filled
    table.data.edit("rename-option", "team", "depot", "store", preview=False)
    table.data.edit("merge-options", "team", "returns", "billing", preview=False)
    assert table.ids("is:filled") == filled
    assert table.data.save().is_whole and table.ids("is:filled") == filled


def test_rows_that_hold_weights_get_every_key(table, tmp_path):
    rows = [{"case_id": id, "state": f"Ticket {id}", "questions": SETTINGS["questions"]} for id in list(table.answers)]
    path = write(tmp_path / "nested" / "train.jsonl", rows)
    table.folder, table.data = path.parent, kevui.open(path.parent, format="laya")
    first = table.filled()[0]
    table.data.save()
    gold = json.loads(path.read_text().splitlines()[int(first[1:])])["gold"]["team"]["probabilities"]
    assert gold == {key: float(key == table.answers[first]) for key in KEYS}


def test_it_is_nobodys_work_and_no_evidence(table):
    filled = table.filled()
    answered = len(table.ids("-is:unlabelled")) - len(filled)
    assert table.ids("is:filled is:reviewed,corrected") == table.ids("is:filled by:ada") == []
    assert table.data.agreement()["labelers"]["ada"]["corrections"] == answered
    audit = table.data.audit(table.model)
    assert len(audit.decisions) == answered and FILLED in json.dumps(audit.metrics)


def test_a_twins_filled_gold_conflicts_with_nobody(table):
    first = table.filled()[0]
    table.data.save()
    with table.file.open("a") as file:
        file.write(f"twin,Ticket {first[1:]},rare\n")
    assert table.ids("has:conflicting-gold") == []
    table.data.label(first, "team", table.answers[first])
    assert table.ids("has:conflicting-gold") == [first, "twin"]


@pytest.mark.parametrize("is_saved", [False, True])
def test_confirming_it_is_a_correction_that_stays_when_the_fill_is_undone(table, is_saved):
    one, other, *rest = table.filled()
    fill = table.data.history()[-1]["id"]
    if is_saved:
        table.data.save()
    table.data.label(one, "team", table.answers[one])
    table.open(where=f"id:{other}").relabel("team", table.answers[other])
    assert table.ids("is:filled") == rest and table.ids(f"id:{one},{other} is:reviewed") == [one, other]
    table.data.undo(fill)
    assert table.data.save().is_whole
    assert table.ids(f"id:{one},{other},{rest[0]} -is:unlabelled") == [one, other]
    assert f"Ticket {one[1:]},{table.answers[one]}" in table.file.read_text()


@pytest.mark.parametrize("is_fill_later", [False, True])
def test_a_correction_from_another_clone_wins_over_it_with_no_conflict(table, tmp_path, is_fill_later):
    table.checked()
    clone = shutil.copytree(table.folder, tmp_path / "clone")
    case = table.ids("is:unlabelled")[0]
    if not is_fill_later:
        table.filled()
    kevui.open(clone, author="bo").label(case, "team", "rare")
    if is_fill_later:
        table.filled()
    assert case in table.ids("is:filled")
    shutil.copy(*(clone / ".kevui" / "journal").glob("bo*.jsonl"), table.folder / ".kevui" / "journal")
    assert table.ids("gold:rare by:bo -is:filled") == [case] and table.ids("is:conflict") == []
    assert table.open().save().is_whole and f"Ticket {case[1:]},rare" in table.file.read_text()


def test_it_never_reaches_validation_or_test(table, tmp_path, caplog):
    filled = table.filled()
    with pytest.raises(KevuiError, match="-is:filled"):
        table.open(where=f"id:{filled[0]}").edit("move", "test")
    table.data.split(test=0.3, preview=False)
    assert table.ids("split:test") and table.ids("is:filled split:train") == filled and "stay where" in caplog.text
    table.data.undo()

    table.data.save()
    mine = table.data.label(filled[0], "team", "rare")["id"]
    table.open(where=f"id:{filled[0]}").edit("move", "test", preview=False)
    table.data.undo(mine)  # Which would bring the filled gold back.
    assert table.data.save().is_whole and table.ids("split:test is:unlabelled") == [filled[0]]
    assert table.answers[filled[0]] not in (table.folder / "test.csv").read_text()

    other = Fillable(tmp_path / "other", count=1)
    other.data.add(table.file, split="test", preview=False)
    assert set(other.ids("split:test -is:unlabelled")).isdisjoint(filled) and other.ids(
        "split:test gold:" + truth("c0")
    )


def test_a_copy_says_that_it_loses_the_mark(table, tmp_path, caplog, cli):
    count = len(table.filled())
    assert {its.code: its.cases for its in table.data.convert(tmp_path / "out", "kev").losses}["filled"] == count
    table.data.export(tmp_path / "out.csv")
    assert f"filled gold in {count} of" in caplog.text
    table.data.save()
    deployed = cli("deploy", "acme/labels", "--data", table.folder, "--model", "none", "--dry-run", tmp_path / "space")
    assert f"filled gold in {count} of" in deployed.err
