"""`kevui purge`: afterwards, no byte that kevui keeps has the secret."""

import gzip
import subprocess
import sys

import pytest

import kevui
from kevui import KevuiError
from kevui.decision import new_id
from kevui.storage.files import split_file
from kevui.workspace.changes import new_cases
from kevui.workspace.edits import row_previews
from tests.support import editable, rows


def holding(folder, secret=b"555-01"):
    def content(file):
        data = file.read_bytes()
        return gzip.decompress(data) if data[:2] == b"\x1f\x8b" else data

    return {file for file in folder.rglob("*") if file.is_file() and secret in content(file)}


def keep(data, state):
    like = editable.by_letter(data)["a"]
    new_cases.keep(data._dataset, "ada", kevui.Case("", state, like.questions, like.gold, {}, "train"), new_id())


@pytest.mark.parametrize("form", ["gzip", "csv"])
def test_every_way_that_text_came_and_went(tmp_path, cli, form):
    folder = editable.make(tmp_path / "data", form)
    data = editable.opened(folder, form)
    keep(data, "Parcel k call 555-0111."), keep(data, "Parcel gone, call 555-0112."), data.save()
    keep(data, "Parcel undone, call 555-0113."), data.undo()
    (file := tmp_path / "week.csv.gz").write_bytes(gzip.compress(b"text\nParcel x at 555-0114\n"))
    data.add(file, preview=False), data.undo(), data.add(file, preview=False)
    one = editable.opened(folder, form, where='"Parcel b"')._selection
    one.edit(row_previews.edit_case(one.dataset, one.scope(), "Parcel b or 555-0115.", None))
    editable.label(data, "x", "depot"), editable.label(data, "a", "other")
    data.split(validation=0.2, preview=False)
    editable.opened(folder, form, where="gone").edit("drop", preview=False)
    data.edit("replace", r"call (555-\d+)", r"ring \1", preview=False)
    data.edit("replace", r"555-\d+", "[phone]", preview=False)
    refused = cli("purge", folder, "--yes")
    assert refused.code == 2 and "Save first" in refused.err
    data.save(), editable.label(data, "k", "depot")
    with next(folder.glob(".kevui/journal/*.jsonl")).open("ab") as journal:
        journal.write(b'{"v":2,"id":"torn","rows":["555-0116')
    golds, history, held = editable.golds(data), [its["id"] for its in data.history()], holding(tmp_path)

    shown = cli("purge", folder)
    assert holding(tmp_path) >= held > {file} and "no longer be undone" in shown.err and "Git's history" in shown.err
    assert cli("purge", folder, "--yes").lines == shown.lines and holding(tmp_path) == {file}
    for its in (data, editable.opened(folder, form)):
        assert editable.golds(its) == golds and [entry["id"] for entry in its.history()] == history
    assert len(data.save().written) == 1 and data.purge()["entries"] == 0
    entries = data.history()
    with pytest.raises(KevuiError, match="purged"):
        data.undo([its for its in entries if "edit" in its][-1]["id"])
    for undo in (its for its in entries if its["kind"] == "undo"):
        with pytest.raises(KevuiError, match="purged"):
            data.undo(undo["id"])


def test_search_files_go_and_other_datasets_keep_theirs(tmp_path, monkeypatch):
    train, other = (rows.write(tmp_path / name / "train.jsonl", [rows.split_row(name)]) for name in ("hush", "else"))
    with monkeypatch.context() as patch:
        patch.setattr(split_file, "LARGE", 0)
        assert list(kevui.open(train, format="laya").cases()) and list(kevui.open(other).cases())
    data = kevui.open(train)
    data.edit("replace", "Parcel hush", "Parcel", preview=False), data.save()
    assert holding(tmp_path / "cache", b"arcel hush")
    data.purge(preview=False)
    assert not holding(tmp_path, b"arcel hush") and holding(tmp_path / "cache", b"arcel else")
    assert [case.id for case in data.cases()] == ["hush"]


def test_what_is_out_of_reach_is_named_and_later_edits_can_still_be_undone(tmp_path):
    (path := tmp_path / "lines.txt").write_text("Call 555-0100\nThanks\n")
    data = kevui.open(path, questions={"calm": {"type": "noul", "instructions": "Calm?"}})
    noted = data.label(next(data.cases()).id, "calm", "yes", note="Is 555-0100 real?")
    data.edit("replace", "555-0100", "[phone]", preview=False)
    data.edit("reword", "calm", "Polite?", preview=False), data.save()
    purged = data.purge(preview=False)
    assert purged["edits"] == ["Replace text in 1 case."]
    assert str(path) in str(purged["out_of_reach"]) and noted["id"] in purged["out_of_reach"][-1]
    assert {file.suffix for file in holding(tmp_path)} == {".txt", ".jsonl"}
    assert data.undo() and data.save().edits


def test_these_commands_import_neither_torch_nor_gradio(train, tmp_path):
    (tmp_path / "week.csv").write_text("text\nWhere is it?\n")
    script = f"""
import sys
from kevui.cli import app
for words in (["purge"], ["split"], ["add", {str(tmp_path / "week.csv")!r}]):
    app([words[0], {str(train)!r}, *words[1:], "--yes"], standalone_mode=False)
assert not {{"torch", "gradio"}} & sys.modules.keys()
"""
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stdout.count(b"\n") == 3
