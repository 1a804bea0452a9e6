import os
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect, sync_playwright

from tests import chromium
from tests.support.processes import App

expect.set_options(timeout=int(os.environ.get("KEVUI_TEST_PATIENCE_MS", 45_000)))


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

    def reload(self):
        """After a paint, as a person would, since only then does the address name the case on screen."""
        self.page.evaluate("import('./kevui/js/core/dom.js').then((dom) => new Promise(dom.afterPaint))")
        self.page.reload()

    def tab(self, name):
        self.page.get_by_role("tab", name=name).click()


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        browser = chromium.launch(playwright)
        yield browser
        browser.close()


@pytest.fixture
def visit(browser):
    """Every test also checks that its pages raise no error and contact no other host."""
    context, faults = browser.new_context(viewport={"width": 1440, "height": 900}), []
    context.grant_permissions(["clipboard-read", "clipboard-write"])
    own = ("http://127.0.0.1:", "data:", "blob:")
    context.on("request", lambda request: request.url.startswith(own) or faults.append(request.url))
    context.on("weberror", lambda error: faults.append(error.error.stack))
    context.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))

    def visit(app, **query):
        screen = Screen(context.new_page())
        screen.page.goto(f"{app.url}?{urlencode(query)}")
        screen.page.wait_for_selector("[data-case-id]", state="attached" if "tab" in query else "visible")
        return screen

    yield visit
    context.close()
    assert faults == []


@pytest.fixture(scope="module")
def plain_app():
    app = App("--model", "none")
    yield app
    app.kill()


@pytest.fixture
def show(plain_app, visit):
    """Open a path in an app that the module's tests share."""
    return lambda path, **query: visit(plain_app, data=plain_app.call("open", path=str(path))["value"], **query)
