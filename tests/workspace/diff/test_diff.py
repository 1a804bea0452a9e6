"""`kevui diff`: what a save would change, and how two datasets differ."""

from dataclasses import replace

import pytest

import kevui
from kevui.decision import new_id
from kevui.workspace.changes import new_cases
from kevui.workspace.diff.pending import Pending
from tests.support import editable
from tests.support.rows import GOLD, QUESTIONS, edit, nested_row, write


def brief(lines):
    return [(line["change"], line["split"], line["case"], line["question"]) for line in lines]


def by_letter(lines):
    return sorted((line["change"], line["text"] and line["text"].split()[1]) for line in lines)


def test_it_lists_just_what_the_save_then_writes_and_each_line_can_be_taken_back(train, cli):
    data = kevui.open(train, author="bo")
    data.label("a", "team", "other", note="No charge.")
    data.label("c", "team", "billing"), data.undo()
    data.relabel("refund", "true")
    first, *_ = lines = cli("diff", train).lines
    assert (first["change"], first["text"], first["author"]) == ("gold", "Parcel a went to 東京.", "bo")
    assert [line["note"] for line in lines] == [None, "No charge.", None, None]
    assert brief(cli("diff", train, "--where", "id:b").lines) == [("gold", "train", "b", "refund")]
    data.undo(lines[2]["entry"], only=True)
    shown, fields = cli("diff", train).lines, ("split", "case", "question", "old", "new")
    assert shown == [*lines[:2], lines[3]]
    assert [[*map(its.get, fields)] for its in cli("save", train).lines] == [[*map(its.get, fields)] for its in shown]
    assert data.diff() == []

    data.label("a", "team", "billing"), data.save(), data.undo()
    (line,) = data.diff()
    assert (line["old"]["billing"], line["new"]["other"], line["undo"]) == (1, 1, True)
    data.undo(line["entry"], only=True)
    assert data.diff() == []


def test_a_conflict_is_left_out_and_counted(train, cli):
    cli("label", train, "a", "team", "other")
    edit(train, "Parcel a", "Box a")
    result = cli("diff", train)
    assert (result.code, result.lines) == (0, []) and "in conflict, which a save leaves out: 1" in result.err


@pytest.mark.parametrize("form", ["laya/nested", "kev with no ids", "csv", "csv with ids"])
def test_edits_show_forward_and_again_backward_once_they_are_saved_and_undone(tmp_path, form):
    folder = editable.make(tmp_path / "data", form)
    data = editable.opened(folder, form)

    def only(letter):
        return editable.opened(folder, form, where=f'"Parcel {letter}"')

    only("a").edit("drop", preview=False, note="A test message.")
    only("b").edit("move", "test", preview=False)
    only("c").edit("replace", r"555-\d+", "[phone]", preview=False)
    data.edit("rename-option", "question", "depot", "store", preview=False)
    editable.label(data, "d", "store")
    dropped, moved, replaced, renamed, _ = lines = data.diff()
    assert by_letter(lines) == [("gold", "d"), ("moved", "b"), ("question", None), ("removed", "a"), ("state", "c")]
    assert (dropped["old"], dropped["new"], dropped["note"]) == (editable.state_of("a"), None, "A test message.")
    assert (moved["old"], moved["new"]) == ("train", "test") and replaced["new"].endswith("call [phone].")
    assert (renamed["cases"], renamed["split"], "store" in renamed["new"]["criteria"]) == (5, None, True)
    in_test = editable.opened(folder, form, split="test").diff()
    assert [(its["change"], its.get("cases")) for its in in_test] == [("moved", None), ("question", 2)]
    assert [its["change"] for letter in "ac" for its in only(letter).diff()] == ["removed", "state", "question"]
    pending = Pending.of(data._dataset)
    assert [line.to_json() for n in range(len(pending)) for line, _ in pending.window(data._dataset, n, n + 1)] == lines

    data.undo(), data.save()
    assert data.diff() == []
    for _ in range(4):
        data.undo()
    back = data.diff()
    assert by_letter(back) == [("added", "a"), ("moved", "b"), ("question", None), ("state", "c")]
    assert [(its["new"], its["old"]) for its in back[1:]] == [(its["old"], its["new"]) for its in lines[2::-1]]
    data.undo(back[-1]["entry"])
    assert data.diff() == back[:-1]


