import random

import kevui
from kevui.analysis import likeness
from kevui.workspace.audit import tables
from tests.support.rows import GOLD, PUBLIC, QUESTIONS, copy_of, needs_public_data, nested_row, write

LONG = "The courier left my parcel in the rain on Tuesday and every one of the books inside it is ruined"


def found(path, **options):
    return [(f.code, f.case, f.twin, f.question) for f in kevui.open(path, **options).check() if f.twin]


def test_each_kind_of_twin_names_both_cases(tmp_path):
    train = [
        nested_row("a", {"x": 1, "y": "one"}),
        nested_row("copy", {"x": 1, "y": "one"}),
        nested_row("rival", {"x": 1, "y": "one"}, gold=GOLD | {"team": {"other": 1}}),
        nested_row("other question", {"x": 1, "y": "one"}, {"q": QUESTIONS["refund"] | {"instructions": "Late?"}}, {}),
        nested_row("long", LONG),
        nested_row("near", LONG.replace("Tuesday", "Friday").upper()),
        nested_row("reply", {"context": LONG + " again", "reply": "So sorry about that"}),
        nested_row("other reply", {"context": LONG + " again", "reply": "Not our fault"}),
        nested_row("東京", "東京の倉庫から荷物がまだ届いていません。調べてください。"),
        nested_row("大阪", "大阪の倉庫から荷物がまだ届いていません。調べてください。"),
    ]
    write(tmp_path / "data" / "train.jsonl", train)
    write(tmp_path / "data" / "test.jsonl", [nested_row("leaked", {"y": "one", "x": 1})])
    assert [its for its in found(tmp_path / "data") if its[2] != "long" or its[1] == "near"] == [
        ("duplicate", "copy", "a", None),
        ("conflicting-gold", "rival", "a", "team"),
        ("near-duplicate", "near", "long", None),
        ("near-duplicate", "大阪", "東京", None),
        ("leak", "leaked", "a", None),
        ("conflicting-gold", "leaked", "rival", "team"),
    ]
    assert ("leak", "leaked", "a", None) in found(tmp_path / "data", split="test")
    leaked = [case.id for case in kevui.open(tmp_path / "data", where="has:leak").cases()]
    assert leaked == ["a", "copy", "rival", "other question", "leaked"]


def test_letter_case_and_spacing_hide_no_leak_and_leaks_come_first(tmp_path):
    copies = [nested_row(f"copy-{n}", "Again.") for n in range(60)]
    write(tmp_path / "train.jsonl", [*copies, nested_row("a", LONG), nested_row("b", {"text": "Hi"})])
    test = [nested_row("lower", LONG.lower()), nested_row("upper", LONG.upper()), nested_row("space", {"text": "Hi "})]
    write(tmp_path / "test.jsonl", test)
    assert found(tmp_path / "test.jsonl") == [("near-duplicate", "upper", "lower", None)]
    assert found(tmp_path, split="test") == [
        ("leak", "lower", "a", None),
        ("leak", "upper", "a", None),
        ("leak", "space", "b", None),
    ]
    (twins,) = (sheet for sheet in tables.of(kevui.open(tmp_path).audit(), 3) if sheet.name == "twins")
    assert [row.cells[:2] for row in twins.rows] == [["leak", "lower"], ["leak", "upper"], ["leak", "space"]]


def test_rows_with_no_state_are_twins_only_if_they_ask_the_same(tmp_path):
    rows = [{"id": str(n), "question": text, "options": ["x", "y"], "label": 0} for n, text in enumerate("aba")]
    write(tmp_path / "train.jsonl", rows[:1]), write(tmp_path / "test.jsonl", rows[1:])
    assert found(tmp_path) == [("leak", "2", "0", None)]


def test_near_duplicates_are_found_among_many_with_few_comparisons(tmp_path, monkeypatch):
    rng, compare, compared = random.Random(0), likeness.likeness, []
    states = [[f"w{rng.randrange(3000)}" for _ in range(40)] for _ in range(2000)]
    states += [[*state[:20], "changed", *state[21:]] for state in states[:200]]
    monkeypatch.setattr(likeness, "likeness", lambda *pair: compared.append(1) or compare(*pair))
    path = write(tmp_path / "train.jsonl", [nested_row(str(n), " ".join(state)) for n, state in enumerate(states)])
    assert found(path) == [("near-duplicate", str(2000 + n), str(n), None) for n in range(200)] and len(compared) < 220


@needs_public_data
def test_the_four_leaks_in_sarcasm(tmp_path):
    for name in ("test", "validation"):
        copy_of(PUBLIC / "sarcasm" / f"{name}.jsonl", tmp_path)
    cases = {case.id: case for case in kevui.open(tmp_path).cases()}
    leaks = [(cases[case], cases[twin]) for code, case, twin, _ in found(tmp_path) if code == "leak"]
    assert len(leaks) == 4 and all(a.state == b.state and a.split != b.split for a, b in leaks)
