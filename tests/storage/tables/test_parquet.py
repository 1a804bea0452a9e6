"""Parquet, which opens into a JSONL working copy."""

import datetime

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import kevui
from tests.support.rows import QUESTIONS, faults, nested_row, split_row, write
from tests.support.tables import content, labels, options, saved, with_classes


def test_parquet_is_corrected_in_a_working_copy_that_lasts(tmp_path, cli):
    rows = [split_row(id, made=datetime.date(2026, 1, 2)) for id in "ab"]
    path = tmp_path / "data" / "test-00000-of-00001.parquet"
    path.parent.mkdir()
    pq.write_table(pa.Table.from_pylist(rows), path)
    original = path.read_bytes()
    assert content(path) == content(write(tmp_path / "test.jsonl", map(split_row, "ab")))
    assert str(tmp_path / "home") in cli("label", path, "b", "team", "other").err
    assert cli("save", path.parent).lines[0]["file"].endswith("test-00000-of-00001.jsonl")
    case = kevui.open(path).case("b")
    assert (case.split, case.meta["made"], case.gold["team"].top) == ("test", "2026-01-02", "other")
    assert list(path.parent.iterdir()) == [path] and path.read_bytes() == original


def test_nested_parquet_loses_its_padding_or_warns_where_it_cannot_tell(tmp_path, cli):
    def asking(id, name, question):
        return nested_row(
            id, "s", {name: question}, {name: {"false": 0.0, "true": 1.0}} if question["type"] == "noul" else {}
        )

    rows = [asking("a", "one", QUESTIONS["refund"]), asking("b", "two", QUESTIONS["refund"])]
    pq.write_table(pa.Table.from_pylist(rows), tmp_path / "train.parquet")
    assert content(tmp_path / "train.parquet") == content(write(tmp_path / "clean" / "train.jsonl", rows))
    rows = [asking(id, "q", QUESTIONS["team"] | {"criteria": {id: None, "z": "both"}}) | {"gold": None} for id in "ab"]
    pq.write_table(pa.Table.from_pylist(rows), tmp_path / "test.parquet")
    assert 'which rows have the options ["a", "b"]' in cli("cases", tmp_path / "test.parquet").err


@pytest.mark.parametrize("text", ["described", None])
def test_a_struct_gives_no_row_the_options_of_another_and_journals_still_know_the_rows(tmp_path, cli, text):
    def asking(id):
        question = QUESTIONS["team"] | {"criteria": {"other": None, id: text}}
        return nested_row(id, "s", {"q": question}, {"q": {"other": 0.0, id: 1.0}})

    rows, path = list(map(asking, "ab")), tmp_path / "train.parquet"
    pq.write_table(pa.Table.from_pylist(rows), path)
    assert content(path) == content(write(tmp_path / "clean" / "train.jsonl", rows))
    assert "as a struct" not in cli("cases", path).err and faults(kevui.open(path)) == []
    padded = write(tmp_path / "padded" / "train.jsonl", pq.read_table(path).to_pylist())
    assert [case.fingerprint() for case in kevui.open(path).cases()] == [
        case.fingerprint() for case in kevui.open(padded).cases()
    ]


def test_a_damaged_or_explosive_parquet_is_refused(tmp_path):
    pq.write_table(pa.table({"state": ["x" * 10**6] * 200}), tmp_path / "train.parquet", compression="zstd")
    with pytest.raises(kevui.KevuiError, match="1,000-fold"):
        kevui.open(tmp_path / "train.parquet")
    with pytest.raises(kevui.KevuiError, match="as Parquet"):
        kevui.open(saved(tmp_path / "test.parquet", b"PAR1 cut short"))


def test_class_names_are_the_options_and_an_export_has_their_numbers(tmp_path, cli):
    names, days = ["neg", "mid", "pos"], [datetime.date(2026, 1, n) for n in (1, 2, 3, 4, 5)]
    columns = {"text": list("abcde"), "mood": pa.array([2, 0, -1, None, 7], pa.int8()), "day": days}
    path = saved(tmp_path / "data" / "train.parquet", with_classes(columns, mood=names))
    saved(path.with_name("vectors.parquet"), with_classes({"vector": [[0.1], [0.2]]}))
    data = kevui.open(path.parent)
    assert options(data, "mood") == names and labels(data, "mood") == ["pos", "neg", None, None, None]
    assert [(its.file, its.line) for its in data.check() if its.severity == "error"] == [(str(path), 5)]
    data.label("line-1", "mood", "mid"), data.save()
    old, new = pq.read_table(path), pq.read_table(*data.export(tmp_path / "out").files)
    assert new.schema.equals(old.schema, check_metadata=True) and new.drop_columns("mood") == old.drop_columns("mood")
    assert new["mood"].to_pylist() == [1, 0, -1, None, 7]

    mood = {"type": "choice", "instructions": "How?", "criteria": ["odd", *names]}
    data = kevui.open(path, questions={"mood": mood, "late": {"type": "noul", "instructions": "Late?"}})
    data.label("line-2", "mood", "odd"), data.label("line-3", "late", "true"), data.save()
    assert path.with_name("kevui.yaml").exists() and cli("export", path, path, "--force").code == 0
    new = pq.read_table(path)
    assert new["mood"].to_pylist()[:2] == [1, 3] and new["late"].null_count == 4
    assert b'["neg", "mid", "pos", "odd"]' in new.schema.metadata[b"huggingface"]
    assert "has changed" not in cli("cases", path).err


def test_words_that_a_column_of_numbers_cannot_hold_export_as_jsonl(tmp_path, cli):
    path = saved(tmp_path / "d.parquet", with_classes({"text": ["a", "b"], "label": [0, 1]}))
    asked = {"label": {"type": "choice", "instructions": "Which?", "criteria": ["0", "1", "other"]}}
    kevui.open(path, questions=asked).label("line-1", "label", "other")
    assert ".jsonl" in cli("export", path, tmp_path / "out").err and not (tmp_path / "out").exists()
    assert labels(kevui.open(*kevui.open(path).export(tmp_path / "out.jsonl").files)) == ["other", "1"]
