"""Work that b87eb06 kept in a CSV's working copy. `fixtures/csv-copies-1/make.py` says what was done there."""

import json
import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

import kevui
from kevui.storage import copies, migration, sources
from kevui.storage.migration.translating import BY_HAND
from kevui.workspace.dataset import lookup
from tests.support import faults
from tests.support.rows import ROOT
from tests.support.tables import labels, options

FIXTURE = ROOT / "tests" / "fixtures" / "csv-copies-1"
TEAM = {
    "1": "depot",
    "2": "billing",
    "3": "billing 0.70, other 0.30",
    "4": "billing",
    "5": "depot",
    "6": "other",
    "7": "billing 0.50, depot 0.50",
    "8": "billing",
    "9": "depot",
    "1#2": "other",
    "n1": "other",
    "n2": "depot 0.40, other 0.60",
    "t1": "billing",
    "t2": "billing",
}


def as_left(name, folder, home=None):
    """Puts the CSVs in `folder`, and their copies where b87eb06 had them."""
    places = {"data": folder, "copy": home or migration.old_home(folder)}
    for part, place in places.items():
        shutil.copytree(FIXTURE / name / part, place, dirs_exist_ok=True)
    for file, time in json.loads((FIXTURE / name / "times.json").read_text()).items():
        os.utime(places[file.partition("/")[0]] / file.partition("/")[2], ns=(time, time))
    return folder


@pytest.fixture
def team(tmp_path):
    return as_left("team", tmp_path / "team")


@pytest.fixture
def lone(tmp_path):
    return as_left("lone", tmp_path / "lone")


def golds(data):
    return {case.id: str(*case.gold.values()) for case in data.cases()}


def files(folder, pattern="*.*sv"):
    return {path: path.read_bytes() for path in folder.glob(pattern) if path.is_file()}


def told(path):
    return "\n".join(sources.locate(path).notes)


def undo_everything(data):
    for entry in reversed(data.history()):
        is_live = not next(its for its in data.history() if its["id"] == entry["id"]).get("undone")
        if entry["kind"] in ("correction", "new-case") and is_live:
            data.undo(entry["id"])
    assert data.save().is_whole


def test_all_kinds_of_work_arrive_once_and_only_a_save_writes_the_csv(team):
    home = migration.old_home(team)
    original, copy = files(team), files(home, "**/*")
    assert f"The work on test.csv, train.csv is carried over from its working copy in {home}" in told(team)
    assert "explains" not in (home / migration.MARKER).read_text()
    assert told(team) == "" and files(team) == original
    data = kevui.open(team)
    assert golds(data) == TEAM and options(data) == ["billing", "depot", "other"]

    def case(id):
        return lookup.only(data._dataset, id, None)

    assert case("5").flagged and data._dataset.ledger.is_blind
    assert case("t2").reviewed and case("t2").is_settled("label")
    assert case("8").demands["label"] == (2, {"cy"}) and case("8").votes("label")["depot"] == 1
    old = [
        json.loads(line) for path, text in copy.items() if path.parent.name == "journal" for line in text.splitlines()
    ]
    old = [entry for entry in sorted(old, key=lambda entry: entry["seq"]) if entry["kind"] not in ("saved", "blind")]
    new = [entry for entry in data.history() if (entry["case"], entry["kind"]) != ("n2", "correction")]  # Its weights.
    for name in ("kind", "author", "time", "case", "note"):
        assert [entry[name] for entry in new] == [entry[name] for entry in old]

    report = data.save()
    assert report.is_whole and [tie.case for tie in report.ties] == ["7"] and golds(data) == TEAM
    assert (team / "train.csv").read_bytes() == (
        original[team / "train.csv"]
        .replace(b'1, late",billing', b'1, late",depot')
        .replace(b'2, late","depot"', b'2, late","billing"')
        .replace(b'3, late",other', b'3, late",billing')
        .replace(b'6, late",', b'6, late",other')
        + b"n1,A saved new case,other\r\nn2,A pending new case,other\r\n"
    )
    assert data.undo()[0]["case"] == "n1" and golds(data)["n1"] == "depot"
    undo_everything(data)
    assert files(team) == original
    assert files(home, "**/*") == copy | files(home, migration.MARKER)


def test_a_csv_that_was_sorted_and_edited_since(team):
    path = team / "train.csv"
    header, *rows = path.read_text().splitlines()
    rows[0] = rows[0].replace("billing", "other")
    rows[1] = rows[1].replace("late", "early")
    gone = rows.pop(2)
    path.write_text("\n".join([header, *reversed(rows)]) + "\n")
    copy = migration.old_home(team) / "train.jsonl"
    copy.write_text(copy.read_text().replace("A saved new case", "A new case, reworded by hand"))
    notes = told(team)
    assert "has no place for these cases" in notes and "train.jsonl: 3." in notes and "explains: 1, 2, 3, 10." in notes
    data = kevui.open(team)
    assert sorted(finding.case for finding in data.save().conflicts) == ["1#2", "2", "3"]
    assert [golds(data)[id] for id in ("1#2", "2", "4", "6")] == ["other", "depot", "billing", "other"]
    path.write_text(f"{path.read_text()}{gone}\n")
    assert data.case("3").gold["label"]["billing"] == 0.7


