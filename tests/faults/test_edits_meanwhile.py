"""What else may happen between an edit and its save, or in the middle of that."""

import os
import shutil
import threading

import pytest

import kevui
from kevui.storage import durable
from kevui.storage.edits import drafts, unfinished
from kevui.storage.edits.plan import Swap
from tests.support import editable, faults
from tests.support.editable import by_letter, files_in, golds, label

MOVED = {"a": "train", "b": "test", "c": "train", "d": "train", "e": "train", "f": "test"}


def splits(data):
    assert len(list(data.cases())) == len(by_letter(data))
    return {letter: case.split for letter, case in by_letter(data).items()}


@pytest.fixture
def folder(tmp_path):
    return editable.make(tmp_path / "data", "kev with no ids")


@pytest.fixture
def data(folder):
    """With b labelled and then moved to test. Neither is saved."""
    label(data := kevui.open(folder), "b", "billing")
    kevui.open(folder, where='"Parcel b"').edit("move", "test", preview=False)
    assert splits(data) == MOVED
    return data


def assert_saves_the_move(data):
    assert data.save().is_whole
    bare = shutil.copytree(data._path, data._path.with_name("bare"), ignore=shutil.ignore_patterns(".kevui"))
    assert splits(kevui.open(bare)) == MOVED
    assert golds(kevui.open(bare))["b"] == {"billing": 1}


def before_the_second_rename(monkeypatch, work):
    real, waiting = Swap.make, [work]

    def make(swap):
        if swap.path.name == "train.jsonl" and waiting:
            waiting.pop()()
        return real(swap)

    monkeypatch.setattr(Swap, "make", make)


def kill_between_the_renames(data):
    def before(call):
        if call.name == "replace" and call.path.name.startswith(".train"):
            faults.kill(call)

    assert faults.in_a_child(data._path, before, data.save) == faults.KILLED


@pytest.mark.parametrize("damage", ["deleted", "cut short", "unseen", "kept.json.gz", "outcome.json"])
def test_a_damaged_draft_is_made_again(folder, data, damage):
    (draft,) = drafts.folder_for(folder).glob("*/test.jsonl")
    times, content = draft.stat(), draft.read_bytes()
    if damage == "deleted":
        shutil.rmtree(drafts.folder_for(folder))
    elif damage == "cut short":
        draft.write_bytes(content.splitlines(keepends=True)[0])
    elif damage == "unseen":
        draft.write_bytes(content.replace(b"Which", b"Witch"))
        os.utime(draft, ns=(times.st_atime_ns, times.st_mtime_ns))
    else:
        draft.with_name(damage).write_bytes(b"{")
    assert splits(data) == splits(kevui.open(folder)) == MOVED
    assert_saves_the_move(data)
    assert b"Witch" not in (folder / "test.jsonl").read_bytes()
    data.undo()
    assert splits(data)["b"] == "train"


def test_rows_that_are_sorted_or_changed_outside_before_the_save_stay_so(folder, data):
    rows = (folder / "train.jsonl").read_bytes().replace(b"Parcel a for", b"Parcel a to").splitlines(keepends=True)
    (folder / "train.jsonl").write_bytes(b"".join(reversed(rows)))
    assert_saves_the_move(data)
    assert (folder / "train.jsonl").read_bytes() == b"".join(row for row in reversed(rows) if b"Parcel b" not in row)


def test_a_case_that_is_changed_outside_is_not_moved_and_the_save_says_so(folder, data):
    (folder / "train.jsonl").write_bytes((folder / "train.jsonl").read_bytes().replace(b"b for", b"b to"))
    before = files_in(folder)
    messages = [finding.message for finding in data.save().conflicts]
    assert len(messages) == 2 and "This case is left as it is" in messages[0] and "ada chose" in messages[1]
    assert files_in(folder) == before


