"""kevui's own forward pass, against Laya's."""

import pytest
import torch
from hypothesis import settings

import kevui
from benchmarks import laya_checkpoint
from kevui import models
from kevui.layouts import Encoder
from kevui.models.base import Decision
from kevui.models.checkpoints.device import has_cpu_bf16
from kevui.models.checkpoints.laya import LayaNetwork
from kevui.models.engine.graphs import Graphs
from kevui.models.engine.modernbert import Stack
from kevui.storage.hub.downloading import open_repo
from tests.support import checkpoints
from tests.support.rows import DEMO, PUBLIC

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")


def largest_change(model, reference, decisions):
    pairs = zip(model.predict(decisions), reference.predict(decisions), strict=True)
    return max(abs(a.probabilities[key] - p) for a, b in pairs for key, p in b.probabilities.items())


def decisions_of(path, step=1):
    return [Decision(case, question) for case in list(kevui.open(path).cases())[::step] for question in case.questions]


def both(folder):
    return (models.load(str(folder), lambda _: None, exact=exact) for exact in (False, True))


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"option_layout": "parallel"},
        {"head_layers": 0},
        {"head_layers": 1, "max_len": 33},
        {"head_layers": 3, "rope": checkpoints.YARN},
    ],
)
def test_in_fp32_it_equals_layas_own_code(tmp_path, monkeypatch, settings):
    monkeypatch.setenv("KEVUI_PRECISION", "fp32")
    fast, exact = both(checkpoints.laya(tmp_path / "laya", **settings))
    decisions = decisions_of(DEMO, 8)
    decisions = [
        decision for decision, answer in zip(decisions, exact.predict(decisions), strict=True) if not answer.error
    ]
    assert largest_change(fast, exact, decisions) < 1e-4


@pytest.mark.parametrize("option_layout", ["sequential", "parallel"])
def test_the_padded_pass_that_a_gpu_takes_equals_the_packed_one(tmp_path, sample, monkeypatch, option_layout):
    monkeypatch.setattr("kevui.models.checkpoints.laya.best_device", lambda: "cpu")
    repo = open_repo(str(checkpoints.laya(tmp_path / "laya", option_layout=option_layout, max_len=300)))
    scorer, encoder = LayaNetwork(repo, False, None).scorer, Encoder(LayaNetwork.settings(repo))
    encodings = [encoder.encode(*decision) for decision in decisions_of(sample)][:7]
    types = [n % 3 for n in range(7)]
    assert scorer.padded(encodings, types) == [pytest.approx(row, abs=1e-4) for row in scorer.packed(encodings, types)]


@pytest.fixture(scope="module")
def full_size(tmp_path_factory):
    return laya_checkpoint.build(tmp_path_factory.mktemp("full-size"))


@pytest.mark.skipif(not has_cpu_bf16() and not torch.cuda.is_available(), reason="the default here is fp32")
def test_the_default_precision_stays_within_three_hundredths_on_a_full_size_network(full_size):
    (fast, exact), step = both(full_size), 180 if settings().derandomize else 90
    decisions = decisions_of(PUBLIC / "jevbench" / "cases.jsonl", step) if PUBLIC.is_dir() else decisions_of(DEMO, 14)
    assert fast.info.precision != "fp32" and largest_change(fast, exact, decisions) < 0.03


def plain_passes_in_the_third_round(fast, exact, monkeypatch):
    """A shape runs plainly, is then captured, and then replayed. A replay runs none of the layers' Python."""
    passes, real = [], Stack.__call__
    monkeypatch.setattr(Stack, "__call__", lambda *arguments: passes.append(1) or real(*arguments))
    for _ in range(3):
        passes.clear()
        assert max(largest_change(fast, exact, [decision]) for decision in decisions_of(DEMO, 16)) < 0.03
    return len(passes)


@needs_gpu
def test_graphs_are_replayed_and_answer_for_their_own_input(full_size, monkeypatch, caplog):
    assert plain_passes_in_the_third_round(*both(full_size), monkeypatch) == 0
    assert "CUDA graphs are off" not in caplog.text


@pytest.mark.skipif(torch.cuda.is_available(), reason="a capture is sure to fail only where there is no GPU")
def test_a_capture_that_fails_is_told_once_and_the_answers_stay_right(small_laya, monkeypatch, caplog):
    def with_graphs(scorer, *batch):
        scorer._graphs = scorer._graphs or Graphs(scorer._padded_body)
        return scorer.padded(*batch)

    monkeypatch.setattr("kevui.models.engine.scorer.Scorer.__call__", with_graphs)
    assert plain_passes_in_the_third_round(*both(small_laya), monkeypatch) == len(decisions_of(DEMO, 16))
    assert caplog.text.count("CUDA graphs are off") == 1


def test_bf16_is_never_run_on_a_processor_without_it(small_laya, monkeypatch):
    monkeypatch.setattr("kevui.models.checkpoints.laya.best_device", lambda: "cpu")
    monkeypatch.setattr("kevui.models.checkpoints.laya._WIDE", 0)
    monkeypatch.setattr("kevui.models.checkpoints.device.has_cpu_bf16", lambda: False)
    assert models.load(str(small_laya), lambda _: None).info.precision == "fp32"
    monkeypatch.setenv("KEVUI_PRECISION", "bf16")
    with pytest.raises(kevui.KevuiError, match="this processor lacks"):
        models.load(str(small_laya), lambda _: None)
