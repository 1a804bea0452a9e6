import gzip
import re

import pytest
from playwright.sync_api import expect

import kevui
from tests.support.people import PASSWORD
from tests.support.rows import QUESTIONS, compact, gold_on_file, nested_row, split_row, write


@pytest.fixture
def person(stranger):
    def person(app, name=None):
        screen = stranger()
        screen.page.goto(app.url)
        if name:
            screen.page.get_by_label("Name").fill(name)
            screen.page.get_by_label("Password").fill(PASSWORD)
            screen.press("Enter")
        screen.page.wait_for_selector("[data-case-id]")
        return screen

    return person


def test_a_team_answers_blind_and_its_owner_adjudicates(tmp_path, accounts_file, start_app, person):
    rows = [nested_row(str(n), None, {"team": QUESTIONS["team"]}, {"team": {"other": 1}}) for n in range(12)]
    path = write(tmp_path / "data" / "train.jsonl", rows)
    app = start_app(path, "--model", "none", "--accounts", accounts_file)
    ada, bo, cy = (person(app, name) for name in ("ada", "bo", "cy"))
    bo.shows("0"), cy.shows("5")
    expect(bo.part("save")).to_have_count(0)
    bo.press("1")
    expect(ada.card(0).locator("input").first).to_have_value("1.00")
    bo.press("u")
    expect(ada.part("save")).to_have_text("Nothing to write")
    for where, state in (("id:nobody", "matches this search"), ("", "Parcel")):
        bo.part("search").fill(where)
        bo.press("Enter")
        expect(bo.part("state")).to_contain_text(state)

    ada.tab("Team")
    ada.part("team-where").fill("id:10,11")
    ada.page.get_by_label("Ask for").fill("2")
    ada.button("Ask").click()
    expect(ada.part("team-state")).to_contain_text("0 of 4 answers")
    expect(bo.part("withheld")).to_contain_text("In 2 cases")
    bo.page.goto(f"{app.url}?case=10&sort=")
    bo.shows("10")
    assert bo.gold(0) == ["", "", ""]
    for key in "23":  # The first reveals the gold, and the second must still be an answer.
        bo.press(key)
        bo.kept()
    assert kevui.open(path).case("10").gold["team"].top == "other"
    assert [entry["kind"] for entry in kevui.open(path, where="id:10").history()] == ["request", "answer", "answer"]
    bo.press("u", "u")
    expect(bo.card(0)).to_contain_text("your answer is wanted")
    bo.page.goto(app.url)
    bo.shows("10")
    held = []
    ada.page.route("**/run/blind", lambda route: held.append(route), times=1)
    ada.part("blind").check()
    for _ in range(3):  # News from before the request must not flip the box back.
        ada.page.wait_for_event("response", lambda response: response.url.endswith("/poll"))
    assert ada.part("blind").is_checked()
    held[0].continue_()
    for screen, keys in ((bo, "12"), (cy, "22")):
        expect(screen.part("your-name")).to_contain_text("blind")
        screen.shows("10")
        assert screen.gold(0) == ["", "", ""]
        screen.press(keys[0], "Enter", keys[1], "Enter")
        screen.kept()
    expect(ada.page.locator(".questions-sheet")).to_contain_text(re.compile(r"team.*nominal0\.500"))
    ada.part("team-refresh").click()
    expect(ada.page.locator(".dispute")).to_have_count(2)
    ada.page.locator(".dispute").first.get_by_role("button", name="Take vote shares").click()
    expect(ada.page.locator(".dispute").first).to_contain_text("billing 0.50, depot 0.50")
    ada.part("team-where").fill("id:11")
    ada.part("ruling").select_option("majority")
    ada.part("rule-all").click()
    ada.button("Make 1 correction").click()
    expect(ada.part("dispute-title")).to_contain_text("0 decisions")
    ada.save()
    assert [list(gold_on_file(path, id, "team").values()) for id in ("10", "11")] == [[0, 0.5, 0.5], [0, 0, 1]]

    kevui.open(path, author="di").label("3", "team", "depot")
    path.write_bytes(path.read_bytes().replace(b"Parcel 3", b"Packet 3"))
    ada.part("team-refresh").click()
    ada.page.get_by_role("button", name="Take di's correction").click()
    expect(ada.part("save")).to_have_text("Write 1 correction to file")


