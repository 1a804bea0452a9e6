"""What holds for every layout."""

import pytest

import kevui
from kevui import Case
from kevui.layouts import LAYOUTS, Encoder
from kevui.layouts.base import Settings
from tests.support.checkpoints import BERT, GPT2, MODERNBERT
from tests.support.rows import DEMO, VECTORS, read

TOKENIZERS = {"laya": MODERNBERT, "answer-slot": GPT2}


@pytest.fixture(scope="module", params=LAYOUTS)
def encoder(request):
    return Encoder(Settings(request.param, TOKENIZERS[request.param]))


def with_state(state):
    case = next(kevui.open(DEMO).cases())
    return Case("a", state, case.questions)


def test_every_demo_decision_has_a_marker_for_each_option(encoder):
    for case in kevui.open(DEMO, split="test").cases():
        for name, question in case.questions.items():
            encoding = encoder.encode(case, name)
            assert encoding.refusal is None and len(encoding.ids) <= encoding.limit
            assert encoding.slots == list(range(len(question.keys)))
            assert [token.id for token in encoding.tokens()] == encoding.ids
            assert [token.at for token in encoding.tokens() if token.piece.role == "marker"] == encoding.markers


def test_a_token_after_an_emoji_has_the_right_characters(encoder):
    tokens = [
        token
        for token in encoder.encode(with_state("👩‍👩‍👧 🫖 parcel"), "team").tokens()
        if token.piece.role == "state"
    ]
    assert tokens[-1].piece.text[slice(*tokens[-1].span)].strip() == "parcel"
    assert not any("\ufffd" in encoder.tokenizer.text_of(token.id) for token in tokens)


def test_half_a_character_is_refused_with_the_reason(encoder):
    assert "\\ud83d" in encoder.encode(with_state("cut \ud83d short"), "team").refusal


@pytest.mark.parametrize(
    ("expected", "options"),
    [("laya/expected.jsonl", ["--tokenizer", BERT, "--as", "trained"])],
)
def test_the_trainers_vectors_match_token_for_token(cli, expected, options):
    result = cli("encode", (VECTORS / expected).with_name("rows.jsonl"), *options)
    assert result.code == 0
    assert [line | {"error": True} if "error" in line else line for line in result.lines] == read(VECTORS / expected)
