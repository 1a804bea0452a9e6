"""Holds kevui to `tests/support/gold_rules.py`, with several people in clones of their own and edits from outside."""

import json
import os
import shutil
import tempfile
from collections import Counter, defaultdict
from pathlib import Path
from typing import NamedTuple

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

import kevui
from kevui.app import inbox
from kevui.decision import new_id
from kevui.workspace import query
from kevui.workspace.changes import actions, saving
from tests.support.gold_rules import Correction, Decision, Event, OnFile, Save

KEYS = ["a", "b", "c"]
QUESTION = {"type": "choice", "instructions": "Which?", "criteria": dict.fromkeys(KEYS)}
SEQUENCES = int(os.environ.get("KEVUI_SEQUENCES", 100))

keys, numbers = st.sampled_from(KEYS), st.integers(0, 5)
# Most steps fall on one row and one person, because faults need a long history of one decision.
rows, people = st.sampled_from([0, 0, 0, 0, 1, 2]), st.sampled_from([0, 0, 0, 1, 1, 2])


class Row(NamedTuple):
    id: str | None
    state: str
    gold: str | None
    source: str = "desk"
    text: str | None = None
    """As a save left it."""

    def line(self, format):
        """With weights that kevui would spell otherwise, so that only an exact undo gives the same bytes."""
        if format in TABLES:
            return self.text or self.cells(format)
        weights = {key: 100 * (key == self.gold) for key in reversed(KEYS)}
        if format == "kev":
            question = QUESTION | ({"label": self.gold, "target": weights} if self.gold else {})
            row = {"questions": {"q": question}}
        else:
            row = {"questions": {"q": QUESTION}} | ({"gold": {"q": {"probabilities": weights}}} if self.gold else {})
        named = {"id": self.id} if self.id else {}
        return self.text or json.dumps(named | {"state": self.state, "source": self.source} | row)

    def cells(self, format):
        """A label has a space after it, for the same reason."""
        label = f"{self.gold} " if self.gold else ""
        if format == "flat":
            row = {"id": self.id, "text": self.state, "q": label, "source": self.source}
            return json.dumps({name: cell for name, cell in row.items() if cell})
        cells = [f'"{self.state}"', self.source, label]
        return ",".join([self.id or "", *cells] if format == "csv with ids" else cells)


HEADERS = {"csv": "text,source,q", "csv with ids": "id,text,source,q", "csv with no labels": "text,source"}
TABLES = (*HEADERS, "flat")
DATASETS = [
    ("laya", [Row("i0", "x", "a"), Row("i1", "y", "a")]),
    ("laya", [Row("i0", "x", None), Row(None, "y", "b")]),
    ("kev", [Row(None, "x", "a"), Row(None, "y", None)]),
    ("kev", [Row(None, "x", "a"), Row(None, "x", "b"), Row(None, "x", "a", "mail")]),
    ("kev", [Row("i0", "x", "a"), Row("i0", "y", "b"), Row("i0", "x", "b")]),
    ("csv", [Row(None, "x", "a"), Row(None, "x", "b"), Row(None, "x", None, "mail")]),
    ("csv with ids", [Row("i0", "x", "a"), Row("i0", "y", "b"), Row("i1", "x", None)]),
    ("csv with no labels", [Row(None, "x", None), Row(None, "y", None)]),
    ("flat", [Row("i0", "x", None), Row(None, "y", "b")]),
]


def places(file, is_table):
    """Each row's address and what is on file there. Outside a table, an id names the first row that has it."""
    first = {row.id: n for n, row in reversed(list(enumerate(file))) if row.id and not is_table}
    numbered = Counter((row.id, row.state) for n, row in enumerate(file) if first.get(row.id) != n)
    found, seen = {}, Counter()
    for n, row in enumerate(file):
        content = row.id, row.state
        seen[content] += first.get(row.id) != n
        copies = numbered[content] + (row.id in first)
        about = (row.state, copies, row.source) if copies > 1 else (row.state,)
        found[row.id if first.get(row.id) == n else (*content, seen[content])] = OnFile(row.gold, about)
    return found


