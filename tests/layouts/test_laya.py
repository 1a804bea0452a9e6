import json

import pytest
import torch

import kevui
from kevui import models
from kevui.decision import Case, Question
from kevui.layouts import Encoder, laya_package
from kevui.layouts.base import Settings
from tests.support.checkpoints import BERT, GPT2, MODERNBERT, tokenizer
from tests.support.rows import DEMO, PUBLIC, QUESTIONS, needs_public_data, nested_row, write


@pytest.mark.parametrize(
    ("change", "cause"),
    [({"option_order": [0, 0, 1]}, "option_order"), ({"criteria": {}}, "criteri")],
)
def test_a_question_that_laya_rejects_is_refused_in_layas_words(change, cause):
    asked = QUESTIONS["team"] | change
    extra = {name: value for name, value in change.items() if name != "criteria"}
    question = Question("team", "choice", asked["instructions"], asked["criteria"], extra)
    refusal = Encoder(Settings("laya", BERT)).encode(Case("a", "s", {"team": question}), "team").refusal
    assert refusal.startswith("Laya rejects") and cause in refusal


def test_the_head_is_the_start_of_the_sequence_and_is_cut_to_its_length():
    question = Question("team", "choice", "Which team?", {"depot": "parcel " * 30, "billing": None})
    words, asked = tokenizer(BERT), laya_package.internal(question)
    assert (asked["t"], asked["ins"], list(asked["crit"])) == ("choice", "Which team?", ["depot", "billing"])
    whole, cut = (laya_package.head(words, asked, length, None) for length in (192, 24))
    assert whole == (44, [8, 41]) and cut[0] <= 24
    built = laya_package.build(words, asked, [words.vocab["late"]], (512, 192), None, False, False)
    assert built.markers == whole[1] and words.convert_ids_to_tokens(built.ids[43:]) == ["[SEP]", "late", "[SEP]"]


def test_a_tokenizer_config_is_mended_as_laya_mends_it(tmp_path):
    config = write(tmp_path / "tokenizer" / "tokenizer_config.json", [{"extra_special_tokens": ["<a>"]}])
    laya_package.mend_tokenizer_config(tmp_path)
    mended = json.loads(config.read_text())
    assert (mended["tokenizer_class"], [*mended["extra_special_tokens"].values()]) == (
        "PreTrainedTokenizerFast",
        ["<a>"],
    )


def test_the_private_forward_pass_gives_the_logits_behind_layas_public_answer(small_laya):
    agent, question = laya_package.load_agent(small_laya, "cpu"), Question("team", **QUESTIONS["team"])
    encoding = Encoder(models.find(str(small_laya)).settings).encode(Case("a", "Late", {"team": question}), "team")
    item = {"ids": encoding.ids, "markers": encoding.markers, "qtype": laya_package.QUESTION_TYPES["choice"]}
    with torch.inference_mode():
        (logits,) = laya_package.logits(agent, laya_package.collate_items([[item]], agent.tok.pad_token_id))
    ours = (torch.tensor(logits) / laya_package.temperature(agent.cfg, question)).softmax(0).tolist()
    theirs = agent.predict("Late", {"team": question.typed()})["answers"]["team"]["probabilities"]
    assert ours == pytest.approx(list(theirs.values()), abs=2e-4) and max(ours) - min(ours) > 0.02


@needs_public_data
def test_all_176_sequences_of_the_real_checkpoint(tmp_path, cli):
    cases = json.loads((PUBLIC / "laya-goldens" / "laya.json").read_bytes())["cases"]
    path = write(tmp_path / "goldens.jsonl", [nested_row(c["name"], c["state"], c["questions"], {}) for c in cases])
    lines = cli("encode", path, "--layout", "laya", "--tokenizer", MODERNBERT).lines
    expected = [(item["ids"], item["markers"]) for case in cases for item in case["items"]]
    assert len(expected) == 176
    assert [(line["ids"], line["markers"]) for line in lines] == expected


def test_a_long_conversation_is_served_on_its_end_and_trained_on_its_start():
    case = kevui.open(DEMO).case("summer-desk-0031")

    def read_text(view):
        encoder = Encoder(Settings("laya", view=view))
        encoding = encoder.encode(case, "wants_refund")
        assert len(encoding.ids) == 512
        return encoder.tokenizer.inner.decode(encoding.ids)

    first, last = case.state[0]["text"][:30], case.state[-1]["text"][-30:]
    assert (first in read_text("served"), last in read_text("served")) == (False, True)
    assert (first in read_text("trained"), last in read_text("trained")) == (True, False)


def test_option_order_moves_the_markers_only_as_served(tmp_path):
    questions = {"team": QUESTIONS["team"] | {"option_order": [2, 0, 1]}}
    case = kevui.open(write(tmp_path / "train.jsonl", [nested_row("a", "s", questions, {})])).case("a")
    slots = [Encoder(Settings("laya", BERT, view=view)).encode(case, "team").slots for view in ("served", "trained")]
    assert slots == [[2, 0, 1], [0, 1, 2]]


def test_markers_that_do_not_fit_are_an_error_line(train, cli):
    result = cli("encode", train, "--tokenizer", BERT, "--max-length", 14, "--where", "id:a")
    assert result.code == 0 and "markers fit" in result.lines[1]["error"]


def test_a_tokenizer_with_no_mask_is_refused():
    with pytest.raises(kevui.KevuiError, match="has no cls token"):
        Encoder(Settings("laya", GPT2))


def test_a_checkpoint_gives_its_tokens_without_its_weights(small_laya, tmp_path, cli):
    import shutil

    light = shutil.copytree(small_laya, tmp_path / "light", ignore=shutil.ignore_patterns("*.safetensors"))
    lines = cli("encode", DEMO, "--model", light, "--where", "id:summer-desk-0031").lines
    assert {len(line["ids"]) for line in lines} == {160}
