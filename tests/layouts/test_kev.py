"""What the vectors leave out."""

import pytest

from kevui import Case, Question
from kevui.layouts import Encoder, kev
from kevui.layouts.base import Settings
from tests.support import checkpoints

SHORT = Question("short", "noul", "So?")


def case_of(*questions, state="s"):
    return Case("a", state, {question.id: question for question in questions})


@pytest.mark.parametrize(
    ("others", "cause"),
    [
        ([Question("long", "noul", "word " * 4100)], "row of `long`"),
        ([Question("wide", "choice", "?", dict.fromkeys(map(str, range(256))))], "256 options"),
        ([Question(f"q{n}", "noul", "?") for n in range(32)], "33 questions"),
    ],
)
def test_one_question_over_a_limit_refuses_the_whole_case(kev_tokenizer, others, cause):
    assert cause in Encoder(Settings("kev", kev_tokenizer)).encode(case_of(SHORT, *others), "short").refusal


def test_the_states_limit_counts_its_delimiter(kev_tokenizer):
    encoder = Encoder(Settings("kev", kev_tokenizer))
    refusals = [encoder.encode(case_of(SHORT, state=" a" * count), "short").refusal for count in (2047, 2048)]
    assert refusals[0] is None and "2,049 tokens" in refusals[1]


def test_llamas_reserved_tokens_serve_as_delimiters(tmp_path):
    words = checkpoints.tokenizer(checkpoints.GPT2)
    words.add_special_tokens({"additional_special_tokens": [f"<|reserved_special_token_{n}|>" for n in range(5)]})
    words.save_pretrained(tmp_path)
    ids = Encoder(Settings("kev", str(tmp_path))).encode(case_of(SHORT), "short").ids
    assert [id - 50257 for id in ids if id > 50256] == [0, 1, 2, 3, 2, 3, 4]


def test_only_upstream_keeps_a_list_items_leading_space(kev_tokenizer):
    def state_text(variant):
        encoding = Encoder(Settings("kev", kev_tokenizer, variant=variant)).encode(
            case_of(SHORT, state=["  a"]), "short"
        )
        return encoding.pieces[1].text

    assert (state_text(None), state_text(kev.UPSTREAM)) == ("- a", "-   a")


def test_isolated_options_start_at_one_position(kev_tokenizer):
    question = Question("q", "choice", "Which", ["a b c", "d"])
    encoding = Encoder(Settings("kev", kev_tokenizer, options_apart=True)).encode(case_of(question), "q")
    assert encoding.positions == [0, 1, 2, 3, 4, 5, 6, 7, 8, 4, 5, 6, 9]
