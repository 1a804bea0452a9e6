import gzip
import json

import pytest

import kevui
from kevui import KevuiError, formats
from kevui.decision import new_id
from kevui.storage import sources
from kevui.workspace import playground
from kevui.workspace.changes import new_cases
from kevui.workspace.dataset import Dataset, lookup
from tests.support.rows import QUESTIONS, compact, edit, nested_row, split_row, write

A, B = compact(split_row("a")), compact(split_row("b"))
NOUL = {"q": QUESTIONS["refund"]}
FILES = {
    "lines": f"{A}\n{B}\n".encode(),
    "no final newline, CRLF and a BOM": f"\ufeff{A}\r\n{B}".encode(),
    "an unreadable last line": f"{A}\n{{oops".encode(),
    "an array": f"[\n  {A},\n  {B}\n]\n".encode(),
    "an empty array": b"[]\n",
    "empty": b"",
    "UTF-16": f"{A}\n".encode("utf-16"),
    "gzip": gzip.compress(f"{A}\n".encode()),
    "nested": compact(nested_row("a")).encode() + b"\n",
    "kev with string labels": compact({"state": "s", "questions": {"q": NOUL["q"] | {"label": "true"}}}).encode(),
    "kev prepared": compact(
        {"record_id": "a", "request": {"state": "s", "questions": NOUL}, "supervision": {}}
    ).encode(),
}


def keep(path, name="new", id=None, state="A new parcel\u2028in 東京."):
    gold = {"refund": {"false": 0, "true": 1}, "team": {"depot": 1}, "urgency": {"2": 1}}
    form = playground.from_request(compact(nested_row("x", state, gold=gold)))
    case = playground.read(form).case
    case = kevui.Case(name, case.state, case.questions, case.gold, {"site": "desk"}, "train")
    return new_cases.keep(Dataset(sources.locate(path)), "ada", case, id or new_id())


def ids(path, where=""):
    return [case.id for case in kevui.open(path, where=where).cases()]


@pytest.mark.parametrize("form", FILES)
def test_new_cases_are_saved_in_the_files_own_form_and_undone_to_the_byte(tmp_path, form):
    path = tmp_path / "train.jsonl"
    path.write_bytes(FILES[form])
    data, before = kevui.open(path), ids(path)
    codes = {finding.code for finding in data.check()}
    keep(path, "one"), keep(path, "two", state="Another.")
    data.label("one", "team", "billing")
    assert ids(path) == [*before, "one", "two"] and path.read_bytes() == FILES[form]
    assert len(data.save().written) == 3 and data.save().written == []

    (tmp_path / "copy").mkdir()
    (tmp_path / "copy" / path.name).write_bytes(path.read_bytes())
    written = kevui.open(tmp_path / "copy")
    assert ids(tmp_path / "copy") == [*before, "one", "two"] and written.case("one").gold["team"].top == "billing"
    assert {finding.code for finding in written.check()} <= codes | {"not-lines", "duplicate"}

    data.undo(), data.undo(), data.undo()
    assert ids(path) == before
    data.save()
    assert (gzip.decompress if form == "gzip" else bytes)(path.read_bytes()) == (
        f"{A}\n".encode() if form == "gzip" else FILES[form]
    )
    data.redo(), data.save()
    assert ids(path) == [*before, "one"]


@pytest.mark.parametrize("name", formats.FORMATS)
def test_a_new_case_takes_the_format_of_its_file(train, tmp_path, name):
    path = tmp_path / name / "train.jsonl"
    kevui.open(train).convert(path, name)
    data = kevui.open(path)
    before = data.stats()["decisions"]
    entries, _ = keep(path)
    assert data.stats()["decisions"] == before + 3 and len(entries) == (3 if name in ("dense", "options") else 1)
    data.save()
    assert all(formats.FORMATS[name].claims(json.loads(line)) for line in path.read_bytes().splitlines())
    assert data.stats()["labelled"] == before + 3 and [f for f in data.check() if f.severity == "error"] == []


def test_sending_twice_keeps_one_and_a_taken_id_is_refused(train):
    keep(train, id="0123456789abcdef"), keep(train, id="0123456789abcdef")
    assert ids(train, "東京 new is:pending site:desk") == ["new"] and len(kevui.open(train).history()) == 1
    for name in ("a", "new"):
        with pytest.raises(KevuiError, match="already has a case"):
            keep(train, name)


