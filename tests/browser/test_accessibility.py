"""Every tab by keyboard alone, under axe-core, and on small screens."""

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

import kevui
from tests.support.processes import App
from tests.support.rows import DEMO, copy_of, write

TABS = {
    "review": ".strip .marker",
    "tokens": ".survey table",
    "train": ".preflight .notice",
    "audit": '[data-part="confusion"] .heatmaplayer image',
    "playground": '[data-part="now-tokens"] .marker',
    "team": ".dispute",
}
VIOLATIONS = """async (within) => (await axe.run(within ?? document, {resultTypes: ["violations"]})).violations"""
SPILLING = """parts => parts
  .filter(part => getComputedStyle(part).overflowY === 'visible' && part.scrollHeight > part.clientHeight + 2)
  .map(part => ['spills', part.className])"""


@pytest.fixture(scope="module")
def app(tmp_path_factory, small_laya):
    folder = tmp_path_factory.mktemp("for-all")
    path = copy_of(DEMO / "train.jsonl", folder / "data")
    answers = [
        {"case": "spring-desk-0001", "question": "team", "labeler": key, "answer": key}
        for key in ("billing", "account")
    ]
    kevui.open(path).import_answers(write(folder / "answers.jsonl", answers))
    app = App(path, "--model", small_laya)
    yield app
    app.kill()


def serious(page, within=None):
    if page.evaluate("!window.axe"):
        page.evaluate(Axe().axe_script)
    found = page.evaluate(VIOLATIONS, within)
    return [
        (its["id"], node["target"], node["failureSummary"][-160:])
        for its in found
        if its["impact"] in ("serious", "critical")
        for node in its["nodes"][:3]
    ]


@pytest.mark.parametrize(("theme", "size"), [("light", (1280, 720)), ("dark", (390, 800))])
def test_each_tab_has_no_serious_finding_and_fits_the_screen(app, visit, theme, size):
    screen = visit(app, __theme=theme)
    screen.page.set_viewport_size(dict(zip(("width", "height"), size, strict=True)))
    faults = {}
    for name, sign in TABS.items():
        screen.page.wait_for_selector(sign)
        too_wide = screen.page.locator("main.screen:visible").evaluate("main => main.scrollWidth - main.clientWidth")
        faults[name] = serious(screen.page) + ([("too wide by", too_wide)] if too_wide > 0 else [])
        faults[name] += screen.page.locator(".panel:visible").evaluate_all(SPILLING)
        screen.press("t")
    for name in ("dataset-button", "model-button", "keys-button", "filter-button", "correct-all"):
        screen.part(name).click()
        faults[name] = serious(screen.page, "dialog[open]")
        screen.press("Escape")
    assert {name: found for name, found in faults.items() if found} == {}


def test_each_tab_works_by_keyboard_alone(app, visit):
    screen = visit(app)

    def reach(target):
        target.wait_for()
        for _ in range(120):
            screen.press("Tab")
            if target.evaluate("element => element === document.activeElement"):
                return
        raise AssertionError("Tab never reaches it")

    screen.press("t")
    screen.page.wait_for_selector('[data-part="tokens"] .marker')
    screen.press("]")
    expect(screen.part("token")).to_contain_text("[CLS]")
    reach(screen.part("survey").get_by_role("row", name="trained and served").get_by_role("button"))
    screen.press("Enter")
    expect(screen.page.get_by_role("searchbox")).to_have_value("has:train-serve-skew")
    screen.press("t", "t", "t")
    reach(screen.page.locator(".suspects-sheet td button").first)
    screen.press("Enter")
    expect(screen.part("counts")).to_have_text("1 of 1 case")
    screen.press("t", "t", "t", "t")
    reach(screen.part("play-state"))
    screen.page.keyboard.type("zebra ")
    expect(screen.part("now-tokens")).to_contain_text("ebra")
    screen.press("Escape", "t")
    reach(screen.page.get_by_role("button", name="Take vote shares"))
    screen.press("Enter")
    expect(screen.part("save")).to_have_text("Write 1 correction to file")
