import random
import re

import pytest
from playwright.sync_api import expect

import kevui
from tests.support.processes import App
from tests.support.rows import QUESTIONS, nested_row, write
from tests.support.waiting import eventually

HOSTILE = "<img src=x onerror=alert(1)></script>%{x}"
KEYS = ["billing", "depot", HOSTILE]
TEAM = {"team": QUESTIONS["team"] | {"criteria": KEYS}, "refund": QUESTIONS["refund"]}


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("audit"), random.Random(0)
    rows, lines = [], []
    for n in range(40):
        gold = {"team": {KEYS[n % 3]: 1}, "refund": {"true": 1, "false": 0}}
        rows.append(nested_row(f"c-{n}", f"state number {n % 39}", TEAM, gold, site=["desk", HOSTILE][n % 2]))
        team = [rng.random() + (k == n % 3) * 0.6 + 0.2 for k in range(3)]
        lines += [
            {"case": f"c-{n}", "question": "team", "p": team},
            {"case": f"c-{n}", "question": "refund", "p": [1, 1e-4 if n == 17 else 9]},
        ]
    path, model = write(folder / "data" / "train.jsonl", rows), f"recorded:{write(folder / 'p.jsonl', lines)}"
    app = App(path, "--model", model)
    yield app, path, model
    app.kill()


def test_every_row_of_every_frame_finds_the_decisions_that_it_counts(world):
    app, path, model = world
    audit = kevui.open(path).audit(model)
    eventually(lambda: not app.call("audit", split="train")["value"]["isBusy"])
    for name, frame in audit.frames.items():
        for query, count in frame[["query", "gold" if name == "balance" else "decisions"]].to_numpy()[::3]:
            assert app.call("list", where=query)["value"]["decisions"] == count, query


def test_charts_and_rows_open_their_cases_and_twins_show_side_by_side(world, visit):
    screen = visit(world[0], tab="audit")
    expect(screen.part("overall").locator(".plot-container")).to_have_count(4)
    expect(screen.part("confusion")).to_contain_text(HOSTILE[:15])
    screen.page.get_by_role("button", name="duplicate", exact=True).click()
    expect(screen.part("twins").locator(".twin b")).to_have_text(["c-39", "c-0"])
    screen.button("Open both in Review").click()
    expect(screen.part("counts")).to_have_text("1 of 2 cases")
    expect(screen.part("findings")).to_contain_text("The same case as c-39")
    screen.tab("Audit")
    screen.part("balance").locator(".point").first.click(force=True)
    expect(screen.part("search")).to_have_value(re.compile("question:=team .*top:=billing"))
    screen.tab("Audit")
    screen.page.locator(".slices-sheet tr").filter(has_text="onerror").click()
    expect(screen.part("counts")).to_contain_text("of 20 cases")
    screen.tab("Audit")
    with screen.page.expect_download() as download:
        screen.page.locator(".suspects-sheet").get_by_role("button", name="CSV").click()
    assert download.value.path().read_text("utf-8-sig").splitlines()[1].startswith('"c-17","train","refund"')


def test_the_report_opens_offline_and_shows_text_as_text(world, browser, tmp_path):
    _, path, model = world
    kevui.open(path).audit(model).report(tmp_path / "audit.html")
    page, faults = browser.new_page(offline=True), []
    page.on("pageerror", faults.append), page.on("dialog", faults.append), page.on("requestfailed", faults.append)
    page.goto((tmp_path / "audit.html").as_uri())
    expect(page.locator(".plot-container")).to_have_count(8)
    expect(page.locator(".slices-sheet").get_by_role("cell", name=HOSTILE, exact=True)).to_have_count(1)
    assert faults == [] and page.locator("img").count() == 0
    page.close()


def test_the_most_suspect_comes_first_and_a_query_is_corrected_and_undone(world, visit):
    app, path, _ = world
    screen = visit(app, tab="audit")
    screen.part("most-suspect").click()
    screen.shows("c-17")
    expect(screen.page.locator(".card[aria-current]")).to_contain_text("Gold is “yes”. The model gives it under 0.01")
    screen.press("n", "Enter", "Enter")
    expect(screen.part("recent")).to_have_text("You corrected 1 of your last 2 cases.")
    screen.press("r")
    expect(screen.part("counts")).to_have_text("1 of 38 cases")

    screen.part("sort").select_option("")
    expect(screen.part("counts")).to_contain_text("of 40 cases")
    screen.part("search").fill("site:desk gold:depot")
    expect(screen.part("counts")).to_contain_text("of 6 cases")
    screen.part("correct-all").click()
    screen.part("bulk-question").select_option("team")
    expect(screen.part("bulk-preview")).to_contain_text("depot → billing6")
    kevui.open(path, author="bo").label("c-4", "team", "billing")
    screen.button("Make 6 corrections").click()
    expect(screen.part("bulk-preview")).to_contain_text("changed since the preview")
    screen.part("bulk-option").select_option(HOSTILE)
    expect(screen.part("bulk-preview")).to_contain_text("1 left alone. The search no longer finds")
    screen.button("Make 5 corrections").click()
    expect(screen.part("save")).to_have_text("Write 7 corrections to file")
    screen.press("u")
    expect(screen.part("save")).to_have_text("Write 2 corrections to file")


def test_a_report_on_part_of_one_slice_says_so(browser, tmp_path):
    rows = [nested_row(f"c-{n}", f"state {n}", {"team": TEAM["team"]}, {"team": {KEYS[0]: 1}}) for n in range(3)]
    model = f"recorded:{write(tmp_path / 'p.jsonl', [{'case': 'c-0', 'question': 'team', 'p': [8, 1, 1]}])}"
    kevui.open(write(tmp_path / "data" / "train.jsonl", rows)).audit(model).report(tmp_path / "audit.html")
    page = browser.new_page(offline=True)
    page.goto((tmp_path / "audit.html").as_uri())
    expect(page.locator(".tiles")).to_contain_text("1.000accuracy on 1 of them")
    expect(page.locator(".annotation")).to_contain_text("none to compare")
    page.close()
