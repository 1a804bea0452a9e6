"""From texts to points, and from labelled texts to a classifier."""

from collections.abc import Sequence

import numpy as np

from kevui.decision import Question
from kevui.models.probe import classifier, texts
from kevui.models.probe.classifier import QUICK, Classifier, Weights
from kevui.models.probe.encoder import Encoder
from kevui.models.probe.space import Points, Space, Vectors, unit

MOST_LABELS = 30_000
"""More than this many for one question add memory, and no accuracy to speak of."""


class Atlas:
    """Remembers where the texts that it has been shown lie."""

    def __init__(self, encoder: Encoder, space: Space) -> None:
        self.encoder, self.space = encoder, space
        self._known: dict[str, tuple[Vectors, Vectors]] = {}

    @classmethod
    def around(cls, encoder: Encoder, support: Sequence[str]) -> "Atlas":
        """`support` is one or more distinct texts: see `Space`."""
        space, points = Space.around(encoder.vectors(support))
        atlas = cls(encoder, space)
        atlas._known.update(zip(support, zip(*points, strict=True), strict=True))
        return atlas

    def __contains__(self, text: str) -> bool:
        return text in self._known

    def points(self, wanted: Sequence[str], *, keep: bool = True) -> Points:
        """Do not `keep` those that are wanted only once, as when a whole dataset is predicted."""
        new = [text for text in dict.fromkeys(wanted) if text not in self._known]
        placed = zip(*self.space.place(self.encoder.vectors(new)), strict=True) if new else ()
        fresh = dict(zip(new, placed, strict=True))
        self._known |= fresh if keep else {}
        pairs, shape = [fresh.get(text) or self._known[text] for text in wanted], (-1, self.space.support.shape[1])
        return Points(*(np.array([pair[view] for pair in pairs], np.float32).reshape(shape) for view in (0, 1)))

    def fit(
        self,
        question: Question,
        is_worded_alike: bool,
        labelled: Sequence[str],
        gold: Weights,
        most_landmarks: int = QUICK,
    ) -> Classifier:
        """Give the labels in a random order. Copies of a text count as one, with the mean of their gold."""
        places: dict[str, int] = {}
        rows = [places.setdefault(text, len(places)) for text in labelled[:MOST_LABELS]]
        sums = np.zeros((len(places), len(question.keys)))
        np.add.at(sums, rows, gold[:MOST_LABELS])
        options, points = self._options(texts.of_options(question, is_worded_alike)), self.points(list(places))
        means = sums / sums.sum(1, keepdims=True)
        return classifier.fit(
            self.space, options, points, means, is_ordered=question.type == "score", most_landmarks=most_landmarks
        )

    def _options(self, words: Sequence[str | None]) -> Points:
        points = self.points([text or "" for text in words])
        for view, centre in zip(points, self.space.centres, strict=True):
            view[[text is None for text in words]] = unit(centre)
        return points
