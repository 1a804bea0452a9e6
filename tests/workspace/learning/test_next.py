"""What is asked next, and what the probe learns from the answers."""

import json
from itertools import product

import pytest

import kevui
from kevui.process.steps import finished
from kevui.storage import sources
from kevui.workspace.dataset import Dataset
from kevui.workspace.learning import learner as learners
from kevui.workspace.learning import order, sample
from kevui.workspace.learning.curve import Curves
from kevui.workspace.learning.learner import Learner
from tests.support.made_up import DESCRIPTIONS, made_up_tickets
from tests.support.rows import nested_row, write

TOPICS = ["my card was charged twice", "the parcel never arrived", "I forgot my password", "the app keeps crashing"]
WAYS = list(
    product(["Hello, ", "Sorry, ", "Help, ", "So ", ""], [" today", " again", "!", " last week", " and I am cross"])
)
TEAM = {"team": {"type": "choice", "instructions": "Which team?", "criteria": ["a", "b", "c", "d"]}}


def truth(id):
    return "abcd"[int(id.rpartition("-")[2]) % 4]


def rows(count=100, prefix="c", questions=TEAM, gold=lambda id: None):
    for n in range(count):
        id, (before, after) = f"{prefix}-{n}", WAYS[n // 4]
        yield nested_row(id, before + TOPICS[n % 4] + after, questions, {"team": {gold(id): 1}} if gold(id) else {})


def learner_of(path):
    learner = Learner(Dataset(sources.locate(path)))
    finished(learner.prepare())
    return learner, next(iter(learner.corpus.tasks.values()))


def test_a_few_answers_to_what_is_asked_teach_the_whole_dataset(tmp_path, encoder, cli):
    data = kevui.open(write(tmp_path / "train.jsonl", rows()))
    picks = data.next(limit=8)
    assert list(map(json.loads, cli("next", tmp_path, "--limit", 8).out.splitlines())) == picks
    assert {truth(its["case"]) for its in picks} == set("abcd")
    for its in picks:
        data.label(its["case"], its["question"], truth(its["case"]))
    rest = [its["case"] for its in data.next(limit=1000)]
    assert sorted(rest + [its["case"] for its in picks]) == sorted(case.id for case in data.cases())
    assert all(its.probabilities.top == truth(its.case) for its in data.predict("probe") if its.case in rest)
    data.save(), data.undo()
    assert len(data.next(limit=1000)) == 93


def test_held_out_splits_come_last_at_random_and_teach_nothing(tmp_path, encoder):
    write(tmp_path / "train.jsonl", rows())
    write(tmp_path / "test.jsonl", rows(40, "t", gold=lambda id: id.endswith("1") and "d"))
    picks = kevui.open(tmp_path).next(limit=1000)
    assert picks[:100] == kevui.open(tmp_path / "train.jsonl").next(limit=1000)
    assert {(its["split"], its["reason"]) for its in picks[100:]} == {("test", order.REASONS["held-out"])}


def test_questions_of_every_type_take_turns_and_a_query_narrows_them(tmp_path, encoder):
    questions = TEAM | {
        "lost": {"type": "noul", "instructions": "A parcel is lost."},
        "anger": {"type": "score", "instructions": "How cross?", "criteria": ["calm", "annoyed", "furious"]},
    }
    data = kevui.open(write(tmp_path / "train.jsonl", rows(questions=questions)))
    assert [its["question"] for its in data.next(limit=6)] == [*questions] * 2
    narrowed = kevui.open(tmp_path, where="parcel type:noul").next(limit=100)
    assert len(narrowed) == 25 and {(truth(its["case"]), its["question"]) for its in narrowed} == {("b", "lost")}
    lost = {its.case: its.probabilities["true"] for its in data.predict("probe") if its.question == "lost"}
    assert {truth(id) for id in sorted(lost, key=lost.get)[-25:]} == {"b"} and lost["c-2"] < 0.5
    with pytest.raises(kevui.KevuiError, match="Choose from team, lost, anger"):
        data.next(question="teem")


def test_the_curve_is_measured_on_a_sample_that_the_probe_has_not_learnt(tmp_path, encoder):
    data = kevui.open(write(tmp_path / "train.jsonl", rows()))
    picks = data.next(limit=60)
    places = [n for n, its in enumerate(picks) if its["reason"] == order.REASONS["sample"]]
    assert places == [5, 15, 25, 35, 45, 55]
    for n, its in enumerate(picks):  # Two of the sample get an answer that only learning from them could predict.
        data.label(its["case"], "team", "abcda"["abcd".index(truth(its["case"])) + (n in places[:2])])
    learner, task = learner_of(tmp_path)
    curve = Curves(learner).of(task)
    assert curve.answers == 6 and [its.labels for its in curve.points] == [0, 10, 20, 54]
    assert curve.points[-1].low < curve.points[-1].accuracy == 4 / 6 < curve.points[-1].high
    assert set(learner.learnt(task)).isdisjoint(sample.set_aside(task))


def test_labels_that_were_not_given_at_random_make_no_curve(tmp_path, encoder):
    write(tmp_path / "train.jsonl", rows(gold=lambda id: truth(id) in "ab" and truth(id)))
    learner, task = learner_of(tmp_path)
    assert Curves(learner).of(task).points == []


def test_there_is_an_order_before_all_is_embedded(tmp_path, encoder, monkeypatch):
    monkeypatch.setenv("KEVUI_CACHE", str(tmp_path / "empty"))
    monkeypatch.setattr(learners, "_FIRST_SUPPORT", 8)
    learner = Learner(Dataset(sources.locate(write(tmp_path / "train.jsonl", rows()))))
    next(_ for _ in learner.prepare() if learner.atlas)
    assert learner.encoder.count_new([its.text for its in learner.corpus.cases]) > 50
    assert len(list(order.most_useful(learner, order.chosen(learner.corpus, None)))) == 100


def test_with_no_encoder_the_order_is_the_files_and_it_says_why(tmp_path, cli):
    result = cli("next", write(tmp_path / "train.jsonl", rows(gold=lambda id: id == "c-1" and "b")), "--limit", 3)
    assert [json.loads(line)["case"] for line in result.out.splitlines()] == ["c-0", "c-2", "c-3"]
    assert "file order" in result.err and "KEVUI_ENCODER" in result.err


def test_a_reason_keeps_a_right_to_left_name_apart_from_its_number(encoder, tmp_path):
    name = "כרטיס"
    question = {"team": TEAM["team"] | {"criteria": [name, "refund"]}}
    (first,) = kevui.open(write(tmp_path / "train.jsonl", rows(12, questions=question))).next(limit=1)
    assert f" \u2068{name}\u2069 (" in first["reason"] and " refund (" in first["reason"]


def test_the_first_labels_do_not_drown_the_options_words(tmp_path, encoder):
    """These cases are far more like one another than like any option, and cluster by who wrote about what."""
    teams = made_up_tickets(300)
    asked = {"team": {"type": "choice", "instructions": "Which team?", "criteria": DESCRIPTIONS}}
    data = kevui.open(write(tmp_path / "train.jsonl", (nested_row(text, text, asked, {}) for text in teams)))
    for _ in range(4):
        assert sum(its.probabilities.top == teams[its.case] for its in data.predict("probe")) > 0.75 * len(teams)
        for its in data.next(limit=3):
            data.label(its["case"], "team", teams[its["case"]])
