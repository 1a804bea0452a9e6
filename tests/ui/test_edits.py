"""Edits through the endpoints of an app in this process, and how its pages follow them."""

import contextlib

import pytest

import kevui
from kevui.app import sandboxes
from kevui.app.state import App
from kevui.storage.edits import drafts
from kevui.ui.viewer import Viewer
from tests.support import editable, rows
from tests.support.pages import BO, Page
from tests.support.people import action

NO_IDS = "kev with no ids"
VISITOR = Viewer("visitor", "owner", sandbox="a")
URGENT = {
    "column": "urgent",
    "type": "score",
    "instructions": "How soon?",
    "options": [{"key": "", "description": text, "guidelines": ""} for text in ("later", "now")],
    "guidelines": "",
    "isOpen": False,
}


@pytest.fixture
def opened(tmp_path):
    with contextlib.ExitStack() as stack:

        def opened(form=NO_IDS, *viewer, path="", **settings):
            folder = tmp_path / "data" if (tmp_path / "data").exists() else editable.make(tmp_path / "data", form)
            return Page(stack.enter_context(App(str(folder / path), ["none", "none"], **settings)), tmp_path, *viewer)

        yield opened


def make(page, name="edit", /, **request):
    made = page(name, **request, digest=page(name, **request)["digest"])
    assert "digest" not in made
    return made


def rename(page, old="billing", new="money"):
    return make(page, action="rename-option", arguments=["question", old, new])


def letters(listed):
    return "".join(case["preview"].split()[1] for case in listed["cases"])


def again(page, listed, cursor=0, /, **wish):
    """As a page asks for its list after an edit."""
    around = [[case["ref"], case["fingerprint"]] for case in listed["cases"][cursor:]]
    view = {name: listed[name] for name in ("split", "where", "sort")}
    return page("list", **view | wish, around=around, at=listed["cursor"] + cursor)


def test_an_edit_is_made_only_as_previewed_and_counts_until_it_is_saved_or_taken_out(opened):
    page, request = opened(), {"action": "merge-options", "arguments": ["question", "depot", "billing"]}
    shown = page("edit", **request)
    assert (shown["cases"], shown["examples"][1][2:]) == (6, ["depot", "billing"])
    page.answer(1, "other")
    overtaken = page("edit", **request, digest=shown["digest"])
    assert overtaken["digest"] != shown["digest"] and page("poll")["news"]["pendingEdits"] == 0

    def owed(reply):
        return reply["news"]["pending"], reply["news"]["pendingEdits"]

    assert owed(page("edit", **request, digest=overtaken["digest"])) == (2, 1)
    assert owed(page("save")) == (0, 0)
    undone = page("undo")
    assert owed(undone)[1] == 1 and undone["ref"] == "" and "Merge" in undone["told"]
    assert owed(page("undo", redo=True)) == (0, 0)
    assert "Only an owner" in Page(page.site.app, page.site.uploads, BO).reply("edit", **request)["error"]


def test_the_cursor_stays_on_its_case_or_goes_to_the_next_and_a_search_follows_its_refs(opened, tmp_path):
    page = opened()
    listed = page("list", sort="")
    pair = page("list", where='case.ref:"{ref}"'.format(**listed["cases"][3]), sort="", page="other")
    data = kevui.open(tmp_path / "data", where='"Parcel a"')
    data.edit("drop", preview=False)
    kevui.open(tmp_path / "data").edit("replace", "call", "ring", preview=False)

    assert page("poll")["news"]["edits"] != listed["edits"]
    assert "changed this list" in page.reply("edit", action="drop", listing=listed["listing"])["error"]
    now = again(page, listed, 2)
    assert (letters(now), now["cursor"], now["isSameCase"]) == ("cde", 1, True)
    assert letters(again(page, pair, page="other")) == "d"
    make(page, action="drop", refs=[now["cases"][0]["ref"]])
    now = again(page, now)
    assert (letters(now), now["isSameCase"]) == ("de", False)
    make(page, action="drop", refs=[case["ref"] for case in now["cases"]])
    assert letters(again(page, now)) == "b"


