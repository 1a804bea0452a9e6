"""The probe as a model. It never predicts a labelled case having learnt from it, or from a twin of it."""

import random
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from kevui.decision import Case, Distribution, Question
from kevui.errors import KevuiError
from kevui.formats.text import indented, script
from kevui.layouts.base import Settings
from kevui.models.base import Decision, Model, ModelInfo, Prediction
from kevui.models.probe import Example, Examples, encoder_in, texts
from kevui.models.probe.atlas import MOST_LABELS, Atlas
from kevui.models.probe.classifier import QUICK, THOROUGH, Classifier
from kevui.models.probe.encoder import Encoder, chosen_for
from kevui.models.probe.saved import Fitted
from kevui.models.probe.space import MOST_SUPPORT
from kevui.process.progress import Progress
from kevui.storage.files.names import is_held_out

_FOLDS = 5


class _Label(NamedTuple):
    decision: Decision
    gold: Distribution
    group: int
    is_held_out: bool


class _Lesson(NamedTuple):
    """Which of a task's labels a classifier learns from."""

    is_before: bool
    """Whether it takes the gold before any correction."""
    is_for_held_out: bool
    left_out: int | None
    """A fold."""


_FOR_HELD_OUT = _Lesson(is_before=False, is_for_held_out=True, left_out=None)


@dataclass
class _Task:
    instructions: set[str] = field(default_factory=set)
    now: list[_Label] = field(default_factory=list)
    before: list[_Label] = field(default_factory=list)
    labelled: set[tuple[str, str]] = field(default_factory=set)
    """What each labelled decision is known by, with its case's id and again with none, as the Playground has it."""
    has_train_labels: bool = False
    is_corrected: bool = False
    classifiers: dict[_Lesson, Classifier] = field(default_factory=dict)

    def text(self, case: Case, name: str) -> str:
        instructions = indented(case.questions[name].instructions) if len(self.instructions) > 1 else None
        return texts.of_decision(script(case.state), instructions)


