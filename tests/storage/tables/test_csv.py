"""Reading and correcting CSV and TSV as people save them."""

import csv
import io
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import kevui
from kevui.storage import sources
from kevui.workspace.changes import new_cases
from kevui.workspace.dataset import Dataset
from tests.support.tables import brought, codes, content, labels, options, saved

CLEAN = 'id,text,label\na,"Größe 38, café “Zoë”",0.5\nb,"Two\nlines; one ""quote""",1.5\nc,No label yet,\n'
SEMICOLONS = 'id;text;label\r\na;Größe 38, café “Zoë”;0,5\r\nb;"Two\r\nlines; one ""quote""";1,5\r\nc;No label yet;\r\n'


TEAM = {"team": {"type": "choice", "instructions": "Which team?", "criteria": ["depot", "a, b", "=1+1", "Größe"]}}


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
    path = saved(tmp_path / "odd" / "train.csv", variant)
    assert content(path) == content(saved(tmp_path / "train.csv", CLEAN.encode()))
    data = kevui.open(path)
    data.label("a", "label", "1.5"), data.label("c", "label", "0.5")
    assert len(data.save().written) == 2 and labels(kevui.open(path)) == ["1.5", "1.5", "0.5"]
    assert len(path.read_bytes()) - len(variant) in (3, 8)  # The second is for a short row, in UTF-16.
    data.undo(), data.undo(), data.save()
    assert path.read_bytes() == variant


def test_another_windows_encoding_is_recognised_and_named(tmp_path, cli):
    texts = ["Посылка пришла вовремя, спасибо вам большое", "Курьер опять оставил коробку под дождём"]
    path = saved(tmp_path / "train.csv", f"text;label\n{texts[0]};good\n{texts[1]};bad\n".encode("cp1251"))
    result = cli("cases", path)
    assert [line["state"] for line in result.lines] == texts and "1251" in result.err


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("The lid leaks,fault\nIt is late,depot\nThe van broke,fault\n", "no header"),
        ("", "is empty"),
        ("text,label\na,x\nb, and c,y\n", "line 3"),
        ('text,label\na,x\n"open,y\nc,x\n', "line 3: a cell opens with a quote"),
        ("text,label,label\na,x,y\n", "two columns"),
    ],
)
def test_an_ambiguous_csv_is_refused_with_the_cause(tmp_path, text, cause):
    with pytest.raises(kevui.KevuiError, match=cause):
        kevui.open(saved(tmp_path / "train.csv", text.encode())).check()


def test_labels_that_look_alike_are_pointed_out(tmp_path, cli):
    path = saved(tmp_path / "train.csv", b"text,label\na,billing\nb,Billing.\nc,depot\n")
    assert '["billing", "Billing."]' in cli("check", path).lines[0]["message"]


def test_a_tsv_may_have_quotes_that_quote_nothing(tmp_path):
    states = [case.state for case in kevui.open(brought("stray-quote.tsv", tmp_path)).cases()]
    assert states == ['"Never again', "The lid fits well", 'The screen is 12"', "It broke in a day"]
    assert next(kevui.open(brought("leading-quote.tsv", tmp_path)).cases()).state == '"Superb" they said'
    as_csv = brought("stray-quote.tsv", tmp_path).read_bytes().replace(b"\t", b",")
    assert ("stray-quote", 2) in codes(kevui.open(saved(tmp_path / "a.csv", as_csv)))


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("text,label\nA lid,x\nA van,y\nTotal,2\n", 4),
        ("id,text,label\n1,A lid,x\n2,A van,y\nTotal,,\n", 4),
        ("text,label\n(words),(class)\nA lid,x\nA van,y\n", 2),
        ("```csv\ntext,label\nA lid,x\nA van,y\n```\n", 5),
        ('text,label\n"A\nlid",x\nA van,y\n,z\n', 5),
    ],
)
def test_a_row_that_is_no_case_is_a_finding_at_its_own_line(tmp_path, text, line):
    data = kevui.open(path := saved(tmp_path / "a.csv", text.encode()))
    assert labels(data) == options(data) == ["x", "y"]
    assert [(finding.file, finding.line) for finding in data.check()] == [(str(path), line)]