def test_repeated_texts_are_told_apart_after_sorting(lone):
    path = lone / "repeats.csv"
    header, *rows = path.read_text().splitlines()
    path.write_text("\n".join([header, *reversed(rows)]) + "\n")
    assert "has no place for these cases" in (notes := told(path)) and ": own." in notes and "explains" not in notes
    data = kevui.open(path)
    assert data.save().is_whole and path.read_text().split()[1:] == [
        *("So,c,mail", "Bye,a,mail", "Hi,b,desk", "Hi,c,desk", "Hi,a,mail")
    ]
    assert [case.id for case in kevui.open(path, where="is:flagged").cases()] == ["line-3"]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("sorted.csv", ["z", "y", "z"]),
        ("numbers.csv", ["1", "1", "0", "0", "1"]),
        ("signs.csv", ["-1", "-1", "1"]),
        ("joined.csv", ["a", "b", "b"]),
        ("d.csv", ["b", "b"]),
        ("d.tsv", ["a", "a"]),
    ],
)
def test_each_lone_file_gets_its_own_work_whatever_its_labels_now_read_as(lone, name, expected):
    original, data = files(lone), kevui.open(lone / name)
    assert {entry["file"] for entry in data.history()} == {name}
    assert labels(data) == expected and data.save().is_whole and labels(data) == expected
    assert [path.name for path, content in files(lone).items() if content != original[path]] == [name]
    assert name != "numbers.csv" or lookup.only(data._dataset, "line-4", None).is_settled("label")
    assert labels(kevui.open(lone / "joined.csv")) == ["a", "b", "b"]
    undo_everything(data)
    assert files(lone) == original


def test_a_csv_of_layas_own_columns(lone):
    original, data = files(lone), kevui.open(lone / "laya.csv")
    assert golds(data) == {"a": "false", "b": "true", "c": "true"}
    data.undo()
    assert data.save().is_whole and golds(data) == {"a": "false 0.25, true 0.75", "b": "true", "c": "true"}
    undo_everything(data)
    assert files(lone) == original


def test_edits_by_hand_become_corrections_or_are_named(lone):
    original, path = files(lone), lone / "hand.csv"
    notes = told(path)
    assert "hand.jsonl differ from hand.csv in a way that no correction explains: 4." in notes
    assert notes in (migration.old_home(lone) / migration.MARKER).read_text()
    data = kevui.open(path)
    assert [entry["case"] for entry in data.history() if entry["author"] == BY_HAND].count("1") == 1
    assert [finding.case for finding in data.save().conflicts] == ["3"] and labels(data) == list("becde")
    data.undo()
    assert labels(data) == list("bdcde")
    undo_everything(data)
    assert files(lone) == original


def test_a_copy_with_no_work_leaves_no_trace_and_one_with_no_csv_is_named(lone, team):
    assert told(lone / "unused.csv") == "" and not (lone / ".kevui").exists()
    (lone / "joined.txt").write_text("One\nTwo\nThree\n")
    assert "carried" not in told(lone / "joined.txt")
    moved = (team / "test.csv").rename(team.parent / "test.csv")
    assert "test.jsonl has work on a CSV that is no longer in" in told(team)
    moved.rename(team / "test.tsv")
    assert golds(kevui.open(team)) == TEAM


def test_a_damaged_old_journal_waits_until_it_is_mended(team):
    journal = migration.old_home(team) / ".kevui" / "journal" / "bo@desk.jsonl"
    sound = journal.read_bytes()
    journal.write_bytes(b"damaged" + sound)
    assert "not carried over yet" in told(team) and kevui.open(team).history() == []
    journal.write_bytes(sound)
    assert golds(kevui.open(team)) == TEAM


def test_what_the_old_version_adds_later_is_carried_too(team):
    journal = migration.old_home(team) / ".kevui" / "journal" / "ada@desk.jsonl"
    lines = journal.read_bytes().splitlines(keepends=True)
    journal.write_bytes(b"".join(lines[: next(n for n, line in enumerate(lines) if b'"undo"' in line)]))
    assert golds(kevui.open(team))["4"] == "other" and kevui.open(team).save().is_whole
    journal.write_bytes(b"".join(lines))
    assert golds(kevui.open(team)) == TEAM and kevui.open(team).save().is_whole


def test_a_read_only_folder_and_an_upload(team):
    team.chmod(0o555)
    assert golds(kevui.open(team)) == TEAM and not (team / ".kevui").exists()
    team.chmod(0o755)
    upload = as_left("team", copies.keep_upload(sorted(team.iterdir())))
    assert golds(kevui.open(upload)) == TEAM


def test_a_hub_dataset_whose_old_and_new_copies_share_a_folder(tmp_path, hub, monkeypatch):
    home = tmp_path / "home" / "hub" / "org--parcels" / "default"
    hub.serve_this_process(monkeypatch).add("org/parcels", as_left("team", tmp_path / "team", home))
    old, name = files(home, "*.jsonl"), "hf://datasets/org/parcels"
    assert "is carried over" in told(name)
    data = kevui.open(name)
    assert golds(data) == TEAM and data.save().is_whole and "carried" not in told(name)
    undo_everything(data)
    assert list(files(home).values()) == [(tmp_path / "team" / its.name).read_bytes() for its in files(home)]
    assert files(home, "*.jsonl") == old


def test_a_kill_at_any_step_and_two_openings_at_once(tmp_path, team):
    rewind = faults.rewinder(team)
    calls = faults.calls_of(team, lambda: told(team))
    count = len(kevui.open(team).history())
    for n in (n for n, call in enumerate(calls) if call.name in ("create", "write", "replace", "unlink")):
        rewind()
        assert faults.in_a_child(team, faults.at(n, faults.kill), lambda: told(team)) == faults.KILLED
        data = kevui.open(team)
        assert golds(data) == TEAM and len(data.history()) == count, calls[n]
    rewind()
    with ThreadPoolExecutor() as pool:
        assert sorted(map(bool, pool.map(told, [team] * 3))) == [False, False, True]
    assert len(files(team, ".kevui/journal/*.jsonl")) == 1
