"""Outside edits and conflicts."""

import re
import shutil
from dataclasses import replace
from functools import partial

import pytest

import kevui
from kevui.app import inbox
from kevui.workspace.changes import actions, new_cases
from kevui.workspace.dataset import lookup
from tests.support.rows import GOLD, QUESTIONS, edit, gold_on_file, nested_row, read, split_row, write

OTHER_GOLD = GOLD | {"team": {"billing": 0.5, "depot": 0.5, "other": 0}}


def codes(data):
    return [(finding.code, finding.case) for finding in data.check()]


def test_a_correction_follows_its_case_to_another_line(train):
    data = kevui.open(train)
    data.label("b", "team", "other")
    write(train, [split_row(id) for id in ("new", "c", "a", "b")])
    assert [written.case for written in data.save().written] == ["b"]
    assert [gold_on_file(train, id, "team")["other"] for id in ("new", "c", "a", "b")] == [0, 0, 0, 1]


def test_a_row_with_no_id_is_found_by_its_content_and_occurrence(tmp_path):
    def rows(*states):
        return [{k: v for k, v in nested_row("", state).items() if k != "case_id"} for state in states]

    path = write(tmp_path / "train.jsonl", rows("twin", "other", "twin"))
    kevui.open(path).label("line-3", "team", "other")
    write(path, rows("inserted", "twin", "other", "twin"))
    kevui.open(path).save()
    assert [case.gold["team"].top for case in kevui.open(path).cases()] == ["depot", "depot", "depot", "other"]


def test_corrections_follow_a_renamed_split(tmp_path):
    path = write(tmp_path / "val.jsonl", [split_row("a")])
    kevui.open(tmp_path).label("a", "team", "other")
    renamed = path.rename(tmp_path / "validation.jsonl")
    kevui.open(tmp_path).save()
    assert gold_on_file(renamed, "a", "team")["other"] == 1


@pytest.mark.parametrize(
    "changed",
    [
        [split_row("a", "another state")],
        [split_row("a") | {"questions": split_row("a")["questions"].replace("takes this", "caused this")}],
        [split_row("a", gold=OTHER_GOLD)],
        [],
    ],
    ids=["state", "question", "gold", "row gone"],
)
def test_a_change_under_a_pending_correction_is_a_conflict_and_the_rest_is_written(train, cli, changed):
    for case in "ab":
        cli("label", train, case, "team", "other")
    write(train, [*changed, split_row("b")])
    first_line = train.read_bytes().split(b"\n")[0]
    result = cli("save", train)
    assert (result.code, [line["case"] for line in result.lines]) == (1, ["b"])
    assert "conflict" in result.err and "ada chose other" in result.err
    assert not changed or train.read_bytes().startswith(first_line)

    write(train, [split_row("a")])  # It was never dropped, so it applies again once its case is back.
    assert cli("save", train).code == 0
    assert gold_on_file(train, "a", "team")["other"] == 1


def test_labelling_again_settles_a_conflict_and_undo_brings_it_back(train):
    data = kevui.open(train)
    data.label("a", "team", "other")
    write(train, [split_row("a", gold=OTHER_GOLD)])
    outside = train.read_bytes()
    assert data.case("a").gold["team"] == OTHER_GOLD["team"]
    data.label("a", "team", "billing")
    assert codes(data) == []
    data.undo()
    assert codes(data) == [("conflict", "a")]
    data.redo(), data.save()
    assert gold_on_file(train, "a", "team")["billing"] == 1
    data.undo(), data.save()
    assert (train.read_bytes(), codes(data)) == (outside, [("conflict", "a")])


def test_after_a_save_the_file_wins(train):
    data = kevui.open(train)
    data.label("a", "team", "other")
    data.save()
    write(train, [split_row("a")])
    assert data.case("a").gold["team"].top == "depot"
    report = data.save()
    assert (report.written, report.conflicts, [its.case for its in report.changed_outside]) == ([], [], ["a"])
    assert codes(data) == [("changed-outside", "a")]
    data.label("a", "team", "other")
    assert len(data.save().written) == 1


