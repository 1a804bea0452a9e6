"""Which cases mean much the same. It takes one matrix of the states' embeddings, and one product for each search."""

from collections.abc import Iterable
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from kevui.errors import KevuiError
from kevui.models.probe.encoder import Encoder
from kevui.models.probe.space import Vectors
from kevui.process.steps import Steps
from kevui.storage.journal.entry import Address
from kevui.workspace.learning.corpus import Known
from kevui.workspace.learning.learner import Learner
from kevui.workspace.query.nearness import Search, Sought

Rows = NDArray[np.intp]
"""Places in `Corpus.cases`."""
Likeness = NDArray[np.float32]
"""Cosines. NaN where a case has no embedding."""

_READ_AT_ONCE = 512
_MADE_AT_ONCE = 32
"""Few, because in the app a key press may have to wait for them."""
_GONE = -1
"""The row of a case that the corpus lacks. The arrays end with a spare one for it, which is never embedded."""


class Meanings:
    def __init__(self, cases: list[Known], encoder: Encoder) -> None:
        self._encoder, self._matrix = encoder, np.zeros((0, 0), np.float32)
        self._is_embedded = np.zeros(len(cases) + 1, bool)
        self._has_text = np.array([*(bool(its.text.strip()) for its in cases), False])
        self.has_recalled = False
        """Whether its user has looked for all of them in the cache."""
        self.follow(cases)

    def follow(self, cases: list[Known]) -> None:
        """They must have the same texts as before."""
        self.cases, self._rows = cases, {its.address: row for row, its in enumerate(cases)}

    def rows(self, addresses: Iterable[Address]) -> Rows:
        return np.array([self._rows.get(its, _GONE) for its in addresses], np.intp)

    def lacking(self, rows: Rows | None = None) -> Rows:
        """Those that are still to be embedded."""
        lacks = self._has_text & ~self._is_embedded
        return np.flatnonzero(lacks) if rows is None else rows[lacks[rows]]

    def recall(self, rows: Rows) -> None:
        """Take in each stretch of these whose embeddings are all in the cache."""
        for start in range(0, len(rows), _READ_AT_ONCE):
            if not self._encoder.count_new(self._texts(some := rows[start : start + _READ_AT_ONCE])):
                self._take(some)

    def embed(self, rows: Rows) -> Steps[None]:
        for start in range(0, len(rows), _READ_AT_ONCE):
            self.recall(self.lacking(some := rows[start : start + _READ_AT_ONCE]))
            # Texts of like length are quicker together.
            left = np.array(sorted(self.lacking(some), key=lambda row: len(self.cases[row].text)), np.intp)
            for done in range(0, len(left), _MADE_AT_ONCE):
                self._take(left[done : done + _MADE_AT_ONCE])
                yield start + done, len(rows)
            yield start + len(some), len(rows)

    def likeness(self, sought: Sought, rows: Rows) -> Likeness:
        own = self.rows(sought.cases)
        if not self._has_text[own].all():
            raise KevuiError("That case has no state to compare. Choose another, or search with about:WORDS.")
        vectors = self._encoder.vectors([*self._texts(own), *sought.texts])
        if not self._is_embedded.any():
            return np.full(len(rows), np.nan, np.float32)
        cosines = (self._matrix @ vectors.T).max(1).clip(-1, 1)
        return np.where(self._is_embedded, cosines, np.nan)[rows]

    def matching(self, search: Search, rows: Rows) -> list[int]:
        """Places in `rows`. Each negated term takes out its nearest, and of the rest the nearest to all others stay."""
        is_left = np.ones(len(rows), bool)
        for its in (its for its in search.sought if its.negated):
            is_left[nearest(self._merit(its, rows), search.most)] = False
        left = np.flatnonzero(is_left)
        if search.is_ranked:
            merit = np.sum([self._merit(its, rows[left]) for its in search.sought if not its.negated], axis=0)
            left = left[nearest(merit, search.most)]
        return list(map(int, left))

    def _merit(self, sought: Sought, rows: Rows) -> Likeness:
        """A case that is named comes before its copies."""
        self._take(self.lacking(own := self.rows(sought.cases)))
        merit = self.likeness(sought, rows)
        merit[np.isin(rows, own)] += 1e-3
        return merit

    def _texts(self, rows: Rows) -> list[str]:
        return [self.cases[row].text for row in rows.tolist()]

    def _take(self, rows: Rows) -> None:
        if len(rows):
            vectors: Vectors = self._encoder.vectors(self._texts(rows))
            if not len(self._matrix):
                self._matrix = np.zeros((len(self._is_embedded), vectors.shape[1]), np.float32)
            self._matrix[rows], self._is_embedded[rows] = vectors, True


_of_learners: WeakKeyDictionary[Learner, Meanings] = WeakKeyDictionary()


def of(learner: Learner) -> Meanings:
    """For the corpus as it is now. A save has that read again, but changes no text, so the matrix stays."""
    cases, known = learner.corpus.cases, _of_learners.get(learner)
    if known and known.cases is not cases and [its.text for its in known.cases] == [its.text for its in cases]:
        known.follow(cases)
    if known is None or known.cases is not cases:
        known = _of_learners[learner] = Meanings(cases, learner.encoder)
    return known


def nearest(likeness: Likeness, most: int) -> Rows:
    """The places of the greatest, with ties in their order."""
    known = np.flatnonzero(~np.isnan(likeness))
    return known[np.argsort(-likeness[known], kind="stable")[:most]]
