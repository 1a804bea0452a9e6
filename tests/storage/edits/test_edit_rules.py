"""Holds kevui to `tests/support/edit_rules.py`. Ada edits, everyone labels and saves, and their clones are merged."""

import json
import os
import shutil
import tempfile
from collections import Counter
from pathlib import Path

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

import kevui
from kevui.app import inbox
from kevui.decision import new_id
from kevui.storage.edits.history import History
from kevui.workspace import query
from kevui.workspace.changes import actions
from kevui.workspace.edits import row_previews
from kevui.workspace.edits.scope import Scope
from tests.support import edit_rules
from tests.support.edit_rules import Case, Edit, Mark
from tests.support.editable import files_in

KEYS = ["a", "b", "c"]
QUESTION = {"type": "choice", "instructions": "Which?", "criteria": dict.fromkeys(KEYS)}
SEQUENCES = int(os.environ.get("KEVUI_SEQUENCES", 25))

A, B, C, SOFT = {"a": 1}, {"b": 1}, {"c": 1}, {"a": 0.25, "c": 0.75}
WITH_IDS = [("i0", "x", A), ("i1", "y", None), ("i2", "x", SOFT), ("i3", "z", B)]
NO_IDS = [(None, "x", A), (None, "y", None), (None, "z", B), (None, "w", C)]
COPIES = [(None, "x", A), (None, "x", B), (None, "x", None), (None, "y", C), (None, "x", A)]
REPEATED_IDS = [("i0", "x", A), ("i0", "y", B), ("i0", "x", None), ("i1", "x", C)]
DATASETS = [
    ("laya", WITH_IDS),
    ("laya", NO_IDS),
    ("kev", COPIES),
    ("kev", REPEATED_IDS),
    ("csv", COPIES),
    ("csv", REPEATED_IDS),
    ("csv with no labels", NO_IDS),
    ("flat", NO_IDS),
]
"""Each row has its id, state and gold. The last is in test, and the others are in train."""

EDITS_OF_STATES = ("replace", "edit-case")
REFUSALS = (
    "already",
    "those cells would be lost",
    "with one option",
    "no question left",
    "No state has text",
    "has no option",
    "has no other option",
    "No case has the question",
)

numbers = st.integers(0, 5)
# Most steps fall on one row and one person, because faults need a long history of one decision.
rows, people = st.sampled_from([0, 0, 0, 1, 1, 2, 3]), st.sampled_from([0, 0, 0, 1, 1, 2])
some_rows = st.sampled_from([None, None, None, (0,), (1,), (0, 1), (0, 3)])
seldom = st.sampled_from([False, False, True])


def line(format, source, id, state, gold):
    """`source` is the case's identity, which kevui takes for metadata. Only an exact undo spells a gold like this."""
    label, named = f"{max(gold, key=gold.get)} " if gold else "", {"id": id} if id else {}
    weights = gold and {key: 100 * gold.get(key, 0) for key in reversed(KEYS)}
    if format == "laya":
        row = {"state": state, "questions": {"label": QUESTION}}
        row |= {"gold": {"label": {"probabilities": weights}}} if gold else {}
    elif format == "kev":
        question = QUESTION | ({"label": label.strip(), "target": weights} if gold else {})
        row = {"state": state, "questions": {"label": question}}
    elif format == "flat":
        row = {"text": state} | ({"label": label} if gold else {})
    else:
        return ",".join([*named.values(), f'"{state}"', source, *([label] if format == "csv" else [])])
    return json.dumps(named | {"source": source} | row)


def weights_of(gold):
    return {key: round(p, 4) for key, p in (gold or {}).items() if p}


def pick(items, n):
    items = sorted(items)
    return items[n % len(items)]


