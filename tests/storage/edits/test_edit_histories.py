"""Short histories in which labels once went astray. `test_edit_rules.py` searches for such histories."""

import json

import pytest

import kevui
from kevui.app import inbox
from kevui.workspace.changes import actions
from tests.support import editable, rows
from tests.support.editable import by_letter, files_in, golds, label


def made(tmp_path, form="kev with no ids"):
    folder = editable.make(tmp_path / "data", form)
    return folder, editable.opened(folder, form)


def edit(folder, *arguments, where=""):
    kevui.open(folder, where=where).edit(*arguments, preview=False)
    return kevui.open(folder).history()[-1]["id"]


def check_out(folder, files):
    for name in files_in(folder):
        (folder / name).unlink()
    for name, content in files.items():
        (folder / name).write_bytes(content)


def test_an_edit_of_some_cases_leaves_the_labels_of_the_others_alone(tmp_path):
    folder, data = made(tmp_path)
    label(data, "a", "other")
    label(data, "b", "other")
    edit(folder, "remove-option", "question", "other", where='"Parcel b"')
    assert (golds(data)["a"], golds(data)["b"]) == ({"other": 1}, None)
    assert data.save().is_whole


@pytest.mark.parametrize("form", ["kev with no ids", "csv"])
def test_a_label_does_not_land_on_an_older_option_with_its_key(tmp_path, form):
    folder, data = made(tmp_path, form)
    renaming = edit(folder, "rename-option", "question", "billing", "payments")
    adding = edit(folder, "add-option", "question", "billing")
    label(data, "d", "billing")
    with pytest.raises(kevui.KevuiError, match="Another edit depends on it"):
        data.undo(renaming)

    data.undo(adding)
    data.undo(renaming)
    assert golds(data)["d"] is None
    (conflict,) = data.save().conflicts
    assert "no longer has the option" in conflict.message


def test_a_label_outlasts_the_undo_of_an_edit_from_before_its_option_was_added_again(tmp_path):
    folder, data = made(tmp_path)
    rewording = edit(folder, "reword", "question", "Who takes it?")
    edit(folder, "remove-option", "question", "other")
    edit(folder, "add-option", "question", "other")
    label(data, "a", "other")
    data.undo(rewording)
    assert golds(data)["a"] == {"other": 1}
    assert data.save().is_whole


def test_the_label_of_a_dropped_case_does_not_pass_to_one_that_is_then_given_its_state(tmp_path):
    folder, data = made(tmp_path)
    label(data, "d", "depot")
    edit(folder, "drop", where='"Parcel d"')
    edit(folder, "replace", "Parcel a.*", editable.state_of("d"))
    assert golds(data)["d"] == {"billing": 1}
    assert data.save().is_whole


def test_a_dropped_row_comes_back_though_another_has_taken_its_id_and_state(tmp_path):
    folder = tmp_path / "data"
    asked = ({"q": editable.QUESTION | {"instructions": text, "label": "depot"}} for text in ("Which?", "Whose?"))
    path = rows.write(folder / "train.jsonl", [{"id": "a", "state": "Late", "questions": its} for its in asked])
    first, data = path.read_bytes(), kevui.open(folder)
    edit(folder, "drop", where="case.ref:train.jsonl/a")
    data.save()
    assert len(list(data.cases())) == 1
    data.undo()
    assert data.save().is_whole
    assert path.read_bytes() == first


def test_a_waiting_label_of_a_copy_is_no_conflict_when_its_option_has_been_removed(tmp_path):
    folder, data = made(tmp_path)
    edit(folder, "replace", "Parcel [ab].*", "Parcel x")
    case = next(data._selection.standings())
    seen = actions.Seen.of(actions.token_of(case, "question"), (), case.case.gold["question"])
    action = inbox.Action("id", "correction", case.address, seen, "question", kevui.Distribution({"other": 1}))
    edit(folder, "remove-option", "question", "other")
    inbox.deliver(data._dataset, "bo", [action])
    assert not next(data.cases()).gold
    assert data.save().is_whole


def test_a_move_is_not_undone_under_an_edit_of_its_new_split(tmp_path):
    folder, data = made(tmp_path)
    moving = edit(folder, "move", "validation", where='"Parcel a"')
    edit(folder, "drop", where="split:validation")
    with pytest.raises(kevui.KevuiError, match="Another edit depends on it"):
        data.undo(moving)


def test_an_undo_is_refused_if_a_later_edit_would_then_number_copies_otherwise(tmp_path):
    folder, _ = made(tmp_path)
    first = edit(folder, "replace", r"Parcel a.*", "Late", where='"Parcel a"')
    edit(folder, "replace", r"Parcel b.*", "Late", where='"Parcel b"')
    with pytest.raises(kevui.KevuiError, match="Another edit depends on it"):
        kevui.open(folder).undo(first)


