import json
import re

from playwright.sync_api import expect

import kevui
from tests.support.checkpoints import T5
from tests.support.rows import (
    DEMO,
    PUBLIC,
    compact,
    copy_of,
    gold_on_file,
    nested_row,
    split_row,
    write,
)


def sarcasm(folder):
    return copy_of(PUBLIC / "sarcasm" / "test.jsonl", folder)


def invented(folder):
    questions = {"sarcasm": {"type": "score", "instructions": "How sarcastic?", "criteria": list("abcdef")}}
    states = [case.state for case in kevui.open(DEMO).cases()]
    gold = {"sarcasm": {"0": 0.83, "1": 0.18, "2": 0.0, "3": 0.0, "4": 0.0, "5": 0.0}}
    return write(folder / "test.jsonl", [split_row(f"c{n}", state, questions, gold) for n, state in enumerate(states)])


def test_thirty_quick_answers_land_right_while_a_model_runs_and_survive_a_kill(tmp_path, start_app, visit):
    path = (sarcasm if PUBLIC.exists() else invented)(tmp_path / "data")
    before, cases = path.read_bytes().split(b"\n"), list(kevui.open(path).cases())[:30]
    answers = [
        min(case.gold["sarcasm"], key=lambda key, n=n, case=case: (case.gold["sarcasm"][key], (int(key) - n) % 6))
        for n, case in enumerate(cases)
    ]
    app = start_app(path, "--model", T5)
    screen = visit(app)
    expect(screen.part("model-button")).to_contain_text("cpu")
    for key in answers:
        screen.press(str(int(key) + 1), "Enter")
        screen.page.wait_for_timeout(30)
    expect(screen.part("counts")).to_contain_text("31 of")
    screen.kept()
    app.kill()
    app.start()
    screen.reload()
    expect(screen.part("save")).to_have_text("Write 30 corrections to file")
    screen.save()

    for n, key in enumerate(answers):
        weights = {level: float(level == key) for level in "012345"}
        old, new = json.loads(before[n])["gold"], compact({"sarcasm": {"probabilities": weights}})
        before[n] = before[n].replace(json.dumps(old).encode(), json.dumps(new).encode())
    assert path.read_bytes() == b"\n".join(before)


def test_answers_wait_in_the_browser_while_the_server_is_away_even_over_a_reload(train, start_app, visit):
    app = start_app(train, "--model", "none")
    screen = visit(app)
    screen.press("y", "ArrowRight")
    screen.kept()
    app.kill()
    screen.press("y", "1", "ArrowRight", "y")
    expect(screen.part("status")).to_contain_text("3 actions not yet saved")
    screen.page.close()
    assert len(kevui.open(train).history()) == 1
    app.start()
    screen = visit(app)
    expect(screen.part("save")).to_have_text("Write 4 corrections to file")
    screen.kept()
    assert screen.page.evaluate("Object.keys(localStorage).filter((key) => key.startsWith('kevui.outbox'))") == []


def test_a_lost_reply_is_sent_again_and_kept_once(train, show):
    screen = show(train)

    def deliver_and_lose_the_reply(route):
        route.fetch()
        route.abort()

    screen.page.route("**/run/act", deliver_and_lose_the_reply)
    screen.press("y")
    expect(screen.part("status")).to_contain_text("not yet saved")
    screen.press("ArrowUp", "n")
    screen.page.unroute_all(behavior="wait")
    screen.kept()
    assert [entry["gold"]["true"] for entry in kevui.open(train).history()] == [1, 0]
    assert kevui.open(train).check() == []


def test_a_journal_that_cannot_be_written_is_never_called_saved(train, show):
    screen = show(train)
    obstacle = train.parent / ".kevui"
    obstacle.write_text("a file, where the folder should be")
    screen.press("y")
    expect(screen.part("status")).to_contain_text(re.compile("1 action not yet saved.*journal"))
    obstacle.unlink()
    screen.kept()
    assert len(kevui.open(train).history()) == 1


def test_answers_do_not_pile_onto_one_case_when_the_next_cannot_be_fetched(tmp_path, show):
    path = write(tmp_path / "train.jsonl", [split_row(f"c{n}") for n in range(30)])
    screen = show(path)
    screen.page.route("**/run/*", lambda route: route.abort())
    for _ in range(25):
        screen.press("y", "Enter")
        screen.page.wait_for_timeout(20)
    expect(screen.part("toast")).to_contain_text("keys are paused")
    screen.page.unroute_all(behavior="wait")
    screen.kept()
    answered = [entry["case"] for entry in kevui.open(path).history() if entry["question"]]
    assert answered == [f"c{n}" for n in range(len(answered))] and 16 <= len(answered) < 25
    screen.press("ArrowRight", "y")
    expect(screen.part("save")).to_contain_text(f"Write {len(answered) + 1} ")


def test_a_note_typed_while_an_undo_is_slow_stays_a_note(train, show):
    screen, held = show(train), []
    screen.page.route("**/run/undo", lambda route: held.append(route))
    screen.press("y", "ArrowDown", "u", "c")
    screen.page.keyboard.type("hard, 1 of 3")
    while not held:
        screen.page.wait_for_timeout(20)
    held[0].continue_()
    expect(screen.part("note-text")).to_have_value("hard, 1 of 3")
    assert [entry["kind"] for entry in kevui.open(train).history()] == ["correction", "undo"]


