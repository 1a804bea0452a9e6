"""What was typed is what is kept, and real sizes fit: in Review and in the Playground."""

import gzip
import json

import pytest
from playwright.sync_api import expect

import kevui
from tests.support.people import PASSWORD
from tests.support.rows import QUESTIONS, compact, nested_row, split_row, write

LAPTOP, PHONE = {"width": 1366, "height": 650}, {"width": 390, "height": 750}
NAMES = [f"balance_not_updated_after_cheque_or_cash_deposit_{n}" for n in range(150)]
TOPIC = {"topic": {"type": "choice", "instructions": "Which topic?", "criteria": NAMES}}


def playground(show, path):
    screen = show(path, tab="playground")
    expect(screen.part("examples").get_by_role("button")).to_have_count(3)
    screen.button("The current case").click()
    expect(screen.part("hint")).to_contain_text("The original is a.")
    return screen


def weights(screen, question):
    return screen.page.locator("article.card:visible").nth(question).locator("input.gold")


def type_in(screen, box, text):
    box.click()
    screen.press(*({"\t": "Tab", "\n": "Enter"}.get(char, char) for char in text))


def keep(screen, path):
    screen.button("Keep as a new case").click()
    screen.part("keep-id").fill("new")
    screen.press("Enter")
    screen.shows("new")
    return kevui.open(path).case("new")


@pytest.mark.parametrize("tab", ["Review", "Playground"])
def test_typed_weights_are_kept_as_typed(tmp_path, show, tab):
    four = {"type": "choice", "instructions": "?", "criteria": list("wxyz")}
    questions = QUESTIONS | {"four": four}
    gold = {"team": {"billing": 0.25, "depot": 0.25, "other": 0.5}, "urgency": {"0": 1}, "four": {"z": 1}}
    path = write(tmp_path / "train.jsonl", [nested_row("a", None, questions, gold)])
    screen = show(path) if tab == "Review" else playground(show, path)
    type_in(screen, weights(screen, 0).last, "0.3\n")
    type_in(screen, weights(screen, 1).first, "0.25\t0.6\n")
    type_in(screen, weights(screen, 2).first, "20%\t30%\t50%\t0.7\t0.6\n")
    notice = screen.page.locator(".unkept:visible")
    expect(notice).to_contain_text("add up to 1.3")
    if tab == "Playground":
        screen.button("Keep as a new case").click()
        expect(screen.part("toast")).to_contain_text("Mend the gold of four")
    type_in(screen, weights(screen, 3).nth(1), "x\n")
    expect(notice).to_contain_text("A weight is a number")
    screen.page.keyboard.type("0,3\n")
    expect(notice).to_have_count(0)

    screen.kept()
    case = kevui.open(path).case("a") if tab == "Review" else keep(screen, path)
    kept = [list(case.gold[name].values()) for name in questions]
    assert kept == [[0.7, 0.3], [0.25, 0.6, 0.15], [0.2, 0.3, 0.5], [0.7, 0.3, 0, 0]]
    if tab == "Playground":
        expect(screen.page.locator('[data-part="keep-gold"]')).to_contain_text("no 0.70, yes 0.30")


def test_of_many_options_gold_and_the_models_best_are_in_view(tmp_path, show, plain_app):
    path = write(tmp_path / "train.jsonl", [nested_row("a", "s", TOPIC, {"topic": {NAMES[120]: 1}})])
    p = [{140: 0.6, 7: 0.3, 60: 0.04}.get(n, 0.06 / 147) for n in range(150)]
    recorded = write(tmp_path / "p" / "p.jsonl", [{"case": "a", "question": "topic", "p": p}])
    data = plain_app.call("open", path=str(path))["value"]
    plain_app.call("model", data=data, name=f"recorded:{recorded}")
    try:
        screen = playground(show, path)
        screen.page.set_viewport_size(LAPTOP)
        rows = screen.page.locator(".play-option")
        for place, n in enumerate((120, 140, 7, 60)):
            expect(rows.nth(place).get_by_label("Name")).to_have_value(NAMES[n])
        expect(rows.nth(3)).to_be_in_viewport(ratio=1)
        screen.page.locator(".play-card").get_by_label("Find an option").fill("deposit 99")
        expect(rows.get_by_label("Name")).to_have_value(NAMES[99])

        screen.tab("Review")
        rows = screen.page.locator(".option-row")
        expect(rows.nth(3).locator(".name")).to_have_text(NAMES[60])
        expect(rows.nth(3)).to_be_in_viewport(ratio=1)
        assert rows.locator("kbd").all_inner_texts() == ["", "", "8", "", *"12345679"]
    finally:
        plain_app.call("model", data=data, name="none")
    screen.press(".")
    screen.page.keyboard.type("deposit 99")
    screen.press("Shift+Enter")
    screen.page.keyboard.type("0.3\n")
    expect(screen.part("history")).to_contain_text(f"→ {NAMES[99]} 0.30, {NAMES[120]} 0.70")
    type_in(screen, screen.page.get_by_label(f"Gold for {NAMES[120]}"), "0.6\n")
    screen.kept()
    expect(screen.part("history")).to_contain_text(f"→ {NAMES[120]} 0.60, {NAMES[99]} 0.30, and 148 more")


