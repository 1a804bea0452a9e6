"""The Tokens tab and the model menu when something fails, and at real sizes."""

import json
import re
import threading
from http.server import ThreadingHTTPServer
from urllib.parse import quote

import pytest
from playwright.sync_api import expect

import kevui
from tests.support.checkpoints import BERT, GPT2
from tests.support.processes import App
from tests.support.rows import QUESTIONS, nested_row, write
from tests.support.system_one import Service

NAMES = [f"a rather long name for option {n}" for n in range(150)]
MANY = {"team": QUESTIONS["team"] | {"criteria": dict.fromkeys(NAMES)}}
LONG = ["Far away.", "word " * 3000, "The end [SEP] 🫖"]
REFUSAL = (422, {"detail": [{"loc": ["body", "state"], "msg": "Too rude"}]}, {})


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    rows = [nested_row("a"), nested_row("long", LONG), nested_row("many", "s", MANY, {"team": {NAMES[140]: 1}})]
    return write(tmp_path_factory.mktemp("faults") / "train.jsonl", rows)


@pytest.fixture(scope="module")
def app(data):
    app = App(data, "--model", "none", "--layout", "laya", "--tokenizer", BERT)
    yield app
    app.kill()


@pytest.fixture(autouse=True)
def _no_models(app):
    for slot in (0, 1):
        app.call("model", slot=slot, name="none")


@pytest.fixture
def server():
    server = ThreadingHTTPServer(("127.0.0.1", 0), Service)
    server.script, server.seen, server.url = [], [], f"http://127.0.0.1:{server.server_port}"
    threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()


def load(screen, slot, name):
    screen.part("model-button").click()
    menu = screen.page.locator(".model-slot").nth(slot)
    menu.get_by_label("Model").fill(str(name))
    screen.press("Enter", "Escape")
    return menu


def test_a_refusal_shows_wherever_the_answer_would_and_is_tried_again(app, server, visit):
    server.script += [REFUSAL] * 100
    app.call("model", name=server.url)
    screen = visit(app)
    expect(screen.card(0)).to_contain_text("Too rude")
    expect(screen.part("model-button")).to_contain_text("Too rude")
    screen.tab("Tokens")
    screen.button("Prediction against gold").click()
    for part in ("chart-note", "markers-note"):
        expect(screen.part(part)).to_contain_text(
            re.compile(f"No answer from 127.0.0.1:{server.server_port}.*Too rude")
        )
    screen.press("ArrowDown")
    screen.button("Option order").click()
    expect(screen.part("order-result")).to_contain_text("Too rude")
    server.script.clear()
    screen.part("order-result").get_by_role("button", name="Try again").click()
    expect(screen.part("order-result")).to_contain_text("Under 5 other orders")
    screen.part("model-button").click()
    screen.part("model-retry").click()
    expect(screen.part("model-button")).to_have_attribute("data-phase", "ready")
    expect(screen.part("markers-note")).not_to_contain_text("Too rude")


def test_a_working_model_outlasts_a_mistyped_one_and_like_names_are_told_apart(app, server, tmp_path, visit):
    line = {"case": "a", "question": "refund", "p": [0.25, 0.75]}
    first, second = (f"recorded:{write(tmp_path / run / 'latest', [line])}" for run in ("runA", "runB"))
    app.call("model", name=first)
    screen = visit(app)
    numbers, button = screen.card(0).locator(".numbers .model"), screen.part("model-button")
    expect(numbers).to_have_text(["0.25", "0.75"])
    expect(load(screen, 0, "")).to_contain_text("Name a model first")
    for name, cause in ((tmp_path / "typo", "is not a folder"), (f"{server.url}/typo", "HTTP 404")):
        expect(load(screen, 0, name)).to_contain_text(re.compile(f"latest stays, because.*{cause}"))
        expect(button).to_contain_text(cause)
        expect(numbers).to_have_text(["0.25", "0.75"])
    assert [request["state"] for _, request in server.seen] == ["Hello."]

    app.call("model", cancel=True)
    load(screen, 1, tmp_path / "mistyped")
    expect(button).to_contain_text(re.compile("mistyped · failed.*is not a folder"))
    expect(button).to_have_attribute("data-phase", "failed")
    expect(screen.card(0)).to_contain_text(re.compile("No answer from mistyped.*is not a folder"))
    load(screen, 1, second)
    expect(button).to_have_text("runA/latest · recorded + runB/latest")


def test_what_is_compared_is_what_is_shown_and_linked(app, kev_tokenizer, visit):
    screen = visit(app, tab="tokens", layout="kev", tokenizer=GPT2, compare="view")
    expect(screen.part("notices")).to_contain_text("five delimiters")
    expect(screen.field("layout")).to_have_value("kev")
    expect(screen.part("compare")).to_have_value("")
    screen.field("tokenizer").fill(kev_tokenizer)
    screen.press("Enter")
    screen.button("Copy ids").click()
    ids = screen.clipboard()
    screen.part("compare").select_option("ids")
    screen.part("ids").fill(ids)
    expect(screen.part("verdict")).to_contain_text("Identical")
    expect(screen.page).to_have_url(re.compile("#ids="))
    screen.page.goto(f"{screen.page.url.partition('#')[0]}#ids={quote(str(json.loads(ids)[:60]))}")
    expect(screen.part("verdict")).to_contain_text("at index 60:")


def test_a_laptop_has_room_for_tokens_and_charts_and_nothing_cut_is_out_of_reach(app, data, visit):
    screen = visit(app, tab="tokens", case="long")
    screen.page.set_viewport_size({"width": 1366, "height": 650})
    expect(screen.part("notices").locator(".notice")).to_have_count(4)
    assert screen.part("tokens").bounding_box()["height"] > 6 * 24
    expect(screen.part("source")).not_to_contain_text("Far away")
    screen.part("further").click()
    expect(screen.part("source")).to_contain_text("Far away")

    longest = max(len(line.ids) for line in kevui.open(data).encode(tokenizer=BERT, max_length=9000))
    screen.part("fit").get_by_role("button", name=f"{longest:,}").click()
    expect(screen.part("survey").get_by_role("row", name="state cut")).to_have_text("state cut0")

    screen.press("ArrowRight")
    screen.button("Prediction against gold").click()
    labels = screen.part("chart").locator(".ytick text")
    expect(labels).to_have_count(8)
    expect(labels.filter(has_text="140")).to_be_in_viewport()
    assert screen.part("chart").locator(".nsewdrag").bounding_box()["height"] > 8 * 16
    names = screen.part("markers").locator("td:first-child")
    expect(names.first).to_have_text(NAMES[140])
    screen.part("marker-finder").fill("option 77")
    expect(names).to_have_text([NAMES[77]])
