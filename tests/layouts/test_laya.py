import json

import pytest

import kevui
from kevui.layouts import Encoder
from kevui.layouts.base import Settings
from tests.support.checkpoints import BERT, GPT2, MODERNBERT
from tests.support.rows import DEMO, PUBLIC, QUESTIONS, needs_public_data, nested_row, write


def test_the_private_names_that_kevui_uses_are_still_there():
    from laya import agent, common

    assert agent.Agent._to_internal(QUESTIONS["refund"]) == {
        "t": "noul",
        "ins": QUESTIONS["refund"]["instructions"],
        "crit": None,
    }
    used = [agent.Agent._check_question, agent.Agent._forward, agent._fix_tokenizer_config, common.build_head]
    assert all(map(callable, used))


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
