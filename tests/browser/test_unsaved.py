"""Work that the server has not kept, on a phone."""

import re
import shutil

import pytest
from playwright.sync_api import expect

import kevui
from tests.support.people import PASSWORD


@pytest.fixture
def phone(stranger):
    screen = stranger(viewport={"width": 390, "height": 700})
    screen.page.on("dialog", lambda dialog: dialog.accept())
    return screen


def is_whole(part):
    expect(part).to_be_in_viewport(ratio=1)
    return part.evaluate("(it) => it.scrollWidth <= it.clientWidth && it.scrollHeight <= it.clientHeight")


def downloaded(screen):
    with screen.page.expect_download() as download:
        screen.button("Download").click()
    return download.value.path()


def test_refused_work_does_not_look_kept_and_is_downloaded_or_discarded(
    train, tmp_path, accounts_file, start_app, cli, phone
):
    accounts = shutil.copy(accounts_file, tmp_path / "accounts.json")
    app = start_app(train, "--model", "none", "--accounts", accounts)
    phone.page.goto(f"{app.url}?case=a&sort=")
    phone.page.get_by_label("Name").fill("bo")
    phone.page.get_by_label("Password").fill(PASSWORD)
    phone.press("Enter")
    phone.shows("a")
    phone.hold_polls()  # So the page cannot know before it sends.

    cli("users", "role", "bo", "--role", "viewer", "--accounts", accounts)
    phone.press("y")
    expect(phone.part("alarm")).to_contain_text(re.compile("1 action not yet saved.*you are a viewer"))
    phone.button("Discard").click()
    expect(phone.part("alarm")).to_have_count(0)
    expect(phone.card(0).locator(".badge.good")).to_have_count(0)

    cli("users", "remove", "bo", "--accounts", accounts)
    phone.press("ArrowUp", "n", "ArrowUp", "y", "f")
    expect(phone.part("alarm")).to_contain_text("3 actions not yet saved. You are signed out.")
    assert is_whole(phone.part("alarm"))
    # Found and read in one step, since a badge that has been redrawn meanwhile has no style.
    badge = "document.querySelector('.card').querySelector('.badge.good')"
    said = phone.page.evaluate(f"getComputedStyle({badge}, '::after').content")
    assert "not saved" in said
    from_the_app = downloaded(phone).read_text()
    phone.button("Sign in").click()
    expect(phone.part("unsent")).to_contain_text("3 actions by bo")
    file = downloaded(phone)
    assert file.read_text() == from_the_app and '"flagged":true' in from_the_app
    assert cli("answers", train, file).code == 0
    (entry,) = kevui.open(train).history()
    assert (entry["author"], entry["case"], entry["question"], entry["answer"]["true"]) == ("bo", "a", "refund", 1)

    phone.button("Discard").click()
    expect(phone.part("unsent")).to_have_count(0)
    assert phone.page.evaluate("Object.keys(localStorage).filter((key) => key.startsWith('kevui.outbox'))") == []


def test_a_sandbox_that_a_restart_took_is_said_to_be_gone(train, start_app, phone):
    app = start_app(train, "--model", "none", "--sandbox")
    phone.page.goto(app.url)
    phone.shows("a")
    phone.press("y")
    expect(phone.part("save")).to_have_text("Download with 1 correction")
    assert is_whole(phone.part("save")) and is_whole(phone.part("status"))
    expect(phone.part("alarm")).to_have_count(0)

    app.kill()
    phone.press("ArrowRight", "y")  # This one waits, and makes a new sandbox before a poll can miss the old.
    app.start()
    expect(phone.part("alarm")).to_contain_text("earlier corrections and uploads are gone")
    phone.reload()
    expect(phone.part("status")).to_contain_text("are gone")
    phone.button("Dismiss").click()
    expect(phone.part("status")).to_have_text("✓ every correction is in your temporary sandbox")
    expect(phone.part("save")).to_have_text("Download with 1 correction")