def test_undo_leaves_a_row_that_someone_has_reworded_and_a_lost_row_is_reported(train):
    data, original = kevui.open(train), train.read_bytes()
    keep(train), data.save()
    edit(train, "A new parcel", "Reworded")
    data.undo(), data.save()
    assert ids(train) == [*"abc", "new"]
    data.redo(), data.save()
    train.write_bytes(original)
    assert [(f.code, f.case) for f in data.check()] == [("changed-outside", "new")]
    data.undo(), data.redo(), data.save()
    assert b"A new parcel" in train.read_bytes()


def test_a_form_gives_back_the_request_that_it_was_made_from(tmp_path):
    odd = {
        "type": "choice",
        "instructions": {"ask": [1]},
        "criteria": {"z": None, "10": {"a": 2}, "2": "3"},
        "option_order": [2, 1, 0],
    }
    listed = {"type": "choice", "instructions": "?", "criteria": ["b", "a"]}
    request = {"state": {"10": 10**30, "2": "x"}, "questions": QUESTIONS | {"odd": odd, "listed": listed}}
    form = json.loads(json.dumps(playground.from_request(f"curl -d '{compact(request)}' host")))
    assert compact(json.loads(playground.read(form).request())) == compact(request)
    path = write(tmp_path / "train.jsonl", [nested_row("a")])
    assert playground.read(playground.from_case(kevui.open(path).case("a"))).case.gold["team"]["depot"] == 0.8


def test_each_malformed_question_is_explained_at_its_place():
    broken = {"a": {"type": "pick"}, "b": {"type": "choice", "instructions": "?"}, "c": QUESTIONS["refund"]}
    draft = playground.read(playground.from_request(compact({"state": "s", "questions": broken})))
    assert (
        draft.names == [None, None, "c"]
        and "pick" in draft.problems[0][0]
        and draft.problems[1:] == [["Add an option."], []]
    )
    assert [playground.read(example["form"]).problems for example in playground.examples()] == [[[], []]] * 3


def _entry(key):
    return {"type": "noul", "probabilities": {"false": 1.0 - key, "true": 0.0 + key}, "label": str(bool(key)).lower()}


NEIGHBOURS = {
    "`id` and no site": lambda id, key: (
        {"id": id, "workflow": "w", "state": '"s"', "questions": compact(NOUL), "gold": compact({"q": _entry(key)})}
    ),
    "id and gold under `_meta`": lambda id, key: (
        {"state": "s", "questions": NOUL, "_meta": {"id": id, "source": "x", "repo": "r", "gold": {"q": _entry(key)}}}
    ),
    "kev": lambda id, key: (
        {"state": "s", "questions": {"q": NOUL["q"] | {"label": bool(key)}}, "_meta": {"row": 7, "id": id}}
    ),
    "`expected` alone": lambda id, key: (
        {
            "id": id,
            "state": "s",
            "questions": NOUL | {"listed": {"type": "choice", "instructions": "?", "criteria": ["b", "a"]}},
            "expected": {"q": bool(key)},
            "tags": ["t"],
            "domain": "d",
        }
    ),
}


@pytest.mark.parametrize("row", NEIGHBOURS.values(), ids=NEIGHBOURS)
def test_a_new_row_is_shaped_like_its_neighbours(tmp_path, row):
    path = write(tmp_path / "train.jsonl", [row("a", 0)])
    dataset = Dataset(sources.locate(path))
    original = dataset.standing(lookup.find(dataset, "a")[0]).stored
    gold = {"q": kevui.Distribution({"false": 0, "true": 1})}
    for name, made_from in (("copy", original), ("fresh", None)):
        case = kevui.Case(name, "s", original.case.questions, gold, split="train")
        new_cases.keep(dataset, "ada", case, new_id(), made_from)
    kevui.open(path).save()
    first, copy, fresh = map(json.loads, path.read_bytes().splitlines())
    assert compact(copy) == compact(row("copy", 1))
    assert fresh.keys() <= first.keys() and kevui.open(path).case("fresh").gold == gold


@pytest.mark.parametrize(
    ("change", "problem"),
    [
        ({"extra": '{"option_order": [2, 0, 1]}'}, "`option_order`"),
        ({"extra": "[]"}, "Make it an object"),
        ({"options": [["false", ["", False], ""], ["true", ["", False], "0.3"]]}, "add up to 0.3"),
    ],
)
def test_a_form_that_would_be_kept_as_something_else_has_a_problem(change, problem):
    form = playground.from_request(compact({"state": "s", "questions": NOUL}))
    form["questions"][0] |= change
    assert problem in playground.read(form).problems[0][0]
