"""The list behind the save button, and the remedies that findings offer."""

from playwright.sync_api import expect

import kevui
from tests.support.rows import QUESTIONS, gold_on_file, nested_row, write

HOSTILE = "<img src=x onerror=alert(1)>"
LONG = "The courier left my parcel in the rain on Tuesday and every one of the books inside it is ruined"


def go_ahead(screen, told):
    expect(screen.page.locator("dialog.edit")).to_contain_text(told)
    screen.page.locator("dialog.edit button.primary").click()
    expect(screen.page.locator("dialog.edit")).to_have_count(0)


def test_the_save_button_lists_each_change_and_any_one_can_be_taken_back(tmp_path, show):
    rows = [nested_row(f"c{n}", f"State {n} {HOSTILE}") for n in range(60)]
    path = write(tmp_path / "data" / "train.jsonl", rows)
    kevui.open(path, where="id:c0,c1").edit("drop", preview=False)
    kevui.open(path, author="bo").relabel("team", "other", note=HOSTILE)
    screen = show(path)
    screen.part("save").click()
    changes = screen.part("changes").locator(".change:not(.heading)")
    expect(changes).to_have_count(50)
    expect(changes.nth(2)).to_contain_text(f"State 2 {HOSTILE}team: billing 0.20, depot 0.80 → otherby bo: {HOSTILE}")
    screen.button("Take back the edit").click()
    expect(changes.first).to_contain_text("State 2")
    screen.button("Next page").click()
    expect(changes).to_have_count(8)
    changes.last.get_by_role("button", name="Take back").click()
    expect(changes).to_have_count(7)
    kevui.open(path, author="cy").label("c59", "refund", "true")
    expect(changes.last).to_contain_text("refund: no → yesby cy")
    expect(screen.part("changes-save")).to_have_text("Write 58 corrections to file")
    screen.part("changes-save").click()
    expect(screen.part("toast")).to_contain_text("Wrote 58")
    assert [gold_on_file(path, id, "team")["other"] for id in ("c0", "c58", "c59")] == [0, 1, 0]


def test_twins_and_other_findings_are_mended_where_they_show(tmp_path, show):
    unworded = QUESTIONS | {"team": QUESTIONS["team"] | {"instructions": ""}}
    states = {"a": LONG, "near": LONG.replace("Tuesday", "Friday"), "leak": "Lid.", "one": "Again."}
    rows = [nested_row("mute", None, unworded), *(nested_row(*its) for its in states.items())]
    folder = write(tmp_path / "data" / "train.jsonl", [*rows, *(nested_row(id, "Again.") for id in "xy")]).parent
    write(folder / "test.jsonl", [nested_row("z", "Lid.")])
    screen = show(folder)
    screen.button("Write them for all that lack them…").click()
    screen.page.get_by_label("Instructions", exact=True).last.fill("Whose is it?")
    go_ahead(screen, "1 case")
    expect(screen.card(1)).to_contain_text("Whose is it?")

    screen.tab("Audit")
    twins = screen.page.locator(".twins-sheet tr.opens")
    screen.button("near-duplicate").click()
    screen.button("Dismiss: both are fine").click()
    expect(twins).to_have_count(3)
    screen.button("duplicate").first.click()
    screen.button("Drop this one…").last.click()
    go_ahead(screen, "Drop one")
    expect(twins).to_have_count(2)
    screen.button("Drop copies…").click()
    go_ahead(screen, "1 case that is a copy")
    screen.button("Drop leaks…").click()
    go_ahead(screen, "whose state another split has too")
    data = kevui.open(folder)
    assert [case.id for case in data.cases()] == ["mute", "a", "near", "x", "z"] and data.check() == []
