import time

import pytest

import kevui
from kevui import KevuiError
from kevui.app.models import experiments
from kevui.app.models.live_model import LiveModel
from kevui.models.base import Decision
from kevui.models.checkpoints.device import has_cpu_bf16
from tests.support.rows import nested_row, write
from tests.support.waiting import eventually

pytestmark = pytest.mark.usefixtures("forked_workers")


def test_an_experiment_is_exact_beside_a_fast_model_and_stops_when_cancelled(small_causal, tmp_path, monkeypatch):
    precision = "bf16" if has_cpu_bf16() else "fp32"
    monkeypatch.setenv("KEVUI_PRECISION", precision)
    data = kevui.open(write(tmp_path / "train.jsonl", [nested_row("a", "A long sentence about a parcel. " * 60)]))
    case, model = data.case("a"), LiveModel(str(small_causal))
    try:
        eventually(lambda: model.answers("viewer", [Decision(case, "team")]))
        assert model.status.info.precision == precision

        def ask(**options):
            return model.experiment("key", lambda: experiments.salience_trials(case, "team"), **options)

        eventually(lambda: ask().answers, every=0.005)
        run = ask(cancel=True)
        done = len(run.answers)
        time.sleep(0.5)
        assert len(ask(cancel=True).answers) <= done + 1 < len(run.trials)
        eventually(lambda: len(ask().answers) == len(run.trials))
        exact = list(data.predict(str(small_causal), exact=True))[1]
        assert dict(run.answers[0].probabilities) == pytest.approx(dict(exact.probabilities), abs=1e-6)
    finally:
        model.stop()


def test_recorded_answers_are_never_passed_off_for_a_changed_state(train, tmp_path):
    recorded = write(tmp_path / "p.jsonl", [{"case": "a", "question": "refund", "p": [0.2, 0.8]}])
    case, model = kevui.open(train).case("a"), LiveModel(f"recorded:{recorded}")
    try:
        answers = eventually(lambda: model.experiment("k", lambda: experiments.salience_trials(case, "refund")).answers)
        with pytest.raises(KevuiError, match="Load a model to try new input"):
            experiments.salience([], answers)
    finally:
        model.stop()
