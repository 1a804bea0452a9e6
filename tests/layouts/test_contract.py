"""What holds for every layout."""

import pytest

import kevui
from kevui import Case
from kevui.layouts import LAYOUTS, Encoder
from kevui.layouts.base import Settings
from tests.support.checkpoints import BERT, GPT2, MODERNBERT, ROBERTA
from tests.support.rows import DEMO, VECTORS, read, write

TOKENIZERS = {
    "laya": MODERNBERT,
    "sections": MODERNBERT,
    "candidates": ROBERTA,
    "answer-slot": GPT2,
    "entailment": ROBERTA,
}


@pytest.fixture(scope="module", params=LAYOUTS)
def encoder(request, kev_tokenizer):
    return Encoder(Settings(request.param, TOKENIZERS.get(request.param, kev_tokenizer)))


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


def test_the_options_of_a_row_with_mere_ids_enter_as_their_text_alone(encoder, tmp_path):
    texts = ["same", "same", "other"]
    asked = {"type": "choice", "text": "Which?", "options": [{"id": f"zq{n}", "text": t} for n, t in enumerate(texts)]}
    for row in ({"state": "s", "question": "Which?", "options": texts}, {"state_text": "s", "question": asked}):
        encoding = encoder.encode(next(kevui.open(write(tmp_path / "train.jsonl", [row])).cases()), "question")
        assert [piece.text.strip(". ") for piece in encoding.pieces if piece.role == "option"] == texts


@pytest.mark.parametrize(
    ("expected", "options"),
    [
        ("laya/expected.jsonl", ["--tokenizer", BERT, "--as", "trained"]),
        ("kev/expected.jsonl", []),
        ("kev/packed.jsonl", ["--packed", "--where", "-id:huge-state"]),
        ("sections/expected.jsonl", ["--tokenizer", BERT]),
        ("candidates/expected.jsonl", ["--tokenizer", ROBERTA, "--max-length", 512]),
        ("candidates/expected-truncated.jsonl", ["--tokenizer", ROBERTA, "--max-length", 512, "--truncate", "right"]),
    ],
)
def test_the_trainers_vectors_match_token_for_token(cli, kev_tokenizer, expected, options):
    result = cli("encode", (VECTORS / expected).with_name("rows.jsonl"), "--tokenizer", kev_tokenizer, *options)
    assert result.code == 0
    assert [line | {"error": True} if "error" in line else line for line in result.lines] == read(VECTORS / expected)


@pytest.mark.parametrize(
    ("layout", "tokenizer", "cause"),
    [("kev", GPT2, "five delimiters"), ("sections", GPT2, "no cls token"), ("candidates", GPT2, "no mask token")],
)
def test_an_unsuitable_tokenizer_is_refused_with_the_reason(cli, train, layout, tokenizer, cause):
    result = cli("encode", train, "--layout", layout, "--tokenizer", tokenizer)
    assert (result.code, result.out) == (2, "") and cause in result.err
