import pytest

from kevui import Case, KevuiError, Question
from kevui.layouts import Encoder
from kevui.layouts.base import Settings
from tests.support.checkpoints import BERT, GPT2, T5


def asking(count, state="A parcel is late."):
    question = Question("q", "choice", "Which team?", {f"team{n}": None for n in range(count)})
    return Case("a", state, {"q": question})


def test_the_prompt_is_tokenized_as_one_text_and_ends_at_the_slot():
    encoder = Encoder(Settings("answer-slot", GPT2))
    encoding = encoder.encode(asking(2), "q")
    prompt = "A parcel is late.\n\nQuestion: Which team?\nOptions:\n A. team0\n B. team1\nAnswer:"
    assert encoding.ids == encoder.tokenizer.inner(prompt)["input_ids"]
    assert encoding.decide == len(encoding.ids) - 1


@pytest.mark.parametrize("tokenizer", [GPT2, T5, BERT])
def test_more_options_than_letters_get_distinct_single_tokens(tokenizer):
    encoding = Encoder(Settings("answer-slot", tokenizer, 2000)).encode(asking(120), "q")
    assert len(set(encoding.labels)) == 120
    assert [encoding.ids[marker] for marker in encoding.markers] == list(encoding.labels)


def test_only_the_state_is_cut():
    case = asking(3, "word " * 200)
    cut = Encoder(Settings("answer-slot", GPT2, 64)).encode(case, "q")
    assert len(cut.ids) == 64 and {piece.role for piece in cut.pieces if piece.cut} == {"state"}
    assert "limit is 64" in Encoder(Settings("answer-slot", GPT2, 64, truncate="error")).encode(case, "q").refusal
    assert "no room" in Encoder(Settings("answer-slot", GPT2, 10)).encode(case, "q").refusal


def test_a_template_replaces_the_prompt_and_user_text_fills_no_placeholder(tmp_path, cli):
    from tests.support.rows import nested_row, write

    (tmp_path / "prompt.txt").write_text("Q {question}{options}\nS {state} {x}\nPick:\n")
    path = write(tmp_path / "train.jsonl", [nested_row("a", "{options}")])
    line = cli(
        "encode", path, "--layout", "answer-slot", "--tokenizer", GPT2, "--template", tmp_path / "prompt.txt"
    ).lines[0]
    text = Encoder(Settings("answer-slot", GPT2)).tokenizer.inner.decode(line["ids"])
    assert text == "Q The customer wants money back.\n A. no\n B. yes\nS {options} {x}\nPick:"


@pytest.mark.parametrize("template", ["{state} {question} Answer:", "{state}{question}{options}"])
def test_an_unusable_template_is_refused(template):
    with pytest.raises(KevuiError, match="A template must"):
        Encoder(Settings("answer-slot", GPT2, template=template))
