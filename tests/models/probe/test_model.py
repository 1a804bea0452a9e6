"""What the probe has learnt from, and so what its figures mean."""

from dataclasses import replace

import pytest

import kevui
from kevui.app.models import probes
from kevui.app.state import App
from kevui.decision import Distribution
from kevui.layouts.base import Settings
from kevui.models.base import Decision, ModelInfo, Prediction
from kevui.models.cache import CacheSpec, RunCache
from kevui.models.probe.model import Probe
from kevui.storage import sources
from kevui.workspace.audit.probe_examples import examples
from kevui.workspace.dataset import Dataset
from kevui.workspace.dataset.sight import FULL
from tests.support.rows import QUESTIONS, nested_row, write
from tests.support.waiting import eventually

pytestmark = pytest.mark.usefixtures("encoder")

TOPICS = {"billing": "my card was charged twice", "depot": "the parcel never arrived", "other": "I forgot my password"}
KEYS = list(TOPICS)


def rows(count, shift=0, start=0):
    """With a `shift`, each topic has another's gold."""
    for n in range(start, start + count):
        gold = {"team": {KEYS[(n + shift) % 3]: 1}}
        yield nested_row(f"c-{n}", f"{TOPICS[KEYS[n % 3]]}. Ticket {n} {7 * n}", {"team": QUESTIONS["team"]}, gold)


def test_held_out_gold_is_never_learnt_if_a_train_split_has_labels(tmp_path):
    write(tmp_path / "train.jsonl", rows(36))
    write(tmp_path / "test.jsonl", rows(60, shift=1, start=100))
    write(tmp_path / "validation.jsonl", rows(60, shift=1, start=200))
    by_split = kevui.open(tmp_path).audit("probe").metrics["by"]["split"]
    assert by_split["test"]["accuracy"] == by_split["validation"]["accuracy"] == 0
    assert kevui.open(tmp_path / "test.jsonl").audit("probe").metrics["overall"]["accuracy"] == 1


def test_the_figures_before_corrections_are_the_ones_that_were_shown_before(tmp_path):
    data = kevui.open(write(tmp_path / "train.jsonl", [*rows(30), *rows(6, shift=1, start=30)]))
    shown = data.audit("probe").metrics["overall"]
    for n in range(30, 36):
        data.label(f"c-{n}", "team", KEYS[n % 3])
    data.save()
    metrics = data.audit("probe").metrics
    assert metrics["before"]["overall"] == shown and metrics["overall"]["accuracy"] == 1


def test_a_reworded_question_is_not_answered_by_what_learnt_from_its_case(tmp_path):
    dataset = Dataset(sources.locate(write(tmp_path / "train.jsonl", rows(36))))
    probe = Probe("probe", lambda: examples(dataset)).load(Settings(), False, None)
    case = kevui.open(tmp_path).case("c-0")
    reworded = replace(case, id="", questions={"team": replace(case.questions["team"], instructions="Whose?")})
    one, other = probe.predict([Decision(case, "team"), Decision(reworded, "team")])
    assert one.probabilities == other.probabilities


def test_each_open_dataset_is_answered_by_a_probe_of_its_own(tmp_path, monkeypatch, forked_workers):
    """The two have the same ids and states, and other gold."""
    first, upload = (write(tmp_path / name / "train.jsonl", rows(36, shift=n)) for n, name in enumerate("ab"))
    with App(str(first), ["probe", "none"], sandboxed=True) as app:
        sandboxes = app.sandboxes
        own = sandboxes.dataset("bo", sandboxes.upload("bo", [upload]))
        wanted = [Decision(kevui.open(first).case("c-0"), "team")]

        def top(dataset):
            (answer,) = eventually(lambda: app.models_for(dataset)[0].answers("page", wanted)).values()
            return answer.probabilities.top

        assert [top(own), top(sandboxes.shared), top(own)] == ["depot", "billing", "depot"]
        assert app.models_for(sandboxes.dataset("ada", app.first, writing=1)) == app.models
        audit = eventually(lambda: (its := app.audits.result(own, FULL, None, may_score=True)).unpredicted == 0 and its)
        assert audit.metrics["overall"]["accuracy"] == 1

        monkeypatch.setattr(probes, "_MOST", 1)
        monkeypatch.setattr(probes, "_IN_USE", 600)
        other = sandboxes.dataset("cy", sandboxes.upload("cy", [upload]))
        assert "other datasets" in app.models_for(other)[0].status.error
        refit = app.models_for(own)[0]
        app.use_model(0, "none", sandboxes.shared)
        assert app.audits.latest(own, FULL)[0] is None and refit.status.phase == "cancelled"


def test_after_an_edit_the_probe_learns_again_and_the_one_before_stops(tmp_path, forked_workers):
    path = write(tmp_path / "train.jsonl", rows(36))
    with App(str(path), ["probe", "none"]) as app:
        dataset, data, seen = app.dataset(app.first), kevui.open(path), []
        for old, new in (("billing", "money"), ("money", "cash")):
            data.edit("rename-option", "team", old, new, preview=False)
            dataset.refresh()
            seen.append(app.models_for(dataset)[0])
        wanted = [Decision(data.case("c-0"), "team")]
        (answer,) = eventually(lambda: seen[1].answers("page", wanted)).values()
        assert answer.probabilities.top == "cash" and seen[0].status.phase == "cancelled"
        data.undo(), data.undo(), dataset.refresh()
        assert app.models_for(dataset) == app.models and seen[1].status.phase == "cancelled"


def test_the_answer_from_before_corrections_reaches_an_audit_in_another_process(train, tmp_path):
    decision = Decision(kevui.open(train).case("a"), "team")
    now, before = (Distribution.hard(KEYS, key) for key in KEYS[:2])
    spec = CacheSpec(ModelInfo("probe", None, "cpu"), tmp_path / "answers.sqlite")
    RunCache(spec).put(decision, answer := Prediction("a", "team", now, before=before))
    assert RunCache(spec).get_all([decision]) == [answer]
