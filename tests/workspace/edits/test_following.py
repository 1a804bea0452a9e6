"""Everything that people have said about a case follows it through edits, kevui's own and those from outside."""

import json
import shutil

import pytest

import kevui
from kevui.app import inbox
from kevui.decision import Distribution, new_id
from kevui.workspace import query
from kevui.workspace.changes import actions
from tests.support import editable, rows
from tests.support.editable import by_letter, files_in, golds, label
from tests.support.rows import ROOT

SOME_FORMS = ["laya/split", "kev with no ids", "csv"]


def standing(data, letter):
    dataset = data._dataset
    dataset.refresh()
    return next(its for its in dataset.standings(query.select(dataset)) if its.case.state.split()[1] == letter)


def on_screen(data, letter, kind, key=None, **fields):
    """An action as a page makes it from what it shows now."""
    case, question = standing(data, letter), "question" if key else None
    heads, base = case.decisions["question"].head_ids, case.stored.case.gold.get("question")
    seen = actions.Seen.of(actions.token_of(case, question), heads, base)
    gold = key and Distribution.hard(case.case.questions["question"].keys, key)
    return inbox.Action(new_id(), kind, case.address, seen, question, gold, **fields)


def found(folder, where):
    return "".join(by_letter(kevui.open(folder, where=where)))


def rewrite(path, change):
    """An outside edit, by a script."""
    made = [json.loads(line) for line in path.read_text().splitlines()]
    for row in made:
        change(row)
    rows.write(path, made)


@pytest.mark.parametrize("form", SOME_FORMS)
def test_answers_flags_notes_and_confirmations_follow(tmp_path, form):
    folder = editable.make(tmp_path / "data", form)
    data = editable.opened(folder, form)
    said = [("answer", "billing", {}), ("confirmation", "billing", {}), ("flag", None, {"flagged": True})]
    for kind, key, fields in [*said, ("note", None, {"note": "Rang twice"})]:
        inbox.deliver(data._dataset, "bo", [on_screen(data, "a", kind, key, **fields)])

    data.edit("merge-options", "question", "billing", "other", preview=False)
    data.edit("replace", r"555-\d+", "[phone]", preview=False)
    kevui.open(folder, where="is:flagged").edit("move", "test", preview=False)
    for _ in range(2):
        case = standing(kevui.open(folder), "a")
        assert (case.case.split, case.flagged, case.is_settled("question")) == ("test", True, True)
        assert {key: count for key, count in case.votes("question").items() if count} == {"other": 1}
        assert found(folder, '"rang twice"') == "a"
        assert data.save().is_whole


@pytest.mark.parametrize("form", SOME_FORMS)
@pytest.mark.parametrize("is_saved", [False, True])
def test_a_waiting_answer_to_a_renamed_option_lands(tmp_path, form, is_saved):
    folder = editable.make(tmp_path / "data", form)
    data = editable.opened(folder, form)
    waiting = [on_screen(data, "b", "correction", "billing"), on_screen(data, "a", "confirmation", "billing")]
    waiting += [on_screen(data, "e", "answer", "billing"), on_screen(data, "d", "correction", "billing")]
    data.edit("rename-option", "question", "billing", "payments", preview=False)
    kevui.open(folder, where='"Parcel b"').edit("move", "test", preview=False)
    kevui.open(folder, where='"Parcel d"').edit("drop", preview=False)
    if is_saved:
        data.save()

    inbox.deliver(data._dataset, "bo", waiting)
    assert golds(data)["b"] == {"payments": 1}
    assert standing(data, "a").is_settled("question") and not standing(data, "a").decisions["question"].is_corrected
    assert standing(data, "e").answers["question"]["bo"].answer.top == "payments"
    assert data.save().is_whole
    data.undo()
    assert golds(data)["d"] == {"payments": 1}


def test_votes_in_a_row_follow_and_an_old_spelling_stays(tmp_path):
    entry = {
        "probabilities": {"billing": 1, "depot": 3, "other": 0},
        "label": "depot",
        "votes": {"depot": 3, "billing": 1},
    }
    train = rows.write(tmp_path / "train.jsonl", [rows.nested_row("a") | {"gold": {"team": entry}}])
    data = kevui.open(train)
    data.edit("merge-options", "team", "depot", "billing", preview=False)
    data.save()
    merged = {"probabilities": {"billing": 4, "other": 0}, "label": "billing", "votes": {"billing": 4}}
    assert rows.read(train)[0]["gold"]["team"] == merged


@pytest.mark.parametrize(
    "style", ["laya/split", "laya/expected", "kev/native", "kev/prepared", "dense/", "candidates/"]
)
def test_a_scores_levels_are_numbered_anew(tmp_path, style):
    make, format = editable.STYLES[style], style.partition("/")[0]
    asked = rows.QUESTIONS["urgency"]
    train = rows.write(
        tmp_path / "train.jsonl",
        [make(id, asked, w) for id, w in zip("abc", ([1, 0, 0], [0, 0, 1], None), strict=True)],
    )
    data, first = kevui.open(train, format=format), train.read_bytes()
    data.label("c", "question", 1)
    data.edit("merge-options", "question", "0", "1", preview=False)
    data.edit("add-option", "question", "now", preview=False)
    assert data.save().is_whole and rows.faults(data) == []
    assert [dict(case.gold["question"]) for case in data.cases()] == [
        {"0": 1, "1": 0, "2": 0},
        {"0": 0, "1": 1, "2": 0},
        {"0": 1, "1": 0, "2": 0},
    ]
    for _ in range(3):
        data.undo()
    assert data.save().is_whole and train.read_bytes() == first


