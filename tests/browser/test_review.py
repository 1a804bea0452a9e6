import re

import pytest
from playwright.sync_api import expect

import kevui
from tests.support.rows import DEMO, GOLD, QUESTIONS, VECTORS, copy_of, gold_on_file, nested_row, split_row, write


def journal(path):
    return [(entry["kind"], entry["case"], entry["question"]) for entry in kevui.open(path).history()]


def test_digits_answer_confirm_and_move_on(train, show):
    screen = show(train)
    screen.press("y", "2", "3", "9", "Enter", "n", "y", "1")
    screen.shows("b")
    expect(screen.page).to_have_url(re.compile("case=b"))
    screen.kept()
    assert journal(train) == [
        ("correction", "a", "refund"),
        ("confirmation", "a", "team"),
        ("correction", "a", "urgency"),
        ("confirmation", "a", None),
        ("confirmation", "b", "refund"),
        ("correction", "b", "team"),
    ]
    assert kevui.open(train).case("a").gold["team"] == GOLD["team"]
    expect(screen.part("save")).to_have_text("Write 3 corrections to file")
    screen.save()
    assert gold_on_file(train, "a", "urgency") == {"0": 0, "1": 0, "2": 1}
    expect(screen.part("save")).to_be_disabled()


def test_harden_and_even_splits(train, show):
    screen = show(train)
    screen.press("ArrowDown", "h")
    assert screen.gold(1) == ["0.00", "1.00", "0.00"]
    screen.press("Shift+Digit1", "Shift+Digit3")
    assert screen.gold(1) == ["0.50", "0.00", "0.50"]
    screen.press("ArrowDown", "ArrowUp", "Shift+Digit2")
    assert screen.gold(1) == ["0.00", "1.00", "0.00"]
    screen.kept()
    assert kevui.open(train).check() == []


def test_weights_are_dragged_and_typed(train, show):
    screen = show(train)
    bar = screen.card(0).locator(".bars").nth(1).bounding_box()
    screen.page.mouse.click(bar["x"] + 50, bar["y"] + 8)
    assert screen.gold(0) == ["1.00", "0.00"]
    screen.page.mouse.down()
    screen.page.mouse.move(bar["x"] + 0.7 * bar["width"], bar["y"] + 8, steps=3)
    screen.page.mouse.up()
    for n, text in ((0, "0,5"), (1, "30%")):
        screen.card(2).locator("input").nth(n).fill(text)
        screen.press("Enter")
    expect(screen.card(2)).to_contain_text("mean 0.70")
    screen.kept()
    gold = kevui.open(train).case("a").gold
    assert (gold["refund"], gold["urgency"]) == ({"false": 0.3, "true": 0.7}, {"0": 0.5, "1": 0.3, "2": 0.2})


def test_undo_jumps_to_what_it_undid_and_later_keys_wait_for_it(train, show):
    screen = show(train)
    screen.press("ArrowDown", "3", "Enter", "ArrowRight", "u", "u", "Shift+U", "u", "1")
    screen.shows("a")
    expect(screen.part("history")).to_contain_text(re.compile("→ billing.*a moment ago.*undone"))
    screen.kept()
    assert [case.gold["team"].top for case in kevui.open(train).cases()] == ["billing", "depot", "depot"]


def test_flags_notes_and_keys_in_a_text_box(train, show):
    screen = show(train)
    screen.press("f", "c")
    screen.page.keyboard.type("y 1 fun")
    screen.press("Enter", "ArrowRight", "/")
    screen.page.keyboard.type("is:flagged")
    screen.press("Enter")
    screen.shows("a")
    expect(screen.part("history")).to_contain_text("y 1 fun")
    expect(screen.part("counts")).to_have_text("1 of 1 case")
    screen.press("f")
    screen.kept()
    expect(screen.part("counts")).to_have_text("1 of 1 case")  # The list keeps its members until it is refreshed.
    screen.press("r")
    expect(screen.part("state")).to_contain_text("No case matches")
    assert [kind for kind, *_ in journal(train)] == ["flag", "note", "flag"]


def test_a_held_key_answers_once_and_digits_work_on_any_layout(train, show):
    screen = show(train)
    for _ in range(3):
        screen.page.keyboard.down("2")
    screen.page.keyboard.up("2")
    screen.page.dispatch_event("body", "keydown", {"key": "&", "code": "Digit1"})
    screen.kept()
    assert journal(train) == [("correction", "a", "refund"), ("correction", "a", "team")]


