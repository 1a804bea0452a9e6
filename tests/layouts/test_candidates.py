"""What the vectors leave out, for the two layouts that read a case as plain texts."""

import pytest

import kevui
from kevui import Case, Question
from kevui.layouts import Encoder
from kevui.layouts.base import Settings
from tests.support import checkpoints
from tests.support.checkpoints import BERT, GPT2, ROBERTA
from tests.support.rows import write

TYPED = {
    "choice": Question("choice", "choice", {"b": 1, "a": "é"}, {"x": {"z": 1, "y": 2}, "bare": None}),
    "score": Question("score", "score", "How?", ["low", "high"]),
    "noul": Question("noul", "noul", "So?", {"true": "It is."}),
}


@pytest.mark.parametrize(("layout", "prefix"), [("candidates", "choice question: "), ("sections", "")])
def test_a_typed_case_becomes_compact_sorted_text(layout, prefix):
    encoder, case = Encoder(Settings(layout, ROBERTA)), Case("a", {"b": [1], "a": None}, TYPED)

    def texts(question, role):
        return [piece.text for piece in encoder.encode(case, question).pieces if piece.role == role]

    assert texts("choice", "state") == ['{"a":null,"b":[1]}']
    assert texts("choice", "question") == [prefix + '{"a":"é","b":1}']
    assert texts("choice", "option") == ['x: {"y":2,"z":1}', "bare"]
    assert texts("score", "option") == ["level 0: low", "level 1: high"]
    assert texts("noul", "option") == ["No. The statement or question is not satisfied.", "It is."]


def test_bos_and_eos_stand_in_for_cls_and_sep(tmp_path):
    words = checkpoints.tokenizer(GPT2)
    words.add_special_tokens({"mask_token": "<mask>", "pad_token": "<pad>", "bos_token": "<go>"})
    words.save_pretrained(tmp_path)
    ids = Encoder(Settings("candidates", str(tmp_path))).encode(Case("a", "s", TYPED), "score").ids
    assert (ids[0], ids[-1]) == (words.bos_token_id, words.eos_token_id)


def test_the_head_must_leave_room_for_one_state_token():
    case = Case("a", "one two three", TYPED)
    head = len(Encoder(Settings("candidates", ROBERTA)).encode(case, "score").ids) - 3
    fits, refused = (
        Encoder(Settings("candidates", ROBERTA, head + n, truncate="right")).encode(case, "score") for n in (1, 0)
    )
    assert (fits.refusal, len(fits.ids)) == (None, head + 1) and "no room" in refused.refusal


def test_a_blank_criterion_is_refused_where_an_absent_one_has_a_default(tmp_path):
    rows = [
        {"state_text": "s", "question": {"type": "NOUL", "text": "So?"} | more}
        for more in ({}, {"true_criterion": " "})
    ]
    errors = [line.error for line in kevui.open(write(tmp_path / "train.jsonl", rows)).encode(tokenizer=ROBERTA)]
    assert errors[0] is None and "empty option" in errors[1]


def test_sections_says_when_it_appends_its_markers_and_shows_a_forged_one(tmp_path, cli):
    path = write(tmp_path / "train.jsonl", [{"state": "an [OPTION] here", "question": "?", "options": ["a", "b"]}])
    encoded = cli("encode", path, "--tokenizer", BERT)
    (line,) = encoded.lines
    assert "a guess" in encoded.err and (line["ids"].count(30524), len(line["markers"])) == (3, 2)
    assert [finding["code"] for finding in cli("check", path, "--tokenizer", BERT).lines] == ["forged-marker"]
