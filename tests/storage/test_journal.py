import json
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

import kevui
from kevui.storage import durable, journal
from kevui.storage.entry import Address, Entry
from tests.support import processes
from tests.support.rows import ROOT, copy_of, gold_on_file, split_row, write


def journal_of(train):
    (path,) = (train.parent / ".kevui" / "journal").glob("*.jsonl")
    return path


def test_reading_leaves_nothing_beside_the_split(train):
    data = kevui.open(train)
    list(data.cases()), data.check(), data.history(), data.save()
    assert list(train.parent.iterdir()) == [train]


@pytest.mark.parametrize("name", [".gitignore", "journal/.gitattributes"])
def test_a_deleted_git_file_comes_back_with_the_next_entry(train, name):
    data, path = kevui.open(train), train.parent / ".kevui" / name
    data.label("a", "team", "billing")
    content = path.read_bytes()
    path.unlink()
    data.label("b", "team", "billing")
    assert path.read_bytes() == content


def test_an_entry_says_who_did_what_and_keeps_the_old_text(train):
    kevui.open(train).label("b", "team", "billing", note="a double charge")
    entry = json.loads(journal_of(train).read_text())
    stated = {"v": 1, "kind": "correction", "author": "ada", "split": "train", "case": "b", "question": "team"}
    assert (
        entry.items() >= {**stated, "note": "a double charge", "gold": {"billing": 1, "depot": 0, "other": 0}}.items()
    )
    assert entry["id"] and entry["time"] and entry["fingerprint"]
    assert "0.8" in entry["old"][0]["text"] and entry["old"][0]["text"] in train.read_text()


def test_an_entry_is_synced_before_it_is_called_kept(train, monkeypatch):
    synced, real = [], os.fsync
    monkeypatch.setattr(os, "fsync", lambda file: (synced.append(os.fstat(file)), real(file)))
    kevui.open(train).label("a", "team", "billing")
    final = journal_of(train).stat()
    assert (final.st_ino, final.st_size) in [(status.st_ino, status.st_size) for status in synced]


def test_a_torn_last_line_is_ignored_and_the_next_entry_starts_afresh(train):
    kevui.open(train).label("a", "team", "billing")
    with journal_of(train).open("ab") as file:
        file.write(b'{"v":1,"id":"torn","kind":"corr')
    kevui.open(train).label("b", "team", "other")
    assert [case.gold["team"].top for case in kevui.open(train).cases()] == ["billing", "other", "depot"]
    assert kevui.open(train).check() == []


def test_replay_is_idempotent_and_blind_to_line_order(train):
    data = kevui.open(train)
    for value in ("billing", "other", "billing"):
        data.label("a", "team", value)
    data.undo()
    lines = journal_of(train).read_bytes().splitlines(keepends=True)
    journal_of(train).write_bytes(b"".join(lines[::-1] + lines))
    for reader in (data, kevui.open(train)):
        assert reader.case("a").gold["team"].top == "other"
        assert len(reader.history()) == 4


def test_a_newer_version_is_refused(train, cli):
    kevui.open(train).label("a", "team", "billing")
    journal_of(train).write_text(journal_of(train).read_text().replace('"v":1', '"v":2'))
    result = cli("save", train)
    assert result.code == 2 and "Upgrade kevui" in result.err


def test_a_damaged_entry_is_reported_and_the_rest_holds(train):
    kevui.open(train).label("a", "team", "billing")
    with journal_of(train).open("a") as file:
        file.write('{"v":1,"id":"x","kind":"correction","gold":{"billing":"much"}}\n')
    data = kevui.open(train)
    assert [(finding.code, finding.line) for finding in data.check()] == [("journal", 2)]
    assert data.case("a").gold["team"].top == "billing"


def test_a_failed_append_is_refused_and_leaves_no_trace(train, monkeypatch):
    data = kevui.open(train)
    data.label("a", "team", "billing")

    def fail(_):
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(kevui.KevuiError, match="No space left"):
        patch.setattr(durable, "sync", fail)
        data.label("b", "team", "billing")
    assert [entry["case"] for entry in kevui.open(train).history()] == ["a"]


def test_many_processes_append_to_one_file(tmp_path):
    ids = [f"case-{n}" for n in range(8)]
    path = write(tmp_path / "train.jsonl", map(split_row, ids))
    with ThreadPoolExecutor(8) as pool:
        assert {r.code for r in pool.map(lambda id: processes.run("label", path, id, "team", "other"), ids)} == {0}
    assert sorted(entry["case"] for entry in kevui.open(path).history()) == ids


def test_an_odd_author_stays_inside_the_journal_folder(train):
    for author in ("../../x", "Ada", "ada", "阿达"):
        kevui.open(train, author=author).label("a", "team", "billing")
    assert len({path.name.lower() for path in (train.parent / ".kevui" / "journal").glob("*.jsonl")}) == 4


def test_journals_merge_under_git(train):
    def git(*arguments):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
        subprocess.run(["git", *identity, *arguments], cwd=train.parent, check=True, capture_output=True)

    def commit(case, value):
        kevui.open(train).label(case, "team", value)
        git("add", "-A")
        git("commit", "-m", case)

    git("init", "-b", "one")
    commit("a", "billing")
    git("checkout", "-b", "two")
    commit("b", "other")
    git("checkout", "one")
    commit("c", "billing")
    git("merge", "two", "-m", "merge")
    assert len(kevui.open(train).save().written) == 3


def test_a_journal_of_version_1_opens_whole(tmp_path):
    fixture = ROOT / "tests" / "fixtures" / "journal-1"
    train = copy_of(fixture / "train.jsonl", tmp_path)
    (tmp_path / ".kevui").mkdir()
    copy_of(fixture / "journal.jsonl", tmp_path / ".kevui" / "journal")
    data = kevui.open(train)
    assert [case.gold["team"].top for case in data.cases()] == ["billing", "other", "depot"]
    assert [case.id for case in kevui.open(train, where="is:flagged is:reviewed second look").cases()] == ["c"]
    assert [written.case for written in data.save().written] == ["b"]
    assert gold_on_file(train, "b", "team")["other"] == 1


def test_a_hurried_read_of_a_large_team_has_its_own_entries_at_once_and_the_others_soon(tmp_path, monkeypatch):
    here, elsewhere = journal.Journal(tmp_path), journal.Journal(tmp_path)

    def append(through, author):
        entry = Entry.new("note", author, "train", "a", Address("train.jsonl", "a"), note="odd")
        through.append(author, [entry])
        return entry.id

    def hurried():
        return [entry.id for entry in here.read(hurry=True)[0]]

    monkeypatch.setattr(journal, "_LATELY", 3600)
    assert sorted(append(elsewhere, f"labeler{n}") for n in range(20)) == sorted(hurried())
    theirs, ours = append(elsewhere, "labeler1"), [append(here, "labeler2"), append(here, "newcomer")]
    assert sorted(hurried()) == sorted(ours)
    monkeypatch.setattr(journal, "_LATELY", 0)
    assert hurried() == [theirs]
