"""Edits of questions and rows in Review and the Playground, and pages that follow one from elsewhere."""

from playwright.sync_api import expect

import kevui
from tests.browser.test_accessibility import serious
from tests.support import editable, rows


def dialog(screen):
    return screen.page.locator("dialog.edit")


def make(screen, shows):
    """Enter does nothing until the preview is there."""
    expect(dialog(screen).locator(".edit-preview:not(.stale)")).to_contain_text(shows)
    screen.press("Enter")
    expect(dialog(screen)).to_have_count(0)


def names(screen):
    return screen.card(0).locator(".option .name")


def test_options_are_edited_by_keyboard_among_150_and_undone(show, tmp_path):
    asked = {"topic": {"type": "choice", "instructions": "About?", "criteria": [f"t{n:03}" for n in range(150)]}}
    made = [rows.nested_row(id, None, asked, {"topic": {key: 1}}) for id, key in (("a", "t120"), ("b", "t007"))]
    screen = show(train := rows.write(tmp_path / "train.jsonl", made))
    screen.press("q", "Shift+Tab", "ArrowRight", "ArrowRight", "Enter", "Tab")
    screen.page.keyboard.type("t140")
    make(screen, "t120 → t140")
    expect(names(screen).first).to_have_text("t140")
    expect(screen.part("save")).to_contain_text("1 change")
    screen.press("u")
    expect(names(screen).first).to_have_text("t120")
    screen.press("Shift+U")
    expect(names(screen).first).to_have_text("t140")

    screen.press("q", "Shift+Tab", *["ArrowRight"] * 3, "Enter")
    screen.page.keyboard.type("<b>new</b>")
    make(screen, "<b>new</b>")
    screen.part("outdated").click()
    expect(screen.part("search")).to_have_value("is:outdated question:topic")
    expect(screen.part("counts")).to_have_text("1 of 2 cases")
    screen.save()
    assert kevui.open(train).case("a").gold["topic"].top == "t140"


def test_cases_with_no_ids_are_edited_and_the_page_follows_the_command_line(show, tmp_path):
    screen = show(folder := editable.make(tmp_path / "data", "csv"))
    state = screen.part("state")
    screen.press("ArrowRight", "x")
    screen.press(*"555-0198", "Tab", *"[phone]")
    make(screen, "The old text stays in")
    expect(state).to_have_text("Parcel b for 東京, call [phone].")

    screen.tab("Playground")
    screen.part("from-case").click()
    expect(screen.part("play-state")).to_have_value("Parcel b for 東京, call [phone].")
    screen.part("play-state").fill("Parcel b is lost.")
    screen.part("edit-original").click()
    make(screen, "is lost")
    screen.tab("Review")
    expect(state).to_have_text("Parcel b is lost.")

    kevui.open(folder, where="lost").edit("drop", preview=False)
    expect(screen.part("toast")).to_contain_text("no longer in this list")
    expect(state).to_contain_text("Parcel c")
    expect(screen.part("counts")).to_have_text("2 of 4 cases")

    screen.hold_polls()
    kevui.open(folder).edit("rename-option", "question", "billing", "money", preview=False)
    names(screen).get_by_text("billing").click()
    expect(screen.card(0).locator(".top .name")).to_have_text("money")
    expect(screen.card(0).locator(".badge")).to_have_text("corrected")

    screen.button("Edit the question question").click()
    expect(screen.part("setup-locked")).to_contain_text("not in the file yet")
    screen.button("Rename, merge or remove, with the labels…").click()
    dialog(screen).get_by_label("New name").fill("cash")
    make(screen, "money → cash")
    expect(screen.card(0).locator(".top .name")).to_have_text("cash")


def test_an_owner_adds_an_upload_splits_and_purges(tmp_path, show):
    folder = editable.make(tmp_path / "data", "csv with settings")
    kevui.open(folder).edit("replace", "555-0198", "[phone]", preview=False)
    screen = show(folder)
    page, dialog = screen.page, screen.page.locator("dialog.edit")
    screen.part("dataset-button").click()
    screen.part("purge").click()
    expect(screen.part("open-error")).to_contain_text("Save first")

    week = f'text,label\nParcel <b>x</b>,depot\nParcel y,legal\n"{editable.state_of("a")}",billing\n'
    upload = {"name": "week.csv", "mimeType": "text/csv", "buffer": week.encode()}
    page.locator('[data-part="added-file"]').set_input_files(upload)
    for text in ("Add 2 cases", "has them already: 1", "Parcel <b>x</b>", "is no option"):
        expect(dialog).to_contain_text(text)
    screen.button("Add").click()
    expect(screen.part("toast")).to_contain_text("Add 2 cases")

    screen.part("dataset-button").click()
    screen.part("split-cases").click()
    page.get_by_label("Validation, in %").fill("25")
    expect(dialog).to_contain_text("train 5, validation 2, test 1")
    screen.button("Split").click()
    expect(screen.part("toast")).to_contain_text("Move 2 cases to validation")
    screen.save()

    screen.part("dataset-button").click()
    expect(screen.part("splits")).to_contain_text("validation")
    screen.part("purge").click()
    expect(dialog).to_contain_text("Replace text in 1 case.")
    assert serious(page, "dialog[open]") == []
    screen.button("Erase for good").click()
    expect(screen.part("toast")).to_contain_text("Erased")
    assert len(list(kevui.open(folder).cases())) == 8 and not list(folder.glob(".kevui/old-text/*.gz"))
