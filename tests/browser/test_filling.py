"""From the Fill dialog through the spot check to the fill, and back with one undo."""

from playwright.sync_api import expect

from tests.support.fillable import KEYS, Fillable, truth


def test_a_spot_check_is_answered_unaided_and_then_the_rest_is_filled(tmp_path, start_app, visit):
    table = Fillable(tmp_path, count=30, sure=1)
    screen = visit(start_app(table.folder, "--model", table.model))
    page, dialog = screen.page, screen.page.locator("dialog.filling")
    expect(screen.card(0).locator(".numbers .model").first).not_to_be_empty()
    screen.press("s")
    dialog.get_by_label("Accuracy").fill("50")
    dialog.get_by_label("Model").select_option("0")
    screen.button("Start the spot check").click()
    expect(screen.part("search")).to_have_value("is:spot-check", timeout=30_000)

    first, *others = table.ids("is:spot-check")
    screen.shows(first)
    expect(screen.card(0).locator(".badge")).to_have_text("spot check")
    screen.press("a")
    expect(screen.part("toast")).to_contain_text("hidden")
    expect(screen.card(0).locator(".numbers .model").first).to_be_empty()
    for case in (first, *others):
        screen.press(str(KEYS.index(truth(case)) + 1), "Enter")
    expect(dialog).to_contain_text("with 90% confidence", timeout=30_000)
    expect(dialog.locator("tr", has_text="rare")).to_contain_text("unused")
    dialog.locator("button.primary").click()
    expect(screen.part("toast")).to_contain_text("Filled", timeout=30_000)

    filled = table.ids("is:filled")
    page.locator(".case-row", has=page.locator(".sign.filled")).first.click()
    expect(screen.card(0).locator(".badge")).to_have_text("filled by model.jsonl")
    expect(screen.part("history")).to_contain_text("filled by model.jsonl")
    screen.press("u")
    expect(screen.part("toast")).to_contain_text(f"Undid the fill of {len(filled)} decisions")
    assert table.ids("is:filled") == []
