"""Picking a table's columns and writing its questions, through the endpoints of an app in this process."""

import json

import pytest

import kevui
from kevui.app.state import App
from kevui.errors import KevuiError
from kevui.storage.tables.settings import TableSettings
from kevui.ui.viewer import Viewer
from tests.support.pages import BO, Page
from tests.support.people import action
from tests.support.tables import LATE, PLAIN, book, labels, saved
from tests.support.waiting import eventually

TICKETS = b"text,label,opened\nCharged twice today,billing,May\nNo parcel came,depot,June\nWhere is it now,,July\n"
UNCLEAR = b"subject,details,team\nPaid two times,I was hit twice,billing\nNo parcel yet,It never came,depot\n"


def options(*keys, **fields):
    return [{"key": key, "description": "", "guidelines": ""} | fields for key in keys]


def levels(*words):
    return [option | {"description": option["key"]} for option in options(*words)]


def draft(column, type="choice", options=(), **fields):
    blank = {"instructions": "Which?", "guidelines": "", "isOpen": False}
    return blank | {"column": column, "type": type, "options": options} | fields


@pytest.fixture
def opened(tmp_path):
    apps = []

    def opened(content=TICKETS, name="tickets.csv", model="none", **settings):
        apps.append(App(str(saved(tmp_path / "data" / name, content)), [model, "none"], **settings))
        return Page(apps[-1], tmp_path)

    yield opened
    for app in apps:
        app.__exit__()


def test_unclear_columns_are_picked_in_the_app_and_nothing_is_kept_before(opened, tmp_path):
    page = opened(UNCLEAR)
    assert page("list")["dataset"]["table"]["needs"] == "columns" and not list(tmp_path.glob("data/*.yaml"))
    setup = page("table")
    assert [(its["name"], its["cells"][1]) for its in setup["columns"]][::2] == [
        ("subject", "No parcel yet"),
        ("team", "depot"),
    ]
    assert "at least one" in page.reply("pick_columns", version=setup["version"], text=[], labels=[])["error"]
    page("pick_columns", version=setup["version"], text=["subject", "details"], labels=["team"])
    listed = page("list")["dataset"]
    assert listed["table"]["needs"] is None and not any("no question" in note for note in listed["notes"])
    assert labels(kevui.open(tmp_path / "data" / "tickets.csv"), "team") == ["billing", "depot"]

    with pytest.raises(KevuiError, match="has no column `body`"):
        opened(UNCLEAR, "other.csv", table=TableSettings(("body",)))
    written = {"urgent": {"type": "noul", "instructions": "It is urgent."}}
    page = opened(UNCLEAR, "third.csv", table=TableSettings(questions=written))
    setup = page("table")
    setup = page("pick_columns", version=setup["version"], text=["details"], labels=setup["labels"])
    assert [its["instructions"] for its in setup["questions"]] == ["It is urgent."]


def test_rewording_and_adding_keep_every_label_and_other_pages_carry_on(opened, tmp_path):
    page = opened()
    labeler = Page(page.site.app, tmp_path, BO)
    labeler.answer(0, "depot")
    before = labeler("list")
    unsent = action(page.cases()[2], 0, "billing")
    more = draft("urgent", "noul", options("", "")), draft("anger", "score", levels("calm", "cross", ""))
    listed = options("other", "depot", "billing", guidelines="Hush.")
    assert not page.write(*more, instructions="Which team?", guidelines="Hush!", isOpen=False, options=listed)

    labeler("act", actions=[unsent])
    polled = labeler("poll", revision=before["news"]["revision"], isQueue=True, holding=before["members"][:1])
    assert polled["news"]["isWhole"] and polled["queue"]["refs"][0] == before["members"][0]
    page("blind", isBlind=True)
    (now,), was = labeler("cases", refs=before["members"][:1]), before["cases"][0]
    assert now["fingerprint"].split()[0] == was["fingerprint"].split()[0] and now["content"] != was["content"]
    assert [its["keys"] for its in now["questions"]] == [["other", "depot", "billing"], ["false", "true"], ["0", "1"]]
    assert (now["questions"][0]["guidelines"], now["questions"][0]["optionGuidelines"]) == ("Hush!", ["Hush."] * 3)
    assert "Hush" not in json.dumps(page("form", refs=before["members"][:1]))
    page("save")
    assert labels(kevui.open(tmp_path / "data" / "tickets.csv")) == ["depot", "depot", "billing"]


@pytest.mark.parametrize("kind", ["correction", "answer"])
def test_a_change_that_would_strand_work_is_refused_until_that_is_gone(opened, tmp_path, kind):
    saved(tmp_path / "data" / "train.csv", TICKETS)
    other = opened(name="test.csv")
    other.answer(2, "depot", kind)
    page = opened(name="train.csv")

    def pick(text, labels):
        return page.reply("pick_columns", version=page("table")["version"], text=text, labels=labels).get("error", "")

    assert "text columns cannot change: 1 case has" in pick(["opened"], ["label"])
    assert "`label` cannot be removed" in pick(["text"], [])
    assert "cannot change its type" in page.write(type="score", options=levels("billing", "depot"))
    assert "`depot` of `label` cannot be removed" in page.write(isOpen=False, options=options("billing", "other"))
    assert not list(tmp_path.glob("data/*.yaml"))
    assert not page.write(isOpen=False, options=options("depot", "other"))
    other("undo")
    assert not pick(["opened"], ["label"])


