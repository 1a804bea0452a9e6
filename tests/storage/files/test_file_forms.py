"""Files as people really save them."""

import gzip
import json
import sys

import pytest

import kevui
from tests.support import processes
from tests.support.rows import QUESTIONS, compact, faults, nested_row, split_row, write
from tests.support.styles import STYLES


def lines(rows):
    return "".join(compact(row) + "\n" for row in rows)


FORMS = {
    "bom": (lambda rows: lines(rows).encode("utf-8-sig"), {"bom"}),
    "utf-16": (lambda rows: lines(rows).encode("utf-16"), {"bom", "encoding"}),
    "utf-16-be": (lambda rows: ("\ufeff" + lines(rows)).encode("utf-16-be"), {"bom", "encoding"}),
    "crlf": (lambda rows: lines(rows).replace("\n", "\r\n").encode(), set()),
    "no final newline": (lambda rows: lines(rows).rstrip().encode(), set()),
    "blank lines": (lambda rows: ("\n" + lines(rows).replace("\n", "\n \n")).encode(), set()),
    "comments": (lambda rows: ("# made today\n" + lines(rows)).encode(), {"comment"}),
    "gzip": (lambda rows: gzip.compress(lines(rows).encode(), mtime=7), {"gzip"}),
    "array": (lambda rows: compact(rows).encode(), {"not-lines"}),
    "pretty array": (lambda rows: json.dumps(rows, indent=2).encode(), {"not-lines"}),
    "pretty objects": (lambda rows: "\n".join(json.dumps(row, indent="\t") for row in rows).encode(), {"not-lines"}),
}


def content(data):
    return [(case.id, case.state, case.questions, case.gold) for case in data.cases()]


@pytest.mark.parametrize("style", ["laya/split", "kev/native", "options/", "dense/", "candidates/"])
@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_clean_cases_and_survives_a_save_in_its_own_form(tmp_path, form, style):
    make, codes = FORMS[form]

    def rows(last):
        return [
            STYLES[style](id, QUESTIONS["urgency"], weights) for id, weights in (("a", [1.0, 0.0, 0.0]), ("b", last))
        ]

    path = tmp_path / "train.jsonl"
    path.write_bytes(original := make(rows([1.0, 0.0, 0.0])))
    data = kevui.open(path)
    assert content(data) == content(kevui.open(write(tmp_path / "clean" / "train.jsonl", rows([1.0, 0.0, 0.0]))))
    assert {finding.code for finding in faults(data)} == codes
    data.label("b", "question", "2"), data.save()
    if "pretty" in form and style in ("dense/", "candidates/"):  # A list that is written anew takes one line.
        assert path.read_bytes().split() != original.split()
        assert b"".join(path.read_bytes().split()) == b"".join(make(rows([0.0, 0.0, 1.0])).split())
    else:
        assert path.read_bytes() == make(rows([0.0, 0.0, 1.0]))
    data.undo(), data.save()
    assert path.read_bytes() == original


@pytest.mark.parametrize(
    ("name", "split"),
    [
        ("TRAIN.JSONL", "train"),
        ("dev.ndjson", "validation"),
        ("valid.json", "validation"),
        ("val.jsonl.gz", "validation"),
        ("test-00001-of-00004.jsonl", "test"),
        ("train_2.jsonl", "train"),
        ("calibration-00000-of-00002.jsonl", "calibration"),
    ],
)
def test_a_files_name_gives_its_split(tmp_path, name, split):
    write(tmp_path / "data" / name, [split_row("a")])
    assert [case.split for case in kevui.open(tmp_path / "data").cases()] == [split]


def test_shards_are_one_split_in_their_own_order(tmp_path):
    for n in (10, 2):
        write(tmp_path / "data" / f"train-{n}.jsonl", [split_row(f"c{n}")])
    assert [case.id for case in kevui.open(tmp_path / "data", split="train").cases()] == ["c2", "c10"]


@pytest.mark.parametrize(
    ("weights", "code"),
    [
        ({"False": 0.25, "True": 0.75}, "noul-key"),
        ({"no": 0.25, "yes": 0.75}, "noul-key"),
        ({"false": "0.25", "true": "0.75"}, "text-weight"),
        ({"false": 0.25, "true": 0.75, "billing": None}, "null-weight"),
        ({"false": 25, "true": 75}, None),
        ({"false": 1, "true": 3}, None),
        ({"false": 0.2475, "true": 0.7425}, None),
    ],
)
def test_each_way_to_write_weights_gives_the_clean_gold_and_keeps_its_keys(tmp_path, weights, code):
    path = write(tmp_path / "train.jsonl", [nested_row(7, gold={"refund": weights}, weight=float("nan"))])
    data = kevui.open(path)
    assert dict(data.case("7").gold["refund"]) == pytest.approx({"false": 0.25, "true": 0.75})
    assert {finding.code for finding in faults(data)} == {code} - {None}
    data.label("7", "refund", "no"), data.save()
    assert list(json.loads(path.read_bytes())["gold"]["refund"]["probabilities"]) == list(weights)
    assert b'"case_id":7' in path.read_bytes() and b"NaN" in path.read_bytes()


