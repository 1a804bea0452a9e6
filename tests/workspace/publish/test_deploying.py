"""`kevui deploy`: the files of a Space, and their way to the stand-in Hub."""

import hashlib
import json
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
from kevui.app.hub_sync import HubSync
from kevui.models.base import Decision
from kevui.models.shipped import Shipped
from kevui.storage import sources
from kevui.storage.files import manifest
from kevui.storage.journal.entry import Entry
from kevui.workspace import playground
from kevui.workspace.dataset import Dataset
from kevui.workspace.publish import space_program
from kevui.workspace.publish.spacefile import Spacefile
from kevui.workspace.team import directing
from tests.support import processes
from tests.support.hub import WRITER, Fault
from tests.support.rows import ROOT, edit, split_row, write

SPACE = "acme/labels"
TEAM = ("--mode", "team", "--owner", "ada", "--labeler", "org:acme", "--secret", "HF_TOKEN")
FIXTURE = ROOT / "tests" / "fixtures" / "spacefile-1" / "Spacefile"
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]


@pytest.fixture
def deploy(cli, hub, monkeypatch):
    hub.serve_this_process(monkeypatch)
    return lambda *options: cli("deploy", SPACE, "--model", "none", *options)


@pytest.fixture
def noted(train):
    """The split, with a saved, a pending and an undone correction. Their author and notes all hold `hush`."""
    data = kevui.open(train, author="hush-author")
    data.label("a", "team", "billing", note="hush saved"), data.save()
    data.label("b", "team", "other", note="hush pending")
    data.label("c", "team", "other", note="hush undone"), data.undo()
    return train


@pytest.fixture
def start(hub, tmp_path_factory):
    def start():
        """The data as the Space has it after a start."""
        folder = tmp_path_factory.mktemp("space")
        for name, content in hub.head(SPACE).files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)
        stated = Spacefile.read(folder / "Spacefile")
        if stated.mode == "team":
            HubSync(stated.journal, Dataset(sources.locate(stated.dataset))).restore()
        return kevui.open(stated.dataset)

    return start


def tops(data):
    return [case.gold["team"].top for case in data.cases()]


def stated_on(hub):
    return yaml.safe_load(hub.head(SPACE).files["Spacefile"])


def leaks(*versions):
    return {name for its in versions for name, content in its.files.items() if b"hush" in content}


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
    assert (ROOT / "app.py").read_text() == space_program.APP


def test_a_team_space_on_zerogpu(deploy, hub, monkeypatch):
    monkeypatch.setenv("KEY", "hush")
    deploy(*TEAM, "--hardware", "zerogpu", "--secret", "KEY", "--title", "A: b")
    head = hub.head(SPACE)
    assert head.settings == {"private": True, "hardware": "zero-a10g", "secrets": {"KEY": "hush", "HF_TOKEN": WRITER}}
    assert stated_on(hub)["journal"] == "acme/labels-journal" and hub.head("acme/labels-journal").settings["private"]
    front = yaml.safe_load(head.files["README.md"].decode().split("---")[1])
    ours = yaml.safe_load((ROOT / "README.md").read_text(encoding="utf-8").split("---")[1])
    sign_in = {"hf_oauth": True, "hf_oauth_scopes": ["read-memberships"]}
    assert front == ours | sign_in | {"title": "A: b", "sdk_version": front["sdk_version"]}
    assert {*PROJECT["dependencies"], "spaces"} <= set(head.files["requirements.txt"].decode().splitlines())


def test_an_update_keeps_what_it_leaves_out_and_takes_away_what_it_unsets(deploy, cli, hub, train, small_laya):
    given = ("--data", train, "--model", small_laya, "--record", 1, "--hardware", "zerogpu", "--title", "Desk")
    recorded = deploy(*TEAM, *given, "--viewer", "vi", "--journal", "acme/journal").lines[0]["predictions"]
    hub.commit(SPACE, {"requirements.txt": space_program.requirements(extra="kev", zero_gpu=True)})
    files, stated = hub.head(SPACE).files, stated_on(hub)
    hub.requests.clear()
    assert cli("deploy", SPACE).code == 0 and hub.head(SPACE).files == files
    assert not [request for request in hub.requests if "/model/" in request or "/data/" in request]

    edit(train, "Parcel a", "Box a")
    assert cli("deploy", SPACE, "--data", train, "--labeler", "bo").lines[0]["predictions"] == recorded
    assert stated_on(hub) == stated | {"labelers": ["bo"]}
    assert hub.head(SPACE).files["predictions.json"] != files["predictions.json"]

    deploy("--unset", "viewer", "--unset", "title", "--unset", "data", "--hardware", "cpu-basic")
    del stated["viewers"], stated["predictions"]
    assert stated_on(hub) == stated | {"labelers": ["bo"], "title": "kevui", "dataset": "demo", "model": "none"}
    files = hub.head(SPACE).files
    assert b"spaces" not in files["requirements.txt"]
    assert not [name for name in files if name.startswith(("data/", "model/", "predictions"))]


