"""The probe's accuracy against the number of labels, estimated on the random sample."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kevui.analysis import vouching
from kevui.decision import TIE
from kevui.workspace.learning import sample
from kevui.workspace.learning.corpus import Places, Task
from kevui.workspace.learning.learner import Learner

FEWEST_ANSWERS = 5
_COUNTS = (0, 10, 20, 50, 100, 150, 200, 300, 400, 500, 700, 1000, 1500, 2000, 3000, 5000, 10_000)
_MOST_POINTS = 9


class Point(NamedTuple):
    labels: int
    """How many the probe had learnt from. The sample's own are not among them."""
    accuracy: float
    low: float
    high: float
    """An exact 95% interval."""


class Curve(NamedTuple):
    question: str
    answers: int
    """The size of the sample so far."""
    points: list[Point]
    """Empty while the sample has fewer than `FEWEST_ANSWERS`."""


class Curves:
    """Every point is judged on the whole sample as it is now, so earlier points get surer too."""

    def __init__(self, learner: Learner) -> None:
        self._learner = learner
        self._tops: dict[Task, dict[int, NDArray[np.intp]]] = {}
        """By a hash of the labels that were learnt from: the probe's answer to each case that is set aside."""

    def of(self, task: Task) -> Curve:
        answered, learnt = sample.answered(task), self._learner.learnt(task)
        if len(answered) < FEWEST_ANSWERS:
            return Curve(task.question.id, len(answered), [])
        earlier = [count for count in _COUNTS if count < 0.9 * len(learnt)]
        counts = [*earlier[:1], *earlier[1:][2 - _MOST_POINTS :], len(learnt)]
        gold, rows = task.gold(answered), np.searchsorted(sample.set_aside(task), answered)
        known, kept, points = self._tops.get(task, {}), {}, []
        for count in counts:
            key = hash((self._learner.atlas, *((place, task.label_at(place)) for place in learnt[:count].tolist())))
            kept[key] = known[key] if key in known else self._answers(task, learnt[:count], count == len(learnt))
            right = int((gold[np.arange(len(gold)), kept[key][rows]] > gold.max(1) - TIE).sum())
            points.append(Point(count, right / len(gold), *vouching.interval(right, len(gold))))
        tasks = set(self._learner.corpus.tasks.values())
        self._tops = {its: tops for its, tops in self._tops.items() if its in tasks} | {task: kept}
        return Curve(task.question.id, len(answered), points)

    def _answers(self, task: Task, labelled: Places, is_latest: bool) -> NDArray[np.intp]:
        classifier = self._learner.classifier(task) if is_latest else self._learner.fit(task, labelled)
        points = self._learner.ready_atlas.points(task.texts(sample.set_aside(task)))
        tops: NDArray[np.intp] = classifier.probabilities(points).argmax(1)
        return tops
