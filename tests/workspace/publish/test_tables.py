"""Tables on the Hub: opening, pushing and deploying them, by the real client against the stand-in."""

import io
import shutil

import pyarrow.parquet as pq
import pytest

import kevui
from kevui.app.hub_sync import HubSync
from kevui.storage import sources
from kevui.workspace.dataset import Dataset
from kevui.workspace.publish.spacefile import Spacefile
from tests.support.hub import Fault
from tests.support.tables import LATE, PLAIN, book, labels, options, saved, with_classes

REPO, SPACE = "acme/tickets", "acme/labels"
ADDRESS = f"hf://datasets/{REPO}"
NAMES = ["neg", "mid", "pos"]
CSV = b"text,label\r\nOne,b\r\nTwo,a\r\nThree,c\r\n"
CARD = b"""---
dataset_info:
- config_name: other
  features: [{name: label, dtype: {class_label: {names: [x, y]}}}]
- config_name: default
  features:
  - {name: text, dtype: string}
  - name: label
    dtype: {class_label: {names: {'1': mid, '0': neg, '2': pos}}}
---
"""


@pytest.fixture(autouse=True)
def _served(hub, monkeypatch):
    hub.serve_this_process(monkeypatch)


def column(hub, repo, path):
    return pq.read_table(io.BytesIO(hub.head(repo).files[path]))["label"].to_pylist()


@pytest.mark.parametrize("in_card", [False, True])
def test_class_labels_open_by_name_and_are_pushed_as_numbers(cli, hub, in_card):
    train, test = (
        with_classes({"text": ["One", "Two"], "label": its}, **{} if in_card else {"label": NAMES})
        for its in ([2, 0], [-1, -1])
    )
    files = {"data/train.parquet": train, "data/test.parquet": test} | ({"README.md": CARD} if in_card else {})
    hub.add(REPO, files)
    assert options(kevui.open(f"{ADDRESS}/data/test.parquet")) == NAMES
    assert labels(kevui.open(ADDRESS)) == ["pos", "neg", None, None]
    kevui.open(ADDRESS, split="test").label("line-2", "label", "mid"), kevui.open(ADDRESS).save()
    assert cli("push", ADDRESS).lines[0]["files"] == ["data/test.parquet"]
    assert column(hub, REPO, "data/test.parquet") == [-1, 1] and cli("push", ADDRESS).lines[0]["url"] is None

    asked = {"label": {"type": "choice", "instructions": "Which?", "criteria": [*NAMES, "odd"]}}
    kevui.open(ADDRESS, split="train", questions=asked).label("line-1", "label", "odd")
    assert "`odd` is not among the classes" in cli("push", ADDRESS).err
    assert cli("push", ADDRESS, "acme/new").code == 0 and column(hub, "acme/new", "train.parquet") == [3, 0]
    assert labels(kevui.open("hf://datasets/acme/new")) == ["odd", "neg", None, "mid"]


def test_a_cards_classes_describe_the_numbers_in_a_csv(cli, hub):
    hub.add(REPO, {"README.md": CARD, "train.csv": b"text,label\nOne,2\nTwo,-1\n"})
    data = kevui.open(ADDRESS)
    assert data.case("line-1").questions["label"].criteria == {"0": "neg", "1": "mid", "2": "pos"}
    assert labels(data) == ["2", None] and data.label("line-2", "label", "1")
    assert cli("push", ADDRESS).lines[0]["files"] == ["train.csv"]
    assert hub.head(REPO).files["train.csv"].endswith(b"Two,1\n")


def test_class_names_are_known_with_neither_the_hub_nor_its_cache(hub, tmp_path):
    hub.add(REPO, {"train.parquet": with_classes({"text": ["One", "Two"], "label": [2, 0]}, label=NAMES)})
    kevui.open(ADDRESS), shutil.rmtree(hub.env["HF_HUB_CACHE"])
    hub.fault = Fault("", 404)
    assert options(kevui.open(ADDRESS)) == NAMES


@pytest.mark.parametrize(
    ("name", "content"),
    [("train.csv", CSV), ("train.jsonl", b"".join(b'{"text":"%b","label":"%c"}\n' % (b"T" * n, n) for n in b"bac"))],
    ids=["csv", "jsonl"],
)
def test_a_table_is_pushed_as_it_is_with_its_options_in_order(cli, hub, name, content):
    hub.add(REPO, {name: content})
    kevui.open(ADDRESS).label("line-1", "label", "c")
    assert cli("push", ADDRESS).lines[0]["title"] == "Correct 1 gold"
    head = hub.head(REPO)
    assert head.files[name] == content.replace(b",b\r", b",c\r").replace(b'"b"}', b'"c"}')
    assert options(kevui.open(f"{ADDRESS}@{head.commit}")) == ["b", "a", "c"]
    assert cli("push", ADDRESS).lines[0]["url"] is None


