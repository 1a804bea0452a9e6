"""What holds for every kind of model."""

import pytest

import kevui
from kevui import layouts, models
from kevui.layouts.base import Settings
from kevui.models.base import Decision
from kevui.models.checkpoints.checkpoint import KINDS
from tests.support import checkpoints
from tests.support.rows import write

OTHERS = ["python", "server", "recorded"]


@pytest.fixture(params=[*KINDS, *OTHERS])
def name(request, tmp_path, sample, monkeypatch):
    kind, folder, get = request.param, tmp_path / "model", request.getfixturevalue
    if kind == "Decision 1.0":
        checkpoints.decision1(folder)
    elif kind == "Kev":
        checkpoints.kev(folder, get("small_qwen"), "export")
    elif kind == "NLI classifier":
        checkpoints.nli(folder)
    elif kind == "server":
        monkeypatch.setenv("KEVUI_API_KEYS", f"{get('laya_server')}=sesame")
        return get("laya_server")
    elif kind == "recorded":
        lines = kevui.open(sample).predict(str(get("small_laya")))
        return f"recorded:{write(folder, [vars(line) | {'probabilities': dict(line.probabilities)} for line in lines])}"
    elif kind == "python":
        return "python:tests.support.own_model:sections"
    else:
        folder = get("small_laya" if kind == "Laya" else "small_causal")
    assert models.find(str(folder)).kind == kind
    return str(folder)


def test_answers_are_keyed_in_order_and_the_same_alone_as_in_a_batch(name, sample):
    model = models.load(name, lambda _: None)
    decisions = [Decision(case, question) for case in kevui.open(sample).cases() for question in case.questions]
    together = model.predict(decisions)
    assert [(answer.case, answer.question, answer.error) for answer in together] == [
        (c.id, q, None) for c, q in decisions
    ]
    assert model.predict([]) == [] and len({tuple(answer.probabilities.values()) for answer in together}) > 5
    settings = models.find(name).settings
    on_screen = settings and layouts.Encoder(layouts.completed(Settings(), settings, "laya"))
    for decision, answer in list(zip(decisions, together, strict=True))[::-1]:
        (alone,) = model.predict([decision])
        assert tuple(answer.probabilities) == decision.case.questions[decision.question].keys
        assert dict(alone.probabilities) == pytest.approx(dict(answer.probabilities), abs=3e-4)
        assert answer.fed == (on_screen and on_screen.encode(*decision).digest)
