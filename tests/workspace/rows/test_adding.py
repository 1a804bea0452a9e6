"""`kevui add`."""

import json

import pytest

import kevui
from kevui import KevuiError
from kevui.decision import same_gold
from tests.support import editable, rows
from tests.support.editable import FORMS, QUESTION, state_of


def week(tmp_path, *lines, header="id,text,label,agent"):
    (path := tmp_path / "week.csv").write_text("\n".join([header, *lines, ""]))
    return path


@pytest.mark.parametrize("form", FORMS)
def test_a_table_is_added_in_every_form_once_and_undone_to_the_byte(tmp_path, form):
    folder = editable.make(tmp_path / "data", form)
    data = editable.opened(folder, form)
    before, golds, faults = editable.files_in(folder), editable.golds(data), {its.code for its in data.check()}
    thanks = "\nThanks" if form == "csv as Excel saves it" else ""
    cases = [("a", "x", "depot"), ("", "y", ""), ("z", "x", "depot"), ("q", "f", "depot"), ("w", "z", "Other.")]
    file = week(tmp_path, *(f'{id},"{state_of(letter)}{thanks}",{label},Ann' for id, letter, label in cases))
    assert data.add(file) == {"added": 3, "duplicates": 2} and not data.history()
    assert data.add(file, preview=False) == {"added": 3, "duplicates": 2}
    wanted = golds | {"x": {"depot": 1}, "y": None, "z": {"other": 1}}
    assert editable.golds(data) == wanted and data.add(file, preview=False) == {"added": 0, "duplicates": 5}
    assert data.save().edits == [f"Add 3 cases to {next(name for name in before if 'train' in name)}."]
    data = editable.opened(folder, form)
    own = editable.by_letter(data)
    assert editable.golds(data) == wanted and own["x"].questions == own["a"].questions and own["x"].split == "train"
    assert {its.code for its in data.check()} <= faults
    data.undo(), data.save()
    assert editable.files_in(folder) == before


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ("laya/nested", "options"),
        ("kev with no ids", "laya/nested"),
        ("options", "candidates"),
        ("csv with ids", "dense"),
    ],
)
def test_labels_come_along_from_another_format(tmp_path, monkeypatch, ours, theirs):
    folder = editable.make(tmp_path / "data", ours)
    monkeypatch.setattr(editable, "WEIGHTS", {"b": [0, 1, 0], "x": [0, 0, 1], "y": [1, 0, 0]})
    file = editable.make(tmp_path / "other", theirs) / "train.jsonl"
    data = editable.opened(folder, ours)
    assert data.add(file, split="extra", preview=False) == {"added": 2, "duplicates": 1}
    data.save()
    added = editable.golds(editable.opened(folder, ours, split="extra"))
    assert [next(iter(gold)).partition(":")[0] for gold in added.values()] == ["other", "billing"]


def test_a_row_in_the_datasets_own_format_stays_as_it_is_but_for_a_taken_id(train, tmp_path, cli):
    new = [json.loads(rows.compact(rows.split_row(id)).replace("Parcel", "Box")) | {"more": [1]} for id in "ad"]
    done = cli("add", train, rows.write(tmp_path / "week.jsonl", new), "--yes")
    assert done.lines == [{"added": 2, "duplicates": 0}] and "The id is taken" in done.err
    assert cli("save", train).code == 0 and rows.read(train)[3:] == [new[0] | {"case_id": "a-2"}, new[1]]


def test_what_cannot_be_carried_is_said_and_old_option_names_still_fit(tmp_path, cli):
    folder = editable.make(tmp_path / "data", "csv with settings")
    data = kevui.open(folder)
    data.edit("rename-option", "question", "billing", "payments", preview=False)
    file = week(tmp_path, "1,Parcel x,billing,Ann", "2,Parcel y,legal,", f'3,"{state_of("d")}",depot,', "4,=1+1 z,,")
    told = cli("add", folder, file, "--yes").err
    assert all(part in told for part in ('"legal" is no option', "no place for `agent`", "not taken over", "formula"))
    assert [editable.golds(data)[letter] for letter in "xyd"] == [{"payments": 1}, None, None]
    assert cli("add", folder, file).lines == [{"added": 0, "duplicates": 4}]
    assert list(tmp_path.glob("week*")) == [file]


def test_text_alone_gets_the_questions_and_numbers_go_on(tmp_path):
    made = [{"id": n, "state": f"Parcel {n}", "questions": {"team": QUESTION | {"label": "depot"}}} for n in (7, 9)]
    train = rows.write(tmp_path / "data" / "train.jsonl", made)
    (tmp_path / "week.txt").write_text("Parcel 7\nWhere is it?\n")
    data = kevui.open(train)
    assert data.add(tmp_path / "week.txt", preview=False) == {"added": 1, "duplicates": 1} and data.save().is_whole
    assert rows.read(train)[2] == {"id": 10, "state": "Where is it?", "questions": {"team": QUESTION}}
    assert not list((tmp_path / "home").rglob("*.csv"))


def test_a_redacted_case_does_not_come_back_and_a_new_label_is_a_new_option(tmp_path):
    data = kevui.open(editable.make(tmp_path / "data", "csv"))
    file = week(tmp_path, "Parcel x to Ann,legal", header="body,question")
    data.add(file, preview=False), data.edit("replace", "Ann", "[name]", preview=False)
    assert data.add(file) == {"added": 0, "duplicates": 1} and editable.golds(data)["x"] == {"legal": 1}


def test_cases_that_ask_different_things_keep_their_questions(tmp_path):
    def row(n):
        return {"id": f"q{n}", "state": "Sums", "question": f"{n} + 1?", "options": [str(n), str(n + 1)], "label": 1}

    train = rows.write(tmp_path / "data" / "train.jsonl", map(row, (1, 2, 3)))
    assert kevui.open(train).add(rows.write(tmp_path / "more.jsonl", map(row, (3, 4)))) == {"added": 1, "duplicates": 1}
    file = week(tmp_path, "Two and two", header="text")
    with pytest.raises(KevuiError, match="with --where"):
        kevui.open(train).add(file)
    assert kevui.open(train, where="id:q1").add(file)["added"] == 1


def test_a_state_with_a_row_for_each_question_becomes_one_case(train, tmp_path):
    other = rows.write(tmp_path / "other" / "train.jsonl", [rows.split_row("x")])
    kevui.open(other).convert(file := tmp_path / "week.jsonl", "dense")
    data = kevui.open(train)
    assert data.add(file, preview=False) == {"added": 1, "duplicates": 2}
    first, *_, last = data.cases()
    assert last.questions == first.questions and all(same_gold(last.gold[q], first.gold[q]) for q in rows.QUESTIONS)


def test_labels_are_not_taken_for_a_missing_text(train, tmp_path):
    with pytest.raises(KevuiError, match="which column holds the text"):
        kevui.open(train).add(week(tmp_path, "1,depot", "2,billing", header="id,label"))
