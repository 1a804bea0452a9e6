import tempfile
from pathlib import Path

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

import kevui
from kevui.decision import same_gold
from tests.support.rows import QUESTIONS, compact, nested_row, split_row, write


def tops(path):
    return [case.gold["team"].top for case in kevui.open(path).cases()]


def test_the_first_of_fifteen_corrections_is_undone_after_a_restart_and_a_save(tmp_path, cli):
    path = write(tmp_path / "train.jsonl", [split_row(f"c{n}") for n in range(15)])
    for n in range(15):
        cli("label", path, f"c{n}", "team", "other")
    cli("save", path)
    first = cli("history", path).lines[0]
    assert cli("undo", path, first["id"]).code == 0
    assert tops(path) == ["depot"] + ["other"] * 14
    assert "already undone" in cli("undo", path, first["id"]).err


def test_undo_takes_back_its_own_authors_action(train):
    kevui.open(train).label("a", "team", "other")
    kevui.open(train, author="bo").label("b", "team", "other")
    kevui.open(train).undo()
    assert tops(train) == ["depot", "other", "depot"]
    with pytest.raises(kevui.KevuiError, match="nothing to undo"):
        kevui.open(train).undo()


def test_undo_leaves_a_later_correction_by_someone_else(train):
    ada, bo = kevui.open(train), kevui.open(train, author="bo")
    ada.label("a", "team", "other")
    bo.label("a", "team", "billing")
    ada.undo()
    assert tops(train)[0] == "billing"
    bo.undo()
    assert tops(train)[0] == "depot"


def test_a_redo_does_not_overwrite_what_someone_did_since(train):
    ada = kevui.open(train)
    ada.label("a", "team", "other")
    ada.undo()
    kevui.open(train, author="bo").label("a", "team", "billing")
    ada.redo()
    assert [finding.code for finding in ada.check()] == ["conflict"]


class Labelling(RuleBasedStateMachine):
    """Against a plain model: a stack of golds."""

    def __init__(self):
        super().__init__()
        self.folder = tempfile.TemporaryDirectory()
        unlabelled = {name: value for name, value in split_row("c").items() if name != "gold"}
        expected = {"id": "d", "state": "s", "questions": QUESTIONS, "expected": {"team": "depot"}}
        self.path = write(
            Path(self.folder.name) / "train.jsonl", [split_row("a"), nested_row("b", gold={}), unlabelled, expected]
        )
        self.original, self.data = self.path.read_bytes(), kevui.open(self.path)
        self.done, self.undone = [self.golds(self.data)], []

    @staticmethod
    def golds(data):
        return {
            (case.id, name): case.gold.get(name) for case in data.cases() if case.id != "new" for name in case.questions
        }

    @rule(
        case=st.sampled_from("abcd"),
        name=st.sampled_from(["team", "urgency"]),
        weights=st.sampled_from([(1, 0, 0), (0, 1, 0), (1, 4, 0), (1, 1, 1)]),
    )
    def label(self, case, name, weights):
        gold = kevui.Distribution(dict(zip(self.data.case(case).questions[name].keys, weights, strict=True)))
        self.data.label(case, name, gold)
        self.done, self.undone = [*self.done, self.done[-1] | {(case, name): gold}], []

    @precondition(lambda self: len(self.done) > 1)
    @rule()
    def undo(self):
        self.data.undo()
        self.undone.append(self.done.pop())

    @precondition(lambda self: self.undone)
    @rule()
    def redo(self):
        self.data.redo()
        self.done.append(self.undone.pop())

    @rule()
    def save(self):
        assert self.data.save().conflicts == []
        with tempfile.TemporaryDirectory() as elsewhere:
            copy = Path(elsewhere) / "train.jsonl"
            copy.write_bytes(self.path.read_bytes())
            self.agrees(kevui.open(copy))
        assert self.data.save().written == []

    @rule()
    def restart(self):
        self.data = kevui.open(self.path)

    @precondition(lambda self: b'"new"' not in self.original)
    @rule()
    def insert_a_row(self):
        line = compact(split_row("new")).encode() + b"\n"
        self.path.write_bytes(line + self.path.read_bytes())
        self.original = line + self.original

    @invariant()
    def shows_the_models_gold(self):
        self.agrees(self.data)

    def agrees(self, data):
        assert all(same_gold(gold, self.done[-1][key]) for key, gold in self.golds(data).items())

    def teardown(self):
        with self.folder:
            for _ in self.done[1:]:
                self.data.undo()
            self.data.save()
            assert self.path.read_bytes() == self.original


TestLabelling = Labelling.TestCase
TestLabelling.pytestmark = [pytest.mark.slow]
TestLabelling.settings = settings(stateful_step_count=25, max_examples=max(40, settings().max_examples // 4))


def test_undo_says_when_the_gold_stays(train, cli):
    for case in "ab":
        cli("label", train, case, "team", "other")
    cli("label", train, "a", "team", "billing", "--author", "bo")
    assert cli("undo", train).err == "Undid a correction of team in b.\n"
    assert "The gold stays" in cli("undo", train).err


def test_undo_passes_through_corrections_that_repeat_a_saved_gold(train):
    data, original = kevui.open(train), train.read_bytes()
    for _ in range(3):
        data.label("a", "team", "other"), data.save()
    for _ in range(3):
        data.undo()
    data.save()
    assert train.read_bytes() == original


def test_a_gold_column_that_kevui_made_goes_with_its_last_gold(tmp_path):
    path = write(tmp_path / "train.jsonl", [{"id": "a", "state": "s", "questions": QUESTIONS}])
    data, original = kevui.open(path), path.read_bytes()
    first = data.label("a", "team", "other")
    data.save(), data.label("a", "refund", "yes"), data.save()
    data.undo(first["id"]), data.save(), data.undo(), data.save()
    assert path.read_bytes() == original


def test_soft_gold_beside_expected_labels_is_undone_to_the_byte(tmp_path):
    path = write(
        tmp_path / "train.jsonl", [{"id": "a", "state": "s", "questions": QUESTIONS, "expected": {"team": "depot"}}]
    )
    data, original = kevui.open(path), path.read_bytes()
    for question, weights in (("team", {"billing": 1, "depot": 4}), ("urgency", {"0": 1, "1": 4})):
        data.label("a", question, weights), data.save()
    data.undo(), data.undo(), data.save()
    assert path.read_bytes() == original