def test_a_weight_being_typed_is_saved_too(train, show):
    screen = show(train)
    screen.card(0).locator("input").first.fill("0.25")
    screen.save()
    assert gold_on_file(train, "a", "refund") == {"false": 0.25, "true": 0.75}


def journalled(train):
    return [(entry["case"], entry["gold"]["true"]) for entry in kevui.open(train).history()]


def test_a_request_that_fails_is_sent_again_in_order_and_holds_back_a_save(train, show):
    screen, original = show(train), train.read_bytes()
    screen.page.route("**/run/act", lambda route: route.fulfill(status=500))
    screen.press("y", "ArrowUp", "n", "ArrowRight", "y", "Control+s")
    expect(screen.part("toast")).to_contain_text("wait in this browser")
    expect(screen.part("status")).to_contain_text(re.compile("3 actions not yet saved.*HTTP 500"))
    assert journalled(train) == [] and train.read_bytes() == original
    screen.page.unroute_all(behavior="wait")
    screen.kept()
    assert journalled(train) == [("a", 1), ("a", 0), ("b", 1)]


def test_a_reload_delivers_the_outbox_though_the_clock_went_back_and_one_item_is_damaged(train, show):
    screen = show(train)
    screen.page.route("**/run/act", lambda route: route.abort())
    screen.press("y", "ArrowRight", "y")
    expect(screen.part("status")).to_contain_text("2 actions not yet saved")
    screen.page.evaluate("localStorage['kevui.outbox.torn'] = '{\"id'")
    screen.page.add_init_script("{ const now = Date.now; Date.now = () => now() - 3_600_000; }")
    screen.reload()
    screen.shows("b")
    expect(screen.part("status")).to_contain_text("2 actions not yet saved")
    screen.press("ArrowUp", "n")
    screen.page.unroute_all(behavior="wait")
    screen.kept()
    assert journalled(train) == [("a", 1), ("b", 1), ("b", 0)] and kevui.open(train).save().conflicts == []


def test_what_waits_under_another_name_is_shown_and_holds_nothing_up(train, show):
    screen = show(train)
    screen.page.evaluate("localStorage['kevui.outbox.left'] = JSON.stringify({id: 'left', author: 'bo', order: 0})")
    screen.page.reload()
    expect(screen.part("status")).to_contain_text("1 action by bo not yet saved")
    screen.press("y")
    screen.save()
    assert gold_on_file(train, "a", "refund") == {"false": 0, "true": 1}
    assert [(its["kind"], its["case"]) for its in kevui.open(train).history()] == [("correction", "a"), ("saved", "a")]
    assert screen.page.evaluate("localStorage['kevui.outbox.left']")


def test_two_tabs_that_both_deliver_an_answer_keep_it_once(train, show):
    first = show(train)
    first.page.route("**/run/act", lambda route: route.abort())
    first.press("y")
    expect(first.part("status")).to_contain_text("1 action not yet saved")
    second = show(train)
    expect(second.part("save")).to_have_text("Write 1 correction to file")
    second.press("n")
    second.kept()
    first.page.unroute_all(behavior="wait")
    first.kept()
    assert journalled(train) == [("a", 1), ("a", 0)] and kevui.open(train).save().conflicts == []


def test_half_a_character_and_an_object_as_a_criterion_show_and_are_labelled(tmp_path, show):
    questions = {"q": {"type": "choice", "instructions": "?", "criteria": {"a": {"means": ["a parcel"]}, "b": None}}}
    path = write(tmp_path / "train.jsonl", [nested_row("seven", "cut \ud83d short", questions, {})])
    screen = show(path)
    expect(screen.part("state")).to_contain_text(re.compile("cut .+ short"))
    expect(screen.card(0)).to_contain_text(re.compile("means.*a parcel"))
    screen.press("2")
    screen.save()
    assert gold_on_file(path, "seven", "q") == {"a": 0, "b": 1} and b"cut \\ud83d short" in path.read_bytes()


def test_predictions_that_do_not_come_hold_up_no_case(tmp_path, show):
    """They come by polls. `tests/app/models/test_live_model.py` shows that a slow model holds up no request."""
    screen = show(write(tmp_path / "train.jsonl", [split_row(f"c{n}") for n in range(20)]))
    screen.hold_polls()
    screen.press(*["ArrowRight"] * 19, "y")
    screen.shows("c19")
    expect(screen.part("save")).to_have_text("Write 1 correction to file")


def test_the_page_warns_before_the_first_answer_where_a_restart_would_lose_it(train, show):
    """`tests/ui/test_access.py` has the Space that says so."""
    screen = show(train)

    def as_on_a_space(route):
        reply = route.fetch()
        route.fulfill(response=reply, body=reply.text().replace('\\"disk\\"', '\\"fleeting\\"'))

    screen.page.route("**/run/*", as_on_a_space)
    screen.page.reload()
    expect(screen.page.get_by_text("a restart loses every correction")).to_be_visible()
    screen.page.unroute_all(behavior="ignoreErrors")