class Clone:
    def __init__(self, folder, author, format, cases):
        self.folder, self.author, self.format, self.first = folder, author, format, cases
        self.deeds = {}
        """By entry, in order: the edits and marks that this clone knows of."""
        self.switches = Counter()
        """How often each has been undone or redone."""
        self.on_file = []
        """The edits that its files have."""
        self.saved, self.lost = {}, set()
        """By decision, the labels that stood at its last save. And the decisions where a merge has dropped a save."""
        self.lacks_edits = False
        """Whether a merge has taken files that have other edits than the journal says."""
        self.undos, self.waiting, self._expected = [], None, ([], cases)

    def open(self, folder=None, **options):
        return kevui.open(folder or self.folder, author=self.author, format=self.named_format, **options)

    @property
    def named_format(self):
        return self.format if self.format in ("laya", "kev") else None

    def live(self, kind):
        return [its for its in self.deeds.values() if isinstance(its, kind) and not self.switches[its.entry] % 2]

    def edits(self):
        """In force, in the order in which they apply."""
        wanted = self.on_file if self.lacks_edits else self.live(Edit)
        return [*(its for its in self.on_file if its in wanted), *(its for its in wanted if its not in self.on_file)]

    def expected(self):
        if self._expected[0] != (edits := self.edits()):
            self._expected = edits, edit_rules.edited(self.first, edits)
        return self._expected[1]

    def marks(self, kind, case, question=None):
        return [its for its in self.live(Mark) if (its.kind, its.case, its.question) == (kind, case, question)]

    def labels(self):
        """By decision: those that stand."""
        decisions = {(its.case, its.question) for its in self.live(Mark) if its.kind == "correction"}
        return {its: edit_rules.standing(self.marks("correction", *its)) for its in decisions}

    def shown(self):
        dataset = self.data._dataset
        dataset.refresh()
        cases = list(dataset.standings(query.select(dataset)))
        assert dataset.skipped() == []
        assert len({case.case.meta["source"] for case in cases}) == len(cases)
        return {case.case.meta["source"]: case for case in cases}

    def may_refuse(self, deed):
        """To undo or redo it. The last edit can always be undone, and one that is alone redone."""
        if isinstance(deed, Mark):
            return deed.case not in self.expected()
        others = [its for its in self.deeds.values() if isinstance(its, Edit) and its != deed]
        return deed in self.edits()[:-1] or (deed not in self.edits() and bool(others))

    def did(self, deed):
        self.deeds[deed.entry], self.undos = deed, []


