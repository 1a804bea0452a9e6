"""Edits as people ask for them."""

import json

import pytest

import kevui
from kevui.workspace.edits import row_previews
from kevui.workspace.selection import Selection
from tests.support import editable, rows
from tests.support.editable import files_in, golds


@pytest.mark.parametrize(
    ("arguments", "told"),
    [
        (["rename", "team", "a", "b"], "Choose from rename-option"),
        (["rename-option", "team", "billing"], "rename-option QUESTION OLD NEW"),
        (["rename-option", "teams", "billing", "x"], "Choose from refund, team, urgency"),
        (["rename-option", "team", "biling", "x"], "Choose from billing, depot, other"),
        (["rename-option", "team", "billing", "depot"], "Merge the two"),
        (["rename-option", "team", "billing", " "], "cannot be blank"),
        (["merge-options", "team", "billing", "billing"], "no other option"),
        (["remove-option", "refund", "true"], "yes-or-no"),
        (["add-option", "team", "depot"], "like that already"),
        (["reword", "team", " "], "cannot be blank"),
        (["replace", "(", "x"], "no regular expression"),
        (["replace", "Parcel", r"\1"], "no regular expression"),
        (["replace", "parcel", "x"], "(?i)"),
        (["drop"], "--where"),
        (["drop", "--where", "id:z"], "No case matches"),
        (["move", "train", "--where", "id:a"], "in that split already"),
        (["move", "../up", "--where", "id:a"], "cannot name a split"),
    ],
)
def test_a_mistake_is_refused_with_its_remedy(train, cli, arguments, told):
    result = cli("edit", train, *arguments, "--yes")
    assert (result.code, result.out) == (2, "") and told in result.err
    assert not (train.parent / ".kevui" / "journal").exists()


def test_the_command_prints_one_object_and_limits_itself_to_a_query(train, cli):
    shown = cli("edit", train, "merge-options", "team", "billing", "depot", "--where", "id:b")
    example = {"case": "b", "split": "train", "question": "team"}
    example["old"] = {"criteria": {"billing": "charges"}, "gold": {"billing": 0.2, "depot": 0.8}}
    example["new"] = {"criteria": {}, "gold": {"depot": 1.0}}
    assert json.loads(shown.out) == {"action": "merge-options", "cases": 1, "decisions": 1, "examples": [example]}
    assert "--yes" in shown.err

    before = train.read_text().splitlines()
    assert cli("edit", train, "merge-options", "team", "billing", "depot", "--where", "id:b", "--yes").out == shown.out
    assert "Wrote 1 edit." in cli("save", train).err
    assert [old == new for old, new in zip(before, train.read_text().splitlines(), strict=True)] == [True, False, True]


def test_only_an_owner_edits(train):
    data = kevui.open(train)
    labeler = Selection(data._dataset, "ada", is_owner=False)
    with pytest.raises(kevui.KevuiError, match="Only an owner"):
        labeler.preview_edit("remove-question", ["team"])
    data.edit("remove-question", "team", preview=False)
    with pytest.raises(kevui.KevuiError, match="Only an owner"):
        labeler.undo(None, only=False)


def test_replace_reaches_every_text_of_a_state_and_leaves_the_pattern_out_of_the_journal(tmp_path, cli):
    state = {"from": "sk-123", "turns": [{"text": "My key is sk-123, or sk-456.", "n": 1}]}
    train = rows.write(tmp_path / "train.jsonl", [rows.split_row("a", state, source="sk-123")])
    data, before = kevui.open(train), train.read_text()
    assert "stay as they are: `source` in 1." in cli("edit", train, "replace", "sk-123", "x").err
    data.edit("replace", r"(sk)-(123|456)", r"\1-…", preview=False)
    data.save()
    assert train.read_text() == before.replace("sk-123", "sk-…", 2).replace("sk-456", "sk-…")
    assert not any("456" in json.dumps(entry["edit"]["splices"]) for entry in data.history() if "edit" in entry)
    assert not any(
        "sk-456" in its.read_text() or "123|" in its.read_text() for its in tmp_path.glob(".kevui/journal/*")
    )


def test_a_cell_never_becomes_a_formula(tmp_path):
    folder = editable.make(tmp_path / "data", "csv")
    data = kevui.open(folder)
    data.edit("rename-option", "question", "depot", "=cmd", preview=False)
    data.edit("replace", "^Parcel a", "=1+1 a", preview=False)
    data.save()
    text = (folder / "train.csv").read_text()
    assert ",'=cmd\n" in text and "\"'=1+1 a" in text and golds(kevui.open(folder))["b"] == {"=cmd": 1}


def test_a_tables_settings_keep_their_comments_and_guidelines(tmp_path):
    folder = editable.make(tmp_path / "data", "csv with settings")
    data = kevui.open(folder / "test.csv")
    data.edit("rename-option", "question", "billing", "payments", preview=False)
    data.edit("add-questions", {"late": rows.QUESTIONS["refund"] | {"guidelines": "A day counts."}}, preview=False)
    data.save()
    assert "# Agreed with the depot." in (folder / "kevui.yaml").read_text()
    case = next(kevui.open(folder).cases())
    assert (case.gold["question"].top, case.questions["late"].guidelines) == ("payments", "A day counts.")
    assert case.questions["question"].option_guidelines == {"payments": "Vouchers too."}
    with pytest.raises(kevui.KevuiError, match="share their questions"):
        kevui.open(folder, split="test").edit("remove-question", "late")


def test_one_case_is_edited_in_place(train):
    data, first = kevui.open(train, where="id:b"), files_in(train.parent)
    data.label("b", "team", "other")
    team = rows.QUESTIONS["team"] | {"criteria": {"other": None, "legal": "Courts"}}
    questions = {"team": team, "urgency": rows.QUESTIONS["urgency"], "late": rows.QUESTIONS["refund"]}
    selection = data._selection
    selection.edit(row_previews.edit_case(selection.dataset, selection.scope(), {"text": "Anew"}, questions))
    assert data.save().is_whole
    (case,) = data.cases()
    assert (case.state, list(case.questions)) == ({"text": "Anew"}, ["team", "urgency", "late"])
    assert dict(case.gold["team"]) == {"other": 1, "legal": 0}
    data.undo()
    data.undo()
    assert data.save().is_whole and files_in(train.parent) == first


def test_an_edit_that_a_later_one_builds_on_is_not_undone_alone(train):
    data = kevui.open(train)
    data.edit("rename-option", "team", "billing", "payments", preview=False)
    data.edit("merge-options", "team", "depot", "payments", preview=False)
    kevui.open(train, where="id:a").edit("drop", preview=False)
    kevui.open(train, where="id:b").edit("drop", preview=False)
    rename, _, drop, _ = (entry["id"] for entry in data.history())
    with pytest.raises(kevui.KevuiError, match="Undo that one first: Merge"):
        data.undo(rename)
    data.undo(drop)
    data.save()
    assert [row["case_id"] for row in rows.read(train)] == ["a", "c"]
    with pytest.raises(kevui.KevuiError, match="Undo that one first: Drop"):
        data.undo(rename)