def test_options_keep_their_order_and_a_long_list_is_searched(tmp_path, show):
    keys = ["z", "a", "10", "2", *(f"topic {n}" for n in range(300))]
    questions = {"q": {"type": "choice", "instructions": "?", "criteria": keys}}
    path = write(tmp_path / "train.jsonl", [nested_row("a", "s", questions, {})])
    screen = show(path)
    assert screen.card(0).locator(".name").all_inner_texts()[:4] == keys[:4]
    screen.press(".")
    screen.page.keyboard.type("ic 27")
    screen.press("ArrowDown", "Enter")
    expect(screen.card(0).locator(".top .name")).to_have_text("topic 270")
    screen.save()
    assert list(gold_on_file(path, "a", "q")) == keys


def test_the_address_the_split_menu_and_the_filters(tmp_path, show):
    for file in DEMO.glob("*.jsonl"):
        copy_of(file, tmp_path / "copy")
    screen = show(tmp_path / "copy", case="spring-claim-0071")
    screen.shows("spring-claim-0071")
    expect(screen.part("dataset-button")).to_have_text("copy · test")
    screen.part("dataset-button").click()
    screen.page.get_by_role("button", name="all splits").click()
    expect(screen.part("reviewed")).to_have_text("222 decisions · 0 reviewed")
    screen.part("filter-button").click()
    for build in ("original", "autumn"):
        screen.page.get_by_role("checkbox", name=build).check()
    expect(screen.part("counts")).to_contain_text("of 33 cases")
    screen.press("Escape")
    screen.page.locator(".case-row").nth(2).click()
    third = [case.id for case in kevui.open(DEMO, where="build:original,autumn").cases()][2]
    screen.shows(third)
    screen.reload()
    screen.shows(third)
    expect(screen.part("counts")).to_have_text("3 of 33 cases")


def test_states_are_readable(tmp_path, show):
    states = [[{"role": "customer", "text": "Hi"}], {"10": {"b": [1, None]}, "2": "x"}, "word " * 10**6 + "END"]
    screen = show(write(tmp_path / "train.jsonl", [split_row(str(n), state) for n, state in enumerate(states)]))
    expect(screen.page.locator(".turn .speaker")).to_have_text("customer")
    screen.press("ArrowRight")
    expect(screen.part("state").locator(".name")).to_have_text(["10", "b", "•", "•", "2"])
    screen.part("raw").click()
    expect(screen.part("state")).to_contain_text('"2": "x"')
    screen.part("readable").click()
    screen.press("ArrowRight")
    expect(screen.part("state")).to_contain_text("more characters")
    screen.press("e")
    expect(screen.page.locator(".chunk").last).to_contain_text("END")


def test_users_text_stays_text(tmp_path, show):
    text = '<img src=x onerror="window.ran=1"><a href="https://example.invalid">${1+1}{{x}} C:\\users'
    questions = {text: {"type": "choice", "instructions": text, "criteria": {text: text, "<b>b</b>": None}}}
    screen = show(write(tmp_path / "train.jsonl", [split_row(text, {text: text}, questions, {}, site=text), text]))
    screen.shows(text)
    screen.press("1")
    screen.kept()
    expect(screen.part("state")).to_have_text(text + text)
    screen.tab("Tokens")
    screen.button("Prediction against gold").click()
    expect(screen.part("chart").locator(".ytick text").last).to_have_text("<b>b</b>")
    assert screen.page.locator(".kv img, .kv a[href]:not([href=logout])").count() == 0
    assert screen.page.evaluate("window.ran") is None


def test_an_unreadable_line_and_a_cases_findings_show(tmp_path, show):
    odd = nested_row("odd", gold={"team": {"sales": 1, "depot": 1}})
    screen = show(write(tmp_path / "train.jsonl", [odd, "{oops"]))
    expect(screen.part("problem")).to_contain_text("train.jsonl, line 2: The row is not valid JSON")
    expect(screen.part("findings")).to_contain_text('under "sales"')


def test_a_file_is_opened_by_path_or_upload_and_downloaded_corrected(train, tmp_path, plain_app, visit):
    screen, original = visit(plain_app), train.read_bytes()
    expect(screen.part("copy")).to_contain_text("Working copy in")
    screen.part("dataset-button").click()
    for path in (tmp_path / "missing", write(tmp_path / "other.jsonl", [split_row("by-path")])):
        screen.page.get_by_label("Path").fill(str(path))
        screen.press("Enter")
        if not path.exists():
            expect(screen.part("open-error")).to_contain_text("no file or folder")
    screen.shows("by-path")
    screen.part("dataset-button").click()
    screen.part("upload").set_input_files(train)
    screen.shows("a")
    expect(screen.page.locator("dialog[open]")).to_have_count(0)
    screen.press("y")
    screen.part("dataset-button").click()
    with screen.page.expect_download() as download:
        screen.page.get_by_role("button", name="↓ train.jsonl").click()
    assert gold_on_file(download.value.path(), "a", "refund")["true"] == 1
    assert train.read_bytes() == original


