import json
import shutil

import pytest

import kevui
from kevui import KevuiError
from kevui.process.steps import finished
from kevui.storage.runs import Runs
from kevui.workspace.audit.comparing import compare_runs
from tests.support.rows import edit, read, write
from tests.support.training import laya_run, learnable, probe_run

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def _trained(tmp_path_factory):
    """The first run learns that depot's cases are billing's. The second has them corrected."""
    data = learnable(tmp_path_factory.mktemp("runs") / "data", validation=30, wrong=20)
    first = probe_run(data)["run"]
    kevui.open(data, split="train", where="id:" + ",".join(f"train-{n}" for n in range(0, 60, 3))).relabel(
        "team", "depot"
    )
    return data, first, probe_run(data)["run"]


@pytest.fixture
def trained(_trained, tmp_path):
    data, *ids = _trained
    return shutil.copytree(data, tmp_path / "data"), *(f"run:{id.removeprefix('run:')}" for id in ids)


def ids(data, where, **options):
    return [case.id for case in kevui.open(data, where=where, **options).cases()]


def test_a_run_is_named_by_its_id_and_refused_unless_it_is_done(trained, cli):
    data, first, second = trained
    assert kevui.open(data, split="test").eval("run:latest")["model"] == second
    assert "kevui runs" in cli("predict", data, "--model", "run:nothing").err
    edit(Runs(data).at(second[4:]).record, '"done"', '"failed"')
    for command in ("predict", "encode", "eval", "fill", "threshold", "open"):
        done = cli(command, data, "--model", second)
        assert done.code == 2 and "`failed`" in done.err, command
    assert kevui.open(data, split="test").eval("run:latest")["model"] == first


def test_a_spot_check_is_of_the_run_that_latest_meant(trained):
    data, first, second = trained
    rows = read(data / "train.jsonl")
    write(data / "new.jsonl", [rows[n % 60] | {"case_id": f"new-{n}", "gold": {}} for n in range(200)])
    wanted = [kevui.open(data).fill(0.8, model=name)["spot_check"] for name in ("run:latest", second, first)]
    assert wanted[0] and wanted[0] == wanted[1] != wanted[2]


def test_stored_predictions_compare_as_the_models_do_and_each_search_finds_its_decisions(trained):
    data, first, second = trained
    kevui.open(data).label("test-0", "team", "billing")
    live = kevui.open(data, split="test").eval([first, second])
    assert (
        [its["case"] for its in live["broken"]]
        == ids(data, "is:broken split:test", model=[first, second])
        == ["test-0"]
    )
    for name in (first, second):
        shutil.rmtree(Runs(data).checkpoint(name))
    compared = finished(compare_runs(kevui.open(data)._dataset, first, second))
    assert compared.split == "test" and compared.metrics["paired"]["mended"] == 4
    assert all(compared.metrics[name] == live[name] for name in ("mended", "broken"))
    sheets = {sheet.name: sheet for sheet in compared.sheets}
    for name in ("mended", "broken"):
        assert ids(data, sheets[name].query) == [row.cells[0] for row in sheets[name].rows]
    for query, refusal in (("model.runs:nothing", "names no run"), (f"model.runs:{first} is:mended", "second run")):
        with pytest.raises(KevuiError, match=refusal):
            ids(data, query)
    depot = sheets["compared-keys"].rows[-1]
    assert depot.cells == ["team", "depot", 4, None, 0.8, 0, 1]
    assert [len(ids(data, query)) for query in depot.cell_queries[2:]] == [4, 0, 1, 4, 0]


def test_what_a_run_has_learnt_is_marked_wherever_it_has_moved(trained, cli, tmp_path):
    data, _, run = trained
    assert "trained on" not in "".join(cli("eval", data, "--model", run, "--split", "test")[1:])
    kevui.open(data, where="id:train-1").edit("move", "validation", preview=False)
    for model in (run, Runs(data).checkpoint(run)):
        done = cli("eval", data, "--model", model)
        assert "(trained on train and part of validation)" in done.out and "1 of the 31 in validation" in done.err
    by_split = cli("eval", data, "--model", run, "--json").lines[0]["by"]["split"]
    assert {name: its["learnt"] for name, its in by_split.items()} == {"train": 59, "validation": 1, "test": 0}
    assert '"learnt"' in cli("eval", data, "--model", run, "--csv").out
    assert "trained on train" in cli("eval", data, "--model", run, "--min", "accuracy=1.0", "--max", "kl=0").err
    assert cli("report", data, "--model", run, "-o", tmp_path / "a.html").code == 0
    assert f"{run} (trained on train and" in (tmp_path / "a.html").read_text(encoding="utf-8")
    marked = [its["case"] for its in cli("suspects", data, "--model", run).lines if "trained on" in its["reason"]]
    assert "train-1" in marked and all(case.startswith("train") for case in marked)
    assert ids(data, "is:learnt", model=run, split="validation") == ["train-1"]
    with pytest.raises(KevuiError, match="trained on 1 of the 31"):
        kevui.open(data).threshold(run)
    assert kevui.open(data, where="-is:learnt").threshold(run, 0.8)["questions"]["team"]["threshold"]


@pytest.mark.parametrize("train", [probe_run, laya_run])
def test_a_space_gets_a_runs_weights_and_no_more(tmp_path, cli, monkeypatch, train):
    data, space = learnable(tmp_path / "data"), tmp_path / "space"
    train(data)
    assert "--data" in cli("deploy", "a/b", "--model", "run:latest", "--dry-run", space).err
    done = cli("deploy", "a/b", "--data", data, "--model", "run:latest", "--record", 2, "--dry-run", space)
    assert done.code == 0, done.err
    (folder,) = (space / "model").iterdir()
    shipped = b"".join(path.read_bytes() for path in folder.rglob("*.json*"))
    assert not [
        text for text in (read(data / "train.jsonl")[0]["state"], "train_report", ".kevui") if text.encode() in shipped
    ]
    assert not list(space.rglob(".kevui")) and json.loads((space / "predictions.json").read_bytes())["predictions"]
    here = list(kevui.open(data, split="test").predict("run:latest"))
    shutil.rmtree(tmp_path / "tiny-encoder")
    monkeypatch.chdir(space)
    assert list(kevui.open(data, split="test").predict(str(folder))) == here