def test_a_copy_keeps_its_label_when_another_column_stops_being_a_question(tmp_path):
    folder, data = made(tmp_path, "csv")
    edit(folder, "drop", where="split:test")
    edit(folder, "replace", "Parcel [ab].*", "Parcel x")
    edit(folder, "add-questions", {"late": {"type": "noul", "instructions": "Is it late?"}})
    data.label(next(data.cases()).id, "late", "true")
    edit(folder, "remove-question", "question")
    assert [dict(case.gold["late"])["true"] for case in data.cases() if case.gold] == [1]
    assert data.save().is_whole


def test_a_split_can_be_made_again_before_its_undo_is_saved(tmp_path):
    folder, data = made(tmp_path)
    first = files_in(folder)
    edit(folder, "move", "validation", where='"Parcel a"')
    data.save()
    data = kevui.open(folder)
    data.undo()
    edit(folder, "move", "validation", where='"Parcel b"')
    assert data.save().is_whole
    assert list(by_letter(kevui.open(folder, split="validation"))) == ["b"]

    data.undo()
    assert data.save().is_whole
    assert (files_in(folder), data.check()) == (first, kevui.open(folder).check())


@pytest.mark.parametrize("form", ["flat", "csv"])
def test_a_table_is_read_as_before_once_its_first_split_is_empty(tmp_path, form):
    folder, data = made(tmp_path, form)
    first, before = files_in(folder), golds(data)
    edit(folder, "move", "validation", where="split:train")
    assert data.save().is_whole
    assert golds(data) == golds(kevui.open(folder)) == before

    data = kevui.open(folder)
    data.undo()
    assert golds(data) == before
    assert data.save().is_whole
    assert files_in(folder) == first


def test_a_column_keeps_its_options_when_its_last_label_is_dropped(tmp_path):
    folder, data = made(tmp_path, "csv")
    label(data, "d", "depot")
    edit(folder, "drop", where='-"Parcel d"')
    assert data.save().is_whole
    assert golds(kevui.open(folder)) == {"d": {"depot": 1}}
    assert set(by_letter(data)["d"].questions["question"].keys) == {"billing", "depot", "other"}


def test_the_label_of_a_dropped_case_does_not_bring_a_renamed_option_back(tmp_path):
    folder, data = made(tmp_path, "csv")
    label(data, "d", "depot")
    edit(folder, "drop", where='"Parcel d"')
    edit(folder, "rename-option", "question", "depot", "vans")
    assert set(by_letter(data)["a"].questions["question"].keys) == {"billing", "vans", "other"}


def test_an_option_that_a_save_has_taken_out_of_its_last_cell_can_be_renamed(tmp_path):
    folder, data = made(tmp_path, "csv")
    label(data, "a", "other")
    data.save()
    edit(folder, "rename-option", "question", "billing", "payments")
    assert set(by_letter(data)["a"].questions["question"].keys) == {"payments", "depot", "other"}


def test_a_column_remembers_an_option_that_a_case_in_a_split_that_has_gone_had(tmp_path):
    folder, data = made(tmp_path, "csv")
    edit(folder, "move", "validation", where='"Parcel a"')
    label(data, "a", "other")
    data.save()
    data.undo()
    data.undo()
    assert data.save().is_whole
    assert golds(data)["a"] == {"billing": 1}


@pytest.mark.parametrize("action", [("drop",), ("move", "validation")], ids=json.dumps)
def test_labels_are_found_in_files_that_lack_a_saved_edit_and_its_undo_brings_no_row_twice(tmp_path, action):
    folder, data = made(tmp_path)
    first = files_in(folder)
    label(data, "b", "billing")
    entry = edit(folder, *action, where='"Parcel b"')
    kevui.open(folder, where='"Parcel f"').save()
    check_out(folder, first)

    data = kevui.open(folder)
    assert golds(data)["b"] == {"billing": 1}
    data.undo(entry)
    data.undo()
    assert data.save().is_whole
    assert files_in(folder) == first


def test_a_label_that_was_saved_after_a_move_is_missed_in_files_that_lack_both(tmp_path):
    folder, data = made(tmp_path, "csv")
    first = files_in(folder)
    edit(folder, "move", "test", where='"Parcel b"')
    label(data, "b", "billing")
    data.save()
    check_out(folder, first)
    assert len(data.save().changed_outside) == 1
    data.reapply()
    assert golds(data)["b"] == {"billing": 1}


def test_a_label_holds_in_a_table_that_lacks_the_saved_removal_of_its_option(tmp_path):
    folder, data = made(tmp_path, "csv with settings")
    first = files_in(folder)
    label(data, "d", "billing")
    edit(folder, "remove-option", "question", "billing")
    kevui.open(folder, where='"Parcel f"').save()
    check_out(folder, first)
    assert golds(kevui.open(folder))["d"] == {"billing": 1}