def test_questions_travel_and_do_not_overwrite_newer_ones(cli, hub, tmp_path):
    path = saved(tmp_path / "data" / "train.csv", CSV)
    kevui.open(path, questions={"label": None} | LATE)
    assert cli("push", path, REPO).code == 0 and set(kevui.open(ADDRESS).case("line-1").questions) == {"label", "late"}
    kevui.open(ADDRESS, questions=LATE)
    assert "not on the Hub" in cli("deploy", SPACE, "--model", "none", "--data", ADDRESS).err
    assert cli("push", ADDRESS).lines[0]["title"] == "Update the questions"
    assert cli("deploy", SPACE, "--model", "none", "--data", ADDRESS).code == 0
    assert "questions differ" in cli("push", path, REPO).err


def test_an_added_column_is_pushed_only_if_the_dataset_still_loads(cli, hub):
    hub.add(REPO, {"train.csv": CSV, "test.csv": CSV})
    kevui.open(ADDRESS, split="train", questions=LATE).label("line-1", "late", "true")
    assert "but not in test.csv" in cli("push", ADDRESS).err
    kevui.open(ADDRESS, split="test").label("line-2", "late", "false")
    hub.commit(REPO, {"README.md": CARD})
    assert "its card does not list" in cli("push", ADDRESS).err
    hub.commit(REPO, {"README.md": None})
    assert cli("push", ADDRESS).code == 0
    assert hub.head(REPO).files["test.csv"] == b"text,label,late\r\nOne,b,\r\nTwo,a,false\r\nThree,c,\r\n"


def start(hub, folder):
    for name, content in hub.head(SPACE).files.items():
        if not name.startswith(("kevui/", "assets/")):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)
    stated = Spacefile.read(folder / "Spacefile")
    sync = stated.journal and HubSync(stated.journal, Dataset(sources.locate(stated.dataset)))
    sync and sync.restore()
    return kevui.open(stated.dataset), sync


def test_a_demo_asks_the_same_questions_and_gets_no_other_sheet(cli, hub, tmp_path):
    path = book(
        tmp_path / "data" / "d.xlsx", Jan=[[*PLAIN[0], "by"], *PLAIN[1:]], Feb=PLAIN[:2], Pay=[["Salaries"], [9]]
    )
    data = kevui.open(path, split="Jan", questions={"label": None} | LATE)
    data.label("line-1", "label", "delivery"), data.label("line-1", "late", "true")
    assert cli("deploy", SPACE, "--model", "none", "--data", path).code == 0
    assert not any(b"Salaries" in its for name, its in hub.head(SPACE).files.items() if name.startswith("data/"))
    assert [(its.split, its.questions, its.gold) for its in start(hub, tmp_path / "space")[0].cases()] == [
        (its.split, its.questions, its.gold) for its in kevui.open(path).cases()
    ]
    assert cli("deploy", SPACE, "--label-column", "label").code == 0
    assert {name for case in start(hub, tmp_path / "again")[0].cases() for name in case.questions} == {"label"}
    assert cli("push", path, REPO).lines[0]["files"] == ["Feb.csv", "Jan.csv", "kevui.yaml"]
    assert cli("push", path, REPO).lines[0]["url"] is None


def test_a_teams_saves_and_added_column_come_back_after_a_restart(cli, hub, tmp_path):
    path = saved(tmp_path / "data" / "d.csv", CSV)
    kevui.open(path, questions={"label": None} | LATE).label("line-1", "label", "a")
    team = ("--mode", "team", "--owner", "ada", "--secret", "HF_TOKEN")
    assert cli("deploy", SPACE, "--model", "none", "--data", path, *team).code == 0
    data, sync = start(hub, tmp_path / "first")
    data.label("line-2", "late", "true"), data.save(), data.label("line-1", "label", "b"), sync.flush()
    again, _ = start(hub, tmp_path / "second")
    assert list(again.cases()) == list(data.cases()) and options(again) == ["b", "a", "c"]
    assert len({(tmp_path / run / "data/data/d.csv").read_bytes() for run in ("first", "second")}) == 1
    assert again.undo() and again.undo() and again.save().is_whole
    assert (tmp_path / "second/data/data/d.csv").read_bytes() == CSV.replace(b"One,b", b"One,a")