class Clone:
    def __init__(self, folder, author, format):
        self.author, self.format = author, format
        self.path = folder / author / ("train.csv" if format in HEADERS else "train.jsonl")
        self.path.parent.mkdir()
        if format in ("csv", "csv with ids"):  # Their options come from the cells, in an order that edits change.
            self.path.with_stem("test").write_text("text,q\n" + "".join(f"Case {key},{key}\n" for key in KEYS))
        self.events = defaultdict(set)
        self.switches = {}
        """How often each of anyone's events has been undone or redone, as far as this clone knows."""
        self.actions, self.undos = [], []
        """The author's own, each a list of `Deed`s. And what they have undone since the last."""

    def put(self, file):
        self.file, draft = list(file), self.path.with_name("draft")
        lines, header = [row.line(self.format) for row in file], HEADERS.get(self.format)
        if self.format == "csv with no labels":
            has_column = any(row.gold for row in file) or (self.path.exists() and not self.lacks_column())
            header, lines = (f"{header},q", lines) if has_column else (header, [line[:-1] for line in lines])
        draft.write_text("".join(line + "\n" for line in filter(None, [header, *lines])))
        draft.replace(self.path)

    def lacks_column(self):
        return self.path.read_text().startswith(HEADERS["csv with no labels"] + "\n")

    def lines(self):
        """Those of the rows. While a CSV lacks its label column, each is given an empty cell for it."""
        lines = self.path.read_text().splitlines()[self.format in HEADERS :]
        return [f"{line}," for line in lines] if self.lacks_column() else lines

    def places(self):
        return places(self.file, self.format in TABLES)

    def open(self):
        if self.format in ("csv", "csv with ids"):
            self.data = kevui.open(self.path, author=self.author, label_column="q")
        elif self.format in TABLES:
            self.data = kevui.open(self.path, author=self.author, questions={"q": QUESTION})
        else:
            self.data = kevui.open(self.path, author=self.author, format=self.format)

    def undone(self):
        return {event for event, count in self.switches.items() if count % 2}

    def decision(self, address):
        return Decision(self.events[address], self.undone(), self.places().get(address))

    def cases(self):
        dataset = self.data._dataset
        dataset.refresh()
        return list(dataset.standings(query.select(dataset)))

    def did(self, *events):
        """Each is an address and what happened there. The journal's newest entries are theirs."""
        entries = self.data._dataset.ledger.of_author(self.author)[-len(events) :]
        self.actions.append([Deed(entry.id, *its) for entry, its in zip(entries, events, strict=True)])
        self.undos = []
        for address, event in events:
            self.events[address].add(event)

    def switch(self, deeds):
        for _, address, event in deeds:
            if isinstance(event, Correction):
                self.events[address].add(Event(*self.decision(address).looked_at_by(self.author)))
            self.switches[event] = self.switches.get(event, 0) + 1


class Deed(NamedTuple):
    entry: str
    address: object
    event: object


