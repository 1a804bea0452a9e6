import contextlib
import os
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect, sync_playwright

from tests import chromium
from tests.browser.tabs import Tabs
from tests.support.processes import App

PATIENCE_MS = int(os.environ.get("KEVUI_TEST_PATIENCE_MS", 45_000))
expect.set_options(timeout=PATIENCE_MS)
VIEWPORT = {"width": 1440, "height": 900}


class Screen:
    """A page, in the terms of the Review screen."""

    def __init__(self, page):
        self.page = page

    def part(self, name):
        return self.page.locator(f'[data-part="{name}"]:visible')

    def field(self, name, row="settings"):
        return self.page.locator(f'[data-part="{row}"] [name="{name}"]')

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def clipboard(self):
        expect(self.part("toast")).to_contain_text("Copied")
        return self.page.evaluate("navigator.clipboard.readText()")

    def card(self, n):
        return self.page.locator(".card").nth(n)

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)

    def shows(self, case):
        expect(self.page.locator("[data-case-id]")).to_have_attribute("data-case-id", case)

    def gold(self, n):
        return [box.input_value() for box in self.card(n).locator("input").all()]

    def kept(self):
        expect(self.part("status")).to_have_text("✓ every correction is on disk")

    def save(self):
        self.press("Control+s")
        expect(self.part("toast")).to_contain_text("Wrote")

    def hold_polls(self):
        """Cuts the page off from news. It sends one poll at a time, so once one is held, none is on its way."""
        held = []
        self.page.route("**/run/poll", lambda route: held.append(route))
        while not held:
            self.page.wait_for_timeout(50)

    def reload(self):
        """After a paint, as a person would, since only then does the address name the case on screen."""
        self.page.evaluate("import('./kevui/js/core/base/dom.js').then((dom) => new Promise(dom.afterPaint))")
        self.page.reload()

    def tab(self, name):
        self.page.get_by_role("tab", name=name).click()


@pytest.fixture(scope="package")
def browser():
    """Not for the whole session, because Playwright's event loop holds the main thread while it runs."""
    with sync_playwright() as playwright:
        browser = chromium.launch(playwright, options=chromium.THRIFTY)
        yield browser
        browser.close()


def new_profile(browser, **options):
    profile = browser.new_context(**{"viewport": VIEWPORT, **options})
    profile.set_default_timeout(PATIENCE_MS)
    return profile


@contextlib.contextmanager
def watched(profile):
    """Every test also checks that its pages raise no error and contact no other host."""
    own, faults = ("http://127.0.0.1:", "data:", "blob:"), []
    listeners = {
        "request": lambda request: request.url.startswith(own) or faults.append(request.url),
        "weberror": lambda error: faults.append(error.error.stack),
        "console": lambda message: "Content Security Policy" in message.text and faults.append(message.text),
    }
    for event, listener in listeners.items():
        profile.on(event, listener)
    yield profile
    for event, listener in listeners.items():
        profile.remove_listener(event, listener)
    assert faults == []


@pytest.fixture
def stranger(browser):
    """Gives a blank page in a profile of its own, which shares no cookies and no storage."""
    with contextlib.ExitStack() as stack:

        def stranger(**options):
            profile = stack.enter_context(new_profile(browser, **options))
            return Screen(stack.enter_context(watched(profile)).new_page())

        yield stranger


@pytest.fixture(scope="package")
def shared_tabs(browser):
    with new_profile(browser, permissions=["clipboard-read", "clipboard-write"]) as profile:
        yield Tabs(profile)


@pytest.fixture
def visit(shared_tabs, request):
    def visit(app, **query):
        screen = Screen(shared_tabs.blank_for(app))
        screen.page.goto(f"{app.url}?{urlencode(query)}")
        screen.page.wait_for_selector("[data-case-id]", state="attached" if "tab" in query else "visible")
        return screen

    request.addfinalizer(shared_tabs.clear)
    with watched(shared_tabs.profile):
        yield visit
        for page in shared_tabs.in_use():
            page.evaluate("0")  # Its last errors arrive before this returns.


@pytest.fixture(scope="module")
def plain_app():
    app = App("--model", "none")
    yield app
    app.kill()


@pytest.fixture
def show(plain_app, visit):
    """Open a path in an app that the module's tests share."""
    return lambda path, **query: visit(plain_app, data=plain_app.call("open", path=str(path))["value"], **query)
