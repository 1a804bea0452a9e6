"""What leaves kevui after edits: `push`, `deploy`, `export` and `convert`, pending or saved, and never old text."""

import io
import zipfile

import pyarrow.parquet as pq
import pytest

import kevui
from kevui import KevuiError
from kevui.app.hub_sync import HubSync
from kevui.decision import new_id
from kevui.storage import sources
from kevui.workspace.changes import new_cases
from kevui.workspace.dataset import Dataset
from kevui.workspace.publish.spacefile import Spacefile
from tests.support import editable, rows
from tests.support.tables import book, labels, options, saved, with_classes

REPO, SPACE = "acme/tickets", "acme/labels"
ADDRESS = f"hf://datasets/{REPO}"
TEAM = ("--mode", "team", "--owner", "ada", "--secret", "HF_TOKEN")
SECRET = b"555-01"
TEXTS = ["Call 555-0100", "Two", "Three", "Four"]


@pytest.fixture(autouse=True)
def _served(hub, monkeypatch):
    hub.serve_this_process(monkeypatch)


def edit_everything(folder, form):
    def where(query):
        return editable.opened(folder, form, where=query)

    data = where("")
    editable.label(data, "a", "depot"), editable.label(data, "d", "billing")
    (file := folder.with_name("week.csv")).write_text("text,label\nParcel x at 555-0199,billing\n")
    data.add(file, preview=False)
    data.edit("merge-options", "question", "other", "depot", preview=False)
    data.edit("rename-option", "question", "billing", "payments", preview=False)
    where('"Parcel b"').edit("drop", preview=False)
    where('"Parcel d"').edit("move", "validation", preview=False)
    where('"Parcel e"').edit("move", "test", preview=False)
    data.edit("replace", r"555-\d+", "[phone]", note="It was 555-0197", preview=False)
    editable.label(data, "f", "payments")
    return data


def seen(data):
    return {letter: (case.split, case.state) for letter, case in editable.by_letter(data).items()}, editable.golds(data)


def sent(*heads):
    return b"".join(part for its in heads for part in (*its.files.values(), repr(its.header).encode()))


@pytest.mark.parametrize(
    ("form", "stage"),
    [("kev with no ids", "purged"), ("csv with settings", "pending"), ("csv", "saved")],
)
def test_a_push_counts_edits_as_explained(tmp_path, cli, hub, form, stage):
    folder = editable.make(tmp_path / "data", form)
    hub.add(REPO, editable.files_in(folder))
    data = edit_everything(folder, form)
    if stage != "pending":
        data.save(), data.purge(preview=stage != "purged")
    pushed = cli("push", folder, REPO)
    assert pushed.code == 0, pushed.err
    assert SECRET not in sent(hub.head(REPO)) and "edit" in pushed.lines[0]["title"].lower()
    assert seen(kevui.open(ADDRESS)) == seen(data) and cli("push", folder, REPO).lines[0]["url"] is None


def test_an_edit_explains_no_change_of_the_hubs_own(tmp_path, cli, hub):
    folder = editable.make(tmp_path / "data", "laya/nested")
    files = editable.files_in(folder)
    hub.add(REPO, files)
    edit_everything(folder, "laya/nested")
    for old, new in [
        ("Parcel a", "Box a"),
        ("Parcel b", "Box b"),
        ("Parcel d", "Box d"),
        ("0.25", "0.125"),
        ("Which", "What"),
    ]:
        hub.commit(REPO, {"train.jsonl": files["train.jsonl"].replace(old.encode(), new.encode(), 1)})
        assert "may have a newer revision" in cli("push", folder, REPO).err, old
    hub.commit(REPO, files)
    assert cli("push", folder, REPO).code == 0


def test_a_split_of_parquet_is_pushed_as_parquet_and_taken_back_again(cli, hub):
    hub.add(REPO, {"data/train.parquet": with_classes({"text": TEXTS, "label": [0, 1, 1, 0]}, label=["neg", "pos"])})
    data = kevui.open(ADDRESS)
    data.edit("replace", r"555-\d+", "me", preview=False), data.split(test=0.5, preview=False), data.save()
    assert cli("push", ADDRESS).lines[0]["files"] == ["data/train.parquet", "data/test.parquet"]
    tables = [pq.read_table(io.BytesIO(content)) for content in hub.head(REPO).files.values()]
    assert tables[0].schema.equals(tables[1].schema, check_metadata=True)
    pairs = sorted((row["text"], row["label"]) for table in tables for row in table.to_pylist())
    assert pairs == [("Call me", 0), ("Four", 0), ("Three", 1), ("Two", 1)] and len(labels(kevui.open(ADDRESS))) == 4
    kevui.open(ADDRESS).undo()
    assert cli("push", ADDRESS).code == 0 and list(hub.head(REPO).files) == ["data/train.parquet"]


