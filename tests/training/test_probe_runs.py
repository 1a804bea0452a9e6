"""The probe's runs, and through them, what all runs share."""

import json
import shutil
from pathlib import Path

import pytest

import kevui
from kevui import KevuiError
from kevui.storage.runs import Runs
from kevui.workspace.publish.space_model import SpaceModel
from tests.support.rows import nested_row, write
from tests.support.training import TEAM, learnable, probe_run, tiny_encoder


@pytest.fixture
def data(tmp_path):
    return learnable(tmp_path / "data", wrong=10)


def correct(data):
    for n in range(10):
        kevui.open(data).label(f"train-{3 * n}", "team", "depot")


def rows_of(data, run):
    return [json.loads(line) for line in Runs(data).at(run["run"]).rows.read_text().splitlines()]


def test_it_answers_as_the_probe_does_and_needs_no_dataset(data, tmp_path, cli):
    first = next(kevui.open(data, split="test").cases())
    with (data / "train.jsonl").open("a") as file:
        print(json.dumps(nested_row("leak", first.state, {"team": TEAM}, {"team": {"account": 1}})), file=file)
    run = probe_run(data)
    assert (run["decisions"], run["counts"]["dropped"]) == (60, 1)
    live = [
        pytest.approx(dict(its.probabilities), abs=1e-5) for its in kevui.open(data, split="test").predict(run["base"])
    ]
    moved, other = shutil.move(run["checkpoint"], tmp_path / "moved"), shutil.move(data / "test.jsonl", tmp_path)
    shutil.rmtree(data)
    assert [its["probabilities"] for its in cli("predict", other, "--model", moved).lines] == live
    assert dict(kevui.load_probe(moved).answer(first.state)["team"]) == live[0]
    assert {name.rpartition("/")[2] for name in SpaceModel.of(str(moved)).files} >= {"probe.json", "probe.npz"}

    asked = {"team": TEAM | {"criteria": ["billing", "account", "depot"]}, "other": TEAM}
    rows = [
        nested_row("a", first.state, asked, {}),
        nested_row("b", "x", {"team": TEAM | {"criteria": ["a", "b"]}}, {}),
    ]
    reordered, *unknown = cli("predict", write(tmp_path / "new.jsonl", rows), "--model", moved).lines
    assert reordered["probabilities"] == live[0] and ["has not learnt" in its["error"] for its in unknown] == [True] * 2

    config = Path(moved, "probe.json")
    config.write_text(config.read_text().replace('"version": 1', '"version": 2'))
    assert "Upgrade kevui" in cli("predict", other, "--model", moved).err


@pytest.mark.parametrize("order", [(False, True), (True, False)])
def test_before_shows_what_the_corrections_bought(data, order):
    correct(data)
    kevui.open(data).save()
    kevui.open(data).label("test-1", "team", "account")  # Both are measured on today's gold.
    runs = {before: probe_run(data, before=before) for before in order}
    assert runs[order[0]]["corrections"] is None and runs[False]["counts"]["corrected"] == 10
    assert [rows_of(data, runs[its])[0]["gold"]["team"]["probabilities"]["depot"] for its in (True, False)] == [0, 1]
    bought, (after, before) = (
        runs[order[1]]["corrections"],
        (runs[its]["metrics"]["test"]["accuracy"] for its in (0, 1)),
    )
    assert (bought["before"], bought["after"]) == (runs[True]["run"], runs[False]["run"])
    assert bought["splits"]["test"]["accuracy"] == pytest.approx(after - before) and before < after == 14 / 15
    assert f"{100 * (after - before):+.1f} points" in bought["sentence"]


def test_a_lone_split_is_measured_on_those_beside_it(data):
    kevui.open(data).label("test-1", "team", "account")
    whole = probe_run(data)
    assert kevui.open(data / "train.jsonl").train(whole["base"])["metrics"] == whole["metrics"]


