"""Kev, Decision 1.0 and NLI checkpoints, each against a plain computation."""

import json
import math
import os

import pytest
import torch

import kevui
from kevui import models
from kevui.models.checkpoints.decision1 import _encoder_config
from kevui.models.checkpoints.device import best_precision
from kevui.models.engine.layers import Weights
from kevui.models.engine.modernbert import _Rotation
from tests.support import checkpoints
from tests.support.rows import QUESTIONS, nested_row, write


def predicted(path, model, **options):
    return [list(answer.probabilities.values()) for answer in kevui.open(path).predict(str(model), **options)]


def close_to(rows):
    assert max(max(row) - min(row) for row in rows) > 0.02
    return [pytest.approx(row, abs=1e-4) for row in rows]


@torch.no_grad()
def packed_kev(path, folder, backbone, head, temperature, isolation):
    """As the trainer runs it: a whole case as one sequence, under a mask written out cell by cell."""
    rows = []
    for case in kevui.open(path).encode_packed(model=str(folder)):
        seg, opt, size = case["seg"], case["opt"], len(case["ids"])

        def sees(i, j, seg=seg, opt=opt):
            is_hidden = isolation and opt[i] >= 0 and opt[j] >= 0 and opt[i] != opt[j]
            return j <= i and seg[j] in (0, seg[i]) and not is_hidden

        mask = torch.tensor([[0.0 if sees(i, j) else -1e9 for j in range(size)] for i in range(size)])[None, None]
        hidden = backbone(
            input_ids=torch.tensor([case["ids"]]), position_ids=torch.tensor([case["pos"]]), attention_mask=mask
        )[0][0]
        for decide, options in zip(case["decide_idx"], case["opt_idx"], strict=True):
            rows.append((head["k"](hidden[options]) @ head["q"](hidden[decide]) / 16 / temperature).softmax(0).tolist())
    return rows


@pytest.mark.parametrize(
    ("shape", "isolation"), [("lora", False), ("lora", True), ("full", False), ("export", False), ("run", False)]
)
def test_kev_in_each_shape_equals_its_packed_form(tmp_path, sample, small_qwen, shape, isolation):
    parts = checkpoints.kev(tmp_path / "kev", small_qwen, shape, isolation)
    assert predicted(sample, tmp_path / "kev") == close_to(packed_kev(sample, tmp_path / "kev", *parts, isolation))


def test_isolated_options_answer_the_same_in_any_order(tmp_path, small_qwen):
    checkpoints.kev(tmp_path / "kev", small_qwen, "lora", isolation=True)
    team = QUESTIONS["team"]
    orders = {"one": team, "other": team | {"criteria": dict(reversed(team["criteria"].items()))}}
    one, other = predicted(write(tmp_path / "train.jsonl", [nested_row("a", "s", orders, {})]), tmp_path / "kev")
    assert one == pytest.approx(other[::-1], abs=1e-5)


def test_a_hybrid_backbone_runs_one_plain_row_for_each_question(tmp_path, train):
    backbone, head, temperature = checkpoints.kev(
        tmp_path / "kev", checkpoints.qwen(tmp_path / "base", hybrid=True), "lora"
    )
    expected = []
    for line in kevui.open(train).encode(model=str(tmp_path / "kev")):
        hidden = backbone(input_ids=torch.tensor([line.ids]))[0][0]
        expected.append(
            (head["k"](hidden[line.markers]) @ head["q"](hidden[line.decide]) / 16 / temperature).softmax(0).tolist()
        )
    assert predicted(train, tmp_path / "kev") == close_to(expected)


def test_the_state_is_computed_once_for_a_cases_questions(tmp_path, small_qwen, monkeypatch):
    checkpoints.kev(tmp_path / "kev", small_qwen, "export")
    model, embedded, real = models.load(str(tmp_path / "kev"), lambda _: None), [], torch.nn.Embedding.forward
    monkeypatch.setattr(
        torch.nn.Embedding, "forward", lambda self, ids: embedded.append(ids.numel()) or real(self, ids)
    )
    case = kevui.open(write(tmp_path / "train.jsonl", [nested_row("a", "word " * 200)])).case("a")
    for question in case.questions:
        model.predict([models.base.Decision(case, question)])
    assert [count > 200 for count in embedded] == [True, False, False, False]


def test_a_checkpoints_own_limits_win_unless_the_user_sets_others(tmp_path, small_qwen):
    checkpoints.kev(tmp_path / "kev", small_qwen, "export")
    data = kevui.open(write(tmp_path / "train.jsonl", [nested_row("a", "word " * 400)]))
    assert all("limit is 300" in answer.error for answer in data.predict(str(tmp_path / "kev")))
    assert all(answer.probabilities for answer in data.predict(str(tmp_path / "kev"), state_length=512))


