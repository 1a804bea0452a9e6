"""Mending findings: duplicates, leaks, dismissals, and the commands that `check` offers."""

import shlex

import pytest

import kevui
from kevui.errors import KevuiError
from tests.support.rows import GOLD, QUESTIONS, ROOT, copy_of, nested_row, write

LONG = "The courier left my parcel in the rain on Tuesday and every one of the books inside it is ruined"
NEAR = LONG.replace("Tuesday", "Friday")


def ids(path, **options):
    return [case.id for case in kevui.open(path, **options).cases()]


def codes(path):
    return [finding.code for finding in kevui.open(path).check()]


def test_one_of_each_set_of_copies_stays_and_no_work_goes_unsaid(tmp_path, cli):
    team, refund = ({name: GOLD[name]} for name in ("team", "refund"))
    rows = [nested_row(f"{state}{n}", state) for state in ("plain", "worked", "noted") for n in (1, 2, 3)]
    rows += [nested_row("bare", "Labelled later.", gold={}), nested_row("labelled", "Labelled later.")]
    rows += [nested_row("half", "Halves.", gold=team), nested_row("other-half", "Halves.", gold=refund)]
    rows += [nested_row("one", "Rivals."), nested_row("rival", "Rivals.", gold={"team": {"other": 1}})]
    path = write(tmp_path / "train.jsonl", rows)
    original = path.read_bytes()
    for case, note in (("worked3", None), ("noted1", "Checked."), ("noted2", "Ask the depot.")):
        kevui.open(path).label(case, "refund", "false", note=note)
    assert ids(path, where="is:copy plain") == ["plain2", "plain3"]
    shown = cli("edit", path, "drop-duplicates")
    assert (shown.lines[0]["action"], shown.lines[0]["cases"], len(ids(path))) == ("drop-duplicates", 7, 15)
    assert all(said in shown.err for said in ("lacks: other-half.", "lacks: noted2.", "conflicting gold stay: 1."))
    cli("edit", path, "drop-duplicates", "--yes"), cli("save", path)
    assert ids(path) == ["plain1", "worked3", "noted1", "labelled", "half", "other-half", "one", "rival"]
    assert "other-half" in (again := cli("edit", path, "drop-duplicates")).err and again.code == 2
    cli("undo", path), cli("save", path)
    assert path.read_bytes() == original


def test_a_label_on_the_later_of_two_rows_with_no_id_stays(tmp_path):
    (path := tmp_path / "a.csv").write_text("text,label\nLate,\nLid,fault\nLate,\nBill,charge\nLid,fault\n")
    data = kevui.open(path, label_column="label")
    data.label([case.id for case in data.cases()][2], "label", "fault")
    data.edit("drop-duplicates", preview=False), data.save()
    assert path.read_text() == "text,label\nLid,fault\nLate,fault\nBill,charge\n"


def test_the_rows_of_two_annotators_who_agree_are_no_copies_to_drop(tmp_path, cli):
    path = copy_of(ROOT / "tests" / "fixtures" / "tables" / "two-annotators.csv", tmp_path)
    result = cli("edit", path, "drop-duplicates", "--yes")
    assert result.code == 2 and "lacks: 11#2." in result.err and mend(cli, path) == []


def test_dropping_what_has_a_duplicate_says_that_no_copy_would_be_left(tmp_path, cli):
    path = write(tmp_path / "train.jsonl", [nested_row(id, "Again.") for id in "abc"])
    assert "No copy would be left of 1 set" in cli("edit", path, "drop", "--where", "has:duplicate").err
    assert "No copy" not in cli("edit", path, "drop", "--where", "is:copy", "--yes").err and ids(path) == ["a"]


@pytest.mark.parametrize("words", [["drop-leaks", "test"], ["drop", "--where", "has:leak", "--split", "test"]])
def test_every_leak_leaves_the_chosen_split_with_its_copies_and_other_spellings(tmp_path, cli, words):
    write(tmp_path / "train.jsonl", [nested_row("a", "Late.")])
    write(tmp_path / "validation.jsonl", [nested_row("b", "Lid.")])
    test = {"leak": "Late.", "copy": "Late.", "loud": "LID.", "own": "Bill."}
    write(tmp_path / "test.jsonl", [nested_row(*its) for its in test.items()])
    cli("label", tmp_path, "loud", "team", "other")
    result = cli("edit", tmp_path, *words, "--yes")
    assert ids(tmp_path) == ["a", "b", "own"] and codes(tmp_path) == [] and "No copy" not in result.err
    assert words[0] == "drop" or "their twins lack: loud." in result.err
    assert cli("edit", tmp_path, "drop-leaks", "test").code == 2


def test_a_dismissal_holds_through_edits_for_as_long_as_both_states_do(tmp_path):
    (folder := tmp_path / "data").mkdir()
    (folder / "train.csv").write_text(f"text,label\n{LONG},a\n{NEAR},b\nLid,a\nBill,c\nLate,a\n")
    data = kevui.open(folder, label_column="label")
    assert len(data.dismiss()) == 1 and codes(folder) == ["near-duplicate"]
    data.dismiss(preview=False, note="Another day.")
    entry = data.history()[-1]
    assert codes(folder) == ids(folder, where="has:near-duplicate") == data.diff() == []
    with pytest.raises(KevuiError, match="dismissed already"):
        data.dismiss()
    data.edit("rename-option", "label", "a", "z", preview=False)
    kevui.open(folder, where="Friday").edit("move", "test", preview=False)
    data.save()
    assert "near-duplicate" not in codes(folder)
    data.edit("replace", "Friday", "Monday", preview=False)
    assert "near-duplicate" in codes(folder)
    data.undo()
    assert "near-duplicate" not in codes(folder)
    data.undo(entry["id"])
    assert "near-duplicate" in codes(folder)


def mend(cli, path, *options):
    """Runs the first command that `check` offers, until it offers none. Returns the codes that had one."""
    mended = []
    while offers := [its for its in cli("check", path, *options).lines if ": kevui " in its["message"]]:
        name, *words = shlex.split(offers[0]["message"].partition(": kevui ")[2])
        assert cli(name, "--yes", *words).code == 0 and len(mended) < 9
        mended.append(offers[0]["code"])
    return mended


def test_the_commands_in_findings_run_as_they_stand_and_mend_them(tmp_path, cli):
    unworded = {name: QUESTIONS | {name: QUESTIONS[name] | {"instructions": ""}} for name in ("team", "refund")}
    rows = [nested_row("a", LONG), nested_row("-it's $near", NEAR), nested_row("copy", LONG), nested_row("blank", " ")]
    rows += [nested_row("leak", "Lid."), *(nested_row(name, name, asked) for name, asked in unworded.items())]
    folder = write(tmp_path / "my data" / "train.jsonl", rows).parent
    write(folder / "test.jsonl", [nested_row("z", "Lid.")])
    assert mend(cli, folder) == ["no-state", *["no-instructions"] * 2, "near-duplicate", "duplicate", "leak"]
    assert codes(folder) == [] and ids(folder) == ["a", "-it's $near", "team", "refund", "z"]
    assert kevui.open(folder).case("refund").questions["team"].instructions == QUESTIONS["team"]["instructions"]

    (path := tmp_path / "a.csv").write_text("body,kind\nOne,late\nTwo,Late\nThree,lid\nFour,N/A\nFive,bill\n")
    columns = ("--text-column", "body", "--label-column", "kind")
    assert mend(cli, path, *columns) == ["alike-labels", "label-form"]
    cli("save", path, *columns)
    assert path.read_text() == "body,kind\nOne,late\nTwo,late\nThree,lid\nFour,\nFive,bill\n"
