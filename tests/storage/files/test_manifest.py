"""The `manifest.json` beside a suite's splits follows every save."""

import hashlib
import json

import pytest

import kevui
from kevui.workspace.changes import new_cases
from tests.support.rows import QUESTIONS, faults, read, write
from tests.support.styles import STYLES


def as_kev_lists_it(path):
    rows = read(path)
    counts = {"records": len(rows), "questions": sum(len(row["questions"]) for row in rows)}
    return {"sha256": hashlib.sha256(path.read_bytes()).hexdigest(), **counts, "bytes": path.stat().st_size}


ENTRIES = {
    "a suite's": as_kev_lists_it,
    "a bare hash": lambda path: as_kev_lists_it(path)["sha256"],
    "a named hash in capitals": lambda path: "sha256:" + as_kev_lists_it(path)["sha256"].upper(),
    "no hash": lambda path: "the cases to learn from",
}


def manifest_of(folder, entry):
    files = {path.name: entry(path) for path in sorted(folder.glob("*.jsonl"))}
    return json.dumps({"seed": 1.0, "files": files}, indent=1).replace("\n", "\r\n").encode()


@pytest.fixture
def suite(tmp_path):
    """One that is only for evaluation, and so has nothing to train on."""
    write(tmp_path / "suite" / "train.jsonl", [])
    write(tmp_path / "suite" / "development.jsonl", [STYLES["kev/native"]("a", QUESTIONS["refund"], [1.0, 0.0])])
    (tmp_path / "suite" / "manifest.json").write_bytes(manifest_of(tmp_path / "suite", as_kev_lists_it))
    return tmp_path / "suite"


@pytest.mark.parametrize("split", ["development", "train"])
@pytest.mark.parametrize("entry", ENTRIES.values(), ids=ENTRIES)
def test_a_new_case_updates_it_and_an_undo_restores_its_bytes(suite, entry, split):
    (suite / "manifest.json").write_bytes(original := manifest_of(suite, entry))
    data, question = kevui.open(suite), kevui.Question("q", "noul", "It is late.")
    new_cases.keep(data._dataset, "ada", kevui.Case("new", "s", {"q": question, "r": question}, split=split), "an-id")
    data.save()
    assert read(suite / f"{split}.jsonl")[-1]["_meta"]["id"] == "new"
    assert (suite / "manifest.json").read_bytes() == manifest_of(suite, entry)
    data.undo(), data.save()
    assert (suite / "manifest.json").read_bytes() == original


def test_a_stale_count_is_a_finding(suite):
    (suite / "manifest.json").write_bytes(manifest_of(suite, lambda path: as_kev_lists_it(path) | {"records": 7}))
    (finding,) = faults(kevui.open(suite, split="development"))
    assert finding.code == "manifest" and "write 1 for its `records`" in finding.message


def test_a_split_that_it_lists_as_empty_is_an_error_only_to_one_who_asks_for_it(suite):
    assert faults(kevui.open(suite)) == []
    for data in (kevui.open(suite, split="train"), kevui.open(suite / "train.jsonl")):
        assert [finding.code for finding in faults(data)] == ["empty-split"]