def test_an_outside_edit_in_the_instant_of_the_first_rename_starts_the_save_again(folder, data, monkeypatch):
    real, waiting = durable.exchange, [folder / "test.jsonl"]

    def exchange(one, other):
        if waiting:
            (edited := folder / "edited").write_bytes(waiting[0].read_bytes().replace(b"f for", b"f to"))
            edited.replace(waiting.pop())
        return real(one, other)

    monkeypatch.setattr(durable, "exchange", exchange)
    assert_saves_the_move(data)
    assert b"f to" in (folder / "test.jsonl").read_bytes()


@pytest.mark.parametrize("is_killed", [False, True])
def test_an_outside_edit_between_two_renames_is_set_aside_and_named(folder, data, monkeypatch, caplog, is_killed):
    theirs = (folder / "train.jsonl").read_bytes().replace(b"a for", b"a to")
    if is_killed:
        kill_between_the_renames(data)
        (folder / "train.jsonl").write_bytes(theirs)
        kevui.open(folder)
        told = caplog.text
    else:
        before_the_second_rename(monkeypatch, lambda: (folder / "train.jsonl").write_bytes(theirs))
        (told,) = map(str, data.save().conflicts)
    (aside,) = folder.glob("*.outside")
    assert aside.read_bytes() == theirs and str(aside) in told
    assert splits(data) == splits(kevui.open(folder)) == MOVED


def test_a_save_whose_temporary_files_were_deleted_before_it_began_is_made_again(folder, data):
    def before(call):
        if call.name == "replace" and call.path.name.startswith(".test"):
            faults.kill(call)

    assert faults.in_a_child(folder, before, data.save) == faults.KILLED
    for temporary in folder.rglob("*.kevui-tmp"):
        temporary.unlink()
    assert_saves_the_move(kevui.open(folder))


def test_a_damaged_plan_is_named(folder, data):
    kill_between_the_renames(data)
    data._dataset.journal.edits_intent.write_bytes(b"[1, ")
    with pytest.raises(kevui.KevuiError, match=r"edits\.intent is damaged"):
        kevui.open(folder)


def test_finishing_a_save_does_not_wait_for_the_lock_on_saving(folder, data):
    """A saver may hold that one while it waits for the dataset's, which the reader has."""
    kill_between_the_renames(data)
    with data._dataset.journal.lock("save", "saving this dataset"):
        assert splits(data) == MOVED


def test_another_process_that_labels_between_two_renames_waits_and_its_label_follows(folder, data, monkeypatch):
    other, is_waiting, lock = kevui.open(folder, author="bo"), threading.Event(), unfinished.lock
    thread = threading.Thread(target=label, args=(other, "b", "other"))

    def start():
        monkeypatch.setattr(unfinished, "lock", lambda journal: is_waiting.set() or lock(journal))
        thread.start()
        assert is_waiting.wait(60)

    before_the_second_rename(monkeypatch, start)
    assert data.save().is_whole
    thread.join()
    assert data.save().is_whole
    assert (splits(other), golds(data)["b"]) == (MOVED, {"other": 1})


def test_a_reader_does_not_apply_an_edit_to_files_that_got_it_a_moment_ago(folder, monkeypatch):
    rows = (folder / "train.jsonl").read_bytes().splitlines(keepends=True)
    (folder / "train.jsonl").write_bytes(b"".join([*rows, rows[0].replace(b"a for", b"a to")]))
    saver, real = kevui.open(folder), drafts.draft
    saver.edit("replace", "a to", "a for", preview=False)
    kevui.open(folder, where='"Parcel b"').edit("move", "validation", preview=False)

    def draft(*arguments):
        monkeypatch.setattr(drafts, "draft", real)
        assert saver.save().is_whole
        return real(*arguments)

    monkeypatch.setattr(drafts, "draft", draft)
    dataset = kevui.open(folder)._dataset
    assert (dataset.edited.drafted.done, dataset.files.splits()) == ([], ["train", "validation", "test"])