@pytest.mark.parametrize("form", SOME_FORMS)
def test_one_search_lists_what_was_labelled_before_an_option_came(tmp_path, form):
    folder = editable.make(tmp_path / "data", form)
    data = editable.opened(folder, form)
    label(data, "a", "depot")
    data.edit("rename-option", "question", "other", "misc", preview=False)
    assert found(folder, "is:outdated") == ""

    data.edit("add-option", "question", "legal", preview=False)
    label(data, "b", "legal")
    label(data, "d", "legal")
    inbox.deliver(data._dataset, "bo", [on_screen(data, "e", "confirmation", "misc")])
    data.save()
    assert found(folder, "is:outdated") == "acf"
    data.edit("reword", "question", "Courts", option="legal", preview=False)
    assert found(folder, "is:outdated") == "abcdef"


@pytest.mark.parametrize("form", ["laya/nested", "kev with no ids", "dense/"])
def test_an_option_that_is_added_outside_is_no_conflict(tmp_path, form):
    folder = editable.make(tmp_path / "data", form)
    data = editable.opened(folder, form)
    label(data, "a", "other")

    def add(row):
        asked = row.get("qdef") or row["questions"]["question"]
        asked["criteria"] = {"legal": None} | asked["criteria"]
        if "target" in row:
            row |= {"target": [0, *row["target"]], "label": row["label"] + 1}
        if "questions" in row:
            row["questions"]["late"] = rows.QUESTIONS["refund"]

    rewrite(folder / "train.jsonl", add)
    report = data.save()
    assert (report.is_whole, len(report.written), golds(data)["a"]) == (True, 1, {"other": 1})
    assert rows.faults(data) == [] and found(folder, "is:outdated") == "a"


@pytest.mark.parametrize("form", ["laya/nested", "kev with no ids"])
def test_one_action_keeps_the_labels_of_a_question_that_was_reworded_outside(tmp_path, form):
    folder = editable.make(tmp_path / "data", form)
    data = editable.opened(folder, form)
    label(data, "b", "billing")
    label(data, "d", "other")

    def reword(row):
        row["questions"]["question"] |= {
            "instructions": "Whose is it?",
            "criteria": {"billing": "Money", "depot": None},
        }

    rewrite(folder / "train.jsonl", reword)
    assert len(data.save().conflicts) == 2
    assert data.edit("keep-labels", preview=False)["decisions"] == 1
    assert golds(data)["b"] == {"billing": 1} and found(folder, "is:conflict") == "d"
    data.undo()
    assert found(folder, "is:conflict") == "bd"
    data.redo()
    assert [written.new.top for written in data.save().written] == ["billing"]


def test_a_row_that_shared_its_state_does_not_pass_its_labels_on(tmp_path):
    made = [{"state": "Same", "question": text, "options": ["x", "y"]} for text in ("One?", "Two?")]
    train = rows.write(tmp_path / "train.jsonl", made)
    data = kevui.open(train)
    data.label("line-1", "question", 1)
    data.edit("add-option", "question", "z", preview=False)
    assert [case.gold.get("question") and case.gold["question"].top for case in data.cases()] == ["1", None]
    data.undo()

    rows.write(train, made[1:])
    assert [case.gold for case in kevui.open(train).cases()] == [{}]


def test_a_journal_of_version_1_follows_edits_too(tmp_path):
    fixture = ROOT / "tests" / "fixtures" / "journal-1"
    train = rows.copy_of(fixture / "train.jsonl", tmp_path / "data")
    shutil.copytree(fixture / "journal", train.parent / ".kevui" / "journal")
    data = kevui.open(train)

    def told():
        cases = data._dataset.standings(query.select(data._dataset))
        return [
            (its.case.gold, its.votes("team"), its.flagged, its.reviewed, its.decisions["team"].status) for its in cases
        ]

    before, first = told(), files_in(train.parent)
    data.edit("rename-option", "team", "billing", "payments", preview=False)
    data.edit("replace", "Parcel", "Box", preview=False)
    assert repr(told()) == repr(before).replace("billing", "payments")
    data.undo()
    data.undo()
    assert (told(), files_in(train.parent)) == (before, first)


def test_an_edit_of_a_question_is_one_short_line_that_the_first_release_refuses(tmp_path):
    """That release refuses any whole line of JSON whose `v` is above 1, and takes all else for torn."""
    made = [{"state": f"Case {n}", "questions": rows.QUESTIONS} for n in range(300)]
    data = kevui.open(rows.write(tmp_path / "train.jsonl", made))
    data.edit("rename-option", "team", "billing", "payments", preview=False)
    data.save()
    (journal,) = (tmp_path / ".kevui" / "journal").glob("*.jsonl")
    assert [(entry["v"], entry["kind"]) for entry in rows.read(journal)] == [(2, "edit"), (2, "saved")]
    assert journal.stat().st_size < 1000
