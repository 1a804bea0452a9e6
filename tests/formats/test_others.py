"""Rows with one question, logs, and Arrow's padding."""

import json

import pytest

import kevui
from kevui.app.state import App
from tests.support.rows import copy_of, write
from tests.support.tables import codes, labels

LATE = {"type": "noul", "instructions": "Is it late?"}
TEAM = {"type": "choice", "instructions": "Which team?", "criteria": {"depot": "parcels", "billing": "charges"}}


def call(state, yes, depot):
    answers = {"late": {"noul": yes}, "team": {"probabilities": {"billing": 1 - depot, "depot": depot}}}
    request = {"model": "m-1", "state": state, "questions": {"late": LATE, "team": TEAM}}
    return {"ts": "2026-01-02T03:04:05Z", "request": request, "response": {"answers": answers}}


def test_a_row_with_one_question_is_corrected_in_its_own_words(tmp_path):
    rows = [
        {"id": "a", "state": "The van never came", "question": LATE, "label": "true"},
        {"id": "b", "state": "It came early", "question": LATE, "labels": ["no", "yes"], "expected": "no"},
        {"id": "c", "state": "I paid twice", "question": TEAM},
    ]
    data = kevui.open(path := write(tmp_path / "a.jsonl", rows))
    before = path.read_bytes()
    assert labels(data, "question") == ["true", "false", None] and data.check() == []
    for case, key in zip("abc", ["no", "yes", "billing"], strict=True):
        data.label(case, "question", key)
    data.save()
    changes = [{"label": "false"}, {"expected": "yes"}, {"label": "billing"}]
    assert list(map(json.loads, path.read_text().splitlines())) == list(map(dict.__or__, rows, changes))
    for _ in rows:
        data.undo()
    data.save()
    assert path.read_bytes() == before


def test_a_logs_requests_are_unlabelled_and_its_labels_reach_laya(tmp_path):
    data = kevui.open(path := write(tmp_path / "log.jsonl", [call("No van", 0.75, 1), call("Paid twice", 0, 0)]))
    before = path.read_bytes()
    assert [(case.gold, sorted(case.meta)) for case in data.cases()] == [({}, ["model", "ts"])] * 2
    data.label("line-1", "team", {"depot": 3, "billing": 1})
    data.save()
    gold = {"team": {"probabilities": {"depot": 0.75, "billing": 0.25}}}
    assert json.loads(path.read_text().splitlines()[0]) == call("No van", 0.75, 1) | {"gold": gold}
    kevui.open(copy_of(path, tmp_path / "alone")).convert(tmp_path / "train.jsonl", "laya-train")
    row = json.loads((tmp_path / "train.jsonl").read_text().splitlines()[0])
    assert (row["state"], row["gold"]) == ("No van", gold) and "response" not in row
    data.undo()
    data.save()
    assert path.read_bytes() == before


def test_gold_that_was_saved_into_a_log_as_supervision_still_reads(tmp_path):
    rows = [call("No van", 1, 1) | {"supervision": {"team": {"gold": "billing"}}}, call("Paid twice", 0, 0)]
    assert labels(kevui.open(write(tmp_path / "log.jsonl", rows)), "team") == ["billing", None]


def test_a_logs_answers_are_a_model_and_the_apps_second(tmp_path, cli):
    failed = call("Hello", 0, 0) | {"response": "502 Bad Gateway"}
    path = write(tmp_path / "log.jsonl", [call("No van", 0.75, 1), call("No van", 0.25, 0.5), failed])
    path.write_bytes(b"\n" + path.read_bytes() + b'{"ts": "torn')
    lines = cli("predict", path, "--model", f"recorded:{path}").lines
    assert [line.get("probabilities") for line in lines] == [
        *({"false": 0.25, "true": 0.75}, {"depot": 1, "billing": 0}),
        *({"false": 0.75, "true": 0.25}, {"depot": 0.5, "billing": 0.5}),
        *(None, None),
    ]
    for compare, shown in (("", f"recorded:{path}"), ("none", "none")):
        with App(str(path), ("none", compare)) as app:
            assert app.models[1].asked_for == shown


@pytest.mark.parametrize(
    ("second", "found"),
    [({"body": None, "note": "Van"}, ["body", "depot"]), ({"note": "Van"}, ["depot"])],
)
def test_arrows_padding_is_named_once_for_the_file(tmp_path, second, found):
    own = [
        ({"body": "Lid", "note": None}, {"depot": None, "repair": "faults"}),
        (second, {"depot": "a", "repair": None}),
    ]
    rows = [{"state": state, "questions": {"team": TEAM | {"criteria": options}}} for state, options in own * 2]
    findings = [its for its in kevui.open(write(tmp_path / "a.jsonl", rows)).check() if its.code == "null-padding"]
    assert all(name in its.message and "Arrow" in its.message for name, its in zip(found, findings, strict=True))


def test_an_options_row_with_no_state_is_a_finding_unless_it_says_so(tmp_path):
    row = {"question": "Which team?", "options": ["depot", "repair"], "label": 1}
    rows = [row | {"context": "The lid is cracked"}, row | {"state": "", "question": "Who?"}]
    assert codes(kevui.open(write(tmp_path / "a.jsonl", rows))) == [("no-state", 1)]
