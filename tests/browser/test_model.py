import re

import pytest
from playwright.sync_api import expect

import kevui
from kevui import models
from tests.support.processes import App
from tests.support.rows import DEMO, compact, copy_of, split_row, write


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return copy_of(DEMO / "train.jsonl", tmp_path_factory.mktemp("live"))


@pytest.fixture(scope="module")
def app(data, small_laya):
    app = App(data, "--model", small_laya)
    yield app
    app.kill()


def predicted(data, model, case):
    return {
        p.question: list(p.probabilities.values()) for p in kevui.open(data, where=f"id:{case}").predict(str(model))
    }


def test_each_prediction_shows_on_its_own_case_and_its_markers(app, data, small_laya, visit):
    screen = visit(app)
    expect(screen.part("model-button")).to_contain_text(re.compile("(cpu|cuda|mps) (fp32|bf16|fp16)"))
    ids = [case.id for case in kevui.open(data).cases()]
    for position in (6, 12):
        screen.press(*["ArrowRight"] * 6)
        screen.shows(ids[position])
        expected = list(predicted(data, small_laya, ids[position]).values())
        expect(screen.page.locator(".numbers .model")).to_have_text([f"{p:.2f}" for row in expected for p in row])
        marks = [f"[MASK] {p:.2f}".replace(" 0.", " .") for p in expected[0]]
        expect(screen.part("strip").locator(".marker")).to_have_text(marks)
    screen.press("a")
    screen.kept()
    (entry,) = kevui.open(data).history()
    assert entry["model"] == str(small_laya)
    assert list(entry["gold"].values()) == pytest.approx(expected[0], abs=1e-4)


def test_the_tokens_tab_shows_what_is_read_and_what_is_cut(app, data, small_laya, visit):
    screen = visit(app, case="summer-desk-0031")
    screen.tab("Tokens")
    tokens = screen.part("tokens")
    line = next(kevui.open(data, where="id:summer-desk-0031").encode(model=str(small_laya)))
    expect(tokens.locator("span:not(.cut, .gap)")).to_have_count(len(line.ids))
    expect(screen.part("budget")).to_contain_text(re.compile(r"2 options.*state \d+.*cut 1,\d+"))
    expect(screen.part("markers").locator("td:nth-child(2)")).to_have_text([str(marker) for marker in line.markers])
    screen.page.get_by_role("button", name="Prediction against gold").click()
    expect(screen.part("chart").locator(".trace.bars")).to_have_count(2)
    tokens.locator(".marker").last.hover()
    expect(screen.part("token")).to_contain_text(
        re.compile(f"entry{line.ids[line.markers[1]]}.*marker of yes.*all 160 tokens")
    )
    assert screen.page.locator("[data-case-id]").count() == 1

    screen.field("view").select_option("trained")
    expect(screen.part("markers-note")).to_contain_text("other tokens")
    expect(tokens.locator(".marker")).to_have_text(["[MASK]"] * 2)
    screen.field("layout").select_option("answer-slot")
    expect(tokens.locator(".marker")).to_have_text(["A", "B"])
    screen.press("1", "ArrowDown")
    expect(tokens.locator(".marker")).to_have_count(4)
    assert kevui.open(data, where="id:summer-desk-0031").history() == []


def test_a_download_shows_its_size_never_blocks_labelling_and_is_cancelled(hub, small_causal, train, start_app, visit):
    hub.add(models.STAND_IN, small_causal)
    hub.flowing.clear()
    screen = visit(start_app(train, env=hub.env))
    expect(screen.part("model-button")).to_contain_text(re.compile(r"stand-in.*downloading \d of 7 MB"))
    expect(screen.part("strip").locator(".marker")).to_have_count(2)
    screen.press("y")
    screen.kept()
    screen.part("cancel-download").click()
    expect(screen.part("model-button")).to_contain_text("stopped")

    hub.flowing.set()
    screen.part("model-button").click()
    screen.part("model-retry").first.click()
    screen.press("Escape")
    expect(screen.card(1).locator(".numbers .model").first).not_to_be_empty()
    expect(screen.part("model-note")).to_contain_text(re.compile("general-purpose stand-in.*HTTP 403"))
    screen.press("a")
    expect(screen.part("toast")).to_contain_text("stand-in")
    assert len(kevui.open(train).history()) == 1


def test_a_model_that_fails_says_why_and_labelling_goes_on(train, tmp_path, start_app, visit):
    screen = visit(start_app(train, "--model", tmp_path / "missing"))
    expect(screen.part("model-note")).to_contain_text("is not a folder")
    screen.press("y")
    screen.save()


def test_two_models_show_side_by_side_and_a_split_is_scored(train, tmp_path, small_laya, start_app, visit):
    recorded = write(tmp_path / "earlier.jsonl", [{"case": "a", "question": "refund", "p": [0.125, 0.875]}])
    screen = visit(start_app(train, "--model", f"recorded:{recorded}"))
    expect(screen.card(0).locator(".numbers .model")).to_have_text(["0.13", "0.88"])
    expect(screen.card(1)).to_contain_text("No answer from earlier.jsonl")
    expect(screen.part("strip-title")).to_contain_text("reconstructed")

    screen.part("model-button").click()
    second = screen.page.locator(".model-slot").nth(1)
    for name in ("python:os:getcwd", str(small_laya)):
        second.get_by_label("Model").fill(name)
        screen.press("Enter")
        expect(second).to_contain_text("only when kevui starts" if name.startswith("python") else "ms a decision")
    second.get_by_role("button", name="Score this split").click()
    expect(second).to_contain_text("data · train: scored 9 of 9 decisions.")
    screen.press("Escape")
    expected = [f"{p:.2f}" for p in predicted(train, small_laya, "a")["refund"]]
    expect(screen.card(0).locator(".numbers .second")).to_have_text(expected)
    screen.tab("Tokens")
    screen.page.get_by_role("button", name="Prediction against gold").click()
    expect(screen.part("chart").locator(".legendtext")).to_have_text(["gold", "earlier.jsonl", small_laya.name])


def test_a_hub_dataset_opens_in_the_app_with_its_progress(hub, start_app, visit):
    hub.add("org/desk", {"train.jsonl": compact(split_row("from-the-hub", "word " * 1_200_000)).encode()})
    hub.flowing.clear()
    screen = visit(start_app("--model", "none", env=hub.env))
    screen.part("dataset-button").click()
    screen.page.get_by_label("Path").fill("hf://datasets/org/desk")
    screen.press("Enter")
    expect(screen.part("opening")).to_have_text(re.compile(r"Downloading \d of 6 MB"))
    hub.flowing.set()
    screen.shows("from-the-hub")
    expect(screen.part("copy")).to_contain_text("Working copy in")
