import json
import re

import pytest
from playwright.sync_api import expect

import kevui
from kevui.analysis import variations
from tests.support import forking
from tests.support.processes import App, run
from tests.support.rows import QUESTIONS, nested_row, write

MIXED = "🫖👩‍👩‍👧 teapot שלום עולם  مرحبا\tend"
PARCEL = "The parcel is late. I was charged twice. Please refund me."
TALK = [{"role": "customer", "text": f"Turn {n} of a long talk about parcels."} for n in range(30)]
TEAM = {"team": QUESTIONS["team"]}
ODD_ID = 'it\'s "odd"\\'
POINTED = "[...CSS.highlights.get('pointed')].map(String)"


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    rows = [nested_row("mixed", MIXED), nested_row("parcel", PARCEL), nested_row("talk", TALK), nested_row(ODD_ID, "s")]
    return write(tmp_path_factory.mktemp("tokens") / "train.jsonl", rows)


@pytest.fixture(scope="module")
def app(data, small_laya):
    app = App(data, "--model", small_laya)
    yield app
    app.kill()


def exact(tmp_path, model, states, questions=TEAM):
    rows = [
        nested_row(str(n), state, its, {})
        for n, (state, its) in enumerate(
            (s, q) for s in states for q in ([questions] if isinstance(questions, dict) else questions)
        )
    ]
    return [p.probabilities for p in kevui.open(write(tmp_path / "train.jsonl", rows)).predict(str(model), exact=True)]


def test_tokens_and_characters_light_each_other_after_emoji_and_right_to_left(app, visit):
    screen = visit(app, case="mixed", tab="tokens", layout="laya", tokenizer="answerdotai/ModernBERT-base")
    tokens = screen.part("tokens").locator(".state")
    tokens.first.hover()
    expect(screen.part("token")).to_contain_text(re.compile(r"text\\xf0\\x9f.*bytesf0 9f.*characters🫖"))
    tokens.filter(has_text="end").hover()
    assert screen.page.evaluate(POINTED) == ["end"]
    expect(tokens.filter(has_text="⇥")).to_have_count(1)
    for char in ("👧", "ש", "ע", "ح", "d"):
        x, y = screen.part("source").evaluate(
            """(box, char) => {
              const [text, range] = [[...box.childNodes].find((node) => node.data), new Range()];
              range.setStart(text, text.data.indexOf(char)), range.setEnd(text, text.data.indexOf(char) + char.length);
              const {x, y, width, height} = range.getBoundingClientRect();
              return [x + width / 2, y + height / 2];
            }""",
            char,
        )
        screen.page.mouse.move(x, y)
        lit = "".join(screen.page.evaluate(POINTED))
        assert (char in lit or (char == "👧" and lit[0] in "👩\u200d")) and len(lit) < 5
    screen.press("]")
    expect(screen.part("token")).to_contain_text("[SEP]")


def test_a_kev_case_shows_as_a_state_with_branches_and_python_makes_its_ids(app, data, kev_tokenizer, visit):
    screen = visit(app, case=ODD_ID, tab="tokens", layout="kev", tokenizer=kev_tokenizer, question="team")
    expect(screen.part("tokens").locator(".segment")).to_have_text(
        [re.compile("shared state"), *map(re.compile, QUESTIONS)]
    )
    *_, packed = kevui.open(data).encode_packed(layout="kev", tokenizer=kev_tokenizer)
    screen.part("tokens").locator(".decide").last.hover()
    own = packed["seg"].count(3) - 1
    expect(screen.part("token")).to_contain_text(f"{len(packed['ids']) - 1} · {packed['pos'][-1]}")
    expect(screen.part("token")).to_contain_text(f"the state's {packed['n_state']}, itself and the {own} before it")
    expect(screen.part("markers").locator("td:nth-child(2)")).to_have_text(list(map(str, packed["opt_idx"][1])))
    screen.button("Copy as Python").click()
    assert json.loads(run("-c", screen.clipboard(), command=[forking.python()]).out) == packed["ids"]


def test_served_is_compared_with_trained_and_the_address_restores_the_view(app, data, small_laya, visit, capsys):
    screen = visit(app, case="talk", tab="tokens", question="team", max_length=100)
    screen.button("Show both").click()
    served, trained = (
        list(kevui.open(data, where="id:talk").encode(model=str(small_laya), max_length=100, view=view))[1].ids
        for view in ("served", "trained")
    )
    first = next(n for n, (a, b) in enumerate(zip(served, trained, strict=True)) if a != b)
    expect(screen.part("verdict")).to_contain_text(re.compile(f"at index {first}:.*answers: as served, billing"))
    expect(screen.part("pairs").locator(".first")).to_have_count(1)

    screen.part("compare").select_option("ids")
    screen.part("ids").fill(f"tensor([{[*served[:70], 10**6, *served[70:]]}])")
    expect(screen.part("verdict")).to_contain_text(re.compile("at index 70:.*<1000000>"))
    expect(screen.page).to_have_url(re.compile("#ids="))
    screen.reload()
    expect(screen.part("verdict")).to_contain_text("at index 70:")
    expect(screen.part("pairs").locator(".differs")).to_have_count(1)
    screen.button("Copy as Python").click()
    exec(screen.clipboard(), {})
    assert json.loads(capsys.readouterr().out) == served

    screen.part("compare").select_option("settings")
    expect(screen.part("verdict")).to_contain_text("Identical")
    screen.field("layout", "other-settings").select_option("answer-slot")
    expect(screen.part("verdict")).to_contain_text("matched by their text")