def test_an_undo_keeps_a_note_that_was_added_outside(tmp_path):
    path = write(tmp_path / "train.jsonl", [nested_row("a")])
    data = kevui.open(path)
    data.label("a", "team", "other")
    data.save()
    edit(path, '"other":1.0}', '"other":1.0},"note":"checked"')
    data.undo(), data.save()
    assert gold_on_file(path, "a", "team") == GOLD["team"]
    assert '"note":"checked"' in path.read_text(encoding="utf-8")


@pytest.mark.parametrize(("value", "expected"), [("billing", [("conflict", "a")]), ("other", [])])
def test_corrections_made_apart_conflict_only_if_they_differ(train, tmp_path, value, expected):
    elsewhere = shutil.copytree(train.parent, tmp_path / "elsewhere")
    kevui.open(train).label("a", "team", "other")
    kevui.open(elsewhere, author="bo").label("a", "team", value)
    shutil.copytree(elsewhere / ".kevui", train.parent / ".kevui", dirs_exist_ok=True)
    assert codes(kevui.open(train)) == expected
    assert len(kevui.open(train).save().written) == (0 if expected else 1)


def test_order_comes_from_links_whatever_the_clocks_say(train):
    kevui.open(train).label("a", "team", "other")
    kevui.open(train, author="bo").label("a", "team", "billing")
    (journal,) = train.parent.glob(".kevui/journal/bo@*")
    edit(journal, '"time":"20', '"time":"19')
    assert (kevui.open(train).case("a").gold["team"].top, codes(kevui.open(train))) == ("billing", [])


def test_corrections_of_a_split_that_has_left_its_folder_are_conflicts(train, tmp_path):
    test = write(train.with_name("test.jsonl"), [split_row("t")])
    running = kevui.open(train.parent)
    running.label("t", "team", "other")
    away = test.rename(tmp_path / "away.jsonl")
    for data in (running, kevui.open(train.parent)):
        assert [conflict.case for conflict in data.save().conflicts] == ["t"]
        assert ("conflict", "t") in codes(data) and len(data.history()) == 1
    assert codes(kevui.open(train)) == []
    away.rename(test)
    assert len(kevui.open(train.parent).save().written) == 1


def put_gold(path, key):
    write(path, [nested_row("a", gold={"team": {key: 1}})])


def top_on_file(path, case="a"):
    weights = gold_on_file(path, case, "team")
    return max(weights, key=weights.get)


def merge(into, other):
    shutil.copytree(other / ".kevui", into / ".kevui", dirs_exist_ok=True)


@pytest.mark.parametrize("labels", [["depot"], ["other", "depot"]])
def test_undo_never_writes_over_an_outside_edit(tmp_path, labels):
    put_gold(path := tmp_path / "train.jsonl", "depot")
    data = kevui.open(path)
    for key in labels:
        data.label("a", "team", key)
    put_gold(path, "billing")
    data.undo(), data.save()
    assert top_on_file(path) == "billing"


def test_a_slip_and_its_undo_leave_a_conflict_with_someone_else(train, tmp_path):
    elsewhere, data = shutil.copytree(train.parent, tmp_path / "elsewhere"), kevui.open(train)
    data.label("a", "team", "other"), data.label("a", "team", "depot"), data.undo()
    kevui.open(elsewhere, author="bo").label("a", "team", "billing")
    merge(train.parent, elsewhere)
    assert [finding.code for finding in data.save().conflicts] == ["conflict"] and top_on_file(train) == "depot"


def test_undoing_ones_own_correction_leaves_the_same_one_by_someone_else(train, tmp_path):
    elsewhere, data = shutil.copytree(train.parent, tmp_path / "elsewhere"), kevui.open(train)
    data.label("a", "team", "other"), kevui.open(elsewhere, author="bo").label("a", "team", "other")
    merge(train.parent, elsewhere)
    data.label("a", "team", "billing"), data.undo(), data.undo()
    assert data.case("a").gold["team"].top == "other"


def test_a_checkout_shows_as_changed_outside_after_a_slip_and_its_undo(train):
    data, original = kevui.open(train), train.read_bytes()
    data.label("a", "team", "other"), data.save(), data.label("a", "team", "billing"), data.undo()
    train.write_bytes(original)
    assert codes(data) == [("changed-outside", "a")]


