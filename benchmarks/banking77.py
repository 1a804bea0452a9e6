"""Banking77 (Casanueva et al., 2020) as a dataset with any labels or none, in a temporary folder."""

import csv
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import kevui
from benchmarks import PUBLIC

QUESTION = "intent"


class Row(NamedTuple):
    text: str
    intent: str


def read(split: str) -> list[Row]:
    with (PUBLIC / "banking77" / f"{split}.csv").open(encoding="utf-8", newline="") as file:
        return [Row(*cells) for cells in list(csv.reader(file))[1:]]


def write(folder: Path, intents: Sequence[str], prefix: str = "", **splits: Sequence[Row]) -> None:
    """An empty intent is no label. An id is `prefix`, the split and, after a hyphen, the row's place."""
    folder.mkdir(parents=True)
    for split, rows in splits.items():
        with (folder / f"{split}.csv").open("w", encoding="utf-8", newline="") as file:
            lines = ((f"{prefix}{split}-{n}", *row) for n, row in enumerate(rows))
            csv.writer(file).writerows([("id", "text", QUESTION), *lines])
    asked = {"type": "choice", "instructions": "What does the customer want?", "criteria": list(intents)}
    (questions := folder.parent / "questions.json").write_text(json.dumps({QUESTION: asked}))
    kevui.open(folder, text_column=["text"], questions=questions)


def place_of(id: str) -> int:
    return int(id.rpartition("-")[2])


def nearest_intents(vectors: Any, labels: Any) -> Any:
    """For each intent, the other whose cases' mean embedding is most like its own."""
    means = np.array([vectors[labels == key].mean(0) for key in range(labels.max() + 1)])
    means /= np.linalg.norm(means, axis=1, keepdims=True)
    return (means @ means.T - 2 * np.eye(len(means))).argmax(1)
