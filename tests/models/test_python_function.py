import math

import pytest

import kevui
from kevui import models
from kevui.models.base import Decision
from tests.support import own_model
from tests.support.checkpoints import BERT
from tests.support.rows import VECTORS, nested_row, write

OWN = "python:tests.support.own_model:"


def test_a_sections_model_gets_its_trainers_batch(train):
    answers, batch = list(kevui.open(train, where="id:a").predict(OWN + "sections")), own_model.batches[-1]
    assert set(batch) == {"input_ids", "attention_mask", "option_positions", "option_mask", "decide_positions"}
    assert (batch["option_positions"] == -1).tolist() == (~batch["option_mask"]).tolist() and not batch[
        "option_mask"
    ].all()
    for answer, line in zip(
        answers, kevui.open(train, where="id:a").encode(layout="sections", tokenizer=BERT), strict=True
    ):
        weights = [math.exp((line.decide - marker) / 100) for marker in line.markers]
        assert list(answer.probabilities.values()) == pytest.approx([weight / sum(weights) for weight in weights])


def test_a_candidates_model_gets_its_trainers_batch():
    list(
        kevui.open(VECTORS / "candidates" / "rows.jsonl", where="id:plain.urgency,plain.refund").predict(
            OWN + "candidates"
        )
    )
    batch = {name: tensor.tolist() for name, tensor in own_model.batches[-1].items()}
    score, noul = (batch["kind_ids"].index(kind) for kind in (2, 1))
    assert set(batch) == {"input_ids", "attention_mask", "marker_positions", "valid_candidates", "values", "kind_ids"}
    assert (batch["values"][score], batch["valid_candidates"][noul], batch["marker_positions"][noul][2]) == (
        [1, 2, 5],
        [True, True, False],
        0,
    )


def test_out_of_memory_halves_the_batch_and_goes_on(tmp_path):
    data = kevui.open(
        write(tmp_path / "train.jsonl", [nested_row("a"), nested_row("long", "word " * 400), nested_row("b")])
    )
    for cramped, roomy in zip(data.predict(OWN + "short_of_memory"), data.predict(OWN + "sections"), strict=True):
        assert "not enough memory" in cramped.error if cramped.case == "long" else cramped == roomy


@pytest.mark.parametrize(("function", "is_lowered"), [("choking", False), ("short_of_memory", True)])
def test_only_running_out_of_memory_makes_later_batches_smaller(tmp_path, function, is_lowered):
    rows = [nested_row("a"), nested_row("bad", "poison"), nested_row("b")]
    decisions = [Decision(c, q) for c in kevui.open(write(tmp_path / "train.jsonl", rows)).cases() for q in c.questions]
    model = models.load(OWN + function, lambda _: None)
    failed = {answer.case: answer.error for answer in model.predict(decisions) if answer.error}
    assert list(failed) == ([] if is_lowered else ["bad"]) and "not enough" not in failed.get("bad", "")
    assert (model.budget < 8192) == is_lowered


def test_nan_is_an_error_line(train, cli):
    result = cli("predict", train, "--model", OWN + "nan")
    assert result.code == 0 and all("NaN" in line["error"] for line in result.lines) and len(result.lines) == 9


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        (OWN + "misshapen", "shape"),
        (OWN + "absent", "absent"),
        ("python:nowhere:f", "nowhere"),
        ("python:os:getcwd", "must return"),
        ("python:os", "MODULE:FUNCTION"),
    ],
)
def test_a_faulty_function_is_one_clear_message(train, cli, name, cause):
    result = cli("predict", train, "--model", name)
    assert (result.code, result.out) == (2, "") and cause in result.err.splitlines()[-1]