def kev_row(id, state, label):
    return {"state": state, "questions": {"team": QUESTIONS["team"] | {"label": label}}} | ({"id": id} if id else {})


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ([("a", "One.", "depot")], [("a", "Another.", "other")]),
        ([("a", "One.", "depot"), ("a", "Another.", "other")], [("a", "Another.", "other"), ("a", "One.", "other")]),
        ([(None, "One.", "depot"), (None, "One.", "other")], [(None, "One.", "other")]),
    ],
    ids=["regenerated", "rows with one id swapped", "one of two copies deleted"],
)
def test_undo_leaves_alone_a_case_that_has_taken_the_place_of_the_corrected_one(tmp_path, before, after):
    data = kevui.open(path := write(tmp_path / "train.jsonl", [kev_row(*its) for its in before]))
    data.label(next(data.cases()).id, "team", "other"), data.save()
    outside = write(path, [kev_row(*its) for its in after]).read_bytes()
    assert data.undo() and data.save().written == [] and path.read_bytes() == outside


def test_an_undo_that_a_rewording_keeps_from_being_saved_is_reported(train):
    data = kevui.open(train)
    data.label("a", "team", "other"), data.save(), data.undo()
    edit(train, "Parcel a", "The parcel a")
    assert [its.case for its in data.save().changed_outside] == ["a"] and top_on_file(train) == "other"


def test_saved_work_that_a_merge_left_out_is_named_by_save_and_applied_again_at_once(train, tmp_path, cli):
    elsewhere = shutil.copytree(train.parent, tmp_path / "elsewhere")
    ada, bo = kevui.open(train), kevui.open(elsewhere, author="bo")
    ada.label("a", "team", "other"), ada.save()
    bo.label("b", "team", "billing"), bo.label("c", "team", "billing")
    new_cases.keep(bo._dataset, "bo", replace(bo.case("a"), id="new", state="A new parcel."), "a-new-case"), bo.save()
    merge(train.parent, elsewhere)
    edit(train, "Parcel c", "Quite another parcel")
    merged, said = train.read_bytes(), cli("save", train)
    assert said.code == 0 and "no longer in the file: 3" in said.err and f"kevui reapply {train} --yes" in said.err

    shown = cli("reapply", train)
    assert [line["case"] for line in shown.lines] == ["b", "new"] and "1 left as they are" in shown.err
    assert cli("save", train).lines == []
    cli("reapply", train, "--yes"), cli("save", train)
    assert [top_on_file(train, id) for id in ("a", "b", "c", "new")] == ["other", "billing", "depot", "depot"]
    cli("undo", train), cli("save", train)
    assert train.read_bytes() == merged


def test_one_case_of_a_bulk_action_is_settled_alone_as_the_notice_says(train, cli):
    data = kevui.open(train)
    data.relabel("team", "other")
    write(train, [split_row(id) for id in "ac"])
    notice = cli("save", train).err
    assert "kevui undo PATH ENTRY --only" in notice
    assert cli("undo", train, re.search(r"\(entry (\w+)\)", notice)[1], "--only").code == 0
    assert codes(data) == [] and [case.gold["team"].top for case in data.cases()] == ["other"] * 2
    assert cli("undo", train).err == "Undid 2 corrections.\n" and len(data.redo()) == 2 and codes(data) == []


@pytest.mark.parametrize("question", ["team", None], ids=["one gold", "the whole case"])
@pytest.mark.parametrize("order", [1, -1], ids=["confirmed first", "corrected first"])
def test_a_confirmation_and_a_correction_that_had_not_seen_each_other_conflict(train, question, order):
    data = kevui.open(train)
    case = lookup.only(data._dataset, "a", None)
    golds, hard = case.case.gold, case.case.gold["team"].hardened()

    def send(author, kind, question, **more):
        seen = actions.Seen((), case.case.fingerprint(question), golds.get(question))
        inbox.deliver(data._dataset, author, [inbox.Action(author * 4, kind, case.address, seen, question, **more)])

    confirm = partial(send, "bo", "confirmation", question, gold=golds.get(question), shown=golds)
    for deed in [confirm, partial(send, "cy", "correction", "team", gold=hard)][::order]:
        deed()
    assert codes(data) == [("conflict", "a")] and data.save().written == []
    data.label("a", "team", "depot")
    assert codes(data) == [] and len(data.save().written) == 1