class Team(RuleBasedStateMachine):
    @initialize(dataset=st.sampled_from(DATASETS), size=st.integers(2, 3))
    def begin(self, dataset, size):
        self.folder = Path(tempfile.mkdtemp())
        os.environ["KEVUI_CACHE"] = str(self.folder / "cache")  # The test's fixture puts it back.
        self.format, file = dataset
        self.clones = [Clone(self.folder, author, self.format) for author in ("ada", "bo", "cy")[:size]]
        self.versions = [file]
        self.is_edited, self.has_late_answers, self.views = False, False, {}
        for clone in self.clones:
            clone.put(file)
            clone.open()
        self.active = self.clones[0]
        self.first_bytes = self.active.path.read_bytes()

    def at(self, person, row=0):
        self.active = clone = self.clones[person % len(self.clones)]
        return clone, row % len(clone.file), list(clone.places())[row % len(clone.file)]

    # What people do in kevui.

    @rule(person=people, row=rows, key=keys, saves=st.booleans())
    def label(self, person, row, key, saves):
        clone, n, address = self.at(person, row)
        clone.data.label(clone.cases()[n].case.id, "q", key)
        clone.did((address, clone.decision(address).correction(clone.author, key)))
        if saves:
            self.save(person)

    @rule(person=people, row=rows)
    def confirm(self, person, row):
        clone, n, address = self.at(person, row)
        case = clone.cases()[n]
        action = inbox.Action(new_id(), "confirmation", case.address, seen(case), "q", case.case.gold.get("q"))
        inbox.deliver(clone.data._dataset, clone.author, [action])
        clone.did((address, clone.decision(address).confirmation(clone.author)))

    @rule(person=people, key=keys)
    def label_all(self, person, key):
        clone, _, _ = self.at(person)
        decisions = {address: clone.decision(address) for address in clone.places()}
        changed = {a: its for a, its in decisions.items() if its.verdict()[:2] != (key, None)}
        assert len(clone.data.relabel("q", key)) == len(changed)
        if changed:
            clone.did(*[(address, its.correction(clone.author, key)) for address, its in changed.items()])

    @rule(person=people, row=rows, key=keys)
    def label_on_an_old_screen(self, person, row, key):
        """The first time, a case is only shown. The next, the answer to it arrives."""
        clone, n, address = self.at(person, row)
        if clone not in self.views:
            self.views[clone] = clone.cases()[n], address, clone.decision(address).correction(clone.author, key)
            return
        case, address, then = self.views.pop(clone)
        now = clone.decision(address)
        self.has_late_answers |= now.on_file != then.found  # Nobody saw how the file spelled the gold that they saw.
        state = then.found.about[0]  # A screen does not count a row's copies.
        about = now.on_file.about if now.on_file and now.on_file.about[0] == state else (state,)
        then.found = then.found._replace(about=about)
        gold = kevui.Distribution.hard(KEYS, key)
        action = inbox.Action(new_id(), "correction", case.address, seen(case), "q", gold)
        inbox.deliver(clone.data._dataset, clone.author, [action])
        clone.did((address, now.late_correction(then, key)))

    @precondition(lambda self: any(clone.actions for clone in self.clones))
    @rule(person=people, which=st.sampled_from(["last", "last", "named", "one entry"]), n=numbers, saves=st.booleans())
    def undo(self, person, which="last", n=0, saves=False):
        clone, _, _ = self.at(person)
        live = [[deed for deed in action if deed.event not in clone.undone()] for action in clone.actions]
        if live := list(filter(None, live)):
            deeds = live[-1 if which == "last" else n % len(live)]
            deeds = deeds[:1] if which == "one entry" else deeds
            clone.data.undo(None if which == "last" else deeds[0].entry, only=which == "one entry")
            clone.switch(deeds)
            clone.undos.append(deeds)
        if saves:
            self.save(person)

    @precondition(lambda self: any(clone.undos for clone in self.clones))
    @rule(person=people)
    def redo(self, person):
        clone, _, _ = self.at(person)
        if clone.undos:
            clone.data.redo()
            clone.switch(clone.undos.pop())

    @rule(person=people)
    def save(self, person):
        clone, _, _ = self.at(person)
        report, lines = clone.data.save(), clone.lines()
        disputes = Counter(clone.decision(address).verdict().dispute for address in list(clone.events))
        assert len(report.conflicts) == disputes["conflict"]
        assert len(report.changed_outside) == disputes["changed-outside"]
        for n, (address, row, line) in enumerate(zip(clone.places(), clone.file, lines, strict=True)):
            decision = clone.decision(address)
            gold, _, saved_for = decision.verdict()
            if saved_for is None:
                assert line == row.line(self.format)
                continue
            self.check_that_someone_saw(row, decision)
            if not saved_for and not self.has_late_answers:  # The file's own gold is back, and so is its spelling.
                assert line in {its.line(self.format) for file in self.versions for its in file}
            clone.events[address].add(Save(*decision.looked_at_by(clone.author), gold, saved_for))
            clone.file[n] = row._replace(gold=gold, text=line)
        self.versions.append(list(clone.file))

    def check_that_someone_saw(self, row, decision):
        """This holds whatever the rules say: a gold that kevui did not write goes only if a corrector has seen it."""
        corrections = [its for its in decision.events if isinstance(its, Correction)]
        assert any(its.found.about == decision.on_file.about for its in corrections)
        assert any(row.gold in (its.found.gold, its.gold) for its in corrections)

    @rule(person=people)
    def restart(self, person):
        self.at(person)[0].open()

    # What happens to the files.

    def edit(self, clone, file):
        """The split files' trainer takes only the first row with an id, so those files get no repeats."""
        ids = [row.id for row in file if row.id]
        if file and (self.format != "laya" or len(ids) == len(set(ids))):
            clone.put(file)
            self.versions.append(file)
            self.is_edited = True

    @rule(person=people, row=rows, key=st.none() | keys)
    def edit_a_gold(self, person, row, key):
        clone, n, _ = self.at(person, row)
        self.edit(clone, [its._replace(gold=key, text=None) if i == n else its for i, its in enumerate(clone.file)])

    @rule(person=people, row=rows, state=st.sampled_from("xyz"))
    def edit_a_state(self, person, row, state):
        clone, n, _ = self.at(person, row)
        self.edit(clone, [its._replace(state=state, text=None) if i == n else its for i, its in enumerate(clone.file)])

    @rule(person=people, row=rows, how=st.sampled_from(["move", "move", "delete", "copy", "insert"]))
    def edit_the_rows(self, person, row, how):
        clone, n, _ = self.at(person, row)
        its, rest = clone.file[n], clone.file[:n] + clone.file[n + 1 :]
        files = {"move": [*rest, its], "delete": rest, "copy": [its, *clone.file]}
        self.edit(clone, files.get(how, [Row(None, "new", "a"), *clone.file]))

    @rule(person=people, age=numbers)
    def check_out_an_older_file(self, person, age):
        self.edit(self.at(person)[0], self.versions[-1 - age % len(self.versions)])

    @rule(person=people, other=st.integers(1, 2), side=st.sampled_from(["ours", "theirs", "their first row"]))
    def merge(self, person, other, side):
        theirs, ours = self.at(person + other)[0], self.at(person)[0]
        for journal in theirs.path.parent.glob(".kevui/journal/*.jsonl"):
            copy = ours.path.parent / journal.relative_to(theirs.path.parent)
            if not copy.exists() or copy.stat().st_size < journal.stat().st_size:
                copy.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(journal, copy)
        for address, events in theirs.events.items():
            ours.events[address] |= events
        ours.switches |= {its: max(n, ours.switches.get(its, 0)) for its, n in theirs.switches.items()}
        if side != "ours":
            self.edit(ours, theirs.file if side == "theirs" else [theirs.file[0], *ours.file[1:]])
        self.is_edited = True

    @invariant()
    def kevui_follows_the_rules(self):
        clone = self.active
        for case, (address, on_file) in zip(clone.cases(), clone.places().items(), strict=True):
            verdict, gold, stored = clone.decision(address).verdict(), case.case.gold, case.stored.case.gold
            findings = [finding.code for finding in saving.disputes(clone.data._dataset, case)]
            assert (stored["q"].top if stored else None) == on_file.gold
            assert (gold["q"].top if gold else None) == verdict.gold
            assert findings == ([verdict.dispute] if verdict.dispute else [])
            assert case.decisions["q"].is_unsaved or verdict.gold == on_file.gold

    def teardown(self):
        """With everything undone and saved, no dispute is left, and an unedited file has its first bytes."""
        if not hasattr(self, "folder"):
            return
        try:
            for person, clone in enumerate(self.clones):
                for _ in clone.actions:
                    self.undo(person)
            for other in range(1, len(self.clones)):
                is_edited = self.is_edited
                self.merge(0, other, "ours")
                self.is_edited = is_edited
            self.save(0)
            self.kevui_follows_the_rules()
            assert self.active.data.save().conflicts == []
            if not self.is_edited:
                assert self.active.path.read_bytes() == self.first_bytes
        finally:
            shutil.rmtree(self.folder)


def seen(case):
    return actions.Seen(case.decisions["q"].head_ids, case.case.fingerprint("q"), case.stored.case.gold.get("q"))


TestTeam = Team.TestCase
TestTeam.settings = settings(stateful_step_count=25, max_examples=SEQUENCES)
