import json
import os
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from typing import get_args

import pytest

import kevui
from kevui.storage import durable
from kevui.storage.journal import log
from kevui.storage.journal.entry import Address, Entry, Kind
from tests.support import processes
from tests.support.rows import ROOT, copy_of, split_row, write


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
    stated = {"v": 2, "kind": "correction", "author": "ada", "split": "train", "case": "b", "question": "team"}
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
    journal_of(train).write_text(journal_of(train).read_text().replace('"v":2', '"v":3'))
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


@pytest.mark.slow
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


def test_a_journal_of_version_1_opens_whole_and_its_undo_restores_the_original_bytes(tmp_path):
    """The first release wrote the fixture, and showed these golds. It has every kind of entry, and a torn line."""
    fixture = ROOT / "tests" / "fixtures" / "journal-1"
    train = copy_of(fixture / "train.jsonl", tmp_path)
    shutil.copytree(fixture / "journal", tmp_path / ".kevui" / "journal")
    data = kevui.open(train)
    assert {entry.kind for entry in data._dataset.ledger.entries.values()} == set(get_args(Kind)) - {
        "edit",
        "dismissal",
    }
    assert {case.id: [str(case.gold[name]) for name in ("team", "refund")] for case in data.cases()} == {
        "a": ["billing", "false"],
        "b": ["billing 0.50, other 0.50", "true"],
        "c": ["other", "true"],
        "d": ["other", "true"],
        "line-5": ["other", "true"],
        "new": ["billing", "false"],
    }
    assert len(data.history()) == 32 and [finding.code for finding in data.check()] == ["missing-field"]
    assert [case.id for case in kevui.open(train, where="is:flagged is:reviewed second look").cases()] == ["c"]
    assert [case.id for case in kevui.open(train, where="is:asked is:answered").cases()] == ["a"]
    assert {(its.case, its.question) for its in data.save().written} == {("c", "team"), ("line-5", "refund")}

    for author in ("ada", "bo"):
        with pytest.raises(kevui.KevuiError, match="nothing to undo"):
            for _ in data.history():
                kevui.open(train, author=author).undo()
    assert data.save().conflicts == [] and train.read_bytes() == (fixture / "original.jsonl").read_bytes()


DAMAGES = {
    "a stray character": lambda line: line.replace(b'"kind"', b'#"kind"'),
    "a lost start": lambda line: line[10:],
    "zeros": lambda line: bytes(len(line)),
    "a wrong value": lambda line: line.replace(b'"correction"', b'"corection"'),
}


@pytest.mark.parametrize("damage", DAMAGES.values(), ids=DAMAGES)
@pytest.mark.parametrize("at", [1, 3, 4], ids=["a bulk action's first", "its last", "the file's last"])
def test_a_damaged_line_is_an_error_and_nothing_is_saved_until_it_is_mended(train, cli, damage, at):
    data, original = kevui.open(train), train.read_bytes()
    data.label("a", "team", "other"), data.relabel("team", "billing"), data.label("b", "refund", "yes")
    lines = journal_of(train).read_bytes().split(b"\n")
    journal_of(train).write_bytes(b"\n".join([*lines[:at], damage(lines[at]), *lines[at + 1 :]]))
    assert [(finding.code, finding.line) for finding in kevui.open(train).check()] == [("journal", at + 1)]
    assert kevui.open(train).case("b").gold["team"].top == "billing"
    assert (cli("save", train).code, train.read_bytes()) == (1, original)

    journal_of(train).write_bytes(b"\n".join(lines))
    assert len(data.save().written) == 4


def test_any_start_of_an_entry_and_any_unended_last_line_is_a_tear(train):
    data = kevui.open(train)
    data.label("a", "team", {"billing": 1e-6, "other": 1}, note='東京 \ud800 "quoted"')
    line = journal_of(train).read_bytes()
    starts = b"".join(line[:end] + b"\n" for end in range(1, len(line) - 1))
    journal_of(train).write_bytes(starts + b"=======\n" + line + bytes(20))
    data.label("b", "team", "other")
    assert kevui.open(train).check() == [] and len(data.save().written) == 2


def test_a_hurried_read_of_a_large_team_has_its_own_entries_at_once_and_the_others_soon(tmp_path, monkeypatch):
    here, elsewhere = log.Journal(tmp_path), log.Journal(tmp_path)

    def append(through, author):
        entry = Entry.new("note", author, "train", "a", Address("train.jsonl", "a"), note="odd")
        through.append(author, [entry])
        return entry.id

    def hurried():
        return [entry.id for entry in here.read(hurry=True)[0]]

    monkeypatch.setattr(log, "_LATELY", 3600)
    assert sorted(append(elsewhere, f"labeler{n}") for n in range(20)) == sorted(hurried())
    theirs, ours = append(elsewhere, "labeler1"), [append(here, "labeler2"), append(here, "newcomer")]
    assert sorted(hurried()) == sorted(ours)
    monkeypatch.setattr(log, "_LATELY", 0)
    assert hurried() == [theirs]