def test_what_the_plan_does_not_cover_is_refused_before_the_model_loads(deploy, cli, hub, train, small_laya):
    def refused(space, *options):
        done = cli("deploy", space, "--data", train, "--model", small_laya, *options)
        assert done.code == 2 and "Predicted" not in done.err
        return done.err

    assert "--hardware zerogpu" in refused("ada/one") and hub.repos == {}
    for space in ("ada/one", "ada/two"):
        assert cli("deploy", space, "--model", "none", "--hardware", "zerogpu").code == 0
    assert "limit of ZeroGPU" in refused("ada/three", "--hardware", "zerogpu")
    head = hub.head("ada/one")
    assert "paid plan" in refused("ada/one", "--hardware", "cpu-basic") and hub.head("ada/one") is head


def test_a_demo_gets_the_corrected_cases_and_no_author_or_note(deploy, hub, noted, start):
    original = noted.read_bytes()
    listed = {"files": {noted.name: {"sha256": hashlib.sha256(original).hexdigest()}}}
    noted.with_name("manifest.json").write_text(json.dumps(listed))
    assert deploy("--data", noted.parent, "--public").code == 0 and noted.read_bytes() == original
    data = start()
    assert tops(data) == ["billing", "other", "depot"] and data.history() == [] and not leaks(*hub.repos[SPACE])
    assert manifest.check(*data._dataset.source.files) is None


def test_a_teams_entries_go_to_its_private_journal_and_not_among_the_spaces_files(deploy, hub, noted, start):
    directing.set_blind(Dataset(sources.locate(noted)), "ada", True)
    edit(noted, '1.0,\\"depot\\":0.0', '0.2,\\"depot\\":0.8')  # The saved correction is taken out by hand.
    for _ in range(2):
        assert deploy(*TEAM, "--data", noted, "--public").code == 0 and not leaks(*hub.repos[SPACE])
    data = start()
    assert tops(data) == ["depot", "other", "depot"] and data.history() == kevui.open(noted).history()
    assert data._dataset.ledger.is_blind and len(leaks(hub.head("acme/labels-journal"))) == 1

    assert "Add --public" in deploy("--mode", "demo").err
    assert deploy("--mode", "demo", "--public").code == 0 and "owners" not in stated_on(hub)
    assert start().history() == [] and "only in team mode" in deploy("--labeler", "bo").err


@pytest.mark.parametrize("team", [{}, {"mode": "team", "owners": ("ada",), "journal": "acme/journal"}])
def test_a_journal_among_a_spaces_files_is_taken_out_and_its_corrections_hold(deploy, hub, noted, start, team):
    journal = b"".join(map(Entry.line, Dataset(sources.locate(noted)).ledger.in_order()))
    files = {"data/d/train.jsonl": noted.read_bytes(), "data/d/.kevui/journal/deployed.jsonl": journal}
    files["Spacefile"] = Spacefile("data/d", "none", **team).text().encode()
    hub.add(SPACE, files, settings={"private": True, "secrets": {"HF_TOKEN": WRITER}})
    assert "--erase-history" in deploy().err and not leaks(hub.head(SPACE))
    assert tops(start()) == ["billing", "other", "depot"] and bool(start().history()) == bool(team)

    assert deploy("--public").code == 2 and hub.head(SPACE).settings["private"]
    assert deploy("--public", "--erase-history").code == 0 and not leaks(*hub.repos[SPACE])
    assert tops(start()) == ["billing", "other", "depot"]


def test_making_a_space_public_publishes_no_earlier_version_of_its_data(deploy, hub, train):
    deploy("--data", train)
    assert deploy("--public").code == deploy("--private").code == 0
    edit(train, "Parcel a", "Redacted")
    assert "an earlier data/data/train.jsonl" in deploy("--data", train, "--public").err
    assert hub.head(SPACE).settings["private"]


