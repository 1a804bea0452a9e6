import json
import shutil

import pytest

import kevui
from kevui import KevuiError, Question
from kevui.models.checkpoints.abstention import Abstention
from tests.support.confident import confident
from tests.support.rows import read, write
from tests.support.training import learnable


def test_a_threshold_is_chosen_on_validation_and_reported_on_test(tmp_path, cli):
    data, model = confident(tmp_path)
    done = cli("threshold", data, "--model", model, "--accuracy", 0.95)
    its = done.lines[0]["questions"]["team"]
    assert its["validation"]["bound"] >= 0.95 and 120 <= its["validation"]["handled"] <= 125
    assert (its["split"], its["decisions"], its["contradicted"]) == ("test", 100, False)
    query = f"model.confidence>={its['threshold']}"
    assert len(list(kevui.open(data, split="test", where=query, model=model).cases())) == 100 * its["coverage"]
    assert its["bound"] < its["accuracy"] and "of the traffic, at least 95% right" in done.err

    data, model = confident(tmp_path / "shifted", right_in_test=30)
    shifted = kevui.open(data).threshold(model, 0.95)["questions"]["team"]
    assert shifted["threshold"] == its["threshold"] and shifted["sentence"].startswith("Test contradicts")
    (data / "test.jsonl").unlink()
    alone = kevui.open(data).threshold(model, 0.95)["questions"]["team"]
    assert alone["coverage"] == its["validation"]["coverage"] and "validation's" in alone["sentence"]


def test_no_threshold_and_refusals(tmp_path, cli):
    data, model = confident(tmp_path)
    its = kevui.open(data).threshold(model, 0.99)["questions"]["team"]
    assert (its["threshold"], its["coverage"], its["accuracy"]) == (None, 0, None)
    assert its["labels_needed"] > 230 and f"about {its['labels_needed']:,} validation labels" in its["sentence"]
    assert "such as 0.98" in cli("threshold", data, "--model", model, "--accuracy", 98).err
    write(data / "validation.jsonl", [row | {"gold": {}} for row in read(data / "validation.jsonl")])
    with pytest.raises(KevuiError, match="Label some"):
        kevui.open(data).threshold(model)
    (data / "validation.jsonl").unlink()
    done = cli("threshold", data, "--model", model)
    assert done.code == 2 and "kevui split" in done.err


def test_a_checkpoints_thresholds_go_by_layas_own_buckets(tmp_path):
    from laya.confidence import resolve_min_confidence

    own = {"choice:2": 0.6, "choice:3-5": 0.7, "choice:11+": 0.8, "score:3-5": 0.9}
    (tmp_path / "rl_agent_config.json").write_text(json.dumps({"training": {"abstention_thresholds": own}}))
    for kind, count in [("score", 3), *(("choice", n) for n in (2, 3, 5, 6, 10, 11))]:
        question = Question("q", kind, "?", [f"option {n}" for n in range(count)])
        answer = {"type": kind, "probabilities": dict.fromkeys(question.keys, 1 / count)}
        assert Abstention.of(tmp_path).threshold(question) == resolve_min_confidence(answer, own)


def test_a_checkpoints_own_threshold_is_measured_on_the_same_split(tmp_path, small_laya):
    data, model = learnable(tmp_path / "data", 0, 3, 8), shutil.copytree(small_laya, tmp_path / "model")
    sure = sorted(max(its.probabilities.values()) for its in kevui.open(data, split="test").predict(str(model)))
    config, own = json.loads((model / "rl_agent_config.json").read_bytes()), round(sure[4], 4)
    config["training"] = {"abstention_thresholds": {"choice:3-5": own}, "laya_train": {"target_error": 0.1}}
    (model / "rl_agent_config.json").write_text(json.dumps(config))
    its = kevui.open(data).threshold(str(model))["questions"]["team"]["checkpoint"]
    assert (its["threshold"], its["handled"]) == (own, sum(round(p, 4) >= own for p in sure))
    assert its["handled"] < its["decisions"] == 8 and "fitted for 90%" in its["sentence"]


def test_the_gate(tmp_path, cli):
    data, model = confident(tmp_path)
    command = ("eval", data, "--model", model, "--split", "test")
    passed = cli(*command, "--min", "accuracy=0.6", "--min", "decisions=100")
    missed = cli(*command, "--min", "accuracy=0.5", "--max", "ece=0.01")
    assert (passed.code, missed.code) == (0, 1) and passed.out == missed.out == cli(*command).out
    assert "ece is" in missed.err and "accuracy" not in missed.err and "mix in" not in missed.err
    for limit in ("acuracy=0.9", "accuracy", "accuracy=90", "kl=nan", "kl=high"):
        assert cli(*command, "--min", limit)[:2] == (2, "")
    assert "mix in the train split" in cli("eval", data, "--model", model, "--min", "accuracy=0.1").err
    assert not kevui.open(data).eval(model, min={"accuracy": 0.99})["passed"]


def test_what_cannot_be_measured_does_not_pass(tmp_path):
    data, model = confident(tmp_path)
    assert "no question is a score" in kevui.open(data).eval(model, max={"score_error": 9})["misses"][0]
    assert not kevui.open(data, where="id:nobody").eval(model, max={"ece": 1})["passed"]
    write(tmp_path / "p.jsonl", read(tmp_path / "p.jsonl")[1:])
    assert "no answer to 1 of" in kevui.open(data).eval(model, min={"accuracy": 0})["misses"][0]
