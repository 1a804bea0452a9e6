"""Labelling data that has no gold, with the probe beside it."""

from playwright.sync_api import expect

import kevui
from tests.support.rows import nested_row, write

SUBJECTS = "apples bicycles cats drums engines flowers glaciers hats islands jazz kites lamps".split()  # noqa: SIM905
FORMS = ["I love {}.", "Where can I find {}?", "A book on {}", "We talked about {} all day.", "Photos of {}"]
QUESTION = {"about": {"type": "choice", "instructions": "What is it about?", "criteria": dict.fromkeys(SUBJECTS)}}


def test_the_cases_ahead_and_their_digits_follow_the_probe_and_what_has_been_shown_stays(
    encoder, start_app, visit, tmp_path
):
    rows = [
        nested_row(f"{its}-{n}", form.format(its), QUESTION, {}) for its in SUBJECTS for n, form in enumerate(FORMS)
    ]
    path = write(tmp_path / "data" / "train.jsonl", rows[::-1])
    screen = visit(start_app(path, "--model", "none"))
    listed, options = screen.page.locator(".case-row .id"), screen.card(0).locator("button.option")

    def digits():
        return [its for its in options.all_text_contents() if its[0].isdigit()]

    def on_screen():
        return screen.page.get_attribute("[data-case-id]", "data-case-id")

    # The first case was painted before the probe was ready, so its digits stay as they were.
    expect(screen.part("sort")).to_have_value("useful")
    expect(screen.part("probe-legend")).to_be_visible()
    expect(screen.part("learning-work")).to_have_text("60 unlabelled decisions come first.")
    expect(screen.part("accuracy")).to_contain_text("after 5 random cases, 0 so far")
    assert on_screen() == "lamps-4" and sorted(digits()) == [f"{n + 1}{its} " for n, its in enumerate(SUBJECTS[:9])]
    first = sorted(digits())
    screen.press("2", "Enter")
    expect(screen.card(0).locator(".reason")).to_be_visible()
    screen.press("ArrowLeft")
    screen.shows("lamps-4")
    assert sorted(digits()) == first
    screen.press("ArrowRight")
    expect(screen.card(0).locator(".reason")).to_be_visible()

    passed, given = ["lamps-4"], {"lamps-4": "bicycles"}
    for _ in range(3):
        passed.append(on_screen())
        given[passed[-1]] = passed[-1].partition("-")[0]
        assert digits()[0] == f"1{given[passed[-1]]} "
        screen.press("1", "Enter")

    # Someone else labels the cases ahead, and says that this one's subject is another.
    here, before, ahead = on_screen(), digits(), listed.all_text_contents()[5:8]
    hints, data = screen.card(0).locator(".numbers .probe").all_text_contents(), kevui.open(path)
    alike = [id for n in range(5) if (id := f"{here.partition('-')[0]}-{n}") not in (here, *passed)]
    others = {*ahead, *alike}
    for id in others:
        data.label(id, "about", before[8][1:].strip())
    expect(screen.part("learning-work")).to_have_text(f"{56 - len(others)} unlabelled decisions come first.")
    now = listed.all_text_contents()
    assert now[:5] == [*passed, here] and not others & {*now[5:]} and on_screen() == here
    assert digits() == before and screen.card(0).locator(".numbers .probe").all_text_contents() == hints

    screen.press("2")
    given[here] = before[1][1:].strip()
    screen.press("ArrowLeft")
    screen.shows(passed[-1])
    assert digits()[0] == f"1{given[passed[-1]]} "
    screen.kept()
    assert {its.id: its.gold["about"].tops[0] for its in kevui.open(path).cases() if its.id in given} == given

    # The digit waits behind the undo, and so was typed before its case was on screen.
    keys = [{"key": "u", "code": "KeyU"}, {"key": "3", "code": "Digit3"}]
    screen.page.evaluate("(keys) => keys.forEach((its) => dispatchEvent(new KeyboardEvent('keydown', its)))", keys)
    expect(screen.part("toast")).to_contain_text("were not used")
    screen.shows(here)
    assert not any(screen.gold(0))