class Probe:
    settings = None

    def __init__(self, name: str, examples: Examples | None) -> None:
        self.info = ModelInfo(name, None, "cpu", at_once=64)
        self._examples = examples
        self._tasks: defaultdict[str, _Task] = defaultdict(_Task)
        self._groups: dict[str, int] = {}
        self._held_out: set[str] = set()
        self._held_out_groups: set[int] = set()

    def load(self, chosen: Settings, exact: bool, progress: Progress | None) -> Model:
        if self._examples is None:
            raise KevuiError("The probe learns from a whole dataset, so it cannot run here. Leave out --ray.")
        support = self.study(self._examples())
        self._atlas = Atlas.around(Encoder(encoder_in(self.info.name) or chosen_for(support), progress), support)
        return self

    def study(self, given: Iterable[Example]) -> list[str]:
        """Take in a dataset's cases, with no encoder yet. Returns the texts that are to be the space's support."""
        examples = list(given)
        random.Random(0).shuffle(examples)
        numbers: dict[int, int] = {}
        for example in examples:
            self._take_in(example._replace(group=numbers.setdefault(example.group, len(numbers))))
        cases = [its.case for its in examples if not is_held_out(its.case.split)] or [its.case for its in examples]
        read = self.read(Decision(case, name) for case in cases for name in case.questions)
        return list(dict.fromkeys(read))[:MOST_SUPPORT] or [""]

    def read(self, decisions: Iterable[Decision]) -> Iterator[str]:
        return (self._task_of(*its).text(*its) for its in decisions)

    def taught(self) -> list[Decision]:
        """Those that it learns from, to answer a held-out case."""
        return [its.decision for task in self._tasks.values() for its in self._labels(task, _FOR_HELD_OUT)]

    def fitted(self, atlas: Atlas) -> Iterator[Fitted]:
        """What answers held-out cases, for each task that has labels."""
        self._atlas = atlas
        for task in self._tasks.values():
            if labels := self._labels(task, _FOR_HELD_OUT):
                case, name = labels[0].decision
                question = case.questions[name]
                yield Fitted(question, len(task.instructions) <= 1, self._classifier(task, question, _FOR_HELD_OUT))

    def predict(self, decisions: Sequence[Decision]) -> list[Prediction]:
        now = self._answers(decisions, is_before=False)
        corrected = [n for n, its in enumerate(decisions) if self._task_of(*its).is_corrected]
        before = dict(zip(corrected, self._answers([decisions[n] for n in corrected], is_before=True), strict=True))
        return [Prediction(case.id, name, now[n], before=before.get(n)) for n, (case, name) in enumerate(decisions)]

    def _take_in(self, example: Example) -> None:
        case, group, earlier = example
        is_held = is_held_out(case.split)
        for name, question in case.questions.items():
            task = self._task_of(case, name)
            task.instructions.add(indented(question.instructions))
            self._groups[_known_by(case, name)] = group
            if is_held:
                self._held_out.add(_known_by(case, name))
                self._held_out_groups.add(group)
            for labels, gold in ((task.now, case.gold), (task.before, earlier)):
                if name in gold:
                    labels.append(_Label(Decision(case, name), gold[name], group, is_held))
                    task.labelled |= {(id, _known_by(case, name)) for id in (case.id, "")}
                    task.has_train_labels |= not is_held
            task.is_corrected |= case.gold.get(name) != earlier.get(name)

    def _task_of(self, case: Case, name: str) -> _Task:
        return self._tasks[texts.task_of(case.questions[name])]

    def _answers(self, decisions: Sequence[Decision], *, is_before: bool) -> list[Distribution]:
        read, places = [], defaultdict[tuple[str, _Lesson], list[int]](list)
        for n, (case, name) in enumerate(decisions):
            key = texts.task_of(case.questions[name])
            read.append(self._tasks[key].text(case, name))
            places[key, self._lesson(self._tasks[key], case, name, is_before)].append(n)
        points, found = self._atlas.points(read, keep=False), {}
        for (key, lesson), rows in places.items():
            question = decisions[rows[0]].case.questions[decisions[rows[0]].question]
            answers = self._classifier(self._tasks[key], question, lesson).probabilities(points.at(rows))
            for n, answer in zip(rows, answers.tolist(), strict=True):
                found[n] = Distribution(dict(zip(question.keys, answer, strict=True)))
        return [found[n] for n in range(len(decisions))]

    def _lesson(self, task: _Task, case: Case, name: str, is_before: bool) -> _Lesson:
        """A labelled decision is left out with all its twins: by its fold, unless its whole split is."""
        known_by = _known_by(case, name)
        is_held = is_held_out(case.split) or (bool(case.id) and known_by in self._held_out)
        is_learnt = (case.id, known_by) in task.labelled and not (is_held and task.has_train_labels)
        return _Lesson(is_before, is_held, self._groups[known_by] % _FOLDS if is_learnt else None)

    def _classifier(self, task: _Task, question: Question, lesson: _Lesson) -> Classifier:
        """Each is fitted when it is first needed. With no label, the question's own wording has a say."""
        if lesson in task.classifiers:
            return task.classifiers[lesson]
        labels = self._labels(task, lesson)
        gold = np.array([list(its.gold.values()) for its in labels]).reshape(-1, len(question.keys))
        read = [task.text(*its.decision) for its in labels]
        landmarks = THOROUGH if lesson.left_out is None else QUICK  # More would find no more suspects.
        fitted = self._atlas.fit(question, len(task.instructions) <= 1, read, gold, landmarks)
        return task.classifiers.setdefault(lesson, fitted) if labels else fitted

    def _labels(self, task: _Task, lesson: _Lesson) -> list[_Label]:
        labels = [
            its for its in (task.before if lesson.is_before else task.now) if its.group % _FOLDS != lesson.left_out
        ]
        if task.has_train_labels:
            barred = self._held_out_groups if lesson.is_for_held_out else ()
            labels = [its for its in labels if not its.is_held_out and its.group not in barred]
        return labels[:MOST_LABELS]


def _known_by(case: Case, name: str) -> str:
    """Its state, which cases of one fold share. A reworded question must not be answered by what learnt from it."""
    return case.state_digest if case.state else case.content_digest(name)
