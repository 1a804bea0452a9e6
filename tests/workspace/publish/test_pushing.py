"""`kevui push`, by the real client against the stand-in."""

import hashlib
import io
import json
from datetime import datetime

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import kevui
from kevui.decision import new_id
from kevui.storage import sources
from kevui.workspace.changes import new_cases
from kevui.workspace.dataset import Dataset
from tests.support.hub import Fault
from tests.support.rows import compact, edit, nested_row, read, split_row

REPO = "acme/tickets"
ADDRESS = f"hf://datasets/{REPO}"


@pytest.fixture(autouse=True)
def _served(hub, monkeypatch):
    hub.serve_this_process(monkeypatch)


def parquet(rows):
    pq.write_table(pa.Table.from_pylist(rows), file := io.BytesIO())
    return file.getvalue()


def test_a_new_dataset_is_private_and_gets_pending_corrections_and_a_true_manifest(train, cli, hub):
    original = train.read_bytes()
    train.with_name("manifest.json").write_text(json.dumps({"files": {"train.jsonl": {"sha256": "old"}}}))
    kevui.open(train).label("a", "team", "billing")
    assert cli("push", train.parent, REPO).lines[0]["title"] == "Add 3 cases" and train.read_bytes() == original
    kevui.open(train).save()
    head = hub.head(REPO)
    assert head.settings["private"] and head.files["train.jsonl"] == train.read_bytes()
    assert hashlib.sha256(train.read_bytes()).hexdigest().encode() in head.files["manifest.json"]
    assert cli("push", train.parent, REPO).lines[0]["url"] is None and hub.head(REPO) is head

    edit(train, "Parcel b", "Box b")
    assert cli("push", train.parent, REPO).code == 0, "the Hub still has what this folder sent"


def test_a_pull_request_has_a_summary_and_leaves_the_branch(train, cli, hub):
    hub.add(REPO, {"data/train-00000-of-00001.jsonl": train.read_bytes()})
    data, before = kevui.open(train), hub.head(REPO)
    data.label("a", "team", "billing", note="secret"), data.save(), data.label("a", "team", "other")
    case = kevui.Case("new", "Lost.", data.case("a").questions, data.case("a").gold, {}, "train")
    new_cases.keep(Dataset(sources.locate(train)), "ada", case, new_id())
    (pushed,) = cli("push", train, REPO, "--pr").lines
    request = hub.head(REPO, "refs/pr/1")
    assert pushed["url"].endswith("/discussions/1") and hub.head(REPO) is before
    assert request.files.keys() == before.files.keys() and request.header["summary"] == "Correct 1 gold, add 1 case"
    summary = request.header["description"]
    assert "`a` | `team` | `billing 0.20, depot 0.80` | `other`" in summary and "secret" not in summary


NEWER = {
    "a gold": lambda content: content.replace(b"0.2,", b"0.7,", 1),
    "the corrected case's state": lambda content: content.replace(b"Parcel a", b"Box a"),
    "the corrected case's column": lambda content: content.replace(b'"site"', b'"checked":true,"site"', 1),
    "another case": lambda content: content.replace(b"Parcel b", b"Box b"),
    "a row more": lambda content: content + compact(split_row("d")).encode() + b"\n",
    "a row fewer": lambda content: b"".join(content.splitlines(keepends=True)[:2]),
}


@pytest.mark.parametrize("change", NEWER)
def test_a_newer_revision_is_refused_unless_it_is_named(train, cli, hub, change):
    hub.add(REPO, {"train.jsonl": train.read_bytes()})
    data = kevui.open(ADDRESS)
    data.label("a", "team", "billing"), data.save()
    newer = hub.commit(REPO, {"train.jsonl": NEWER[change](train.read_bytes())})
    refused = cli("push", ADDRESS)
    assert refused.code == 2 and f"--over {newer.commit[:12]}" in refused.err
    assert cli("push", ADDRESS, "--pr").code == cli("push", ADDRESS, "--over", "0123456789").code == 2
    assert hub.repos[REPO][0] is newer and cli("push", ADDRESS, "--over", newer.commit[:12]).code == 0


