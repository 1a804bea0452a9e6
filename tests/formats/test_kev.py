import hashlib
import json

import pytest

import kevui
from tests.support.rows import QUESTIONS, faults, read, write
from tests.support.styles import STYLES


def request(id="a", **labels):
    return {"id": id, "state": "s", "questions": {name: QUESTIONS[name] | fields for name, fields in labels.items()}}


def corrected(tmp_path, rows, *labels):
    data = kevui.open(write(tmp_path / "train.jsonl", rows))
    for question, value in labels:
        data.label("a", question, value)
    data.save()
    return {
        name: {k: v for k, v in q.items() if k in ("label", "target")}
        for name, q in read(tmp_path / "train.jsonl")[0]["questions"].items()
    }


@pytest.mark.parametrize(("old", "new"), [((False, 0), (True, 2)), (("false", "0"), ("true", "2"))])
def test_labels_are_written_in_the_rows_own_style(tmp_path, old, new):
    after = corrected(
        tmp_path, [request(refund={"label": old[0]}, urgency={"label": old[1]})], ("refund", "yes"), ("urgency", 2)
    )
    assert [repr(fields["label"]) for fields in after.values()] == list(map(repr, new))


def test_a_first_label_follows_the_style_of_its_file(tmp_path):
    rows = [request(refund={}), request("b", urgency={"label": "1"})]
    assert corrected(tmp_path, rows, ("refund", True)) == {"refund": {"label": "true"}}


def test_a_split_with_no_labels_follows_the_format_of_its_neighbours(tmp_path):
    write(tmp_path / "test.jsonl", [request("b", urgency={"label": 1})])
    assert corrected(tmp_path, [request(refund={})], ("refund", True)) == {"refund": {"label": True}}


def test_a_soft_correction_sets_both_and_a_hard_one_leaves_no_target(tmp_path):
    row = request(refund={"label": False}, urgency={"label": 0, "target": {"0": 0.6, "1": 0.4}})
    after = corrected(tmp_path, [row], ("refund", {"false": 1, "true": 3}), ("urgency", "2"))
    assert after == {"refund": {"label": True, "target": {"false": 0.25, "true": 0.75}}, "urgency": {"label": 2}}


def test_a_target_wins_over_its_label(tmp_path):
    data = kevui.open(write(tmp_path / "train.jsonl", [request(team={"label": "other", "target": {"depot": 1}})]))
    assert data.case("a").gold["team"].top == "depot"
    assert [finding.code for finding in faults(data)] == ["label-mismatch"]


def test_a_copy_of_the_gold_under_meta_stays_in_step(tmp_path):
    row = request(refund={"label": False}) | {
        "_meta": {"gold": {"refund": {"probabilities": {"false": 1}, "label": "false"}}}
    }
    corrected(tmp_path, [row], ("refund", True))
    assert read(tmp_path / "train.jsonl")[0]["_meta"]["gold"]["refund"] == {
        "probabilities": {"false": 0, "true": 1},
        "label": "true",
    }


def test_the_manifest_of_prepared_splits_follows_a_save_and_an_undo(tmp_path):
    path = write(tmp_path / "dev.jsonl", [STYLES["kev/prepared"]("a", QUESTIONS["refund"], [1.0, 0.0])])

    def manifest():
        files = {
            "dev.jsonl": {"sha256": hashlib.sha256(path.read_bytes()).hexdigest(), "records": 1},
            "x": {"sha256": "0"},
        }
        return json.dumps({"seed": 1.0, "files": files}, indent=2) + "\n"

    (tmp_path / "manifest.json").write_text(original := manifest())
    data = kevui.open(tmp_path)
    data.label("a", "question", "yes"), data.save()
    assert read(path)[0]["supervision"] == {"question": {"gold": "true", "task": "t"}}
    assert (tmp_path / "manifest.json").read_text() == manifest() != original
    data.undo(), data.save()
    assert (tmp_path / "manifest.json").read_text() == original and faults(data) == []
    path.write_bytes(path.read_bytes() + b"\n")
    assert [finding.code for finding in faults(data)] == ["manifest"]


@pytest.mark.parametrize(
    ("row", "code"),
    [
        (request(refund={"label": "true"}), "mixed-style"),
        (request(refund={"label": True}, urgency={"label": "1"}), "mixed-style"),
        (request(team={"label": "sales"}), "unknown-key"),
        (request(urgency={"label": 3}), "unknown-key"),
        (request(team={"target": {"depot": 1}}), "missing-field"),
        (request(team={"label": "a", "criteria": ["a", "b"]}), "criteria-list"),
        (request(team={"label": "1", "criteria": dict.fromkeys(map(str, range(256)))}), "option-count"),
    ],
)
def test_a_fault_is_found_on_its_line(tmp_path, row, code):
    rows = [request("fine", refund={"label": True}), request("too", refund={"label": False}), row]
    assert [(f.code, f.line, f.case) for f in faults(kevui.open(write(tmp_path / "train.jsonl", rows)))] == [
        (code, 3, "a")
    ]


@pytest.mark.parametrize("target", [{"BILLING": 0, "DEPOT": 1}, {"billing": 3, "depot": 1, "padding": None}])
def test_undo_restores_a_target_that_had_stray_keys(tmp_path, target):
    path = write(tmp_path / "train.jsonl", [request(team={"label": "billing", "target": target})])
    data, original = kevui.open(path), path.read_bytes()
    data.label("a", "team", "other"), data.save(), data.undo(), data.save()
    assert path.read_bytes() == original


def test_a_save_writes_the_format_that_a_bare_request_was_labelled_in(tmp_path):
    path = write(tmp_path / "train.jsonl", [request(refund={})])
    kevui.open(path, format="kev").label("a", "refund", True)
    kevui.open(path).save()
    assert read(path) == [request(refund={"label": True})]


def test_a_split_with_no_labels_follows_the_style_of_its_neighbours(tmp_path):
    write(tmp_path / "test.jsonl", [request("b", urgency={"label": "1"})])
    assert corrected(tmp_path, [request(refund={})], ("refund", True)) == {"refund": {"label": "true"}}


@pytest.mark.parametrize("fields", [{"label": 1}, {"label": "maybe", "target": {"true": 1}}, {"label": "yes"}])
def test_a_label_that_the_trainer_cannot_read_is_an_error_until_it_is_corrected(tmp_path, fields):
    data = kevui.open(write(tmp_path / "train.jsonl", [request(refund=fields) | {"gold": "by a model"}]))
    assert [finding.code for finding in faults(data)] == ["label-form"]
    data.label("a", "refund", False), data.save()
    assert faults(data) == []