def test_labels_that_another_thread_gives_during_edits_and_saves_all_land(folder):
    data, given = kevui.open(folder, where='"Parcel b"'), []
    dataset, is_over = data._dataset, threading.Event()

    def keep_labelling():
        while not is_over.is_set():
            with dataset.lock:
                given.append(["billing", "other"][len(given) % 2])
                data.relabel("question", given[-1])
            is_over.wait(0.02)

    (thread := threading.Thread(target=keep_labelling)).start()
    try:
        for split in ("validation", "train", "test"):
            with dataset.lock:
                preview = data._selection.preview_edit("move", [split])
            data._selection.edit(preview)
            assert data.save().is_whole
    finally:
        is_over.set()
        thread.join()
    everything = kevui.open(folder)
    assert everything.save().is_whole
    assert sum(entry["kind"] == "correction" for entry in everything.history()) == len(given) > 0
    assert (splits(everything), golds(everything)["b"]) == (MOVED, {given[-1]: 1})


@pytest.mark.parametrize("code", ["read-only", "in-use"])
def test_nothing_is_written_while_one_of_the_files_cannot_be(folder, data, monkeypatch, code):
    before, target = files_in(folder), folder / "test.jsonl"
    with monkeypatch.context() as patch, target.open("ab" if code == "in-use" else "rb"):
        patch.setattr(durable, "PATIENCE", 0)
        patch.setattr(os, "access", lambda path, _: code == "in-use" or path != target)  # Root may write anything.
        assert [(its.code, its.file) for its in data.save().conflicts] == [(code, str(target))]
    assert (files_in(folder), splits(data)) == (before, MOVED)
    assert_saves_the_move(data)


def test_a_clone_without_the_old_text_keeps_a_saved_edit_and_says_why(folder, data):
    data.save()
    clone = shutil.copytree(folder, folder.with_name("clone"), ignore=shutil.ignore_patterns("old-text"))
    with pytest.raises(kevui.KevuiError, match="What it replaced is not here"):
        kevui.open(clone).undo()

    data.undo()
    shutil.copytree(folder / ".kevui" / "journal", clone / ".kevui" / "journal", dirs_exist_ok=True)
    label(theirs := kevui.open(clone), "b", "other")
    (conflict,) = theirs.save().conflicts
    assert "What it replaced is not here" in conflict.message
    assert (splits(theirs), golds(theirs)["b"]) == (MOVED, {"other": 1})


@pytest.mark.parametrize("is_saved", [False, True])
def test_edits_follow_a_split_whose_file_is_renamed(folder, is_saved):
    (folder / "test.jsonl").rename(folder / "val.jsonl")
    first, data = files_in(folder), kevui.open(folder)
    data.edit("merge-options", "question", "depot", "other", preview=False)
    label(data, "f", "billing")
    kevui.open(folder, where='"Parcel b"').edit("move", "val", preview=False)
    assert not is_saved or data.save().is_whole
    shown = splits(data), golds(data)

    (folder / "val.jsonl").rename(folder / "validation.jsonl")
    data = kevui.open(folder)
    assert (splits(data), golds(data)) == shown
    assert data.save().is_whole
    for _ in range(3):
        data.undo()
    assert data.save().is_whole
    assert files_in(folder) == {"train.jsonl": first["train.jsonl"], "validation.jsonl": first["val.jsonl"]}


def test_a_move_is_not_undone_into_a_split_that_was_deleted(folder):
    kevui.open(folder, where="split:test").edit("move", "train", preview=False)
    assert kevui.open(folder).save().is_whole
    (folder / "test.jsonl").unlink()
    with pytest.raises(kevui.KevuiError, match=r"test\.jsonl is gone"):
        kevui.open(folder).undo()


def test_entries_are_not_lost_to_an_error_in_looking_at_the_files(folder, data):
    def fail(call):
        if call.path == folder / "train.jsonl":
            faults.io_error(call)

    label(kevui.open(folder), "b", "other")
    with pytest.raises(OSError, match="Input/output"), faults.intercepted(folder, fail):
        data._dataset.refresh()
    assert golds(data)["b"] == {"other": 1}
