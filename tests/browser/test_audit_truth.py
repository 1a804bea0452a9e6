"""Audit with a model that fails, with many keys, and with twins that are hard to tell apart."""

import pytest
from playwright.sync_api import expect

from tests.support.processes import App
from tests.support.rows import QUESTIONS, nested_row, write

KEYS = [f"a_rather_long_name_of_an_intent_{n}" for n in range(150)]
ASKED = {"team": QUESTIONS["team"] | {"criteria": KEYS}}
WORDS = [f"word{n}" for n in range(30)]
CROWDED_LABELS = """(chart) => [".xtick text", ".ytick text"].map((axis) => {
  const boxes = [...chart.querySelectorAll(axis)].map((tick) => tick.getBoundingClientRect());
  const whole = chart.getBoundingClientRect();
  const meet = (a, b) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
  const isCut = (box) => box.left < whole.left || box.top < whole.top || box.right > whole.right;
  return [boxes.length, boxes.filter((box, n) => isCut(box) || (n && meet(box, boxes[n - 1]))).length];
})"""


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    folder = tmp_path_factory.mktemp("truth")
    states = {1: "state 0", 2: " ".join(WORDS), 3: " ".join([*WORDS[25:], *WORDS[:25]])}
    rows = [nested_row(f"c-{n}", states.get(n, f"state {n}"), ASKED, {"team": {KEYS[n]: 1}}) for n in range(150)]
    said = [n if n % 3 else 149 - n for n in range(150)]
    lines = [
        {"case": f"c-{n}", "question": "team", "p": [1 + 999 * (k == said[n]) for k in range(150)]} for n in range(150)
    ]
    app = App(write(folder / "data" / "train.jsonl", rows), "--model", f"recorded:{folder / 'missing.jsonl'}")
    app.second = f"recorded:{write(folder / 'decisions_2.jsonl', lines)}"
    yield app
    app.kill()


def test_a_failure_shows_and_all_keys_are_drawn_under_the_name_of_the_model_that_is_left(app, visit):
    screen = visit(app, tab="audit")
    page = screen.page
    expect(screen.part("audit-notices")).to_contain_text("missing.jsonl failed")
    expect(screen.part("audit-notices")).to_contain_text("No such file")
    expect(page.locator(".tiles .failed")).to_contain_text("missing.jsonl")

    app.call("model", slot=1, name=app.second)
    expect(screen.part("tiles")).to_contain_text("0.667accuracy · 50 misseddecisions_2.jsonl")
    expect(screen.part("audit-notices")).to_contain_text("missing.jsonl failed")
    expect(page.locator(".audit .panel h3").filter(has_text="decisions_2.jsonl")).to_have_count(10)
    expect(page.locator(".metrics-sheet th").nth(1)).to_have_text("decisions_2.jsonl")
    expect(page.locator(".keys-sheet tr.opens")).to_have_count(150)
    expect(page.locator(".confused-sheet tr.opens")).to_have_count(50)
    expect(screen.part("confusion").locator(".heatmap-label")).to_have_count(150)
    assert screen.part("confusion").evaluate(CROWDED_LABELS) == [[150, 0], [150, 0]]

    page.set_viewport_size({"width": 390, "height": 800})
    reason = page.locator(".suspects-sheet tr.opens td:last-child").first
    expect(reason).to_contain_text("decisions_2.jsonl gives it")
    box = reason.bounding_box()
    assert box["width"] > 250 and box["x"] + box["width"] <= 390


def test_twins_show_how_they_differ_and_stop_conflicting_once_one_is_corrected(app, visit):
    screen = visit(app, tab="audit")
    screen.button("near-duplicate").click()
    expect(screen.part("twins").locator(".chunk mark").filter(has_text="word")).to_have_text(2 * WORDS[25:])
    expect(screen.part("twins").locator("td mark")).to_have_text([KEYS[3], KEYS[2]])
    screen.press("Escape")

    screen.button("conflicting-gold").click()
    screen.button("Open both in Review").click()
    screen.shows("c-0")
    expect(screen.part("findings")).to_contain_text("with other gold")
    fix = {"where": "id:c-1", "split": "", "question": "team", "value": KEYS[0]}
    app.call("bulk", **fix, digest=app.call("bulk", **fix)["value"]["digest"])
    expect(screen.part("findings")).to_contain_text("The same case as c-1")
    screen.press("ArrowRight")
    expect(screen.part("findings")).to_contain_text("The same case as c-0")
