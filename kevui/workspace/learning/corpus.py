"""A dataset's texts and labels, in the little memory that the probe needs, kept in step with the journal."""

import hashlib
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kevui.decision import Question
from kevui.formats.text import indented, script
from kevui.models.probe import texts
from kevui.models.probe.classifier import Weights
from kevui.process.steps import Steps
from kevui.storage.files.names import is_held_out
from kevui.storage.gold.standing import CaseStanding
from kevui.storage.journal.entry import Address
from kevui.workspace import query
from kevui.workspace.audit.probe_examples import teaching_gold
from kevui.workspace.dataset import Dataset

Places = NDArray[np.intp]
"""Of some decisions in `Task.members`."""


class Known(NamedTuple):
    """What is kept of a case."""

    address: Address
    id: str
    split: str
    text: str
    turn: int
    """Its place in a random order that does not change when other cases come or go."""


class Label(NamedTuple):
    weights: tuple[tuple[int, float], ...]
    """Those above 0, each with its key's place."""
    seq: int
    """When it was given. 0 for the file's own."""


@dataclass(eq=False)
class Task:
    """The decisions that have one question, up to its instructions."""

    question: Question
    members: list[Known] = field(default_factory=list)
    """By their `turn`."""
    instructions: dict[Address, str] = field(default_factory=dict)
    """Those that are not the `question`'s own."""
    labels: dict[Address, Label] = field(default_factory=dict)
    filled: set[Address] = field(default_factory=set)
    revision: int = 0
    """Rises when `labels` or `filled` change."""

    def finish(self) -> None:
        self.members.sort(key=lambda its: its.turn)
        self.places = {its.address: place for place, its in enumerate(self.members)}
        held_out = {split: is_held_out(split) for split in {its.split for its in self.members}}
        self.is_held_out = np.array([held_out[its.split] for its in self.members])

    @property
    def teaching(self) -> Places:
        """The decisions that may be learnt from. Those of test and validation splits only if there are no others."""
        return np.flatnonzero(~self.is_held_out | self.is_held_out.all())

    def among(self, addresses: Iterable[Address]) -> NDArray[np.bool_]:
        mask = np.zeros(len(self.members), bool)
        mask[[self.places[its] for its in addresses if its in self.places]] = True
        return mask

    def labelled(self) -> Places:
        """Those of `teaching` that have a label."""
        return self.teaching.compress(self.among(self.labels)[self.teaching])

    def is_open(self) -> NDArray[np.bool_]:
        return ~self.among([*self.labels, *self.filled])

    def texts(self, places: Places | Sequence[int]) -> list[str]:
        cases = [self.members[place] for place in places]
        if not self.instructions:
            return [its.text for its in cases]
        usual = indented(self.question.instructions)
        return [texts.of_decision(its.text, self.instructions.get(its.address, usual)) for its in cases]

    def label_at(self, place: int) -> Label:
        return self.labels[self.members[place].address]

    def gold(self, places: Places) -> Weights:
        gold = np.zeros((len(places), len(self.question.keys)))
        for row, place in zip(gold, places, strict=True):
            for key, weight in self.label_at(place).weights:
                row[key] = weight
        return gold


class Corpus:
    def __init__(self, dataset: Dataset) -> None:
        self.cases: list[Known] = []
        """In file order. This and `tasks` are replaced when a file changes."""
        self.tasks: dict[str, Task] = {}
        self._dataset, self._entries = dataset, 0
        self._version: Hashable = None
        self._keys: dict[tuple[str, str], str] = {}

    def catch_up(self) -> Steps[None]:
        """After corrections, only their cases are read. Any other change has the whole dataset read again."""
        dataset = self._dataset
        dataset.refresh()
        version = dataset.version()
        with dataset.lock:
            dataset.follow_files()
            ledger, entries = dataset.ledger, len(dataset.ledger.entries)
            is_same = (version, ledger) == self._version
            new = list(islice(ledger.entries.values(), self._entries if is_same else entries, None))
        if is_same:
            named = {ledger.address_of(entry) for entry in new if not entry.is_about_an_edit and entry.kind != "blind"}
            for done, standing in enumerate(
                dataset.standings(sorted(its for its in named if its.file in dataset.files))
            ):
                self._note_labels(standing, self.tasks)
                yield done, len(named)
        else:
            yield from self._read()
        self._version, self._entries = (version, ledger), entries

    def task_of(self, question: Question) -> Task | None:
        return self.tasks.get(self._key(question))

    def texts_to_learn_from(self) -> Iterator[str]:
        """In a random order, with repeats."""
        decisions = [
            (task.members[place].turn, n, place)
            for n, task in enumerate(self.tasks.values())
            for place in task.teaching
        ]
        tasks = list(self.tasks.values())
        return (tasks[n].texts([place])[0] for _, n, place in sorted(decisions))

    def _read(self) -> Steps[None]:
        cases, tasks, total = list[Known](), dict[str, Task](), self._dataset.files.count_cases()
        for standing in self._dataset.standings(query.select(self._dataset)):
            case, address = standing.case, standing.address
            turn = int.from_bytes(hashlib.sha256(address.anchor.encode(errors="replace")).digest()[:7])
            cases.append(Known(address, case.id, case.split, script(case.state), turn))
            for question in (its for its in case.questions.values() if its.keys):
                task = tasks.get(key := self._key(question)) or tasks.setdefault(key, Task(question))
                task.members.append(cases[-1])
                if question.instructions != task.question.instructions:
                    task.instructions[address] = indented(question.instructions)
            self._note_labels(standing, tasks)
            yield len(cases), total
        for task in tasks.values():
            task.finish()
        self.cases, self.tasks = cases, tasks

    def _note_labels(self, standing: CaseStanding, tasks: dict[str, Task]) -> None:
        address, gold = standing.address, teaching_gold(standing)
        for name, question in standing.case.questions.items():
            if (task := tasks.get(self._key(question))) is None:
                continue
            before = task.labels.pop(address, None), address in task.filled
            task.filled.discard(address)
            if name in gold:
                weights = tuple((n, p) for n, key in enumerate(question.keys) if (p := gold[name].get(key)))
                given = (
                    entry.seq for entry in standing.live if entry.question == name and (entry.change or entry.answer)
                )
                task.labels[address] = Label(weights, min(given, default=0))
            elif name in standing.case.gold and standing.is_filled(name):
                task.filled.add(address)
            task.revision += before != (task.labels.get(address), address in task.filled)

    def _key(self, question: Question) -> str:
        named = question.id, question.digest
        return self._keys.get(named) or self._keys.setdefault(named, texts.task_of(question))