@pytest.mark.parametrize(("label", "ties"), [(2, 0), (0, 1), (None, 1)])
def test_a_tie_never_changes_a_row_that_holds_one_label(tmp_path, label, ties):
    row = {"id": "a", "state": "s", "question": "Which?", "options": ["x", "y", "z"]}
    path = write(tmp_path / "train.jsonl", [row if label is None else row | {"label": label}])
    data, original = kevui.open(path, format="options"), path.read_bytes()
    data.label("a", "question", {"1": 1, "2": 1})
    assert len(data.save().ties) == len(data.save().ties) == ties and path.read_bytes() == original
    assert data.case("a").gold["question"].tops == ("1", "2")
    data.label("a", "question", "1"), data.label("a", "question", {"0": 1, "1": 1, "2": 1})
    assert [str(its.new) for its in data.save().written] == ["1"]


def test_undone_gold_that_a_merge_brings_back_is_reported_and_taken_out_again(train):
    data = kevui.open(train)
    data.label("a", "team", "other"), data.save()
    theirs = train.read_bytes()
    data.undo(), data.save()
    train.write_bytes(theirs)
    assert [its.case for its in data.save().changed_outside] == ["a"]
    data.reapply(), data.save()
    assert gold_on_file(train, "a", "team") == GOLD["team"] and codes(data) == []


def keep(data, author, state):
    return new_cases.keep(data._dataset, author, replace(data.case("a"), id="new", state=state), author * 4)[0][0]


@pytest.mark.parametrize("taker", ["a row by hand", "another new case"])
def test_a_new_case_whose_id_is_taken_is_a_conflict_and_is_written_once_the_id_is_free(train, tmp_path, taker):
    elsewhere, data, original = shutil.copytree(train.parent, tmp_path / "there"), kevui.open(train), train.read_bytes()
    keep(data, "ada", "Mine.")
    if taker == "a row by hand":
        write(train, [split_row(id) for id in ("a", "b", "c", "new")])
    else:
        bo = kevui.open(elsewhere, author="bo")
        bo.label("b", "team", "other"), keep(bo, "bo", "Theirs.")
        merge(train.parent, elsewhere)
    for _ in range(2):
        assert [its.case for its in data.save().conflicts] == ["new"] and ("conflict", "new") in codes(data)
    train.write_bytes(original) if taker == "a row by hand" else kevui.open(train, author="bo").undo()
    data.save(), data.save()
    assert "Mine." in train.read_text() and codes(data) == []


@pytest.mark.parametrize("change", ["a field", "its gold", "a correction"])
def test_undoing_a_new_case_leaves_a_row_that_has_others_work(train, cli, change):
    data = kevui.open(train)
    keep(data, "ada", "Mine."), data.save()
    if change == "a correction":
        kevui.open(train, author="bo").label("new", "team", "other")
    else:
        *rows, new = read(train)
        write(
            train,
            [
                *rows,
                new | ({"checked": True} if change == "a field" else {"gold": split_row("", gold=OTHER_GOLD)["gold"]}),
            ],
        )
    assert "Its row stays" in cli("undo", train).err
    assert data.save().conflicts == [] and "Mine." in train.read_text()


def test_a_lost_new_case_comes_back_with_its_corrections(train):
    data, original = kevui.open(train), train.read_bytes()
    keep(data, "ada", "Mine."), data.save(), data.label("new", "team", "other"), data.save()
    train.write_bytes(original)
    data.reapply(), data.save()
    assert top_on_file(train, "new") == "other" and codes(data) == []


def test_a_member_that_one_save_removed_and_another_added_goes_back_to_its_place(tmp_path):
    question = {"target": GOLD["team"], **QUESTIONS["team"], "label": "depot"}
    path = write(tmp_path / "train.jsonl", [{"id": "a", "state": "s", "questions": {"team": question}}])
    data, original = kevui.open(path), path.read_bytes()
    for gold in ("other", {"billing": 1, "other": 2}):
        data.label("a", "team", gold), data.save()
    data.undo(), data.undo(), data.save()
    assert path.read_bytes() == original
