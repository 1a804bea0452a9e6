"""Other tools' exports, and rows whose questions are elsewhere. The rows are made up, in each tool's shape."""

import csv
import io
import json

import pytest

import kevui
from tests.support.rows import copy_of, write
from tests.support.tables import codes, labels, options, saved

TEXTS = ["The kettle leaks", "Where is my parcel", "I paid twice", "Hello there"]
SAID = [{1: "fault", 2: "fault", 3: "delivery"}, {1: "delivery", 2: "billing"}, {2: "billing"}, {}]
OPTIONS = [{"id": "fault", "text": "Broken goods"}, {"id": "delivery", "text": "delivery"}, {"id": "billing"}]
TEAM = {"type": "choice", "instructions": "Which team?", "criteria": ["fault", "delivery", "billing"]}


def annotation(who, *choices, **fields):
    result = {"value": {"choices": list(choices)}, "from_name": "team", "to_name": "text", "type": "choices"}
    return {"id": who, "completed_by": who, "result": [result], "was_cancelled": False} | fields


def tasks(folder, said=None):
    said = said or [[annotation(*its) for its in each.items()] for each in SAID]
    guess = [{"model_version": "m", "result": annotation(0, "spam")["result"]}]
    rows = [
        {"id": n, "annotations": its, "predictions": guess, "data": {"text": TEXTS[n]}} for n, its in enumerate(said)
    ]
    return saved(folder / "project.json", json.dumps(rows).encode())


def flat_rows():
    said = [(n, who, label) for n, each in enumerate(SAID) for who, label in each.items()]
    return [
        {"text": TEXTS[n], "id": n, "team": label, "annotator": who, "annotation_id": k, "lead_time": 2.5}
        for k, (n, who, label) in enumerate(said)
    ]


def json_min(folder):
    return saved(folder / "project.json", json.dumps(flat_rows(), indent=2).encode())


def flat_csv(folder, rows=None):
    rows, text = rows or flat_rows(), io.StringIO()
    writer = csv.DictWriter(text, sorted(rows[0]), quoting=csv.QUOTE_NONNUMERIC)
    writer.writeheader()
    writer.writerows(rows)
    return saved(folder / "project.csv", text.getvalue().encode())


def prodigy(folder, *, named=True):
    rows = [
        {"text": row["text"], "options": OPTIONS, "accept": [row["team"]], "answer": "accept", "_task_hash": row["id"]}
        | ({"_annotator_id": f"set-{row['annotator']}", "_session_id": f"set-{row['annotator']}"} if named else {})
        for row in flat_rows()
    ]
    return write(folder / "out.jsonl", rows)


def doccano(folder):
    rows = [{"id": n, "text": row["text"], "label": [row["team"]], "Comments": []} for n, row in enumerate(flat_rows())]
    return write(folder / "all.jsonl", rows)


def doccano_team(folder):
    for who in (1, 2, 3):
        lines = [f"{n},{text},{SAID[n].get(who, '')},\n" for n, text in enumerate(TEXTS[:2])]
        saved(folder / "team" / f"user{who}.csv", "".join(["id,text,label,Comments\n", *lines]).encode())
    return folder / "team"


def keyed(field, entry):
    rows = [{"id": n, "state": row["text"], field: {"team": entry(row["team"])}} for n, row in enumerate(flat_rows())]
    return lambda folder: write(folder / "cases.jsonl", rows)


def files_of(path):
    return [file.read_bytes() for file in (sorted(path.glob("*.csv")) if path.is_dir() else [path])]