def test_each_visitor_has_a_sandbox_that_nobody_else_sees(train, tmp_path, start_app, person):
    app, original = start_app(train, "--model", "none", "--sandbox"), train.read_bytes()
    one, other = person(app), person(app)
    expect(one.part("banner")).to_contain_text("temporary")
    one.press("y")
    expect(one.part("save")).to_have_text("Download with 1 correction")
    one.reload(), other.reload()
    one.shows("a"), other.shows("a")
    assert (one.gold(0), other.gold(0)) == (["0.00", "1.00"], ["1.00", "0.00"])
    one.press("Control+s")
    expect(one.part("toast")).to_contain_text("Download the result")
    one.part("save").click(), one.part("changes-save").click()
    with one.page.expect_download() as download:
        one.button("↓ train.jsonl").click()
    assert gold_on_file(download.value.path(), "a", "refund")["true"] == 1
    assert train.read_bytes() == original and not (train.parent / ".kevui").exists()

    one.part("dataset-button").click()
    big = "".join(compact(split_row(str(n), f"{n * 7919} {'word ' * 200}")) + "\n" for n in range(15_000))
    (tmp_path / "big.jsonl.gz").write_bytes(gzip.compress(big.encode(), 1))
    one.part("upload").set_input_files(tmp_path / "big.jsonl.gz")
    expect(one.part("open-error")).to_contain_text("over 20 MB")
    one.part("upload").set_input_files(write(tmp_path / "mine.jsonl", [split_row("private")]))
    one.shows("private")
    expect(one.page).to_have_url(re.compile("data="))
    other.page.goto(one.page.url)
    expect(other.part("toast")).to_contain_text("no longer here")
    other.shows("a")

    visitors = [{"X-Kevui-Visitor": f"{n:032x}"} for n in range(22)]
    assert "Too many sandboxes" in [app.call("act", visitor, actions=[]) for visitor in visitors][-1]["error"]
    assert 429 in (app.get("gradio_api/run/none", visitors[0], b"{}")[0] for _ in range(2000))


def test_queues_and_cards_follow_what_the_others_do(tmp_path, accounts_file, start_app, person):
    def rows(ids):
        return [nested_row(str(id), None, {"team": QUESTIONS["team"]}, {"team": {"other": 1}}) for id in ids]

    folder = write(tmp_path / "data" / "train.jsonl", rows(range(30))).parent
    write(folder / "validation.jsonl", rows(["v"]))
    data, app = kevui.open(folder), start_app(folder, "--model", "none", "--accounts", accounts_file)
    ada, bo, cy = (person(app, name) for name in ("ada", "bo", "cy"))

    # The owner's link leads to its case, and then into each one's own queue.
    for screen, own in ((bo, "0"), (cy, "5")):
        screen.page.goto(f"{app.url}?split=train&case=20")
        screen.shows("20")
        screen.press("ArrowRight")
        screen.shows(own)
    bo.kept()

    # A restart changes no case. One that has gone to someone else meanwhile is given up, with a word.
    bo.page.context.set_offline(True)
    app.kill(), app.start()
    ada.tab("Team")
    expect(ada.part("team-state")).to_contain_text("At work now: cy (train, 5).")
    kevui.open(folder, author="di").label("0", "team", "depot")
    bo.page.context.set_offline(False)
    expect(bo.part("toast")).to_contain_text("0 went to someone else. This is your next case.")
    expect(bo.page.locator("[data-case-id]")).not_to_have_attribute("data-case-id", "0")
    cy.shows("5")

    # Cards follow the answers, in one order of people, and a ruling covers only what its card showed.
    def give(*given):
        lines = [{"case": str(case), "question": "team", "labeler": who, "answer": key} for case, who, key in given]
        data.import_answers(write(tmp_path / "answers.jsonl", lines))

    give(*[(n, who, "depot") for n in range(10, 28) for who in ["fay", "eve"][:: (-1) ** n]])
    cards = ada.page.locator(".dispute")
    expect(ada.part("dispute-title")).to_contain_text("1 to 12 of 18 decisions")
    assert {tuple(card.locator("th").all_inner_texts()[:2]) for card in cards.all()} == {("eve", "fay")}
    ada.page.route("**/run/rule", lambda route: (give((10, "gil", "billing")), route.continue_()), times=1)
    cards.first.get_by_role("button", name="Take eve").click()
    expect(cards.first).to_contain_text("Nothing was ruled")
    expect(cards.first.locator("th").nth(2)).to_have_text("gil")
    assert data.case("10").gold["team"].top == "other"
    give((11, "gil", "billing"))
    expect(cards.nth(1).locator("th").nth(2)).to_have_text("gil")
    for n in range(4):
        cards.nth(n).get_by_role("button", name="Take eve").click()
        expect(cards.nth(n)).to_contain_text("Took eve")
    expect(ada.part("dispute-title")).to_contain_text("1 to 8 of 14")
    for button, title in (("later", "9 to 14 of 14"), ("earlier", "1 to 12 of 14")):
        ada.part(button).click()
        expect(ada.part("dispute-title")).to_contain_text(title)

    # A request on another split comes first. Sent round again, the case looks open and Enter answers it.
    owner = app.sign_in("ada", PASSWORD)[1]
    app.call("request_answers", owner, split="validation", where="", wanted=1)
    cy.reload()
    cy.shows("v")
    cy.press("1")
    expect(cy.card(0)).to_contain_text("answered")
    cy.kept()
    app.call("send_again", owner, split="validation", where="")
    expect(cy.card(0)).to_contain_text("your earlier answer")
    expect(cy.part("reviewed")).to_have_text("0 reviewed")
    cy.press("Enter")
    expect(cy.part("reviewed")).to_have_text("1 reviewed")
    cy.kept()
    assert kevui.open(folder, split="validation").agreement()["asked"] == {"wanted": 1, "given": 1}