def test_a_fault_of_many_rows_is_told_once(tmp_path):
    (finding,) = kevui.open(saved(tmp_path / "a.csv", b"text,label\na,x\nb,y\n" + b",x\n" * 50)).check()
    assert finding.line == 4 and "49 more rows" in finding.message


@pytest.mark.parametrize("name", ["gold", "state", "questions"])
def test_a_column_with_the_name_of_a_field_is_metadata(tmp_path, name):
    data = kevui.open(brought(f"{name}-column.csv", tmp_path))
    assert labels(data) == ["fault", "delivery"] and all(name in case.meta for case in data.cases())


def test_rows_that_share_an_id_are_each_a_case_even_after_sorting(tmp_path):
    data = kevui.open(brought("two-annotators.csv", tmp_path))
    assert len(labels(data)) == 4 and "conflicting-gold" in dict(codes(data))
    data = kevui.open(path := brought("repeated-id.csv", tmp_path))
    data.label("1", "label", "delivery")
    header, *rows = path.read_text().splitlines()
    path.write_text("\n".join([header, *reversed(rows)]))
    assert data.save().conflicts == [] and labels(data) == ["billing", "delivery", "delivery"]


def test_a_save_says_when_a_correction_goes_beside_an_annotators_label(tmp_path, cli):
    data = kevui.open(path := brought("two-annotators.csv", tmp_path))
    data.label("10", "label", "delivery")
    assert "went to `kevui_label`" in cli("save", path).err
    assert path.read_text().splitlines()[1] == "1,1,10,fault,The kettle leaks,delivery"
    data.undo()
    assert data.save().describe() == "Wrote 1 correction." and "kevui_label" not in path.read_text()


def test_corrections_and_confirmations_outlast_sorting_and_a_new_label(tmp_path):
    data = kevui.open(path := brought("csv-edited/tickets.csv", tmp_path))
    data.label("line-3", "label", {"delivery": 3, "fault": 1})
    header, *rows = path.read_text().splitlines()
    path.write_text("\n".join([header, "I paid twice,billing", *sorted(rows, reverse=True), ""]))
    assert data.case("line-3").gold["label"] == {"fault": 0.25, "delivery": 0.75, "billing": 0}
    assert data.save().conflicts == []
    assert path.read_text() == (
        "text,label\nI paid twice,billing\nWhere is my parcel,delivery\nThe van never came,delivery\n"
        "The kettle leaks,fault\n"
    )
    assert kevui.open(path).case("line-3").gold["label"]["fault"] == 0.25 and "option-order" in dict(codes(data))


def test_a_save_neither_reorders_the_options_nor_takes_one_away(tmp_path, monkeypatch):
    path = saved(tmp_path / "a.csv", original := b"text,label\na,x\nb,y\nc,z\n")
    data = kevui.open(path)
    data.label("line-1", "label", "z"), data.save()
    monkeypatch.setenv("KEVUI_CACHE", str(tmp_path / "another"))
    data = kevui.open(path)
    assert options(data) == ["x", "y", "z"]
    data.undo(), data.save()
    assert path.read_bytes() == original


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("text\r\nA lid\r\nA van", 'text,team\r\nA lid,"a, b"\r\nA van,\'=1+1'),
        ("text\nA lid, red\nA van\n", "text;team\nA lid, red;a, b\nA van;'=1+1\n"),
        ('"text","n"\n"A lid",1\n\n"A van",2\n', '"text","n","team"\n"A lid",1,"a, b"\n\n"A van",2,"\'=1+1"\n'),
        (
            "Title\ntext,n,m\nA lid\nA van,1,2,\nTotal,1,2\n",
            'Title\ntext,n,m,team\nA lid,,,"a, b"\nA van,1,2,\'=1+1,\nTotal,1,2,\n',
        ),
    ],
)
def test_a_missing_column_is_added_and_goes_with_its_last_label(tmp_path, before, after):
    data = kevui.open(path := saved(tmp_path / "a.csv", before.encode()), questions=TEAM)
    first = data.label("line-1", "team", "a, b")
    data.save(), data.label("line-2", "team", "=1+1"), data.save()
    assert path.read_bytes() == after.encode() and labels(kevui.open(path), "team") == ["a, b", "=1+1"]
    data.undo(first["id"]), data.save()
    assert labels(kevui.open(path), "team") == [None, "=1+1"]
    data.undo(), data.save()
    assert path.read_bytes() == before.encode()