def test_a_push_that_someone_reverted_is_not_repeated(train, cli, hub):
    hub.add(REPO, {"train.jsonl": train.read_bytes()})
    kevui.open(train).label("a", "team", "billing")
    assert cli("push", train, REPO).code == 0
    hub.commit(REPO, {"train.jsonl": train.read_bytes()})
    assert "newer revision" in cli("push", train, REPO).err


def test_a_commit_during_the_push_a_429_and_an_outage_are_refusals(train, cli, hub):
    hub.add(REPO, {"train.jsonl": train.read_bytes()})
    kevui.open(train).label("a", "team", "billing")
    race = Fault("/commit/", None, first=lambda: hub.commit(REPO, {"README.md": b"Theirs."}))
    for hub.fault, cause in [(race, "newer"), (Fault("/commit/", 429), "limiting"), (Fault("", 0), "be reached")]:
        refused = cli("push", train, REPO)
        assert refused.code == 2 and cause in refused.err and hub.head(REPO).files["train.jsonl"] == train.read_bytes()
    hub.fault = None
    assert cli("push", train, REPO).code == 0 and "README.md" in hub.head(REPO).files


@pytest.mark.parametrize("row", [split_row, nested_row])
def test_parquet_stays_parquet_with_its_schema(cli, hub, row):
    rows = [row(id) | {"seen": datetime(2024, 1, n + 1)} for n, id in enumerate("ab")]
    files = {f"data/{split}-00000-of-00001.parquet": parquet(rows) for split in ("train", "test")}
    hub.add(REPO, files)
    for case in "ab":
        kevui.open(ADDRESS, split="train").label(case, "team", "billing")
        kevui.open(ADDRESS).save()
        assert cli("push", ADDRESS).lines[0]["files"] == ["data/train-00000-of-00001.parquet"]
    old, new = (
        pq.read_table(io.BytesIO(its["data/train-00000-of-00001.parquet"])) for its in (files, hub.head(REPO).files)
    )
    assert new.schema == old.schema and new.drop_columns("gold") == old.drop_columns("gold")
    assert kevui.open(f"{ADDRESS}@{hub.head(REPO).commit}", split="train").case("b").gold["team"].top == "billing"


@pytest.mark.parametrize("name", ["train.jsonl", "train.parquet"])
def test_a_working_copy_follows_the_hub_again_once_its_saves_are_pushed(cli, hub, name):
    def content(rows):
        return parquet(rows) if name.endswith("parquet") else "".join(f"{compact(row)}\n" for row in rows).encode()

    hub.add(REPO, {name: content([split_row("a")])})
    kevui.open(ADDRESS).label("a", "team", "billing")
    (written,) = kevui.open(ADDRESS).save().written
    assert cli("push", ADDRESS).code == 0 and "has changed" not in cli("cases", ADDRESS).err
    hub.commit(REPO, {name: content([*read(written.file), split_row("b")])})
    assert [(case.id, case.gold["team"].top) for case in kevui.open(ADDRESS).cases()] == [
        ("a", "billing"),
        ("b", "depot"),
    ]


def test_what_the_hubs_files_cannot_take_is_refused(train, cli, hub):
    hub.add(REPO, {"test.parquet": parquet([nested_row("a", gold={"refund": {"true": 1.0}})])})
    kevui.open(ADDRESS).label("a", "team", "billing")
    assert "cannot hold" in cli("push", ADDRESS).err and "no place" in cli("push", train, REPO).err
    assert "Name the dataset" in cli("push", train).err and len(hub.repos[REPO]) == 1


def test_a_conflict_is_left_out_and_reported(train, cli, hub):
    kevui.open(train).label("a", "team", "billing")
    edit(train, "Parcel a", "Box a")
    pushed = cli("push", train, REPO)
    assert pushed.code == 1 and "conflict" in pushed.err and hub.head(REPO).files["train.jsonl"] == train.read_bytes()
