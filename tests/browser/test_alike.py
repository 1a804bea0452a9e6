"""Many at once, and search by meaning in the app. One app serves both, since it takes seconds to load the encoder."""

import re

import pytest
from playwright.sync_api import expect

import kevui
from kevui.process.steps import finished
from kevui.storage import sources
from kevui.workspace.dataset import Dataset
from kevui.workspace.learning import sample
from kevui.workspace.learning.corpus import Corpus
from kevui.workspace.query import Query
from kevui.workspace.team import directing
from tests.support.fillable import Fillable
from tests.support.processes import App
from tests.support.rows import QUESTIONS, nested_row, write
from tests.support.tickets import tickets
from tests.support.waiting import eventually


@pytest.fixture(scope="module")
def plain_app(tmp_path_factory):
    env = {"KEVUI_ENCODER": "", "KEVUI_CACHE": str(tmp_path_factory.getbasetemp() / "probe-cache")}
    app = App("--model", "none", env=env)
    yield app
    app.kill()


def labelled(path):
    return {case.id: case.gold["team"].top for case in kevui.open(path).cases() if case.gold}


def test_strays_are_struck_and_the_rest_are_one_action_even_while_the_server_is_away(tmp_path, show):
    path = tickets(tmp_path / "data", copies=3)
    screen = show(path, split="train", sort="", case="bill-0")
    rows = screen.part("alike-rows").get_by_role("option")
    screen.press("m")
    expect(rows).to_have_count(20)
    ids = [row.get_attribute("title") for row in rows.all()]
    assert ids[0] == "bill-0" and all(id.startswith("bill") for id in ids[:6])
    screen.press("ArrowDown", "Space", *["ArrowDown"] * 5, "x")
    expect(screen.part("alike-count")).to_have_text("Answer 5 cases with")
    key = screen.part("alike-answers").get_by_role("button").filter(has_text="billing").locator("kbd").inner_text()

    screen.page.route("**/run/act", lambda route: route.abort())
    screen.press(key)
    expect(screen.part("status")).to_contain_text("not yet saved")
    screen.shows("login-0")
    kevui.open(path, author="bo").label(ids[2], "team", "other")
    screen.reload()
    screen.page.unroute("**/run/act")
    expect(screen.part("toast")).to_contain_text("Kept 4 answers, as one action. Left alone: 1 case")
    assert labelled(path) == {ids[2]: "other"} | dict.fromkeys([ids[0], *ids[3:6]], "billing")
    screen.press("u")
    expect(screen.part("toast")).to_contain_text("Undid 4 corrections")
    assert labelled(path) == {ids[2]: "other"}

    screen.shows("bill-0")
    screen.press("l")
    expect(screen.part("search")).to_have_value("case.like:bill-0")
    expect(screen.part("sort").locator("option:checked")).to_have_text("nearest first")
    screen.press(".", *"depot", "Enter")
    screen.kept()
    screen.press("m")
    expect(rows.first).to_contain_text("stays depot")
    screen.press(*["ArrowDown"] * 2, "x", "Enter")
    expect(screen.part("toast")).to_contain_text("Kept 2 answers")
    assert labelled(path) == {ids[2]: "other"} | dict.fromkeys([ids[0], ids[1], ids[3]], "depot")
    screen.shows(ids[2])


def test_what_is_never_listed(tmp_path, plain_app):
    path = tickets(tmp_path / "data")
    dataset = Dataset(sources.locate(path))
    finished((corpus := Corpus(dataset)).catch_up())
    (task,) = corpus.tasks.values()
    (aside,) = (task.members[place].id for place in sample.set_aside(task))
    own, done, asked, *others = (case.id for case in corpus.cases if case.split == "train" and case.id != aside)
    kevui.open(path).label(done, "team", "other")
    dataset.refresh()
    directing.ask(dataset, "ada", Query(dataset, f"id:{asked}"), 2)
    data = plain_app.call("open", path=str(path))["value"]

    def alike(id):
        return plain_app.call("alike", data=data, ref=f"train.jsonl/{id}", question="team")

    first, *rest = (row["case"]["id"] for row in alike(own)["value"]["rows"])
    assert first == own and sorted(rest) == sorted(others)
    assert "Independent answers" in alike(asked)["error"]


def test_a_spot_check_is_neither_listed_nor_found_by_its_prediction(tmp_path, plain_app):
    table = Fillable(tmp_path, count=60)
    drawn = {its["case"] for its in table.fill()["spot_check"]}
    data = plain_app.call("open", path=str(table.folder))["value"]
    plain_app.call("model", data=data, name=table.model)

    def found(where):
        listed = plain_app.call("list", data=data, where=where, sort="")["value"]
        return not listed["notice"] and {re.search(r"/(c\d+)", ref)[1]: ref for ref in listed["members"]}

    def alike(id):
        return plain_app.call("alike", data=data, ref=found("")[id], question="team")

    sure = {f"c{n}" for n in range(48)}
    assert sure & drawn and set(eventually(lambda: found("model.confidence>0.9"))) == sure - drawn
    rows = alike(min(sure - drawn))["value"]["rows"]
    assert len(rows) > 10 and drawn.isdisjoint(row["case"]["id"] for row in rows)
    assert "spot check" in alike(min(drawn))["error"]
    plain_app.call("model", data=data, name="none")


def test_a_search_is_nearest_first_and_does_not_wait_for_every_embedding(tmp_path, plain_app):
    path = tickets(tmp_path / "data")
    texts = [*(f"Ticket {n}" for n in range(70)), "My parrot is ill"]  # The probe itself embeds no test split.
    asked = {"team": QUESTIONS["team"]}
    write(path / "test.jsonl", [nested_row(f"t{n}", text, asked, {}) for n, text in enumerate(texts)])
    data = plain_app.call("open", path=str(path))["value"]

    def listed(split, where):
        return plain_app.call("list", data=data, split=split, where=where)["value"]

    assert "64 of 71 cases" in listed("test", "about:bird")["notice"]
    eventually(lambda: listed("test", "about:bird")["notice"] is None)
    assert listed("test", "about:bird")["members"][0] == "test.jsonl/t70"
    assert listed("train", "like:login-2 nearest:2")["members"] == ["train.jsonl/login-2", "train.jsonl/login-0"]
