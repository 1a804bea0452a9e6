"""A count, the list that it opens and the correction of that list are about the same decisions."""

import random
import re
from functools import partial

import pytest
from playwright.sync_api import expect

from tests.support.processes import App
from tests.support.rows import QUESTIONS, nested_row, write

TEAMS = ["billing", "Billing", "depot"]
ASKED = {"refund": QUESTIONS["refund"], "team": QUESTIONS["team"] | {"criteria": TEAMS}}
POINTS_WITH_COUNTS = """(chart) => chart.data.flatMap((trace) => {
  const hoverCounts = trace.customdata[0]?.length === 2 && trace.customdata.map(([, count]) => count);
  const counts = trace.z?.flat() ?? (hoverCounts || (trace.orientation === "h" ? trace.x : trace.y));
  const points = trace.z ? trace.customdata.flat() : trace.customdata;
  return points.map((point, n) => [point, counts[n]]).filter(([point]) => point);
})"""
CLICK_POINT = "(chart, customdata) => chart.emit('plotly_click', {points: [{customdata}]})"


def rows_of(split, rng):
    """Ids repeat across the splits, two sites differ in case alone, and there is a pair of each kind of twins."""
    states = [" ".join(f"w{rng.randrange(9999)}" for _ in range(4 + 20 * (n % 4))) for n in range(12)]
    states[1], states[3], states[5] = "This one leaks.", states[0], states[4]
    for n, state in enumerate(states):
        gold = {"refund": {"true": 1, "false": 0}, "team": {TEAMS[n % 3]: 1}}
        if n > 9:
            del gold["refund"]
        yield nested_row(f"c-{n}", state, ASKED, gold, site=["desk", "Desk"][n % 2], split=split)


def model(path, rng, lacks):
    lines = [
        {"case": f"c-{n}", "split": split, "question": name, "p": p}
        for split in ("train", "test")
        for n in range(12)
        for name, p in (("refund", [1, 3]), ("team", rng.sample([6, 3, 1], 3)))
        if (n, name) not in lacks
    ]
    return f"recorded:{write(path, lines)}"


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("selection"), random.Random(0)
    for split in ("train", "test"):
        write(folder / "data" / f"{split}.jsonl", list(rows_of(split, rng)))
    first, second = (
        model(folder / "1.jsonl", rng, [(2, "team")]),
        model(folder / "2.jsonl", rng, [(6, "team"), (7, "team")]),
    )
    app = App(folder / "data", "--model", first)
    app.call("model", slot=1, name=second)
    fix = {"where": "id:c-8", "split": "train", "question": "team", "value": "billing"}
    app.call("bulk", **fix, digest=app.call("bulk", **fix)["value"]["digest"])
    yield app
    app.kill()


def audited(visit, app, **query):
    screen = visit(app, tab="audit", split="train", **query)
    expect(screen.page.locator(".parted-sheet")).to_be_visible()
    expect(screen.part("audit-state")).not_to_contain_text(re.compile("auditing|scored"))
    expect(screen.page.locator(".skipped-sheet")).not_to_contain_text("not predicted")
    return screen


def listed_by(screen, click):
    """The list that a click opens. The click is made where the figure lies, though its tab may be hidden by now."""
    with screen.page.expect_response(lambda response: response.url.endswith("/list")):
        click()
    expect(screen.part("counts")).not_to_have_text("Searching…")
    cases = re.search(r"(\d+) cases?", screen.part("counts").text_content())[1]
    return {"case": int(cases), "decision": int(screen.part("reviewed").text_content().split()[0])}


def check(screen, figure, count, unit="decision"):
    assert listed_by(screen, lambda: figure.dispatch_event("click"))[unit] == count, figure.text_content()
    assert "split=train" in screen.page.url


def check_chart(screen, chart):
    """Plotly itself turns a place into a point, which test_audit.py tries with the mouse."""
    points = chart.evaluate(POINTS_WITH_COUNTS)
    assert points
    for point, count in {point[0]: (point, count) for point, count in points}.values():
        assert listed_by(screen, partial(chart.evaluate, CLICK_POINT, point))["decision"] == count, point