def test_what_cannot_be_used_is_refused_with_its_remedy(opened):
    page = opened()
    for faulty, remedy in [
        (draft("Opened", options=options("a", "b")), "would overwrite"),
        (draft("label", options=options("a", "b")), "Two questions"),
        (draft("new", options=options("a", "")), "at least two"),
        (draft("new", options=options("a", "a ")), "Two options"),
        (draft("new", isOpen=True), "List them"),
        (draft("new", options=options("a", "b"), instructions=" "), "Write the question"),
        (draft("new", "score", levels("low", "", "high")), "every level"),
    ]:
        assert remedy in page.write(faulty)
    assert not page.write(type="score", options=levels("billing", "depot"))
    assert "no longer mean" in page.write(options=levels("money", "depot"))
    page.answer(2, "1"), page("save")
    assert "has been labelled here" in page.write(type="choice", isOpen=True)


def test_a_form_overwrites_neither_another_nor_a_hand_edit(opened, tmp_path):
    page, settings = opened(), tmp_path / "data" / "tickets.csv.kevui.yaml"
    for change in (
        lambda: page.write(instructions="Mine?"),
        lambda: settings.write_text(settings.read_text().replace("Mine?", "By hand?")),
    ):
        stale = page("table")
        change()
        assert "Someone has changed" in page.reply("write_questions", **stale)["error"]
    assert page.cases()[0]["questions"][0]["text"] == "By hand?"
    settings.write_text("version: 1\ntext: [gone]\n")
    listed = page("list")
    assert listed["mistake"].startswith("The questions stay as they were. tickets.csv has no column `gone`")
    assert listed["cases"][0]["questions"][0]["text"] == "By hand?"


def test_a_visitor_changes_a_demos_questions_for_nobody_else(opened, tmp_path):
    saved(tmp_path / "data" / "test.csv", b"text,label\nHello there,other\n")
    data = kevui.open(saved(tmp_path / "data" / "train.csv", TICKETS))
    data.label(next(data.cases()).id, "label", "depot")
    with App(str(tmp_path / "data"), ["none", "none"], sandboxed=True) as app:
        one, other = (Page(app, tmp_path, Viewer("visitor", "owner", sandbox=name)) for name in "ab")
        assert not one.write(instructions="Mine?")
        assert [[its["questions"][0]["text"] == "Mine?" for its in page.cases()] for page in (one, other)] == [
            [True] * 4,
            [False] * 4,
        ]
    assert not list(tmp_path.rglob("*.yaml"))


def test_a_kept_case_takes_the_tables_questions_and_says_so(opened):
    page = opened()
    form = page("form", refs=[page.cases()[0]["ref"]]) | {"state": ["A new one", False]}
    assert page("keep", form=form, id="unchanged", name="", split="tickets", refs=[])["losses"] == []
    form["state"], form["questions"][0]["instructions"] = ["Another", False], ["Reworded?", False]
    (told,) = page("keep", form=form, id="reworded", name="", split="tickets", refs=[])["losses"]
    assert "share their questions" in told


def test_a_draft_is_tried_on_real_rows_as_it_will_be_asked(opened, small_laya, tmp_path, forked_workers):
    page = opened(model=str(small_laya))
    asked = draft("mood", options=options("glad", "sad", guidelines="Hush."), guidelines="Hush!")
    request = {"questions": [*page("table")["questions"], asked], "focus": 1}
    tried = eventually(lambda: not (its := page("try_questions", **request))["isBusy"] and its)
    (tokens,) = page("try_tokens", **request)["views"]
    assert not page.write(asked | {"guidelines": "", "options": options("glad", "sad")})
    cases = page.cases()
    assert [row["text"] for row in tried["rows"]] == [case["preview"] for case in cases]
    assert page("tokens", refs=[cases[0]["ref"]], questions=["mood"])["views"] == [tokens]
    predicted = dict(page("poll", refs=[case["ref"] for case in cases])["predictions"][0])
    assert [row["answer"] for row in tried["rows"]] == [predicted[case["questions"][1]["input"]] for case in cases]


def test_a_visitor_gets_back_their_own_workbook_and_only_the_sheet_of_the_demos(tmp_path):
    rows = [line.split(",") for line in UNCLEAR.decode().splitlines()]
    with App(str(book(tmp_path / "data" / "d.xlsx", Sheet=PLAIN)), ["none", "none"], sandboxed=True) as app:
        page = Page(app, tmp_path, Viewer("visitor", "owner", sandbox="a"))
        assert page("download", file="d.xlsx[Sheet].csv")["path"].endswith(".csv")
        page.data = page("upload", paths=[str(book(tmp_path / "own.xlsx", Sheet=rows, Guide=[["How"], ["Be fair."]]))])
        page("pick_columns", version=page("table")["version"], text=["details"], labels=["team"])
        page.answer(0, "depot")
        shown = page("list", sort="", split="")["dataset"]
        ((name, file),) = shown["downloads"]
        assert "`Guide` of own.xlsx is not opened" in shown["notes"][0] and "/" not in "".join(shown["notes"])
        path = page("download", file=file)["path"]
        assert name == "own.xlsx" and path.endswith(name)
        assert labels(kevui.open(path, text_column="details", label_column="team"), "team") == ["depot", "depot"]


def test_an_edit_to_the_settings_beside_a_workbook_is_taken_in(tmp_path):
    path = book(tmp_path / "data" / "d.xlsx", Sheet=PLAIN)
    with App(str(path), ["none", "none"]) as app:
        kevui.open(path, questions=LATE)
        assert Page(app, tmp_path)("table")["labels"] == ["late"]