def test_nothing_is_sent_while_a_redaction_passes_a_case_over(tmp_path, cli):
    folder = editable.make(tmp_path / "data", "laya/nested")
    kevui.open(folder).edit("replace", r"555-\d+", "[phone]", preview=False)
    rows.edit(folder / "train.jsonl", "Parcel a", "Box a")
    for refused in (cli("push", folder, REPO), cli("deploy", SPACE, "--model", "none", "--data", folder)):
        assert refused.code == 2 and "cannot be made in full" in refused.err
    assert kevui.open(folder).export(tmp_path / "out").report.conflicts[0].case == "a"


@pytest.mark.parametrize("form", ["kev with no ids", "csv with settings"])
def test_a_space_gets_the_edited_cases_with_their_labels_and_no_old_text(tmp_path, cli, hub, form):
    def deployed(*options):
        done = cli("deploy", SPACE, "--model", "none", "--data", folder, *options)
        assert done.code == 0, done.err
        for name, content in hub.head(SPACE).files.items():
            if name.startswith(("data/", "Spacefile")):
                (path := tmp_path / str(len(options)) / name).parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content)
        assert SECRET not in b"".join(its for name, its in hub.head(SPACE).files.items() if name.startswith("data/"))
        return Spacefile.read(tmp_path / str(len(options)) / "Spacefile")

    folder = editable.make(tmp_path / "data", form)
    data = editable.opened(folder, form)
    like = editable.by_letter(data)["a"]
    case = kevui.Case("", "Parcel k at 555-0111", like.questions, like.gold, {}, "train")
    new_cases.keep(data._dataset, "ada", case, new_id()), data.save()
    kevui.open(folder, split="train").label(like.id, "question", "other", note="Is 555-0197 real?")
    data = edit_everything(folder, form)
    assert seen(kevui.open(deployed().dataset)) == seen(data)
    assert "Save first" in cli("deploy", SPACE, "--data", folder, *TEAM).err

    kevui.open(folder, where="id:none").save()  # The edits alone, so the labels have to come through the journal.
    stated = deployed(*TEAM)
    HubSync(stated.journal, Dataset(sources.locate(stated.dataset))).restore()
    team = kevui.open(stated.dataset)
    assert SECRET not in sent(hub.head(stated.journal)) and seen(team) == seen(data)
    assert len(team.save().written) == 3


def test_parquet_is_rebuilt_with_its_rows_moved_and_its_classes_renamed(tmp_path):
    columns = {"text": TEXTS, "label": [0, 1, 2, -1], "n": [1, 2, 3, 4]}
    path = saved(tmp_path / "data" / "train.parquet", with_classes(columns, label=["neg", "mid", "pos"]))
    data = kevui.open(path)
    data.edit("replace", r"555-\d+", "me", preview=False)
    data.edit("rename-option", "label", "neg", "bad", preview=False)
    data.edit("merge-options", "label", "mid", "bad", preview=False)
    kevui.open(path, where="Two").edit("move", "test", preview=False)
    for out in (tmp_path / "pending", tmp_path / "saved"):
        assert [file.name for file in kevui.open(path).export(out).files] == ["train.parquet", "test.parquet"]
        assert pq.read_table(out / "train.parquet").to_pydict() == {
            "text": ["Call me", "Three", "Four"],
            "label": [0, 1, -1],
            "n": [1, 3, 4],
        }
        assert labels(kevui.open(out)) == ["bad", "pos", None, "bad"] and options(kevui.open(out)) == ["bad", "pos"]
        assert data.save().is_whole


def test_a_workbook_whose_rows_were_edited_goes_as_csv_with_the_reason(tmp_path, cli):
    path = book(tmp_path / "data" / "tickets.xlsx", Sheet1=[["text", "label"], *zip(TEXTS, "abab", strict=True)])
    kevui.open(path).edit("rename-option", "label", "a", "c", preview=False)
    assert zipfile.is_zipfile(kevui.open(path).export(tmp_path / "renamed").files[0])
    assert labels(kevui.open(tmp_path / "renamed")) == list("cbcb")
    kevui.open(path, where="Call").edit("drop", preview=False)
    assert "would keep what they held" in cli("export", path, tmp_path / "out").err
    assert [file.read_text() for file in (tmp_path / "out").iterdir()] == ["text,label\nTwo,b\nThree,c\nFour,b\n"]
    with pytest.raises(KevuiError, match="Name a folder"):
        kevui.open(path).export(tmp_path / "out.xlsx")


def test_a_conversion_has_pending_questions_and_splits(tmp_path):
    path = saved(tmp_path / "data" / "train.csv", "\n".join(["text", *TEXTS]).encode())
    data = kevui.open(path.parent)
    data.edit("add-questions", {"question": editable.QUESTION}, preview=False), data.split(test=0.25, preview=False)
    assert {file.name: n for file, n in data.convert(tmp_path / "out", "laya").rows.items()} == {
        "train.jsonl": 3,
        "test.jsonl": 1,
    }
    with pytest.raises(KevuiError, match="cannot be the output too"):
        kevui.open(path.parent, split="test").convert(path.with_name("test.csv"), "csv")