def test_a_public_demo_does_not_open_a_private_dataset_unasked(deploy, hub, train):
    hub.add("acme/cases", train.parent, settings={"private": True})
    deploy("--public")
    assert "Add --public" in deploy("--data", "hf://datasets/acme/cases").err
    hub.head("acme/cases").settings["private"] = False
    assert deploy("--data", "hf://datasets/acme/cases").code == 0


def test_an_update_does_not_wipe_a_team_with_no_journal_unasked(deploy, hub):
    hub.add(SPACE, {"Spacefile": Spacefile(mode="team", owners=("ada",)).text().encode()})
    assert "wipes the corrections" in deploy(*TEAM).err and len(hub.repos[SPACE]) == 1
    assert deploy(*TEAM, "--journal", "acme/journal").code == 0


def test_an_update_removes_stale_files_and_changes_visibility_only_when_asked(deploy, hub, train):
    deploy("--data", train)
    hub.commit(SPACE, {"LICENSE": b"Mine.", "kevui/old.py": b"pass"})
    assert deploy("--unset", "data").lines[0]["is_private"] and hub.head(SPACE).settings["private"]
    files = hub.head(SPACE).files
    assert "LICENSE" in files and not [name for name in files if name.startswith(("data/", "kevui/old"))]

    hub.fault = Fault("/commit/", 429)
    assert deploy("--public", "--erase-history", "--title", "New").code == 2 and hub.head(SPACE).settings["private"]
    hub.fault = None
    assert deploy("--public", "--erase-history").code == deploy().code == 0 and not hub.head(SPACE).settings["private"]
    assert "is public" in deploy("--data", train).err
    assert deploy("--data", train, "--private").code == 0 and hub.head(SPACE).settings["private"]


def test_an_update_leaves_exactly_todays_package_and_no_module_that_has_become_a_folder(deploy, hub):
    released = ("storage/hub", "storage/journal", "workspace/dataset", "workspace/audit", "workspace/deploying")
    files = {f"kevui/{module}.py": b"pass" for module in released} | {"kevui/_assets/js/gone.js": b""}
    hub.add(SPACE, files | {"Spacefile": b"version: 1\ndataset: demo\nmodel: none\n"}, settings={"private": True})
    assert deploy().code == 0
    todays = {
        f"{place}/{path.relative_to(ROOT / folder).as_posix()}": path.read_bytes()
        for folder, place in (("kevui", "kevui"), ("assets", "kevui/_assets"))
        for path in (ROOT / folder).rglob("[!.]*")
        if path.is_file() and path.parent.name != "__pycache__"
    }
    assert {name: content for name, content in hub.head(SPACE).files.items() if name.startswith("kevui/")} == todays


def test_what_cannot_work_is_refused_before_anything_is_written(deploy, hub, train):
    hub.add(SPACE, {"app.py": b"print('theirs')"})
    refusals = {
        "another app": (),
        "cannot take away": ("--unset", "journal"),
        "contradict": ("--unset", "model"),
        "no hardware": ("--hardware", "fast"),
        "this machine alone": ("--model", "python:mine:load"),
        "has no value": ("--secret", "KEVUI_TEST_UNSET"),
        "not an empty folder": ("--dry-run", train.parent),
    }
    assert [cause for cause, options in refusals.items() if cause not in deploy(*options).err] == []
    hub.repos.clear(), hub.add("acme/open", {})
    refusals = {
        "needs an owner": ("--mode", "team"),
        "add --secret HF_TOKEN": ("--mode", "team", "--owner", "ada"),
        "acme/open is public": (*TEAM, "--journal", "acme/open"),
    }
    assert [cause for cause, options in refusals.items() if cause not in deploy(*options).err] == []
    assert all(request.startswith("GET") for request in hub.requests)


@pytest.mark.parametrize("mode", [(), TEAM], ids=["demo", "team"])
def test_local_data_ships_with_its_own_corrections_alone(deploy, hub, train, tmp_path, mode):
    other = write(train.with_name("test.jsonl"), [split_row("held-out")])
    data = kevui.open(train.parent)
    (
        data.label("a", "team", "billing"),
        data.save(),
        data.label("b", "team", "other"),
        data.label("held-out", "team", "other"),
    )
    deploy(*mode, "--data", train, "--dry-run", tmp_path / "space")
    shipped = kevui.open(Spacefile.read(tmp_path / "space" / "Spacefile").dataset)
    assert [case.gold["team"].top for case in shipped.cases()] == ["billing", "other", "depot"]
    files = [path for path in (tmp_path / "space" / "data").rglob("*") if path.is_file()]
    assert hub.requests == [] and not [f for f in files if f.name == other.name or b"held-out" in f.read_bytes()]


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
