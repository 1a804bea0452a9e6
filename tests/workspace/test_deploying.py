"""`kevui deploy`: the files of a Space, and their way to the stand-in Hub."""

import os
import shutil
import subprocess
import sys
import sysconfig
import tomllib
from pathlib import Path

import pytest
import yaml

import kevui
from kevui import KevuiError, models
from kevui.models.base import Decision
from kevui.models.shipped import Shipped
from kevui.storage import hub_space, sources
from kevui.workspace import playground
from kevui.workspace.dataset import Dataset
from kevui.workspace.spacefile import Spacefile
from kevui.workspace.team import directing
from tests.support import processes
from tests.support.hub import Fault
from tests.support.rows import ROOT, edit, split_row, write

SPACE = "acme/labels"
TEAM = ("--mode", "team", "--owner", "ada", "--labeler", "org:acme")
FIXTURE = ROOT / "tests" / "fixtures" / "spacefile-1" / "Spacefile"
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]


@pytest.fixture
def deploy(cli, hub, monkeypatch):
    hub.serve_this_process(monkeypatch)
    return lambda *options: cli("deploy", SPACE, "--model", "none", *options)


def test_a_spacefile_of_version_1_is_read_and_written_with_every_key(tmp_path):
    stated = Spacefile.read(FIXTURE)
    assert all(vars(stated).values()) and stated.labelers == ("grace", "org:acme") and stated.mode == "team"
    assert stated.predictions == str(FIXTURE.with_name("predictions.json"))
    (tmp_path / "Spacefile").write_text(stated.text())
    assert Spacefile.read(tmp_path / "Spacefile") == stated


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("mode: team", "needs an owner"),
        ("mode: open", "demo or team"),
        ("owners: [ada]", "only in team mode"),
        ("mode: team\nowners: ada", "not a list"),
        ("mode: team\nowners: [team:acme]", "names nobody"),
        ("mode: team\nowners: [ada]\njournal: mine", "ORG/NAME"),
    ],
)
def test_a_mistake_about_a_team_is_explained(tmp_path, text, cause):
    (tmp_path / "Spacefile").write_text(f"version: 1\n{text}")
    with pytest.raises(KevuiError, match=cause):
        Spacefile.read(tmp_path / "Spacefile")


def test_the_shipped_app_is_the_repositorys():
    assert (ROOT / "app.py").read_text() == hub_space.APP


def test_a_team_space_on_zerogpu(deploy, hub, monkeypatch):
    monkeypatch.setenv("KEY", "hush")
    done = deploy(*TEAM, "--journal", "acme/journal", "--hardware", "zerogpu", "--secret", "KEY", "--title", "A: b")
    head = hub.head(SPACE)
    assert head.settings == {"private": True, "hardware": "zero-a10g", "secrets": {"KEY": "hush"}}
    assert hub.head("acme/journal").settings["private"] and "HF_TOKEN" in done.err
    front = yaml.safe_load(head.files["README.md"].decode().split("---")[1])
    ours = yaml.safe_load((ROOT / "README.md").read_text(encoding="utf-8").split("---")[1])
    assert front == ours | {"title": "A: b", "hf_oauth": True, "sdk_version": front["sdk_version"]}
    assert {*PROJECT["dependencies"], "spaces"} <= set(head.files["requirements.txt"].decode().splitlines())
    assert "--mode team" in deploy().err and "--journal acme/journal" in deploy(*TEAM).err and hub.head(SPACE) is head


def test_an_update_removes_stale_files_and_changes_visibility_only_when_asked(deploy, hub, train):
    deploy("--data", train)
    hub.commit(SPACE, {"LICENSE": b"Mine.", "kevui/old.py": b"pass"})
    assert deploy().lines[0]["is_private"] and hub.head(SPACE).settings["private"]
    files = hub.head(SPACE).files
    assert "LICENSE" in files and not [name for name in files if name.startswith(("data/", "kevui/old"))]

    hub.fault = Fault("/commit/", 429)
    assert deploy("--public", "--title", "New").code == 2 and hub.head(SPACE).settings["private"]
    hub.fault = None
    assert deploy("--public").code == deploy().code == 0 and not hub.head(SPACE).settings["private"]
    assert "is public" in deploy("--data", train).err
    assert deploy("--data", train, "--private").code == 0 and hub.head(SPACE).settings["private"]


def test_what_cannot_work_is_refused_before_anything_is_written(deploy, hub, train):
    hub.add(SPACE, {"app.py": b"print('theirs')"})
    refusals = {
        "another app": (),
        "needs an owner": ("--mode", "team"),
        "no hardware": ("--hardware", "fast"),
        "this machine alone": ("--model", "python:mine:load"),
        "has no value": ("--secret", "KEVUI_TEST_UNSET"),
        "not an empty folder": ("--dry-run", train.parent),
    }
    assert [cause for cause, options in refusals.items() if cause not in deploy(*options).err] == []
    assert all(request.startswith("GET") for request in hub.requests)