def test_a_label_is_written_in_the_files_encoding_or_not_at_all(tmp_path):
    text = "Посылка пришла вовремя, спасибо вам большое"
    original = f"text;team\r\n{text};depot\r\n".encode("cp1251")
    data = kevui.open(path := saved(tmp_path / "a.csv", original), questions=TEAM)
    data.label("line-1", "team", "Größe")
    with pytest.raises(kevui.KevuiError, match="CSV UTF-8"):
        data.save()
    assert path.read_bytes() == original
    path.write_bytes(original.decode("cp1251").encode("utf-8-sig"))
    assert len(data.save().written) == 1 and path.read_text(encoding="utf-8").endswith(";Größe\n")


def test_a_split_file_saved_as_csv_is_corrected_in_its_own_cell(tmp_path):
    from tests.support.rows import split_row

    text = io.StringIO()
    rows = csv.DictWriter(text, list(split_row("a")))
    rows.writeheader(), rows.writerows(map(split_row, "ab"))
    data = kevui.open(path := saved(tmp_path / "train.csv", original := text.getvalue().encode()))
    data.label("b", "team", {"other": 3, "billing": 1}), data.save()
    assert '"other":0.75' in list(csv.DictReader(path.open(encoding="utf-8")))[1]["gold"]
    data.undo(), data.save()
    assert path.read_bytes() == original


@pytest.mark.parametrize(
    ("name", "original", "row"),
    [
        ("a.csv", b"text\r\nA lid\r\n", b"\r\n'=A van,depot\r\n"),
        ("a.tsv", b"id\ttext\tteam\n1\tA lid\t", b"\t\nnew\t'=A van\tdepot"),
        ("a.jsonl", b'{"text":"A lid"}\n', b'\n{"text":"=A van","team":"depot"}\n'),
    ],
)
def test_a_new_case_becomes_a_row_and_its_undo_takes_the_row_out(tmp_path, name, original, row):
    data = kevui.open(path := saved(tmp_path / name, original), questions=TEAM)
    (first,) = data.cases()
    gold = {"team": kevui.Distribution.hard(first.questions["team"].keys, "depot")}
    case = kevui.Case("new", "=A van", first.questions, gold, split="a")
    new_cases.keep(Dataset(sources.locate(path)), "ada", case, "a1b2c3d4")
    assert labels(data, "team") == [None, "depot"] and data.save().is_whole
    assert path.read_bytes().endswith(row) and labels(kevui.open(path), "team") == [None, "depot"]
    data.undo(), data.save()
    assert path.read_bytes() == original


CELL = st.text('ab ,;\t"\né', min_size=1, max_size=6).filter(str.strip)


@settings(max_examples=60)
@given(
    rows=st.lists(st.tuples(CELL, st.sampled_from(["", "depot", "a, b"]), CELL), min_size=1, max_size=4),
    separator=st.sampled_from(",;"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    newline=st.sampled_from(["\n", "\r\n"]),
    key=st.sampled_from(["depot", "a, b", "Größe"]),
)
def test_the_csv_module_reads_a_saved_file_as_changed_in_one_cell(
    tmp_path_factory, rows, separator, quoting, newline, key
):
    def as_csv(rows):
        text = io.StringIO()
        csv.writer(text, delimiter=separator, quoting=quoting, lineterminator=newline).writerows(
            [("text", "team", "x"), *rows]
        )
        return text.getvalue().encode()

    path = saved(tmp_path_factory.mktemp("csv") / "a.csv", as_csv(rows))
    data = kevui.open(path, questions=TEAM)
    assert [case.state for case in data.cases()] == [text for text, *_ in rows]
    data.label("line-1", "team", key), data.save()
    assert path.read_bytes() == as_csv([(rows[0][0], key, rows[0][2]), *rows[1:]])
    data.undo(), data.save()
    assert path.read_bytes() == as_csv(rows)