def test_only_a_laya_run_learns_from_filled_gold(tmp_path):
    from kevui import Distribution
    from kevui.workspace.changes import actions
    from kevui.workspace.dataset import lookup

    data, tiny = learnable(tmp_path / "data"), tiny_encoder(tmp_path / "tiny")
    with (data / "train.jsonl").open("a") as file:
        print(json.dumps(nested_row("bare", "parcel", {"team": TEAM}, {})), file=file)
    dataset, gold = kevui.open(data)._dataset, Distribution.hard(TEAM["criteria"], "depot")
    entry = actions.correction("ada", lookup.only(dataset, "bare", None), "team", gold)
    dataset.record("ada", [[entry.but(filled="check", model="probe")]])
    asked = [(tiny, False), (tiny, True), (f"probe:{tiny}", False)]
    counts = [kevui.open(data).train(base, before=before, dry_run=True)["counts"] for base, before in asked]
    assert [(its["decisions"], its["filled"]) for its in counts] == [(61, 1), (60, 0), (60, 0)]


def test_a_lone_table_with_pending_edits_and_a_query(data, tmp_path, cli):
    lines = [f"{its.state},{its.gold['team'].top}\n" for its in kevui.open(data).cases()]
    (table := tmp_path / "tickets.csv").write_text("text,team\n" + "".join(lines))
    base = f"probe:{tiny_encoder(tmp_path / 'tiny')}"
    unsplit = cli("train", table, "--text-column", "text", "--label-column", "team", "--model", base)
    assert unsplit.lines[0]["metrics"] == {} and "kevui split" in unsplit.err
    cli("edit", table, "rename-option", "team", "depot", "post", "--yes")
    cli("split", table, "--yes")
    (run,) = cli("train", table, "--model", base, "--where", "-please").lines
    assert run["metrics"].keys() == {"validation", "test"} and run["where"] == "-please"
    rows = rows_of(tmp_path, run)
    assert all("please" not in its["state"] and "post" in its["questions"]["team"]["criteria"] for its in rows)
    assert [its["decisions"] for its in cli("runs", table).lines] == [90, len(rows)]
    cli("save", table)
    (saved,) = cli("train", table, "--model", base, "--where", "-please").lines
    assert (saved["data"], saved["metrics"]) == (run["data"], run["metrics"])
    (tmp_path / "other.csv").write_text("text,team\n" + "".join(lines))
    assert cli("runs", tmp_path / "other.csv", "--text-column", "text", "--label-column", "team").lines == []


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--where", "id:train-1,train-2"], "Only 2 of the decisions"),
        (["--where", "gold:account"], "Every label of `team` is `account`"),
        (["--where", "nonesuch"], "No case of train matches"),
        (["--split", "test"], "none may learn from it"),
        (["--epochs", "0"], "1 or more"),
        (["--seed", "-1"], "from 0"),
        (["--model", "run:latest"], "No run of this dataset is done"),
        (["--model", "recorded:x"], "cannot be trained"),
    ],
)
def test_what_cannot_learn_is_refused_and_leaves_no_run(data, cli, arguments, words):
    result = cli("train", data, "--model", "probe", *arguments)
    assert (result.code, result.out, words in result.err) == (2, "", True), result.err
    assert Runs(data).all() == []


def test_damaged_and_newer_runs_are_listed_refused_and_can_be_deleted(data, cli):
    ids = [probe_run(data)["run"] for _ in range(3)]
    runs = Runs(data)
    runs.at(ids[1]).record.write_text('{"version": 1, "coun')
    runs.at(ids[2]).record.write_text('{"version": 2}')
    assert {its["run"]: its["status"] for its in cli("runs", data).lines} == dict(
        zip(ids, ["done", "damaged", "damaged"], strict=True)
    )
    assert runs.read("run:latest").id == ids[0]
    with pytest.raises(KevuiError, match="Upgrade kevui"):
        runs.checkpoint(ids[2])
    assert [cli("runs", data, "--delete", its).code for its in (ids[1], ids[1], "..", "")] == [0, 2, 2, 2]
    assert "not running" in cli("runs", data, "--stop", ids[0]).err and len(runs.all()) == 2


def test_a_purge_erases_the_rows_that_have_old_text_and_names_the_weights(data):
    old, workspace = probe_run(data), kevui.open(data)
    workspace.edit("replace", "yesterday", "today", preview=False)
    workspace.save()
    new = probe_run(data)
    summary = workspace.purge(preview=False)
    assert [its for its in data.rglob("*") if its.is_file() and b"yesterday" in its.read_bytes()] == []
    assert any("may remember" in its and old["run"] in its for its in summary["out_of_reach"])
    assert len(rows_of(data, new)) == 60 and Runs(data).checkpoint(old["run"]).is_dir()