def test_salience_and_order_equal_exact_predictions(app, small_laya, tmp_path, visit):
    screen = visit(app, case="parcel", tab="tokens", question="team", colour="salience", panel="order")
    whole, *without = exact(
        tmp_path, small_laya, [PARCEL, *(part.taken_from(PARCEL) for part in variations.parts_of(PARCEL))]
    )
    moved = sorted((sum(abs(whole[key] - p[key]) for key in p) / 2 for p in without), reverse=True)
    cells = screen.part("salience-parts").locator("td:nth-child(2)")
    expect(cells).to_have_count(3)
    assert list(map(float, cells.all_text_contents())) == pytest.approx(moved, abs=0.0006) and moved[0] > 0.005
    expect(screen.part("tokens").locator(".salient-1, .salient-2, .salient-3, .salient-4").first).to_be_visible()

    options = list(TEAM["team"]["criteria"].items())
    orders = [
        {"team": TEAM["team"] | {"criteria": dict(options[n] for n in order)}} for order in variations.orders_of(3)
    ]
    most = max(sum(abs(whole[key] - p[key]) for key in p) / 2 for p in exact(tmp_path, small_laya, [PARCEL], orders))
    expect(screen.part("dots").locator(".scatterlayer .point")).to_have_count(18)
    said = re.search(r"5 other orders, up to ([\d.]+)", screen.part("order-result").text_content())
    assert float(said[1]) == pytest.approx(most, abs=0.0006)


def test_counts_and_bars_open_their_cases(app, visit):
    screen = visit(app, tab="tokens")
    screen.part("survey").get_by_role("row", name="trained and served").get_by_role("button").click()
    screen.shows("talk")
    expect(screen.part("counts")).to_have_text("1 of 1 case")
    screen.reload()
    expect(screen.part("search")).to_have_value("has:train-serve-skew")
    screen.tab("Tokens")
    expect(screen.part("histogram")).to_contain_text("limit 160")
    screen.part("histogram").locator(".point").first.click(force=True)
    expect(screen.part("search")).to_have_value(re.compile(r"tokens>=\d+ tokens<=\d+"))
    expect(screen.page.locator(".case-row").filter(has_text=ODD_ID)).to_have_count(1)
    expect(screen.page.locator(".case-row").filter(has_text="talk")).to_have_count(0)


def test_the_playground_follows_edits_explains_mistakes_and_keeps_a_case(app, train, small_laya, tmp_path, visit):
    screen = visit(app, data=app.call("open", path=str(train))["value"], tab="playground")
    expect(screen.part("examples").get_by_role("button")).to_have_count(3)
    screen.button("The current case").click()
    expect(screen.part("play-state")).to_have_value("Parcel a went to 東京.")
    card = screen.page.locator(".play-card").nth(1)
    screen.part("play-state").fill(PARCEL)
    card.get_by_label("Name").first.fill("depot")
    expect(card.get_by_role("alert")).to_contain_text("Two options are named “depot”")
    card.get_by_label("Name").first.fill("billing")
    for name, p in zip(
        ("model", "second"), exact(tmp_path, small_laya, [PARCEL, "Parcel a went to 東京."]), strict=True
    ):
        expect(card.locator(f".numbers .{name}")).to_have_text([f"{weight:.2f}" for weight in p.values()])
    expect(screen.part("now-tokens")).to_contain_text("charged twice")
    expect(screen.part("before-tokens")).to_contain_text("went to")
    screen.button("Copy as a request").click()
    assert json.loads(screen.clipboard()) == {"state": PARCEL, "questions": QUESTIONS}

    original = train.read_bytes()
    screen.reload()
    card.get_by_label("Gold").first.fill("0.75")
    screen.button("Keep as a new case").click()
    screen.part("keep-id").fill("mine")
    screen.press("Enter")
    screen.shows("mine")
    screen.tab("Review")
    expect(screen.part("chips")).to_contain_text("not yet in the file")
    screen.press("Control+s")
    expect(screen.part("toast")).to_have_text("New case added: 1.")
    assert dict(kevui.open(train).case("mine").gold["team"]) == {"billing": 0.75, "depot": 0.25, "other": 0}
    screen.press("u")
    expect(screen.part("counts")).to_contain_text("3 cases")
    screen.press("Control+s")
    expect(screen.part("toast")).to_have_text("New case taken out again: 1.")
    assert train.read_bytes() == original