def test_local_data_ships_with_its_own_corrections_alone(deploy, hub, train, tmp_path):
    other = write(train.with_name("test.jsonl"), [split_row("held-out")])
    data = kevui.open(train.parent)
    (
        data.label("a", "team", "billing"),
        data.save(),
        data.label("b", "team", "other"),
        data.label("held-out", "team", "other"),
    )
    deploy("--data", train, "--dry-run", tmp_path / "space")
    shipped = kevui.open(Spacefile.read(tmp_path / "space" / "Spacefile").dataset)
    assert [case.gold["team"].top for case in shipped.cases()] == ["billing", "other", "depot"]
    files = [path for path in (tmp_path / "space" / "data").rglob("*") if path.is_file()]
    assert hub.requests == [] and not [f for f in files if f.name == other.name or b"held-out" in f.read_bytes()]


def test_blind_data_stays_blind(deploy, train, tmp_path):
    directing.set_blind(Dataset(sources.locate(train)), "ada", True)
    deploy("--data", train, "--dry-run", tmp_path / "space")
    assert Dataset(sources.locate(Spacefile.read(tmp_path / "space" / "Spacefile").dataset)).ledger.is_blind


def test_shipped_predictions_are_the_models_own(small_laya, deploy, train, tmp_path):
    deploy("--data", train, "--model", small_laya, "--record", 2, "--dry-run", tmp_path / "space")
    stated = Spacefile.read(tmp_path / "space" / "Spacefile")
    shipped, model = Shipped.read(stated.predictions), models.load(stated.model, lambda _: None)
    assert (shipped.model, shipped.stand_in) == (f"model/{small_laya.name}", None)
    a, b, c = kevui.open(train).cases()
    example = playground.read(playground.examples()[0]["form"]).case
    decisions = [Decision(case, question) for case in (a, b, example) for question in case.questions]
    for decision, live in zip(decisions, model.predict(decisions), strict=True):
        recorded = shipped.get(decision)
        assert recorded.fed == live.fed and dict(recorded.probabilities) == pytest.approx(
            dict(live.probabilities), abs=0.02
        )
    edit(train, "Parcel a", "Box a")
    assert shipped.get(Decision(c, "team")) is shipped.get(Decision(kevui.open(train).case("a"), "team")) is None


def test_a_stand_in_is_named_as_one(small_laya, hub, deploy, cli, train, tmp_path):
    hub.add(models.STAND_IN, small_laya)
    cli("deploy", SPACE, "--data", train, "--record", 1, "--dry-run", tmp_path / "space")
    shipped = Shipped.read(tmp_path / "space" / "predictions.json")
    assert shipped.model == models.STAND_IN and "stand-in" in shipped.stand_in


@pytest.mark.parametrize("content", ["{", "[]", '{"version": 2}'])
def test_damaged_predictions_are_explained(tmp_path, content):
    (tmp_path / "predictions.json").write_text(content)
    with pytest.raises(KevuiError, match="Deploy again"):
        Shipped.read(tmp_path / "predictions.json")


def test_from_a_wheel_it_writes_a_folder_that_installs_and_runs_as_a_space(tmp_path, train, hub, start_app):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "env"], check=True)
    paths = sysconfig.get_paths(vars={"base": tmp_path / "env", "platbase": tmp_path / "env"})
    python, space = shutil.which("python", path=paths["scripts"]), tmp_path / "space"
    pip = [sys.executable, "-m", "pip", "--python", python, "install", "--quiet"]
    subprocess.run([*pip, "--no-deps", "--target", tmp_path / "wheel", ROOT], check=True, capture_output=True)
    # The libraries are borrowed. Their folder's own .pth files, which lead to the checkout, are not read.
    (Path(paths["purelib"]) / "libraries.pth").write_text(sysconfig.get_paths()["purelib"] + os.linesep)
    kevui.open(train).label("a", "team", "billing")
    options = ("--data", train.parent, "--model", "none", "--dry-run", space)
    env = hub.env | {"PYTHONPATH": str(tmp_path / "wheel")}
    assert processes.run("deploy", SPACE, *options, command=[python, "-m", "kevui"], env=env, cwd=tmp_path).code == 0
    shutil.rmtree(tmp_path / "wheel"), shutil.rmtree(train.parent)

    gradio = yaml.safe_load((space / "README.md").read_text(encoding="utf-8").split("---")[1])["sdk_version"]
    as_a_space = ["-r", space / "requirements.txt", f"gradio[oauth,mcp]=={gradio}", "spaces"]
    subprocess.run([*pip, *as_a_space], check=True, capture_output=True, env=os.environ | {"PYTHONPATH": ""})
    env = hub.env | {"SPACE_ID": SPACE, "PYTHONPATH": ""}
    started = start_app("--host", "127.0.0.1", command=[python, "app.py"], cwd=space, env=env)
    assert [case["id"] for case in started.call("list")["value"]["cases"]] == ["a", "b", "c"]
    for asset in ("", "kevui/css/base.css", "kevui/js/review/index.js"):
        assert started.get(asset)[0] == 200
