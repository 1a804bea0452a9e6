"""Labelled decisions with their predictions, as a frame and flat arrays: what metrics and suspects work on."""

from array import array
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from kevui.analysis.calibration import Floats
from kevui.decision import TIE, Question, option_names, shortened

Ints = NDArray[np.int64]

SLICES = ("split", "site", "workflow", "build", "question", "type")
COLUMNS = ("file", "anchor", "case", *SLICES, "settled")

_NAME_LENGTH = 100


class Kind(NamedTuple):
    """Decisions of one kind have the same question id and keys."""

    question: str
    keys: tuple[str, ...]
    values: tuple[float, ...]
    """For a score, what each level is worth."""
    shares_keys: bool
    """False where a key is only a place in a list, as in a multiple-choice test."""


@dataclass(frozen=True)
class Decisions:
    """A flat array lists every option of every decision, with NaN for no value. `starts` has each decision's first."""

    frame: Any
    kinds: list[Kind]
    kind: Ints
    names: list[tuple[str, ...]]
    """For each decision, what its options are called."""
    starts: Ints
    gold: Floats
    before: Floats
    """Gold before any correction."""
    votes: Floats
    predictions: list[Floats]
    predictions_before: list[Floats]
    """What each model would have said before any correction. It differs only for one that learns from the data."""

    @cached_property
    def sizes(self) -> Ints:
        return np.diff(self.starts, append=len(self.gold))

    @cached_property
    def owner(self) -> Ints:
        """For each place in a flat array, the number of the decision that it belongs to."""
        return np.repeat(np.arange(len(self.starts)), self.sizes)

    @cached_property
    def keys(self) -> NDArray[np.object_]:
        return self._of_kinds([kind.keys for kind in self.kinds], object)

    @cached_property
    def values(self) -> Floats:
        return self._of_kinds([kind.values or (np.nan,) * len(kind.keys) for kind in self.kinds], float)

    @cached_property
    def key_names(self) -> dict[tuple[str, str], str]:
        """By question and key: the option's name in Review, or the key itself if cases name it differently."""
        found: dict[tuple[str, str], str] = {}
        for n, names in dict.fromkeys(zip(self.kind.tolist(), self.names, strict=True)):
            kind = self.kinds[n]
            for key, name in zip(kind.keys, names, strict=True):
                is_own = name == shortened(key, _NAME_LENGTH)
                if found.setdefault((kind.question, key), name) != name or is_own:
                    found[kind.question, key] = key
        return found

    def total(self, flat: Floats) -> Floats:
        return np.add.reduceat(flat, self.starts) if len(flat) else flat

    def most(self, flat: Floats) -> Floats:
        return np.maximum.reduceat(flat, self.starts) if len(flat) else flat

    def is_top(self, flat: Floats) -> NDArray[np.bool_]:
        return np.asarray(flat > self.most(flat)[self.owner] - TIE, np.bool_)

    def top(self, flat: Floats) -> Ints:
        """Where each decision's first greatest weight is in the flat arrays."""
        places = np.where(flat < self.most(flat)[self.owner], len(flat), np.arange(len(flat)))
        return np.minimum.reduceat(places, self.starts) if len(flat) else self.starts

    def top_of_gold(self, predicted: Floats) -> Ints:
        """Where each gold's top key is. Of tied keys it is the one that was predicted, as accuracy has it."""
        chosen = self.top(predicted)
        is_right = self.is_top(self.gold)[chosen] & ~np.isnan(predicted[chosen])
        return np.where(is_right, chosen, self.top(self.gold))

    def rows_by_kind(self) -> Iterator[tuple[Kind, Ints]]:
        order = np.argsort(self.kind, kind="stable")
        return zip(self.kinds, np.split(order, np.flatnonzero(np.diff(self.kind[order])) + 1), strict=False)

    def _of_kinds(self, items: Sequence[Sequence[Any]], dtype: type) -> NDArray[Any]:
        offsets = np.cumsum([0, *map(len, items)])[self.kind] - self.starts
        listed: NDArray[Any] = np.array([item for its in items for item in its], dtype)
        found: NDArray[Any] = np.take(listed, offsets[self.owner] + np.arange(len(self.gold)))
        return found


class Gatherer:
    def __init__(self, models: int) -> None:
        self._rows: list[tuple[Any, ...]] = []
        self._kinds: dict[Kind, int] = {}
        self._known: dict[tuple[str, str], tuple[int, tuple[str, ...]]] = {}
        self._names: list[tuple[str, ...]] = []
        self._kind, self._flat = array("q"), [array("d") for _ in range(3 + 2 * models)]

    def add(self, row: tuple[Any, ...], question: Question, *weights: Mapping[str, float] | None) -> None:
        """`row` has the `COLUMNS`. `weights` are gold now and before, votes, and each model's answer now and before."""
        keys, named = question.keys, (question.id, question.digest)
        if named not in self._known:
            values = question.values or range(len(keys)) if question.type == "score" else ()
            is_list = question.text_only and question.type == "choice" and keys[0] == "0"
            kind = self._kinds.setdefault(Kind(question.id, keys, tuple(values), not is_list), len(self._kinds))
            self._known[named] = kind, tuple(shortened(name, _NAME_LENGTH) for name in option_names(question))
        kind, names = self._known[named]
        self._rows.append(row)
        self._kind.append(kind)
        self._names.append(names)
        for flat, given in zip(self._flat, weights, strict=True):
            flat.extend(given.values() if given else (np.nan,) * len(keys))

    def finish(self) -> Decisions:
        kinds, kind = list(self._kinds), np.array(self._kind, np.int64)
        sizes = np.array([len(its.keys) for its in kinds], np.int64)[kind]
        gold, before, votes, *predictions = map(np.array, self._flat)
        frame = pd.DataFrame(self._rows, columns=COLUMNS, dtype=object).astype({"settled": bool})
        starts = np.cumsum(sizes) - sizes
        now, earlier = predictions[::2], predictions[1::2]
        return Decisions(frame, kinds, kind, self._names, starts, gold, before, votes, now, earlier)
