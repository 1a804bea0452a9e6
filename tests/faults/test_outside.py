"""Other programs, other savers, the cache and the clock, under a running app."""

import gzip
import os
import random
import threading
from dataclasses import replace

import pytest

import kevui
from kevui.storage.journal.entry import Address, Entry
from kevui.storage.journal.log import Journal
from kevui.storage.write import swapping
from kevui.workspace.changes import new_cases
from tests.support import faults
from tests.support.rows import QUESTIONS, compact, gold_on_file, read, split_row, write
from tests.support.tables import saved


def content(ids, pack=bytes):
    return pack("".join(compact(split_row(id)) + "\n" for id in ids).encode())


def tops(data):
    return {case.id: case.gold["team"].top for case in data.cases()}


def tops_on_file(path, tmp_path):
    (copy := tmp_path / "elsewhere" / path.name).parent.mkdir(exist_ok=True)
    copy.write_bytes(path.read_bytes())
    return tops(kevui.open(copy))


def replaced(path, pack):
    path.with_suffix(".new").write_bytes(content("zca", pack))
    path.with_suffix(".new").replace(path)


def appended(path, pack):
    with path.open("ab") as file:
        file.write(content("z", pack))


EDITS = {
    "replaced": (replaced, "zca"),
    "appended to": (appended, "abcz"),
    "truncated": (lambda path, pack: path.write_bytes(content("a", pack)), "a"),
    "emptied": (lambda path, _: path.write_bytes(b""), ""),
    "deleted": (lambda path, _: path.unlink(), None),
}


@pytest.mark.parametrize("pack", [bytes, gzip.compress], ids=["plain", "gzip"])
@pytest.mark.parametrize("edit", EDITS)
def test_an_outside_edit_before_or_at_any_step_of_a_save_is_kept_and_so_are_the_corrections(tmp_path, edit, pack):
    (change, ids), path = EDITS[edit], tmp_path / "data" / "train.jsonl"
    path.parent.mkdir()
    path.write_bytes(content("abc", pack))
    for case in "ac":
        kevui.open(path).label(case, "team", "other")
    rewind = faults.rewinder(path.parent)

    def begin():
        rewind()
        data = kevui.open(path)
        assert tops(data) == {"a": "other", "b": "depot", "c": "other"}
        return data

    calls = faults.calls_of(path.parent, begin().save)
    renamed = next(n for n, call in enumerate(calls) if call.name == "replace")
    steps = [0, *(n for n, call in enumerate(calls[:renamed]) if call.path == path or call.name == "write"), renamed]
    for n in steps:
        data, where = begin(), f"call {n}: {calls[n]}"
        with faults.meanwhile(path, lambda: change(path, pack), n) as before, faults.intercepted(path.parent, before):
            report = data.save()
        assert {finding.case for finding in report.conflicts} == set("ac") - set(ids or ""), where
        assert [its.name for its in path.parent.iterdir() if its.is_file()] == [path.name] * (ids is not None), where
        if ids is not None:
            expected = [(id, "other" if id in "ac" else "depot") for id in ids]
            assert list(tops_on_file(path, tmp_path).items()) == list(tops(data).items()) == expected, where
    path.write_bytes(content("abc", pack))
    assert {written.case for written in data.save().written} == set("ac") - set(ids or "")


@pytest.mark.parametrize(("edit", "label"), [("sorted", "depot"), ("appended to", None)])
def test_the_same_for_a_csv_with_no_ids(tmp_path, edit, label):
    """With no `label`, the save adds the column."""

    def rows(texts, label=label):
        return "".join(f"{text},{label}\n" if label else f"{text}\n" for text in texts)

    def change():
        with path.open("a" if edit == "appended to" else "w") as file:
            file.write(rows("z") if edit == "appended to" else header + rows("cba"))

    header = rows(["text"], label and "team")
    path = saved(tmp_path / "data" / "train.csv", (header + rows("abc")).encode())
    for case in ("line-1", "line-3"):
        kevui.open(path, questions={"team": QUESTIONS["team"]}).label(case, "team", "other")
    rewind = faults.rewinder(path.parent)
    calls = faults.calls_of(path.parent, kevui.open(path).save)
    renamed = next(n for n, call in enumerate(calls) if call.name == "replace")
    for n in [0, *(n for n, call in enumerate(calls[:renamed]) if call.path == path or call.name == "write"), renamed]:
        rewind()
        data, where = kevui.open(path), f"call {n}: {calls[n]}"
        with faults.meanwhile(path, change, n) as before, faults.intercepted(path.parent, before):
            assert data.save().is_whole, where
        texts = "abcz" if edit == "appended to" else "cba"
        expected = [f"{text},{'other' if text in 'ac' else label or ''}" for text in texts]
        assert path.read_text().splitlines() == ["text,team", *expected], where