def test_new_cases_show_whether_they_are_added_from_a_file_or_kept_from_the_playground(train, tmp_path):
    data = kevui.open(train)
    data.add(write(tmp_path / "more.jsonl", [nested_row("more")]), preview=False)
    assert brief(data.diff()) == [("added", "train", "more", None)]
    data.save()
    new_cases.keep(data._dataset, "bo", replace(data.case("a"), id="kept", state="Kept."), new_id())
    assert [(its["change"], its["new"], its["author"]) for its in data.diff()] == [("added", "Kept.", "bo")]
    data.save(), kevui.open(train, author="bo").undo(), data.undo()
    assert brief(data.diff()) == [("removed", "train", "more", None), ("removed", "train", "kept", None)]


def test_two_datasets_are_matched_by_id(tmp_path, cli):
    reworded = QUESTIONS | {"refund": QUESTIONS["refund"] | {"instructions": "Refund?"}}
    write(tmp_path / "old" / "train.jsonl", [nested_row(id) for id in "abcdefg"])
    changed = [nested_row("b", "Another."), nested_row("c", gold=GOLD | {"team": {"other": 1}}), nested_row("new")]
    write(
        tmp_path / "new" / "train.jsonl", [*(nested_row(id, None, reworded) for id in "gf"), *changed, nested_row("a")]
    )
    write(tmp_path / "new" / "test.jsonl", [nested_row("d")])
    lines = cli("diff", tmp_path / "old", tmp_path / "new").lines
    assert brief(lines) == [
        ("state", "train", "b", None),
        ("gold", "train", "c", "team"),
        ("moved", "train", "d", None),
        ("removed", "train", "e", None),
        ("added", "train", "new", None),
        ("question", "train", None, "refund"),
    ]
    assert (lines[1]["old"]["depot"], lines[1]["new"]["other"], lines[-1]["cases"]) == (0.8, 1, 2)
    assert cli("diff", tmp_path / "new", tmp_path / "old", "--split", "test").lines[0]["new"] == "train"
    assert cli("diff", tmp_path / "old", tmp_path / "new", "--where", "id:new,e").lines == lines[3:5]
    assert cli("diff", tmp_path / "old", tmp_path / "none").code == 2


def test_rows_with_no_ids_are_matched_by_content_whatever_their_order_or_their_files_name(tmp_path):
    (tmp_path / "a.csv").write_text("text,label\nOne,x\nTwo,y\nTwo,x\nGone,y\n")
    (tmp_path / "b.csv").write_text("text,label\nTwo,x\nTwo,y\nNew,x\nOne,y\n")
    lines = kevui.open(tmp_path / "a.csv").diff(tmp_path / "b.csv")
    assert [(line["change"], line["text"]) for line in lines] == [
        ("gold", "One"),
        ("removed", "Gone"),
        ("added", "New"),
    ]


@pytest.mark.parametrize("to", ["kev", "csv", "dense", "candidates", "options"])
def test_a_conversion_changes_no_case_and_no_hard_gold(tmp_path, to):
    gold = {"refund": {"false": 0, "true": 1}, "team": {"depot": 1}, "urgency": {"2": 1}}
    write(tmp_path / "data" / "train.jsonl", [nested_row(id, {"text": id, "to": "desk"}, gold=gold) for id in "ab"])
    data = kevui.open(tmp_path / "data")
    data.convert(tmp_path / "out", to)
    assert {line["change"] for line in data.diff(tmp_path / "out")} <= (
        {"question"} if to in ("dense", "candidates", "options") else set()
    )
    data.label("b", "team", "other")
    assert [its["case"] for its in data.diff(tmp_path / "out") if its["change"] != "question"] == ["b"]