def test_the_playground_loses_nothing_that_was_typed(tmp_path, show):
    questions = QUESTIONS | {"team": QUESTIONS["team"] | {"option_order": [2, 0, 1]}}
    path = write(tmp_path / "train.jsonl", [nested_row("a", "word " * 1500, questions)])
    screen, cards = playground(show, path), ".play-card"
    screen.page.set_viewport_size(LAPTOP)
    screen.part("play-state").fill("first")
    expect(screen.part("before-tokens")).to_contain_text("word")
    expect(screen.part("now-tokens").get_by_text("first")).to_be_in_viewport(ratio=1)

    screen.button("Route a ticket").click()
    screen.part("play-state").fill("second")
    screen.reload()
    for state in ("first", "second", "first"):
        screen.button("Bring back my draft").click()
        expect(screen.part("play-state")).to_have_value(state)
    screen.page.locator(cards).first.get_by_role("button", name="remove", exact=True).click()
    screen.button("Put back the question “refund”").click()

    screen.page.set_viewport_size(PHONE)
    remove = screen.page.locator(cards).nth(1).get_by_label("Remove the option")
    remove.last.click(), remove.first.click()
    screen.button("Put back “billing”").click()
    case = keep(screen, path)
    assert list(case.questions) == list(questions) and case.questions["team"].extra == {"option_order": [1, 0]}
    assert case.gold["team"] == {"billing": 0.2, "depot": 0.8}
    expect(screen.part("save")).to_have_text("Write 1 change to file")


def test_a_conflict_is_told_by_its_level_and_in_a_download_until_it_is_settled(train, show):
    screen = show(train)
    screen.press("ArrowDown", "ArrowDown", "3")
    screen.kept()
    write(train, [split_row(id) for id in "bc"])
    expect(screen.part("problem")).to_contain_text("ada chose today")
    screen.part("dataset-button").click()
    with screen.page.expect_download():
        screen.button("↓ train.jsonl").click()
    expect(screen.part("toast")).to_contain_text("Not written: 1 conflict to settle first.")
    screen.press("u")
    expect(screen.part("problem")).to_have_count(0)


def test_files_of_several_kinds_are_uploaded_together_and_errors_name_no_folder(train, show):
    screen = show(train)

    def upload(**files):
        named = [{"name": name.replace("_", "."), "mimeType": "", "buffer": data} for name, data in files.items()]
        screen.part("upload").set_input_files(named)

    screen.part("dataset-button").click()
    upload(bank_csv=b"hi,a\nho,a\n")
    expect(screen.part("open-error")).to_have_text(
        "bank.csv seems to have no header. Add a first row that names its columns, as in text,label."
    )
    packed = gzip.compress(compact(split_row("packed")).encode())
    upload(test_csv=b"text,label\nhi,a\nho,b\n", train_jsonl_gz=packed, seed_json=json.dumps({"seed": 1}).encode())
    expect(screen.part("toast")).to_contain_text("Opened train.jsonl.gz, test.csv. Left out: 1 file")


def test_a_blind_labeler_is_not_offered_what_needs_a_prediction(train, accounts_file, start_app, stranger):
    app = start_app(train, "--model", "none", "--accounts", accounts_file)
    assert "value" in app.call("blind", app.sign_in("ada", PASSWORD)[1], isBlind=True)
    screen = stranger(extra_http_headers=app.sign_in("bo", PASSWORD)[1])
    screen.page.goto(f"{app.url}?tab=playground")
    expect(screen.part("your-name")).to_contain_text("blind")
    expect(screen.card(0)).to_be_visible()
    expect(screen.page.get_by_role("tab")).to_have_text(["Review", "Tokens"])
    expect(screen.page.get_by_text("take model")).to_be_hidden()