def test_a_second_saver_waits_for_the_first_and_writes_what_came_meanwhile(train, monkeypatch):
    first, second, reports, real = kevui.open(train), kevui.open(train, author="bo"), [], swapping.publish
    waiting, other = threading.Event(), threading.Thread(target=lambda: reports.append(second.save()))
    first.label("a", "team", "other")
    monkeypatch.setattr("time.sleep", lambda _: threading.current_thread() is other and waiting.set())  # It polls.

    def publish(*arguments):
        if not waiting.is_set():
            second.label("b", "team", "billing")
            other.start()
            assert waiting.wait(30)
        return real(*arguments)

    monkeypatch.setattr(swapping, "publish", publish)
    assert [written.case for written in first.save().written] == ["a"]
    other.join()
    assert [written.case for written in reports[0].written] == ["b"]
    assert (gold_on_file(train, "a", "team")["other"], gold_on_file(train, "b", "team")["billing"]) == (1, 1)


@pytest.mark.parametrize("is_killed", [False, True])
@pytest.mark.parametrize("action", ["correction", "new case"])
def test_an_undo_that_comes_while_a_save_writes_its_draft_holds(train, action, is_killed):
    data, original, undone = kevui.open(train), train.read_bytes(), []
    if action == "correction":
        data.label("a", "team", "other")
    else:
        new_cases.keep(data._dataset, "ada", replace(data.case("a"), id="new"), "an-id")

    def before(call):
        if call.name == "write" and not undone:
            undone.append(kevui.open(train).undo())
        elif is_killed and call.name == "write" and call.path.parent.name == "journal":
            faults.kill(call)

    assert faults.in_a_child(train.parent, before, data.save) == faults.KILLED * is_killed
    assert train.read_bytes() != original
    assert data.save().conflicts == [] and train.read_bytes() == original


def decay(path):
    """Still valid JSON, and of the same length."""
    path.write_bytes(path.read_bytes().replace(b"Parcel b", b"Parcel #"))


DAMAGE = {
    "altered": decay,
    "cut short": lambda path: os.truncate(path, 700),
    "overwritten": lambda path: path.write_bytes(random.Random(0).randbytes(path.stat().st_size)),
    "deleted": os.unlink,
}


@pytest.mark.parametrize("encode", [gzip.compress, lambda text: text.decode().encode("utf-16")], ids=["gzip", "utf-16"])
@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_unpacked_copy_is_never_shown_or_saved(tmp_path, damage, encode):
    path = tmp_path / "data" / "train.jsonl"
    path.parent.mkdir()
    path.write_bytes(content("abc", encode))
    data = kevui.open(path)
    data.label("a", "team", "other")
    states = [case.state for case in data.cases()]
    for work in (lambda: None, data.save):
        DAMAGE[damage](*(tmp_path / "cache").glob("index/*/*.plain"))
        work()
        assert [case.state for case in data.cases()] == states
    assert tops_on_file(path, tmp_path) == {"a": "other", "b": "depot", "c": "depot"}
    assert [case.state for case in kevui.open(path).cases()] == states


def test_a_clock_set_back_hides_no_edit_and_reorders_no_action(train):
    data, modified = kevui.open(train), train.stat().st_mtime_ns
    for value in ("billing", "other"):
        data.label("a", "team", value)
    (journal,) = (train.parent / ".kevui" / "journal").glob("*.jsonl")
    write(journal, [entry | {"time": f"{2000 - n}-01-01T00:00:00+00:00"} for n, entry in enumerate(read(journal))])
    train.write_bytes(content("bac"))
    os.utime(train, ns=(modified - 10**18, modified - 10**18))
    assert list(tops(data).items()) == [("b", "depot"), ("a", "other"), ("c", "depot")]
    data.undo(), data.save()
    assert gold_on_file(train, "a", "team")["billing"] == 1


def test_a_reader_sees_a_growing_action_whole_or_not_at_all_and_sees_it_taken_back(tmp_path):
    entries = [Entry.new("note", "ada", "train", case, Address("train.jsonl", case), action="one") for case in "abc"]
    Journal(tmp_path).append("ada", entries)
    (path,) = Journal(tmp_path).folder.glob("*.jsonl")
    whole, reader = path.read_bytes(), Journal(tmp_path)
    for size in range(len(whole)):
        path.write_bytes(whole[:size])
        assert [entry.case for entry in reader.read()[0]] == (list("abc") if size == len(whole) - 1 else [])
    path.write_bytes(whole[: whole.rindex(b"\n", 0, -1) + 1])
    assert reader.read() == ([], True)
    path.write_bytes(b"".join(whole.splitlines(keepends=True)[::-1]))
    assert sorted(entry.case for entry in reader.read()[0]) == list("abc")
