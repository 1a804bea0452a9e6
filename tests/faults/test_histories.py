"""Random histories of corrections, undos, saves, kills, outside edits and restarts, against a simple model."""

import tempfile
from pathlib import Path

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

import kevui
from tests.support import faults
from tests.support.rows import QUESTIONS, nested_row, read, write

KEYS = list(QUESTIONS["team"]["criteria"])
cases, keys = st.sampled_from("abc"), st.sampled_from(KEYS)


def row(id, key):
    return nested_row(id, None, {"team": QUESTIONS["team"]}, {"team": {its: float(its == key) for its in KEYS}})


class Histories(RuleBasedStateMachine):
    """The model is each case's gold on file, the gold that its labeler wants, and a stack for undo.

    An outside edit of a gold empties the stack. `tests/storage/gold/test_standing.py` has what lies beyond.
    """

    def __init__(self):
        super().__init__()
        self.folder = tempfile.TemporaryDirectory()
        self.path = Path(self.folder.name) / "train.jsonl"
        self.on_file, self.order = dict.fromkeys("abc", "depot"), list("abc")
        self.wanted, self.conflicts, self.done, self.undone = dict(self.on_file), set(), [], []
        self.is_corrected, self.written = dict.fromkeys("abc", False), set()
        self.edited = 0
        self.rewrite()
        self.data = kevui.open(self.path)

    def rewrite(self):
        """Each version has its own size, since two within one tick of the clock could not be told apart."""
        self.edited += 1
        write(self.path, [*(row(id, self.on_file.get(id, "depot")) for id in self.order), " " * 9 * self.edited])

    def change(self, wanted):
        """A label that only repeats the file's own gold corrects nothing."""
        made = {case: (key, key != self.on_file[case] or case in self.written) for case, key in wanted.items()}
        self.done.append(self.swap(made))
        self.undone = []

    def swap(self, new):
        """Sets each case's wanted gold and whether a correction gives it, and returns what they were."""
        old = {case: (self.wanted[case], self.is_corrected[case]) for case in new}
        for case, (key, is_corrected) in new.items():
            self.wanted[case], self.is_corrected[case] = key, is_corrected
        return old

    def note_save(self):
        self.written |= {case for case, key in self.saved().items() if key != self.on_file[case]}
        self.on_file = self.saved()

    def saved(self):
        return {case: self.on_file[case] if case in self.conflicts else key for case, key in self.wanted.items()}

    def read(self):
        golds = {its["case_id"]: its["gold"]["team"]["probabilities"] for its in read(self.path)}
        assert list(golds) == self.order
        return {case: max(KEYS, key=golds[case].get) for case in "abc"}

    @rule(case=cases, key=keys)
    def label(self, case, key):
        self.data.label(case, "team", key)
        self.change({case: key})
        if case in self.conflicts:
            self.conflicts.remove(case)
            self.done = []

    @precondition(lambda self: not self.conflicts)
    @rule(key=keys)
    def relabel(self, key):
        if changes := kevui.open(self.path, where="id:a,b,c").relabel("team", key):
            self.change({change["case"]: key for change in changes})

    @precondition(lambda self: self.done)
    @rule()
    def undo(self):
        self.data.undo()
        self.undone.append(self.swap(self.done.pop()))

    @precondition(lambda self: self.undone)
    @rule()
    def redo(self):
        self.data.redo()
        self.done.append(self.swap(self.undone.pop()))

    @rule()
    def save(self):
        assert {finding.case for finding in self.data.save().conflicts} == self.conflicts
        self.note_save()

    @precondition(lambda self: self.saved() != self.on_file)
    @rule(step=st.sampled_from(["replace", "write", "write the rest"]))
    def save_and_be_killed(self, step):
        def before(call):
            if call.name == step and (step == "replace" or call.path.parent.name == "journal"):
                faults.kill(call)

        assert faults.in_a_child(self.path.parent, before, self.data.save) == faults.KILLED
        if step != "replace":
            self.note_save()
            self.save()

    @rule()
    def restart(self):
        self.data = kevui.open(self.path)

    @rule(adds=st.booleans())
    def move_rows(self, adds):
        self.order = [*self.order[1:], *[f"new{self.edited}"] * adds, self.order[0]]
        self.rewrite()

    @precondition(lambda self: not self.conflicts)
    @rule(case=cases)
    def edit_a_gold(self, case):
        """To a gold that no entry has chosen for the case, so that no save of kevui's can explain it."""
        chosen = [entry["gold"] for entry in self.data.history() if entry["case"] == case and entry.get("gold")]
        fresh = [key for key in KEYS if key != self.on_file[case] and not any(gold[key] for gold in chosen)]
        if fresh:
            if self.is_corrected[case] and self.wanted[case] != self.on_file[case]:  # An undo alone has no rival.
                self.conflicts.add(case)
            self.written.discard(case)
            self.on_file[case] = self.wanted[case] = fresh[0]
            self.done, self.undone = [], []
            self.rewrite()

    @invariant()
    def the_file_and_the_screen_agree_with_the_model(self):
        assert self.read() == self.on_file
        assert {case: self.data.case(case).gold["team"].top for case in "abc"} == self.saved()

    def teardown(self):
        self.folder.cleanup()


def test_an_outside_edit_after_an_unsaved_undo_is_no_conflict():
    history = Histories()
    history.relabel("billing"), history.save(), history.undo(), history.edit_a_gold("a"), history.save()
    assert history.conflicts == set() and history.read() == {"a": "other", "b": "depot", "c": "depot"}
    history.teardown()


TestHistories = Histories.TestCase
TestHistories.settings = settings(stateful_step_count=30, max_examples=max(40, settings().max_examples // 4))
