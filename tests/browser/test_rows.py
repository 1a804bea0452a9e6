"""Adding, splitting and purging from the dataset's menu."""

from playwright.sync_api import expect

import kevui
from tests.browser.test_accessibility import serious
from tests.support import editable

WEEK = f'text,label\nParcel <b>x</b>,depot\nParcel y,legal\n"{editable.state_of("a")}",billing\n'


def test_an_owner_adds_an_upload_splits_and_purges(tmp_path, show):
    folder = editable.make(tmp_path / "data", "csv with settings")
    kevui.open(folder).edit("replace", "555-0198", "[phone]", preview=False)
    screen = show(folder)
    page, dialog = screen.page, screen.page.locator("dialog.edit")
    screen.part("dataset-button").click()
    screen.part("purge").click()
    expect(screen.part("open-error")).to_contain_text("Save first")

    upload = {"name": "week.csv", "mimeType": "text/csv", "buffer": WEEK.encode()}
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