def test_upstream_kev_takes_what_its_server_takes(tmp_path, small_qwen):
    checkpoints.kev(tmp_path / "kev", small_qwen, "lora", isolation=True)
    one, many = {"refund": QUESTIONS["refund"]}, {f"q{n}": QUESTIONS["refund"] for n in range(33)}
    rows = [nested_row("long", " word" * 5000, one, {}), nested_row("wide", "s", many, {})]
    assert len(predicted(write(tmp_path / "train.jsonl", rows), tmp_path / "kev")) == 34
    edge = write(tmp_path / "edge.jsonl", [nested_row(str(n), " word" * n, one, {}) for n in (65_535, 65_536)])
    fits, too_long = kevui.open(edge).encode(model=str(tmp_path / "kev"))
    assert fits.error is None and "limit is 65,536" in too_long.error


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"tokenizer": {"path": "tokenizer", "delimiters": [1, 2, 3, 4, 5]}}, "delimiter ids"),
        ({"format_version": 2}, "Upgrade kevui"),
        ({"head": {"path": "../elsewhere"}}, "points outside"),
        ({"head": {"path": "gone.safetensors"}}, "lacks gone.safetensors"),
    ],
)
def test_an_export_that_does_not_add_up_is_refused(tmp_path, small_qwen, train, change, cause):
    checkpoints.kev(tmp_path / "kev", small_qwen, "export")
    config = tmp_path / "kev" / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | change))
    with pytest.raises(kevui.KevuiError, match=cause):
        predicted(train, tmp_path / "kev")


def test_code_in_a_torch_file_is_never_run(tmp_path, train):
    class Code:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    (tmp_path / "kev").mkdir()
    torch.save({"base": Code()}, tmp_path / "kev" / "head.pt")
    with pytest.raises(kevui.KevuiError, match="never runs"):
        predicted(train, tmp_path / "kev")
    assert not (tmp_path / "ran").exists()


OLD_SPELLING = {"type": "yarn", "factor": 4.0, "original_max_position_embeddings": 2048}


@pytest.mark.parametrize(
    ("changes", "is_on_engine"),
    [
        ({}, True),
        ({"on_file": {"rope_scaling": OLD_SPELLING, "local_rope_theta": None}}, True),
        ({"rope": {"rope_type": "linear", "factor": 2.0}, "hidden_activation": "silu"}, False),
    ],
)
def test_decision_1_equals_its_three_paths_in_transformers(tmp_path, sample, monkeypatch, changes, is_on_engine):
    logits, data = checkpoints.decision1(tmp_path / "kai", **changes), kevui.open(sample)
    if is_on_engine:
        monkeypatch.delattr("transformers.ModernBertModel.__init__")
    types = [question.type for case in data.cases() for question in case.questions.values()]
    lines = zip(types, data.encode(layout="candidates", tokenizer=checkpoints.MODERNBERT), strict=True)
    assert predicted(sample, tmp_path / "kai") == close_to(
        [logits(t, line.ids, line.markers).softmax(0).tolist() for t, line in lines]
    )


@pytest.mark.parametrize("truncate", [True, False])
def test_yarns_frequencies_follow_the_paper_with_and_without_rounding(tmp_path, truncate):
    """For ModernBERT, transformers 5 always rounds the ends of the ramp. The makers' runtime does as the file says."""
    values = {"global_rope_theta": 160000, "rope_scaling": checkpoints.YARN | {"truncate": truncate}}
    rotation = _Rotation(_encoder_config(write(tmp_path / "config.json", [values])), "full_attention", "cpu")
    start, end = (32 * math.log(2048 / (turns * math.tau), 160000) for turns in (32, 1))
    start, end = (math.floor(start), math.ceil(end)) if truncate else (start, end)
    slowed = ((torch.arange(32) - start) / (end - start)).clamp(0, 1)
    angles = 100 * 160000 ** -(torch.arange(32) / 32) * (1 - slowed + slowed / 4)
    expected = torch.polar(torch.full([32], 1 + math.log(4) / 10), angles)
    assert torch.allclose(rotation.at(torch.tensor([100])).flatten(), expected, atol=1e-4)


def test_decision_1_stays_in_fp32_where_others_would_take_bf16(tmp_path, monkeypatch):
    """There may be no GPU, so the weights go to the CPU whatever device was chosen."""
    checkpoints.decision1(tmp_path / "kai")
    monkeypatch.setattr("kevui.models.checkpoints.decision1.best_device", lambda: "cuda")
    monkeypatch.setattr("torch.cuda.is_bf16_supported", lambda **_: True)
    monkeypatch.setattr("kevui.models.engine.layers.Weights", lambda files, _, dtype: Weights(files, "cpu", dtype))
    assert best_precision("cuda", False) == "bf16"
    assert models.load(str(tmp_path / "kai"), lambda _: None).info.precision == "fp32"


def test_a_decoder_of_decision_1_is_refused_before_its_weights_are_fetched(tmp_path):
    for name in ("decision_config.json", "backbone/config.json", "tokenizer.json"):
        write(tmp_path / "eos" / name, [{}])
    with pytest.raises(kevui.KevuiError, match="For a decoder"):
        models.find(str(tmp_path / "eos"))


@pytest.mark.parametrize("kind", ["bert", "bart"])
def test_an_nli_classifier_scores_each_option_by_entailment(tmp_path, kind):
    from transformers import AutoModelForSequenceClassification, AutoTokenizer

    folder, premise = checkpoints.nli(tmp_path / "nli", kind), "The parcel is late. " * 150
    words, model = AutoTokenizer.from_pretrained(folder), AutoModelForSequenceClassification.from_pretrained(folder)
    claims = [f"Which team takes this? {option}" for option in ("billing: charges", "depot: parcels", "other")]
    pairs = (words(premise, claim, truncation="only_first", max_length=512, return_tensors="pt") for claim in claims)
    expected = torch.stack([model(**pair).logits[0, 1] for pair in pairs]).softmax(0).tolist()
    path = write(tmp_path / "train.jsonl", [nested_row("a", premise, {"team": QUESTIONS["team"]}, {})])
    assert predicted(path, folder) == [pytest.approx(expected, abs=1e-4)]