@pytest.mark.parametrize("form", [NO_IDS, "csv"])
def test_a_new_split_comes_and_goes_under_a_page_that_shows_it(opened, form):
    page = opened(form)

    def splits(listed):
        return {its["name"]: its["cases"] for its in listed["dataset"]["splits"]}

    found = page("list", where="gold:depot", split="train", sort="")
    make(page, action="move", arguments=["validation"], listing=found["listing"])
    there = page("list", split="validation", sort="")
    assert splits(there) == {"train": 4, "validation": 1, "test": 1}
    page("save"), page("list"), page("undo")
    back = again(page, there)
    assert (back["split"], back["isSameCase"], splits(back)) == ("train", True, {"train": 5, "test": 1})
    page("save")
    assert splits(page("list")) == {"train": 5, "test": 1}


@pytest.mark.parametrize("form", [NO_IDS, "csv"])
def test_a_labelers_queue_carries_on_and_a_waiting_answer_lands(opened, form):
    page = opened(form)
    labeler = Page(page.site.app, page.site.uploads, BO)
    queue = labeler("list")
    waiting = action(queue["cases"][1], 0, "billing")
    rename(page)
    labeler("act", actions=[waiting])
    now = again(labeler, queue, 2)
    assert now["sort"] == "queue" and now["isSameCase"] and letters(now)[0] == "c" and "b" not in letters(now)
    (question,) = page.cases()[1]["questions"]
    assert (question["status"], question["keys"][question["gold"].index(1)]) == ("pending", "money")


def test_an_audit_from_before_an_edit_no_longer_names_twins(opened, tmp_path, forked_workers):
    rows.write(tmp_path / "data" / "train.jsonl", [rows.nested_row(id, "The same state.") for id in "ab"])
    page = opened()
    assert page("list", where="has:duplicate", sort="")["cases"][0]["twins"]
    make(page, action="drop", refs=["train.jsonl/b"])
    assert [case["twins"] for case in page.cases()] == [[]]


def test_a_tables_form_shows_a_pending_edit_and_is_locked_until_that_is_saved(opened):
    page = opened("csv with settings")
    earlier = page("table")
    make(page, action="drop", refs=[page.cases()[0]["ref"]])
    assert not page.write(instructions="Whose?")
    assert (
        "by their text"
        in page.reply("pick_columns", version=page("table")["version"], text=["question"], labels=[])["error"]
    )
    rename(page)
    assert "would overwrite" in page.reply("add_question", question=URGENT | {"column": "Text"})["error"]
    make(page, "add_question", question=URGENT)
    setup = page("table")
    assert [its["options"][0]["key"] for its in setup["questions"]] == ["money", "0"]
    assert page.write(instructions="Who?") == setup["whyLocked"]
    page("save")
    assert "since you opened" in page.reply("write_questions", version=earlier["version"], questions=[URGENT])["error"]
    assert not page.write(page("table")["questions"][1], instructions="Who?")
    assert [its["text"] for its in page.cases()[0]["questions"]] == ["Who?", "How soon?"]


def test_the_playground_changes_only_what_was_retyped(opened):
    page = opened()
    case = page.cases()[0]
    original = page("form", refs=[case["ref"]])
    request = {"ref": case["ref"], "fingerprint": case["fingerprint"], "original": original}
    rename(page)
    reworded = original | {"questions": [original["questions"][0] | {"instructions": ["Whose?", False]}]}
    assert "same place" in page.reply("edit_case", **request, form=reworded)["error"]
    make(page, "edit_case", **request, form=original | {"state": ["Parcel a is lost.", False]})
    now = page.cases()[0]
    assert (now["preview"], now["questions"][0]["keys"][0]) == ("Parcel a is lost.", "money")
    assert now["questions"][0]["gold"] == [1, 0, 0]