def test_two_tabs_that_correct_one_decision_show_the_conflict(train, show):
    first, second = show(train), show(train)
    second.hold_polls()  # So it cannot learn of the other tab in time.
    first.press("ArrowDown", "1")
    first.kept()
    second.press("ArrowDown", "3")
    for screen in (first, second):
        expect(screen.card(1).locator(".badge")).to_have_text("conflict")
    assert journal(train) == [("correction", "a", "team")] * 2
    first.card(1).get_by_role("button", name="Take your latest: other").click()
    first.save()
    assert gold_on_file(train, "a", "team")["other"] == 1


def test_a_gold_changed_outside_is_shown_and_can_be_applied_again(train, show):
    screen, original = show(train), train.read_bytes()
    screen.press("y")
    screen.save()
    train.write_bytes(original)
    expect(screen.card(0).locator(".badge")).to_have_text("changed outside")
    assert screen.gold(0) == ["1.00", "0.00"]
    screen.page.get_by_role("button", name="Apply again").click()
    expect(screen.part("save")).to_have_text("Write 1 correction to file")

    screen.press("u")
    screen.button("Apply them again").click()
    screen.button("Make 1 correction").click()
    expect(screen.part("save")).to_have_text("Write 1 correction to file")


@pytest.mark.parametrize("changed", [split_row("a", "reworded"), split_row("b")], ids=["reworded", "gone"])
def test_an_answer_to_a_case_that_has_just_changed_is_kept_as_a_conflict(train, show, changed):
    screen = show(train)
    screen.hold_polls()
    write(train, [changed])
    screen.press("y")
    expect(screen.part("conflicts")).to_have_text("1 conflict to settle.")
    assert len(kevui.open(train).save().conflicts) == 1


def test_the_keys_are_listed_and_the_tokens_need_no_model(tmp_path, show):
    screen = show(write(tmp_path / "train.jsonl", [split_row("a", "one [SEP] two", QUESTIONS)]))
    screen.press("ArrowDown", "a", "?")
    expect(screen.part("keys")).to_contain_text("Harden")
    expect(screen.part("strip").locator(".marker")).to_have_text(["[MASK]"] * 3)
    assert journal(tmp_path / "train.jsonl") == []


def test_a_search_keeps_its_place_and_the_list_shows_the_cursor(tmp_path, show):
    path = write(tmp_path / "data" / "train.jsonl", [split_row(f"c{n}") for n in range(300)])
    screen = show(path.parent, case="c200")
    screen.press("/")
    screen.page.keyboard.type("c20")
    screen.press("Escape", "ArrowRight")
    expect(screen.part("counts")).to_have_text("3 of 11 cases")
    write(path.with_name("test.jsonl"), [split_row(f"t{n}-c20") for n in range(100)])
    screen.press("r")
    screen.part("dataset-button").click()
    screen.page.get_by_role("button", name=re.compile("^test")).click()
    screen.shows("t0-c20")
    expect(screen.page.locator(".case-row[aria-current]")).to_be_in_viewport()


@pytest.mark.parametrize(
    ("vectors", "layout", "marker"),
    [("kev", "kev", "<|box_end|>"), ("sections", "sections", "[OPTION]"), ("candidates", "candidates", "[MASK]")],
)
def test_a_format_shows_in_its_own_layout_and_is_saved(tmp_path, show, vectors, layout, marker):
    path = copy_of(VECTORS / vectors / "rows.jsonl", tmp_path)
    screen = show(path)
    expect(screen.part("strip").locator(".marker")).to_have_text([marker] * 3)
    expect(screen.part("strip-title")).to_contain_text(f"the {layout} layout")
    screen.press("3")
    screen.save()
    assert list(next(iter(next(kevui.open(path).cases()).gold.values())).values()) == [0, 0, 1]
    screen.tab("Tokens")
    screen.field("layout").select_option("laya")
    expect(screen.part("tokens").locator(".question").nth(1)).to_have_text("question")


def test_a_finding_of_the_file_shows_on_its_case(tmp_path, show):
    row = {"id": "twin", "question": "Which?", "options": ["a", "b"], "label": 0}
    screen = show(write(tmp_path / "train.jsonl", [row, row]), case="twin#2")
    expect(screen.part("findings")).to_contain_text("duplicate-id")
    screen.press("Shift+Digit1", "Shift+Digit2")
    expect(screen.card(0)).to_contain_text("This row holds one label")
