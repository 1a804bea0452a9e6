"""A newcomer's way from a dropped file to their labels, and questions that change under a labeler."""

import pytest
from playwright.sync_api import expect

from tests.browser.test_accessibility import serious
from tests.support.processes import App

TICKETS = "subject;details\r\nPaid two times;I was hit twice\r\nNo parcel yet;<b>It never came</b> at all\r\n"
DROP = """text => {
  const dataTransfer = new DataTransfer();
  dataTransfer.items.add(new File([text], "tickets.csv"));
  document.body.dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true, cancelable: true}));
}"""


@pytest.fixture(scope="module")
def demo():
    app = App("--model", "none", "--sandbox")
    yield app
    app.kill()


def test_a_visitor_drops_a_file_writes_a_question_labels_and_downloads(demo, visit):
    screen = visit(demo)
    page = screen.page
    expect(screen.part("invite")).to_be_visible()
    page.evaluate(DROP, TICKETS)
    expect(screen.part("first-rows")).to_contain_text("<b>It never came</b> at all")
    page.get_by_label("subject", exact=True).select_option("text")
    assert serious(page, "dialog[open]") == []
    screen.part("setup-go").click()

    expect(page.get_by_role("textbox", name="Question", exact=True)).to_be_focused()
    page.keyboard.type("Which team?")
    page.get_by_label("Name of option 1").focus()
    page.evaluate("navigator.clipboard.writeText('billing: Charges\\ndepot\\tParcels\\tLate ones too')")
    screen.press("Control+v", "Enter")
    page.keyboard.type("other")
    expect(screen.part("trial")).to_contain_text("No model is loaded")
    expect(page.locator(".trial:not(.stale) .budget")).to_contain_text("3 options")
    assert serious(page, "dialog[open]") == []
    screen.press("Control+Enter")

    expect(screen.part("setup-dialog")).to_have_count(0)
    expect(screen.card(0).locator(".option-row").nth(1)).to_contain_text("Late ones too")
    screen.press("1", "Enter", "2")
    screen.part("save").click()
    expect(screen.part("changes-save")).to_have_text("Download with 2 corrections")
    screen.part("changes-save").click()
    with page.expect_download() as download:
        screen.button("↓ tickets.csv").click()
    lines = zip(TICKETS.splitlines(), ("label", "billing", "depot"), strict=True)
    assert download.value.path().read_bytes().decode() == "".join(f"{line};{label}\r\n" for line, label in lines)


def test_a_key_that_was_meant_for_the_old_options_does_not_answer_with_the_new(demo, visit):
    screen = visit(demo)

    def call(*request):
        """As another page of the same visitor would."""
        return screen.page.evaluate(
            "async (its) => (await import('./kevui/js/core/server/api.js')).call(...its)", request
        )

    screen.page.evaluate(DROP, "text,label\nCharged twice,billing\nNo parcel,depot\n")
    expect(screen.part("strip")).to_contain_text("Charged twice")
    setup = call("table", {})
    (question,) = setup["questions"]
    question |= {"instructions": "Zebra?", "isOpen": False, "options": question["options"][::-1]}
    # The press comes as soon as the new options show, sooner than anyone could have read them.
    screen.part("cards").evaluate("""cards => new MutationObserver(() => {
      if (!cards.textContent.includes("Zebra")) return;
      dispatchEvent(new KeyboardEvent("keydown", {key: "1", code: "Digit1"}));
      window.isPressed = true;
    }).observe(cards, {childList: true})""")
    call("write_questions", setup)
    expect(screen.part("toast")).to_contain_text("The questions have changed")
    expect(screen.part("strip")).to_contain_text("ebra")
    assert screen.page.evaluate("isPressed") and screen.gold(0) == ["0.00", "1.00"]