def test_only_a_conflict_from_rewording_offers_to_keep_the_labels(opened, tmp_path):
    page = opened("laya/nested")
    page.answer(0, "other"), page.answer(1, "other")
    rows.edit(tmp_path / "data" / "train.jsonl", "Which team?", "Whose?")
    rows.edit(tmp_path / "data" / "train.jsonl", "Parcel b", "Packet b")
    assert [its["questions"][0]["isReworded"] for its in page.cases()[:2]] == [True, False]
    make(page, action="keep-labels", arguments=["question"])
    assert [its["questions"][0]["status"] for its in page.cases()[:2]] == ["pending", "conflict"]


@pytest.mark.parametrize("form", [NO_IDS, "csv"])
def test_a_visitor_edits_their_own_copy_of_the_demo_as_its_owner_edited_it(opened, tmp_path, form):
    kevui.open(editable.make(tmp_path / "data", form)).edit("replace", r"555-\d+", "[phone]", preview=False)
    before, page = editable.files_in(tmp_path / "data"), opened(form, VISITOR, sandboxed=True)
    request = {"action": "replace", "arguments": ["[phone].", r"\1"]}
    assert "plain text" in page.reply("edit", **request, isRegex=True)["error"]
    (note,) = page("edit", **request)["notes"]
    assert "stays on this server" in note
    make(page, **request), rename(page)
    make(page, action="move", arguments=["validation"], refs=[page.cases()[0]["ref"]])
    listed = page("list", split="validation", sort="")
    assert listed["cases"][0]["preview"].endswith(r"call \1")
    (file,) = (file for file in listed["dataset"]["files"] if file.startswith("validation"))
    with open(page("download", file=file)["path"], encoding="utf-8") as download:  # noqa: PTH123
        assert "money" in download.read()
    other = Page(page.site.app, tmp_path, Viewer("visitor", "owner", sandbox="b"))
    assert [case["preview"][-8:] for case in other.cases()] == ["[phone]."] * 6
    assert editable.files_in(tmp_path / "data") == before


def test_drafts_count_against_a_sandbox_and_go_with_it(opened, monkeypatch):
    page = opened(NO_IDS, VISITOR, path="train.jsonl", sandboxed=True)
    app = page.site.app
    assert "one file" in page.reply("edit", action="move", arguments=["spare"], where="Parcel")["error"]
    rename(page)
    folder = drafts.folder_for(app.sandboxes.dataset("a", app.first).source.folder)
    monkeypatch.setattr(sandboxes, "_BYTES", 10**5)
    for request in (["reword", ["question", "x" * 20_000]], ["replace", ["l", "x" * 20_000]]):
        assert "is full" in page.reply("edit", action=request[0], arguments=request[1])["error"]
    (draft,) = folder.glob("*/")
    (draft / "more").write_bytes(bytes(10**5))
    assert "is full" in page.reply("act", actions=[])["error"]
    monkeypatch.setattr(sandboxes, "_IDLE_SECONDS", -1)
    page("act", actions=[])
    assert not folder.exists()


def test_only_a_trusted_owner_is_told_the_servers_folders_and_a_space_on_the_hub_refuses(opened, tmp_path, monkeypatch):
    page = opened(path="train.jsonl")
    stranger = Page(page.site.app, tmp_path, Viewer("anyone", "owner"))
    for request in ({"action": "replace", "arguments": ["555", ""]}, {"action": "move", "arguments": ["test"]}):
        told = [str(its.reply("edit", **request, where="Parcel")) for its in (page, stranger)]
        assert [str(tmp_path) in its for its in told] == [True, False]
    assert "leave the list" in page("edit", action="move", arguments=["spare"], where="Parcel")["notes"][0]
    assert "its form" in page.reply("edit", action="add-questions", arguments=["questions.yaml"])["error"]
    monkeypatch.setenv("SPACE_ID", "org/space")
    with monkeypatch.context() as patch:
        patch.setattr(page.site.app, "_sync", True)
        assert "deploy again" in page.reply("edit", action="drop", where="Parcel")["error"]