class Team(RuleBasedStateMachine):
    @initialize(dataset=st.sampled_from(DATASETS), size=st.integers(2, 3))
    def begin(self, dataset, size):
        self.folder = Path(tempfile.mkdtemp())
        os.environ["KEVUI_CACHE"] = str(self.folder / "cache")  # The test's fixture puts it back.
        format, listed = dataset
        self.is_table, self.clones = format not in ("laya", "kev"), []
        self.has_repeats = listed in (COPIES, REPEATED_IDS)
        header = {"csv": "text,source,label\n", "csv with no labels": "text,source\n"}.get(format, "")
        files, cases = dict.fromkeys(("train", "test"), ("id," if header and listed[0][0] else "") + header), {}
        for n, (id, state, gold) in enumerate(listed):
            split, gold = "train" if listed[n + 1 :] else "test", None if "no labels" in format else gold
            files[split] += line(format, f"r{n}", id, state, gold) + "\n"
            cases[f"r{n}"] = Case(id, state, split, {"label": edit_rules.question("label", KEYS, gold)})
        for author in ("ada", "bo", "cy")[:size]:
            self.clones.append(clone := Clone(self.folder / author, author, format, cases))
            clone.folder.mkdir()
            for split, text in files.items():
                (clone.folder / f"{split}.{'csv' if header else 'jsonl'}").write_text(text)
            asked = {"questions": {"label": QUESTION}} if format in ("flat", "csv with no labels") else {}
            clone.data = clone.open(**asked)
        self.active = self.ada = self.clones[0]
        self.first_bytes = files_in(self.ada.folder)

    def at(self, person):
        self.active = self.clones[person % len(self.clones)]
        return self.active

    # Labelling.

    @rule(person=people, row=rows, question=numbers, key=numbers, saves=seldom)
    def label(self, person, row, question, key, saves):
        self.send(self.at(person), *self.choice("correction", row, question, key))
        if saves:
            self.save(person)

    @rule(person=people, kind=st.sampled_from(["answer", "flag"]), row=rows, question=numbers, key=numbers)
    def mark(self, person, kind, row, question, key):
        self.send(self.at(person), *self.choice(kind, row, question, key))

    @rule(person=people, row=rows, question=numbers, key=numbers)
    def label_on_an_old_screen(self, person, row, question, key):
        """The first time, the label is only chosen. The next, it arrives."""
        clone = self.at(person)
        if clone.waiting:
            self.send(clone, *clone.waiting)
        clone.waiting = None if clone.waiting else self.choice("correction", row, question, key)

    def choice(self, kind, row, question, key):
        """As a page would send it, and what it means."""
        clone, cases = self.active, self.active.expected()
        case = clone.shown()[source := pick(cases, row)]
        if kind == "flag":
            seen = actions.Seen.of(actions.token_of(case, None), (), None)
            action = inbox.Action(new_id(), kind, case.address, seen, flagged=True)
            return action, Mark(action.id, kind, clone.author, source)
        name = pick(cases[source].questions, question)
        asked, keys = cases[source].questions[name], case.case.questions[name].keys
        key, heads = pick(keys, key), clone.labels().get((source, asked.identity), ())
        base = case.stored.case.gold.get(name)
        seen = actions.Seen.of(actions.token_of(case, name), case.decisions[name].head_ids, base)
        action = inbox.Action(new_id(), kind, case.address, seen, name, kevui.Distribution.hard(keys, key))
        replaces = frozenset(entry for head in heads for entry in (head.entry, *head.replaces))
        return action, Mark(action.id, kind, clone.author, source, asked.identity, asked.options[key][0], replaces)

    def send(self, clone, action, mark):
        inbox.deliver(clone.data._dataset, clone.author, [action])
        clone.did(mark)

    # Editing.

    @rule(
        action=st.sampled_from(["rename-option", "merge-options", "add-option", "remove-option", "reword"]),
        question=numbers,
        key=numbers,
        other=numbers,
        where=some_rows,
        saves=seldom,
    )
    def edit_a_question(self, action, question, key, other, where, saves):
        case = next(iter(self.ada.shown().values())).case
        name = pick(case.questions, question)
        keys = case.questions[name].keys
        old, new = pick(keys, key), pick(set("abcdef") - set(keys) or "g", other)
        arguments = {
            "rename-option": (old, new),
            "merge-options": (old, pick(set(keys) - {old} or keys, other)),
            "add-option": (new,),
            "remove-option": (old,),
            "reword": (pick(["Which?", "Whose?", "Where?"], other),),
        }
        self.edit(action, (name, *arguments[action]), None if self.is_table else where, saves)

    @rule(name=st.sampled_from(["label", "more"]), where=some_rows, saves=seldom)
    def add_or_remove_a_question(self, name, where, saves):
        cases, where = self.ada.expected().values(), None if self.is_table else where
        if any(name in case.questions for case in cases):
            if any(len(case.questions) > 1 for case in cases):
                self.edit("remove-question", (name,), where, saves)
        elif not (self.is_table and any(name in case.removed for case in cases)):  # A table has kept that column.
            self.edit("add-questions", ({name: QUESTION},), where, saves)

    @rule(row=rows, new=st.sampled_from("xyv"), where=some_rows, is_one_case=seldom, saves=seldom)
    def edit_states(self, row, new, where, is_one_case, saves):
        cases = self.ada.expected()
        if is_one_case:
            self.edit("edit-case", (new,), (row,), saves)
        else:
            self.edit("replace", (cases[pick(cases, row)].state, new), where, saves)

    @rule(to=st.sampled_from([None, "train", "test", "validation"]), row=rows, other=rows, saves=seldom)
    def drop_or_move(self, to, row, other, saves):
        if to or len(self.ada.expected()) > 2:
            self.edit("move" if to else "drop", (to,) if to else (), (row, other), saves)

    def edit(self, action, arguments, where, saves):
        ada, cases = self.at(0), self.ada.expected()
        if any(clone.lacks_edits for clone in self.clones):
            return
        chosen = tuple({pick(cases, row) for row in where} if where else cases)
        data = ada.open(where="source:" + ",".join(chosen)) if where else ada.data
        try:
            if action == "edit-case":
                scope = Scope.of(data._dataset, data._selection.addresses())
                preview = row_previews.edit_case(data._dataset, scope, *arguments, None)
            else:
                preview = data._selection.preview_edit(action, arguments)
            entry = data._selection.edit(preview)
        except kevui.KevuiError as refusal:
            if not any(reason in str(refusal) for reason in REFUSALS):
                raise
            return
        if entry.edit.rows is None:
            chosen = tuple(name.partition(".")[0] for name in entry.edit.files)
        else:  # It names the cases that it changes, and has no bearing on others.
            after = edit_rules.edited(cases, [Edit("", action, arguments, chosen)])
            chosen = tuple(its for its in cases if cases[its] != after.get(its))
        ada.did(Edit(entry.id, action, arguments, chosen))
        if saves:
            self.save(0)

    # Undoing, saving and merging.

    @precondition(lambda self: any(clone.deeds for clone in self.clones))
    @rule(person=people, age=st.sampled_from([0, 0, 0, 1, 2]), saves=seldom)
    def undo(self, person, age=0, saves=False):
        clone = self.at(person)
        own = [its for its in clone.live((Edit, Mark)) if getattr(its, "author", "ada") == clone.author]
        if own and self.switch(clone, deed := own[-1 - age % len(own)], lambda: clone.data.undo(deed.entry)):
            clone.undos.append(deed)
        if saves:
            self.save(person)

    @precondition(lambda self: any(clone.undos for clone in self.clones))
    @rule(person=people)
    def redo(self, person):
        clone = self.at(person)
        if clone.undos and self.switch(clone, clone.undos[-1], clone.data.redo):
            clone.undos.pop()

    def switch(self, clone, deed, work):
        if isinstance(deed, Edit) and any(its.lacks_edits for its in self.clones):
            return False
        try:
            work()
        except kevui.KevuiError:
            if not clone.may_refuse(deed):
                raise
            return False
        clone.switches[deed.entry] += 1
        return True

    @rule(person=people)
    def save(self, person):
        clone = self.at(person)
        shown = {source: case.case for source, case in clone.shown().items()}
        report = clone.data.save()
        clone.on_file = clone.edits()
        clone.saved = dict.fromkeys(clone.saved, ()) | clone.labels()
        if not (clone.lost or any(self.is_in_conflict(clone, *its) for its in clone.labels().items())):
            assert (report.conflicts, report.changed_outside) == ([], [])
        bare = shutil.copytree(clone.folder, self.folder / new_id(), ignore=shutil.ignore_patterns(".kevui"))
        assert {case.meta["source"]: essence(case) for case in clone.open(bare).cases()} == {
            source: essence(case) for source, case in shown.items()
        }
        self.kevui_follows_the_rules()

    @rule(person=people)
    def restart(self, person):
        clone = self.at(person)
        clone.data = clone.open()

    @rule(person=people, other=st.integers(1, 2), takes_their_files=st.booleans())
    def merge(self, person, other, takes_their_files):
        theirs, ours = self.at(person + other), self.at(person)
        taken, left = (theirs, ours) if takes_their_files else (ours, theirs)
        theirs.data._dataset.refresh()
        entries = ours.data._dataset.ledger.entries | theirs.data._dataset.ledger.entries
        history = History(entries.values())
        lacks_edits = set(history.on_file) != {edit.entry for edit in taken.on_file}
        if ours is theirs or (lacks_edits and not self.can_do_without_edits(history)):
            return
        for file in (theirs.folder / ".kevui").glob("[jo]*/*"):
            copy = ours.folder / file.relative_to(theirs.folder)
            if not copy.exists() or copy.stat().st_size < file.stat().st_size:
                copy.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(file, copy)
        files = files_in(taken.folder)
        for name in files_in(ours.folder).keys() - files.keys():
            (ours.folder / name).unlink()
        for name, content in files.items() - files_in(ours.folder).items():
            (ours.folder / name).write_bytes(content)
        ours.lost |= theirs.lost | {its for its, labels in left.saved.items() if taken.saved.get(its) != labels}
        ours.saved, ours.on_file, ours.lacks_edits = taken.saved, taken.on_file, lacks_edits
        ours.deeds = dict(sorted((ours.deeds | theirs.deeds).items(), key=lambda its: entries[its[0]].order))
        ours.switches |= theirs.switches
        ours.data = ours.open()

    def can_do_without_edits(self, history):
        """Taking files that lack saved edits is an outside change. These are the histories where it costs nothing."""
        shares_names = self.has_repeats or any(history.edit(id).action in EDITS_OF_STATES for id in history.edits)
        takes_any_key = self.ada.format == "csv"
        lacks_several = self.is_table and len(history.on_file) > 1
        return not (history.steps() or shares_names or takes_any_key or lacks_several)

    # What must hold.

    @invariant()
    def kevui_follows_the_rules(self):
        clone = self.active
        shown, expected, labels = clone.shown(), clone.expected(), clone.labels()
        assert shown.keys() == expected.keys()
        for source, case in expected.items():
            its = shown[source]
            assert (its.case.state, its.case.split) == (case.state, case.split), source
            assert its.case.questions.keys() == case.questions.keys(), source
            assert its.flagged == bool(clone.marks("flag", source)), source
            for name, question in case.questions.items():
                asked, decision = its.case.questions[name], (source, question.identity)
                if clone.format == "csv":  # Its options come from the cells, and go with the last.
                    assert set(asked.keys) <= question.options.keys(), decision
                else:
                    assert (set(asked.keys), asked.instructions) == (set(question.options), question.instructions)
                given = {mark.author: {mark.option: 1} for mark in clone.marks("answer", *decision)}
                answers = {who: weights_of(entry.answer) for who, entry in its.answers.get(name, {}).items()}
                for who in given.keys() | answers.keys():
                    assert answers.get(who, {}) == question.by_key(given[who]) or not question.by_key(given[who])
                status, heads = its.decisions[name].status, labels.get(decision, [])
                if self.is_in_conflict(clone, decision, heads):
                    assert status == "conflict" or decision in clone.lost, decision
                elif not (decision in clone.lost and status in ("conflict", "outside")):
                    gold = question.by_key({heads[0].option: 1} if heads else question.gold)
                    assert status not in ("conflict", "outside"), (decision, its.decisions[name].reason)
                    assert weights_of(its.case.gold.get(name)) == gold, decision

    def is_in_conflict(self, clone, decision, heads):
        """Whether two labels differ, or one needs a question or an option whose edit is undone."""
        case = clone.expected().get(decision[0])
        if case is None or decision[1] in case.removed or not heads:
            return False
        if (question := case.questions.get(case.asks(decision[1]))) is None:
            return True
        golds = {tuple(question.by_key({head.option: 1})) for head in heads}
        return len(golds) > 1 or not all(question.has_had(head.option) for head in heads)

    def teardown(self):
        """With everything undone and saved, nothing is in dispute, and the files have their first bytes."""
        if not hasattr(self, "folder"):
            return
        try:
            if not any(clone.lacks_edits for clone in self.clones):
                self.undo_everything()
        finally:
            shutil.rmtree(self.folder)

    def undo_everything(self):
        ada = self.at(0)
        while deeds := [*ada.edits(), *(its for its in ada.live(Mark) if its.case in ada.expected())]:
            deed = deeds[-1]  # A label can be undone only while its case is there.
            ada.data.undo(deed.entry)
            ada.switches[deed.entry] += 1
        self.save(0)
        if not ada.lost:
            assert files_in(ada.folder) == self.first_bytes


def essence(case):
    asked = {name: its.instructions for name, its in case.questions.items()}
    return case.state, case.split, asked, {name: weights_of(gold) for name, gold in case.gold.items()}


TestTeam = Team.TestCase
TestTeam.settings = settings(stateful_step_count=20, max_examples=SEQUENCES)