def test_every_figure_on_audit_and_tokens_opens_what_it_counts(app, visit):
    screen = audited(visit, app, layout="laya", max_length=96)
    page = screen.page
    page.locator('[data-part="audit-question"]').select_option("team")
    expect(screen.part("confusion")).to_contain_text("depot")
    expect(page.locator(".audit .js-plotly-plot")).to_have_count(6)
    tiles = page.locator(".tiles button.panel").all()
    assert len(tiles) == 10
    for tile in tiles:
        value, name = tile.locator("b").text_content(), tile.locator("span").text_content()
        count = re.search(r"(\d+) missed", name)[1] if "accuracy" in name else value
        check(screen, tile, int(count), "case" if name.startswith("case") else "decision")
    for row in page.locator(":is(.slices-sheet, .skipped-sheet) tr.opens").all():
        check(screen, row, int(row.locator("td").nth(2).text_content()))
    keys, pairs = (page.locator(f".{name}-sheet tr.opens").all() for name in ("keys", "confused"))
    assert len(keys) == 3 and pairs
    for cells in (row.locator("td").all() for row in keys):
        for count, share in ((cells[1], cells[4]), (cells[2], cells[3])):  # Recall, then precision.
            check(screen, count, total := int(count.text_content()))
            if total:
                check(screen, share, round(total * (1 - float(share.text_content()))))
    for row in pairs:
        check(screen, row, int(row.locator("td").nth(2).text_content()))
    check(screen, page.locator(".parted-sheet .link").first, page.locator(".parted-sheet tr.opens").count())
    totals, accuracies = (page.locator(".metrics-sheet tr.opens").nth(n).locator("td") for n in (0, 1))
    for column in (1, 3, 5, 7):  # Now, before corrections, the second model, and the difference.
        check(screen, totals.nth(column), total := int(totals.nth(column).text_content()))
        if column < 7:
            check(screen, accuracies.nth(column), round(total * (1 - float(accuracies.nth(column).text_content()))))
    for chart in page.locator(".audit .js-plotly-plot").all():
        check_chart(screen, chart)

    screen.tab("Tokens")
    expect(screen.part("histogram")).to_contain_text("limit 96")
    links = page.locator('[data-part="survey"] button').all()
    assert len(links) > 1
    for link in links:
        check(screen, link, int(link.text_content()))
    check_chart(screen, page.locator('[data-part="histogram"]'))


def test_a_decision_opens_in_focus_and_back_returns_to_what_was_left(app, visit):
    screen = audited(visit, app, where="site:desk -id:c-0")
    page, focused = screen.page, screen.page.locator(".card[aria-current]")
    table = page.locator(".suspects-sheet .sheet")
    table.evaluate("(box) => box.scrollTop = 60")
    screen.part("tiles").get_by_role("button", name="where the models part").click()
    expect(focused).to_contain_text("Which team")
    screen.press("ArrowUp", "ArrowRight")
    expect(screen.part("counts")).to_contain_text("2 of")
    expect(focused).to_contain_text("Which team")
    screen.press("f")  # The audit is then made again, and its tables with it.
    screen.kept()
    page.go_back()
    expect(screen.part("audit-state")).not_to_contain_text("auditing")
    expect(page.locator('[data-part="search"]')).to_have_value("site:desk -id:c-0")
    expect(table).to_have_js_property("scrollTop", 60)

    page.locator(".suspects-sheet tr.opens").filter(has_text="team").first.click()
    expect(screen.part("reviewed")).to_contain_text("1 decision ·")
    expect(focused).to_contain_text("Which team")
    screen.reload()
    expect(focused).to_contain_text("Which team")

    screen.tab("Audit")
    page.get_by_role("button", name="leak", exact=True).click()
    screen.button("Open both in Review").click()
    expect(page.locator(".case-row .id")).to_have_text(["train · c-1", "test · c-1"])
    screen.press("ArrowRight")
    expect(page).to_have_url(re.compile("in=test"))
    screen.reload()
    expect(screen.part("counts")).to_have_text("2 of 2 cases")
    screen.tab("Audit")
    expect(screen.part("scope")).to_have_text("data · train")


def test_a_long_list_has_a_short_heading_and_a_whole_preview(app, visit, tmp_path):
    keys = [f"a_rather_long_name_of_intent_{n}" for n in range(12)]
    asked = {"team": QUESTIONS["team"] | {"criteria": keys}}
    rows = [nested_row(f"c-{n}", None, asked, {"team": {keys[n % 12]: 1}}) for n in range(1200)]
    screen = visit(app, data=app.call("open", path=str(write(tmp_path / "train.jsonl", rows)))["value"])
    screen.page.set_viewport_size({"width": 1280, "height": 650})
    expect(screen.part("reviewed")).to_have_text("1,200 decisions · 0 reviewed")
    assert screen.part("reviewed").bounding_box()["height"] < 25
    screen.part("correct-all").click()
    expect(screen.part("bulk-preview")).to_contain_text(re.compile("and other changes300.* and 1,092 more"))


def test_a_list_about_tokens_follows_the_length(app, visit):
    screen = visit(app, split="train", layout="laya", max_length=96, where="has:state-cut")
    expect(screen.part("counts")).to_contain_text("1 of")
    screen.tab("Tokens")
    screen.field("max_length").fill("512")
    screen.press("Enter")
    screen.tab("Review")
    expect(screen.part("counts")).to_have_text("0 cases")


@pytest.mark.parametrize(("sort", "count"), [("suspect", 11), ("queue", 5)])
def test_correct_all_covers_what_the_list_shows(app, visit, sort, count):
    request = {"where": "id:c-9", "split": "test", "question": "team", "value": "depot"}
    for fix in (request, request | {"question": "refund", "value": "false"}):  # Which takes c-9 out of both lists.
        app.call("bulk", **fix, digest=app.call("bulk", **fix)["value"]["digest"])
    screen = visit(app, split="test", sort=sort)
    expect(screen.part("counts")).to_have_text(f"1 of {count} cases")
    screen.part("correct-all").click()
    screen.part("bulk-question").select_option("refund")
    screen.part("bulk-option").select_option("false")
    expect(screen.button(f"Make {count} corrections")).to_be_visible()
    expect(screen.part("bulk-preview")).not_to_contain_text("Already so")