EACH = [row["team"] for row in flat_rows()]
VOTES = {"fault": 2, "delivery": 1}
SHAPES = {
    "tasks": (tasks, "team", ["fault", None, "billing", None], VOTES),
    "json-min": (json_min, "team", EACH, VOTES),
    "csv": (flat_csv, "team", EACH, VOTES),
    "prodigy": (prodigy, "accept", EACH, VOTES),
    "prodigy, unnamed": (lambda folder: prodigy(folder, named=False), "accept", EACH, None),
    "doccano": (doccano, "label", EACH, None),
    "doccano's team": (doccano_team, "label", ["fault", "delivery", "fault", "billing", "delivery", None], VOTES),
    "expected": (keyed("expected", str), "team", EACH, None),
    "gold": (keyed("gold", str), "team", EACH, None),
    "weights": (keyed("gold", lambda key: {"probabilities": {key: 1}}), "team", EACH, None),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_it_opens_with_its_labels_and_a_correction_leaves_what_annotators_said(tmp_path, shape):
    make, question, gold, votes = SHAPES[shape]
    data = kevui.open(path := make(tmp_path))
    first, before = next(data.cases()), files_of(path)
    assert (first.state, list(first.questions), labels(data, question)) == (TEXTS[0], [question], gold)
    assert sorted(options(data, question)) == ["billing", "delivery", "fault"]
    assert not [finding for finding in data.check() if finding.severity == "error" or finding.code == "duplicate-id"]
    data = kevui.open(path, split=first.split)
    data.label(first.id, question, "billing")
    assert len(data.save().written) == 1
    alone = tmp_path / "alone"
    for file in path.glob("*.csv") if path.is_dir() else [path]:
        saved(alone / file.name, file.read_bytes())
    again = next(kevui.open(alone).cases())
    assert (again.gold[question].top, again.meta) == ("billing", first.meta)
    assert first.evidence == again.evidence == ({question: {"votes": votes}} if votes else {})
    assert (b"kevui_" in files_of(path)[0]) == bool(votes)
    data.undo()
    data.save()
    assert files_of(path) == before


def test_ground_truth_wins_and_skips_ties_and_several_choices_give_no_gold(tmp_path):
    said = [
        [annotation(1, "a"), annotation(2, "a"), annotation(3, "b", ground_truth=True)],
        [annotation(1, "a", was_cancelled=True)],
        [annotation(1, "a"), annotation(2, "b")],
        [annotation(1, "a", "c")],
    ]
    data = kevui.open(tasks(tmp_path, said))
    assert (labels(data, "team"), options(data, "team")) == (["b", None, None, None], ["a", "b", "c"])
    assert [code for code, _ in codes(data)] == ["tie", "joined-labels"]
    rows = [row | {"was_cancelled": n == 0} for n, row in enumerate(flat_rows())]
    rows[1]["team"] = '{"choices":["fault","other"]}'
    data = kevui.open(flat_csv(tmp_path, rows))
    assert labels(data, "team") == [None, None, *EACH[2:]] and "joined-labels" in dict(codes(data))


def test_what_prodigy_rejected_or_ignored_is_never_that_label(tmp_path):
    answers = [("SPAM", "accept"), ("SPAM", "reject"), ("SPAM", "ignore"), ("RUDE", "reject")]
    rows = [{"text": text, "label": label, "answer": its} for text, (label, its) in zip(TEXTS, answers, strict=True)]
    data = kevui.open(path := write(tmp_path / "out.jsonl", rows))
    assert labels(data, "SPAM") == ["true", "false", None, None] and labels(data, "RUDE")[3] == "false"
    data.label("line-3", "SPAM", "no")
    data.label("line-3", "RUDE", "yes")
    data.save()
    assert json.loads(path.read_text().splitlines()[2]) == rows[2] | {"answer": "reject", "kevui_RUDE": True}
    with pytest.raises(kevui.KevuiError, match="no column `label`"):
        kevui.open(path, label_column="label")
    data = kevui.open(path := saved(tmp_path / "flat.csv", b"text,label,answer\nHello,SPAM,reject\nYou,RUDE,accept\n"))
    assert labels(data, "SPAM") == ["false", None]
    data.label("line-1", "SPAM", "yes")
    data.label("line-1", "RUDE", "no")
    data.save()
    assert path.read_text().splitlines()[1] == "Hello,SPAM,reject,true,false"
    rows = [{"text": its, "options": OPTIONS, "accept": ["fault"], "answer": its} for its in ("reject", "ignore")]
    data = kevui.open(write(tmp_path / "choice.jsonl", rows))
    assert labels(data, "accept") == [None, None]
    assert next(data.cases()).questions["accept"].criteria == {
        "fault": "Broken goods",
        "delivery": None,
        "billing": None,
    }


def test_written_questions_find_their_gold_or_kevui_says_that_they_do_not(tmp_path, cli):
    soft = {"fault": 0.75, "delivery": 0.25, "billing": 0}
    path = keyed("gold", lambda _: {"probabilities": soft})(tmp_path)
    data = kevui.open(path, questions={"team": TEAM})
    data.label("1", "team", {"fault": 1, "billing": 1})
    data.save()
    golds = [case.gold["team"] for case in kevui.open(copy_of(path, tmp_path / "alone")).cases()]
    assert golds[0] == soft and golds[1]["billing"] == 0.5
    asked = write(tmp_path / "questions.json", [{"team": TEAM}])
    for column, gold in (("expected", [{"expected": {"fault": 1, "delivery": 0, "billing": 0}}]), ("label", [{}])):
        path = write(tmp_path / f"{column}.jsonl", [{"text": "It leaks", column: "fault"}])
        result = cli("cases", path, "--questions", asked)
        assert [line["gold"] for line in result.lines] == gold and f"under `{column}`" in result.err


@pytest.mark.parametrize("to", ["laya-train", "options", "candidates", "csv"])
@pytest.mark.parametrize("make", [json_min, prodigy])
def test_a_conversion_carries_the_votes_or_says_that_it_cannot(tmp_path, make, to):
    lost = {loss.code for loss in kevui.open(make(tmp_path)).convert(tmp_path / "new", to).losses}
    cases = list(kevui.open(tmp_path / "new").cases())
    assert [len(case.gold) for case in cases] == [1] * len(EACH)
    assert [*cases[0].evidence.values()] == [{"votes": VOTES}] if to == "laya-train" else "gold-evidence" in lost
