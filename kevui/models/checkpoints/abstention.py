"""The thresholds that Laya's trainer fits and writes into a checkpoint, for its `min_confidence`."""

import json
from dataclasses import dataclass
from pathlib import Path

from kevui.decision import Question
from kevui.models.checkpoints.laya import CONFIG


@dataclass(frozen=True)
class Abstention:
    thresholds: dict[str, float]
    """By bucket: a type of question with a range of option counts."""
    target_error: float | None

    @classmethod
    def of(cls, folder: Path | None) -> "Abstention | None":
        """None for a model that has none, or none that can be read."""
        try:
            training = json.loads((folder / CONFIG).read_bytes())["training"] if folder else {}
            thresholds = {bucket: float(its) for bucket, its in training["abstention_thresholds"].items()}
            target = training.get("laya_train", {}).get("target_error")
            return cls(thresholds, None if target is None else float(target)) if thresholds else None
        except (OSError, ValueError, KeyError, TypeError, AttributeError):
            return None

    def threshold(self, question: Question) -> float:
        """A bucket that has none never abstains."""
        count = len(question.keys)
        size = "2" if count <= 2 else "3-5" if count <= 5 else "6-10" if count <= 10 else "11+"
        return self.thresholds.get(f"{question.type}:{size}", self.thresholds.get("default", 0.0))

    def passes(self, question: Question, confidence: float) -> bool:
        """Laya goes by the top key's probability, as kevui does, but rounds it first."""
        return round(confidence, 4) >= self.threshold(question)
