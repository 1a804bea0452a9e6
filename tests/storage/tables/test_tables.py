"""Parquet and CSV, which open into a JSONL working copy."""

import datetime
import re

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import kevui
from tests.support.rows import QUESTIONS, faults, nested_row, split_row, write

CLEAN = 'id,text,label\na,"Größe 38, café “Zoë”",0.5\nb,"Two\nlines; one ""quote""",1.5\nc,No label yet,\n'
SEMICOLONS = 'id;text;label\r\na;Größe 38, café “Zoë”;0,5\r\nb;"Two\r\nlines; one ""quote""";1,5\r\nc;No label yet;\r\n'


def content(path):
    return [(case.id, case.state, case.questions, case.gold) for case in kevui.open(path).cases()]


def saved(path, content):
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(content)
    return path


def test_a_csv_gives_what_layas_own_reader_gives(tmp_path):
    from laya.train import rows_from_csv

    path = saved(tmp_path / "train.csv", CLEAN.encode())
    for case, row in zip(kevui.open(path).cases(), rows_from_csv(str(path)), strict=True):
        assert (case.state, {"label": case.questions["label"].typed()}) == (row["state"], row["questions"])
        assert (case.gold["label"].top if case.gold else "") == row["expected"]["label"]


@pytest.mark.parametrize(
    "variant",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("cp1252"),
        CLEAN.replace("\n", "\r").encode(),
        CLEAN.replace("id,text,label", " ID , Text , Label ,").encode(),
        ('"Tickets, March",,\n,,\n' + CLEAN + ",,\n\n").encode(),
        re.sub(r",(?! )", ", ", CLEAN).encode(),
        SEMICOLONS.encode("cp1252"),
        ("sep=;\r\nExport\r\n" + SEMICOLONS).encode(),
        'id\ttext\tlabel\na\tGröße 38, café “Zoë”\t0.5\nb\t"Two\nlines; one ""quote"""\t1.5\nc\tNo label yet\n'.encode(
            "utf-16"
        ),
    ],
    ids=["bom", "windows", "old mac", "loose header", "title", "spaced", "semicolons", "sep line", "unicode text"],
)
def test_a_csv_as_spreadsheets_save_it_gives_the_clean_cases(tmp_path, variant):
    assert content(saved(tmp_path / "odd" / "train.csv", variant)) == content(
        saved(tmp_path / "train.csv", CLEAN.encode())
    )


def test_another_windows_encoding_is_recognised_and_named(tmp_path, cli):
    texts = ["Посылка пришла вовремя, спасибо вам большое", "Курьер опять оставил коробку под дождём"]
    path = saved(tmp_path / "train.csv", f"text;label\n{texts[0]};good\n{texts[1]};bad\n".encode("cp1251"))
    result = cli("cases", path)
    assert [line["state"] for line in result.lines] == texts and "1251" in result.err


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("message,tag\na,x\n", "`text` and `label`"),
        ("text,label\na,x\nb, and c,y\n", "line 3"),
        ('text,label\na,x\n"open,y\nc,x\n', "end of data"),
        ("text,label,label\na,x,y\n", "two columns"),
        ("text,label\na,x\n", "two distinct labels"),
    ],
)
def test_an_ambiguous_csv_is_refused_with_the_cause(tmp_path, text, cause):
    with pytest.raises(kevui.KevuiError, match=cause):
        kevui.open(saved(tmp_path / "train.csv", text.encode()))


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


def test_labels_that_look_alike_are_pointed_out(tmp_path, cli):
    path = saved(tmp_path / "train.csv", b"text,label\na,billing\nb,Billing.\nc,depot\n")
    assert '["billing", "Billing."]' in cli("cases", path).err
