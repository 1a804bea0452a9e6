"""The order "most useful first", over all the questions of a dataset."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kevui.analysis import choosing
from kevui.decision import option_names, shortened
from kevui.models.probe.space import MOST_SUPPORT
from kevui.process.threads import one_thread
from kevui.storage.journal.entry import Address
from kevui.workspace.learning import sample
from kevui.workspace.learning.corpus import Corpus, Known, Places, Task
from kevui.workspace.learning.learner import Learner
from kevui.workspace.query import Run

Why = Literal["doubt", "sample", "held-out", "unweighed", "rare"]

REASONS: dict[Why, str] = {
    "doubt": "Its answer would tell the probe most about the cases near it.",
    "sample": "A random case, on which the probe's accuracy is estimated.",
    "held-out": "A random case. A test or validation split that was labelled by difficulty would mislead.",
    "unweighed": "A random case, from those that the probe has not weighed.",
    "rare": "A random case. Too few cases share its question for the probe to rank them.",
}

_FEWEST = 10
"""A task with fewer decisions is not ranked."""
_MOST_WEIGHED = 10_000
"""Of more, each order weighs another random draw."""
_BEYOND_SUPPORT = 200
"""The first so many are weighed even if they must be embedded, since a query may select none that have been."""

Chosen = dict[Task, NDArray[np.bool_]]
"""For each task, which of its members may be asked."""


class Pick(NamedTuple):
    task: Task
    place: int
    why: Why

    @property
    def case(self) -> Known:
        return self.task.members[self.place]

    @property
    def question(self) -> str:
        return self.task.question.id


def chosen(corpus: Corpus, split: str | None, runs: Iterable[Run] | None = None, question: str | None = None) -> Chosen:
    """`runs` are a query's. Leave them out where there is no query: that is quicker."""
    tasks = [task for task in corpus.tasks.values() if question in (None, task.question.id)]
    if runs is None:
        return {task: np.array([split in (None, its.split) for its in task.members]) for task in tasks}
    found: defaultdict[str | None, set[Address]] = defaultdict(set)
    for run in runs:
        for place, address in enumerate(run):
            for name in run.chosen[place] if run.chosen else [None]:
                found[name].add(address)
    return {
        task: np.array([its.address in found[None] or its.address in found[task.question.id] for its in task.members])
        for task in tasks
    }


def most_useful(learner: Learner, among: Chosen) -> Iterator[Pick]:
    """Every chosen decision with no label. Questions take turns, and test and validation splits come last."""
    is_open = {task: mask & task.is_open() for task, mask in among.items()}
    yield from _in_turn(
        _ranked(learner, task, np.flatnonzero(its & ~task.is_held_out)) for task, its in is_open.items()
    )
    yield from _in_turn(
        _picks(task, np.flatnonzero(its & task.is_held_out), "held-out") for task, its in is_open.items()
    )


def reason(learner: Learner, pick: Pick) -> str:
    """It may name the probe's likeliest keys, so it is not for a labeler who gets no hints."""
    if pick.why != "doubt" or len(pick.task.question.keys) < 2:
        return REASONS[pick.why]
    weights, names = learner.probabilities(pick.task, [pick.place])[0], option_names(pick.task.question)
    first, second = (f"{_isolated(shortened(names[key], 60))} ({weights[key]:.0%})" for key in np.argsort(-weights)[:2])
    return f"The probe has {first}, then {second}."


def _isolated(name: str) -> str:
    """A right-to-left name would otherwise pull the number that follows it to its left."""
    return f"\u2068{name}\u2069" if any(unicodedata.bidirectional(its) in ("R", "AL") for its in name) else name


def _in_turn(queues: Iterable[Iterator[Pick]]) -> Iterator[Pick]:
    waiting = list(queues)
    while waiting:
        going = []
        for queue in waiting:
            if pick := next(queue, None):
                yield pick
                going.append(queue)
        waiting = going


def _picks(task: Task, places: Places, why: Why) -> Iterator[Pick]:
    return (Pick(task, place, why) for place in places.tolist())


def _ranked(learner: Learner, task: Task, places: Places) -> Iterator[Pick]:
    if len(task.members) < _FEWEST or not len(places):
        yield from _picks(task, places, "rare")
        return
    aside = sample.set_aside(task)
    is_sampling = not task.among(task.filled)[aside].any()  # What a fill leaves of the sample is its hard part.
    is_aside = np.isin(places, aside) & is_sampling
    atlas, others = learner.ready_atlas, places[~is_aside]
    first = others[:MOST_SUPPORT]
    is_at_hand = np.array([text in atlas for text in task.texts(first)], bool)
    is_at_hand[:_BEYOND_SUPPORT] = True
    weighed, seed = first[is_at_hand], len(task.labelled())
    if len(weighed) > _MOST_WEIGHED:
        weighed = np.random.default_rng(seed).choice(weighed, _MOST_WEIGHED, replace=False)
    classifier, points = learner.classifier(task), atlas.points(task.texts(weighed))
    with one_thread():
        doubts = choosing.doubt(classifier.probabilities(points))
        ranked = weighed[choosing.most_useful(classifier, points, doubts, seed)]
    rest = np.setdiff1d(others, weighed, assume_unique=True)
    order = sample.dealt_into(np.concatenate([ranked, rest]), task, places[is_aside])
    whys: dict[int, Why] = dict.fromkeys(ranked.tolist(), "doubt")
    whys |= dict.fromkeys(places[is_aside].tolist(), "sample")
    yield from (Pick(task, place, whys.get(place, "unweighed")) for place in order.tolist())