def test_a_row_with_half_a_character_shows_and_does_not_stop_a_save(tmp_path):
    path = write(tmp_path / "train.jsonl", [nested_row("seven", "cut \ud83d"), nested_row("eight")])
    data = kevui.open(path)
    for case in ("seven", "eight"):
        data.label(case, "team", "other", note="\ud83d")
    assert len(data.save().written) == 2 and b"cut \\ud83d" in path.read_bytes()
    assert data.case("seven").state == "cut \ud83d"


def test_a_raw_line_separator_is_a_finding_and_does_not_end_the_row(tmp_path):
    data = kevui.open(write(tmp_path / "train.jsonl", [nested_row("a", "one\u2028two\u0085three")]))
    assert data.case("a").state == "one\u2028two\u0085three"
    assert [(finding.code, finding.case) for finding in faults(data)] == [("line-separator", "a")]


@pytest.mark.slow
def test_a_hundred_thousand_rows_and_a_state_of_five_megabytes(tmp_path):
    row = {"question": "?", "options": ["a", "b"], "label": 0}
    rows = (row | {"id": n, "state": "x" * 5 * 10**6 if n == 50_000 else "s"} for n in range(100_000))
    data = kevui.open(write(tmp_path / "train.jsonl", rows))
    assert next(data.cases()).id == "0" and len(data.case("50000").state) == 5 * 10**6
    data.label("99999", "question", "1")
    assert len(data.save().written) == 1


def many(count):
    return dict.fromkeys(map(str, range(count)))


LIMITS = {
    "16 MB": lambda: b'{"state": "' + b"x" * 300 * 2**20 + b'"}',
    "64 levels": lambda: b'{"questions": {}, "state": ' + b"[" * 10**6 + b"]" * 10**6 + b"}",
    "512": lambda: compact(nested_row("x", questions=dict.fromkeys(many(513), QUESTIONS["refund"]))).encode(),
    "4,096": lambda: compact(nested_row("x", "s", {"q": QUESTIONS["team"] | {"criteria": many(4097)}}, {})).encode(),
}
CAPPED = "import resource as r; r.setrlimit(r.RLIMIT_DATA, (250 * 2**20,) * 2); r.setrlimit(r.RLIMIT_CPU, (20, 20))"


def run_capped(*arguments):
    """With 250 MB of memory and 20 s of processor time, which the subprocesses inherit."""
    return processes.run(*arguments, command=[sys.executable, "-c", f"{CAPPED}; from kevui.cli import main; main()"])


@pytest.mark.skipif(sys.platform != "linux", reason="the caps are Linux's")
@pytest.mark.slow
@pytest.mark.parametrize("limit", LIMITS)
def test_a_row_over_a_limit_is_refused_by_name_and_the_rest_opens(tmp_path, limit):
    path = tmp_path / "train.jsonl"
    path.write_bytes(LIMITS[limit]() + b"\n" + compact(nested_row("fine")).encode())
    result = run_capped("check", path)
    assert result.code == 1 and [(line["code"], line["line"]) for line in result.lines] == [("limit", 1)]
    assert limit in result.lines[0]["message"]
    assert run_capped("cases", path).lines[-1]["case"] == "fine"
    path.unlink()


@pytest.mark.skipif(sys.platform != "linux", reason="the caps are Linux's")
@pytest.mark.slow
def test_an_archive_that_expands_a_thousandfold_is_refused(tmp_path):
    (tmp_path / "train.jsonl.gz").write_bytes(gzip.compress(b"\n" * 2**26) * 200)
    result = run_capped("cases", tmp_path / "train.jsonl.gz")
    assert result.code == 2 and "1,000-fold" in result.err


@pytest.mark.parametrize(
    ("damaged", "cause"),
    [
        (gzip.compress(lines([split_row("a")]).encode())[:-9], "damaged"),
        (lines([nested_row("a", "Größe")]).encode("cp1252"), "not UTF-8"),
        (b"import os\n", "not valid JSON"),
    ],
)
def test_a_file_with_nothing_readable_is_refused_with_the_cause(tmp_path, cli, damaged, cause):
    (tmp_path / "train.jsonl").write_bytes(damaged)
    result = cli("cases", tmp_path / "train.jsonl")
    assert result.code == 2 and cause in result.err


def test_a_bom_between_joined_files_is_a_finding(tmp_path):
    data = kevui.open(write(tmp_path / "train.jsonl", [split_row("a"), "\ufeff" + compact(split_row("b"))]))
    assert (len(list(data.cases())), [(finding.code, finding.line) for finding in faults(data)]) == (2, [("bom", 2)])
