"""Each edit in each format: labels follow it, a save writes what was shown, and an undo brings back every byte."""

import shutil

import pytest
from hypothesis import settings

import kevui
from tests.support import editable
from tests.support.editable import FORMS, TABLES, by_letter, files_in, golds, label

ONE_QUESTION = ("options/", "dense/")
LATE = {"late": {"type": "noul", "instructions": "Is it late?"}}


def rekeyed(before, old, new):
    def moved(gold):
        weights = {}
        for key, p in gold.items():
            if (key := new if key == old else key) is not None:
                weights[key] = weights.get(key, 0) + p
        return {key: round(p / sum(weights.values()), 4) for key, p in weights.items()} or None

    return {letter: gold and moved(gold) for letter, gold in before.items()}


EDITS = {
    "rename": (["rename-option", "question", "billing", "payments"], "", lambda g: rekeyed(g, "billing", "payments")),
    "merge": (["merge-options", "question", "billing", "other"], "", lambda g: rekeyed(g, "billing", "other")),
    "remove": (["remove-option", "question", "billing"], "", lambda g: rekeyed(g, "billing", None)),
    "add": (["add-option", "question", "legal"], "", dict),
    "reword": (["reword", "question", "Who takes it?"], "", dict),
    "questions": (["add-questions", LATE], "", dict),
    "replace": (["replace", r"555-\d+", "[phone]"], "", dict),
    "drop": (["drop"], '"Parcel a"', lambda g: {k: v for k, v in g.items() if k != "a"}),
    "move": (["move", "test"], '"Parcel b"', dict),
    "move to a new split": (["move", "validation"], '-"Parcel a" split:train', dict),
}


def is_tried(n, form):
    """A seeded run takes every other edit in each form, and other ones in the next form."""
    return not settings().derandomize or (n + FORMS.index(form)) % 2 == 0


def seen(data):
    cases = by_letter(data).items()
    return golds(data), {letter: (case.state, case.split, case.questions) for letter, case in cases}


@pytest.mark.parametrize("form", FORMS)
def test_labels_follow_each_edit_and_an_undo_restores_the_bytes(tmp_path, form):
    for n, (name, (arguments, where, expected)) in enumerate(EDITS.items()):
        if (name == "questions" and form in ONE_QUESTION) or not is_tried(n, form):
            continue
        folder = editable.make(tmp_path / f"data{n}", form)
        data = editable.opened(folder, form)
        first, original = files_in(folder), seen(data)
        label(data, "b", "billing")
        data.save()
        label(data, "d", "billing")
        before = golds(data)

        editable.opened(folder, form, where=where).edit(*arguments, preview=False)
        assert golds(data) == expected(before), name
        label(data, "e", "depot")
        shown = seen(data)
        assert shown != original
        report = data.save()
        assert (report.conflicts, report.changed_outside, len(report.edits)) == ([], [], 1), name

        bare = shutil.copytree(folder, tmp_path / f"bare{n}", ignore=shutil.ignore_patterns(".kevui"))
        assert seen(data) == shown, name
        assert golds(editable.opened(bare, form)) == shown[0], name

        data = editable.opened(folder, form)
        data.undo()
        data.undo()
        assert golds(data) == before, name
        if n % 4 < 2:
            assert data.save().is_whole, name
        data.undo()
        data.undo()
        assert data.save().is_whole, name
        assert files_in(folder) == first, name

        for _ in range(4):
            data.redo()
        assert data.save().is_whole, name
        assert golds(data) == shown[0], name


@pytest.mark.parametrize("form", FORMS)
def test_a_rename_changes_only_that_name(tmp_path, form):
    folder = editable.make(tmp_path / "data", form)
    data, before = editable.opened(folder, form), files_in(folder)
    summary = data.edit("rename-option", "question", "depot", "vans")
    assert (summary["action"], summary["cases"], summary["decisions"]) == ("rename-option", 6, 6)
    assert data.history() == []

    data.edit("rename-option", "question", "depot", "vans", preview=False)
    assert files_in(folder) == before
    assert [entry["kind"] for entry in data.history()] == ["edit"]
    data.save()
    after = files_in(folder)
    for name in (name for name in before if name.startswith(("train", "test")) and form != "gzip"):
        assert after[name] == before[name].replace(b"depot", b"vans")


@pytest.mark.parametrize("form", [form for form in FORMS if form not in ONE_QUESTION])
def test_a_removed_question_takes_its_labels_along_and_brings_them_back(tmp_path, form):
    folder = editable.make(tmp_path / "data", form)
    data = editable.opened(folder, form)
    data.edit("add-questions", LATE, preview=False)
    data.save()
    label(data, "d", "billing")
    before, files = golds(data), files_in(folder)

    data.edit("remove-question", "question", preview=False)
    assert {tuple(case.questions) for case in data.cases()} == {("late",)}
    assert data.save().is_whole
    assert form in TABLES or b"billing" not in files_in(folder)[min(files)]

    data.undo()
    assert golds(data) == before
    data.undo()
    assert data.save().is_whole
    assert files_in(folder) == files


@pytest.mark.parametrize("form", ONE_QUESTION)
def test_a_format_that_cannot_hold_an_edit_refuses_it(tmp_path, form):
    data = editable.opened(editable.make(tmp_path / "data", form), form)
    with pytest.raises(kevui.KevuiError, match="holds one question"):
        data.edit("add-questions", LATE)
    with pytest.raises(kevui.KevuiError, match="no question left"):
        data.edit("remove-question", "question", preview=False)
    assert data.history() == []
