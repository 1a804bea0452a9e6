"""Which of an audit's figures are not held out, since the model was trained on their decisions."""

from collections import Counter
from collections.abc import Collection, Sequence
from itertools import compress
from typing import Any

from kevui.decision import Json
from kevui.storage.files.names import is_held_out, split_name


class Seen:
    """What one model has learnt, of the decisions that it is scored on."""

    def __init__(self, frame: Any, is_learnt: Sequence[bool], is_scored: Any) -> None:
        self._learnt = frame[is_scored & frame.index.isin([*compress(frame.index, is_learnt)])]
        self._scored, self.by_split = Counter(frame.loc[is_scored, "split"]), Counter(self._learnt["split"])

    def marked(self, name: str) -> str:
        """The model's name, as it stands beside its figures."""
        parts = [split if n == self._scored[split] else f"part of {split}" for split, n in self.by_split.items()]
        return f"{name} (trained on {' and '.join(parts)})" if parts else name

    def caution(self, name: str) -> str:
        parts = (f"{n:,} of the {self._scored[split]:,} in {split}" for split, n in self.by_split.items())
        return f"{name} was trained on decisions here: {', '.join(parts)}. Its figures on them are not held out."

    def count_into(self, summary: dict[str, Json]) -> None:
        """Gives the overall figures, and each slice's, the count `learnt`."""
        summary["overall"]["learnt"] = len(self._learnt)
        for name, groups in summary["by"].items():
            counts = Counter(self._learnt[name])
            for value, figures in groups.items():
                figures["learnt"] = counts[value]


def mixing(splits: Collection[str]) -> list[str]:
    """A caution, if one figure is taken over these splits."""
    train = [name for name in splits if split_name(name) == "train"]
    if not train or len(train) == len(splits):
        return []
    held_out = sorted(filter(is_held_out, splits), key=lambda name: split_name(name) != "test")
    remedy = f" For held-out figures, choose the split {held_out[0]}." if held_out else ""
    return [f"The overall figures mix in the train split, which a model may have been trained on.{remedy}"]
