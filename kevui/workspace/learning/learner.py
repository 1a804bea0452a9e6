"""The probe that learns as people label. Its methods take time, so an app calls them in another process."""

from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from kevui.decision import Distribution, Question
from kevui.errors import KevuiError
from kevui.models.probe.atlas import MOST_LABELS, Atlas
from kevui.models.probe.classifier import Classifier, Weights
from kevui.models.probe.encoder import Encoder, chosen_for
from kevui.models.probe.space import MOST_SUPPORT
from kevui.process.progress import Progress
from kevui.process.steps import Steps
from kevui.process.threads import one_thread
from kevui.storage.journal.entry import Address
from kevui.workspace.dataset import Dataset
from kevui.workspace.learning import sample
from kevui.workspace.learning.corpus import Corpus, Places, Task

_AT_ONCE = 128
_FIRST_SUPPORT = 256
_LATEST = 200
"""So many of the newest labels are embedded for a fit if they must be. Older ones wait for `prepare`."""


class _Fit(NamedTuple):
    revision: int
    classifier: Classifier


class Learner:
    """Run `prepare` before all else, and again when the data may have changed."""

    def __init__(self, dataset: Dataset, encoder: str | None = None, downloading: Progress | None = None) -> None:
        self.corpus = Corpus(dataset)
        self.atlas: Atlas | None = None
        """Once there is one, the learner can be used, even between the steps of `prepare`."""
        self._encoder_name, self._downloading = encoder, downloading
        self._encoder: Encoder | None = None
        self._support: list[str] = []
        self._prepared: dict[str, Task] | None = None
        self._fits: dict[Task, _Fit] = {}

    @property
    def encoder(self) -> Encoder:
        """Raises `KevuiError` if none can be had."""
        if self._encoder is None:
            name = self._encoder_name or chosen_for([its.text for its in self.corpus.cases])
            self._encoder = Encoder(name, self._downloading)
        return self._encoder

    def prepare(self) -> Steps[None]:
        """Read what has changed, and embed what is learnt from. After a few labels it has nothing to embed."""
        yield from self.corpus.catch_up()
        if (tasks := self.corpus.tasks) and tasks is not self._prepared:
            support = list(islice(dict.fromkeys(self.corpus.texts_to_learn_from()), MOST_SUPPORT))
            if support != self._support:
                yield from self._survey(support)
            self._prepared, self._support, self._fits = tasks, support, {}
        for task in tasks.values():
            if len(task.labels) > _LATEST:
                yield from self._place_labels(task)

    def classifier(self, task: Task) -> Classifier:
        """It has not learnt from the random sample."""
        if task not in self._fits or self._fits[task].revision != task.revision:
            self._fits[task] = _Fit(task.revision, self.fit(task, self.learnt(task)))
        return self._fits[task].classifier

    def learnt(self, task: Task) -> Places:
        """The labels that `classifier` learns from, oldest first."""
        places = np.setdiff1d(task.labelled(), sample.set_aside(task), assume_unique=True)[:MOST_LABELS]
        places = places[np.argsort([task.label_at(place).seq for place in places], kind="stable")]
        is_at_hand = np.array([text in self.ready_atlas for text in task.texts(places)], bool)
        is_at_hand[-_LATEST:] = True
        return places.compress(is_at_hand)

    def fit(self, task: Task, labelled: Places) -> Classifier:
        places = np.sort(labelled)
        with one_thread():
            return self.ready_atlas.fit(task.question, not task.instructions, task.texts(places), task.gold(places))

    def probabilities(self, task: Task, places: Places | Sequence[int]) -> Weights:
        return self.classifier(task).probabilities(self.ready_atlas.points(task.texts(places)))

    def hint(self, address: Address, question: Question) -> Distribution | None:
        """For a decision that has no gold. None if the corpus lacks it."""
        task = self.corpus.task_of(question)
        if task is None or address not in task.places:
            return None
        weights = self.probabilities(task, [task.places[address]])[0].tolist()
        return Distribution(dict(zip(question.keys, weights, strict=True)))

    @property
    def ready_atlas(self) -> Atlas:
        if self.atlas is None:
            raise KevuiError("The probe has not read any case yet.")
        return self.atlas

    def _survey(self, support: list[str]) -> Steps[None]:
        """Makes an atlas each time that four times as many texts are embedded, so that labelling need not wait."""
        encoder = self.encoder
        enough = len(support) if self.atlas else _FIRST_SUPPORT
        if encoder.count_new(support) > _FIRST_SUPPORT:
            done = 0
            while done < len(support):
                part = sorted(support[done:enough], key=len)  # Texts of like length are quicker together.
                for start in range(0, len(part), _AT_ONCE):
                    encoder.vectors(part[start : start + _AT_ONCE])
                    yield done + start, len(support)
                done, enough = enough, 4 * enough
                if done < len(support):
                    self.atlas, self._fits = Atlas.around(encoder, support[:done]), {}
        self.atlas, self._fits = Atlas.around(encoder, support), {}

    def _place_labels(self, task: Task) -> Steps[None]:
        texts = task.texts(task.labelled()[:MOST_LABELS])
        new = [text for text in texts if text not in self.ready_atlas]
        for start in range(0, len(new), _AT_ONCE):
            self.ready_atlas.points(new[start : start + _AT_ONCE])
            yield start, len(new)
        if new:
            self._fits.pop(task, None)
