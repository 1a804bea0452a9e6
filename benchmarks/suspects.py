"""How well the ranking finds wrong labels: VariErr's real ones, and planted ones beside cleanlab.

It needs `pip install cleanlab`, which kevui itself does not use.
"""

import json
import os
import tempfile
from pathlib import Path
from random import Random
from typing import Any

import numpy as np
from cleanlab.rank import get_label_quality_scores
from sklearn.datasets import load_digits
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score
from sklearn.model_selection import KFold, cross_val_predict

import kevui
from benchmarks import PUBLIC, banking77
from benchmarks.app import own_folders
from kevui.models.probe.encoder import ENGLISH, Encoder

SEEDS = 5


def write(path: Path, rows: Any) -> Path:
    path.parent.mkdir(exist_ok=True)
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def varierr(folder: Path) -> None:
    """The probe's figure depends on its folds, so it is a mean over orders of the rows."""
    source = PUBLIC / "varierr"
    rows, judged = (
        [json.loads(line) for line in (source / name).read_bytes().splitlines()]
        for name in ("train.jsonl", "reference/errors.jsonl")
    )
    errors = {(its["case"], its["option"]): its["error"] for its in judged}
    for name, model, orders in (
        ("with its recorded predictions", f"recorded:{source}/reference/predictions.jsonl", 1),
        ("with no model", "none", 1),
        ("with the probe", "probe", 12),
    ):
        figures, mixed = [], list(rows)
        for seed in range(orders):
            path = write(folder / f"varierr{seed}" / "train.jsonl", mixed)
            ranked = list(kevui.open(path).audit(model).suspects(by_option=True))
            wrong = [errors[line["case"], line["option"]] for line in ranked]
            figures.append(100 * average_precision_score(wrong, [line["score"] for line in ranked]))
            Random(seed + 1).shuffle(mixed)
        print(f"VariErr {name}: average precision {np.mean(figures):.1f} ± {np.std(figures):.1f}")


def probe(folder: Path, share: float, is_to_nearest: bool) -> None:
    """Banking77 with changed labels: the probe, beside a logistic regression out of fold on the same embeddings."""
    train, random = banking77.read("train"), np.random.default_rng(0)
    intents, vectors = sorted({row.intent for row in train}), Encoder(ENGLISH).vectors([row.text for row in train])
    labels, is_wrong = np.array([intents.index(row.intent) for row in train]), random.random(len(train)) < share
    others = (
        banking77.nearest_intents(vectors, labels)[labels]
        if is_to_nearest
        else (labels + random.integers(1, 77, len(labels))) % 77
    )
    given, path = np.where(is_wrong, others, labels), folder / f"banking-{share}"
    banking77.write(
        path, intents, train=[row._replace(intent=intents[key]) for row, key in zip(train, given, strict=True)]
    )
    folds = KFold(5, shuffle=True, random_state=0)
    predicted = cross_val_predict(
        LogisticRegression(C=10, max_iter=500), vectors, given, cv=folds, method="predict_proba"
    )
    lines = ({"case": f"train-{n}", "question": banking77.QUESTION, "p": p} for n, p in enumerate(predicted.tolist()))
    ours, theirs = (
        100 * average_precision_score(is_wrong, kevui.open(path).audit(model).decisions["model.suspicion"])
        for model in ("probe", f"recorded:{write(folder / 'p.jsonl', lines)}")
    )
    slips = "to the nearest intent" if is_to_nearest else "to any intent"
    print(f"Banking77, {share:.0%} slip {slips}: the probe {ours:.1f}, logistic regression {theirs:.1f}")


def planted(folder: Path, name: str, features: Any, labels: Any, one_way: bool) -> None:
    """A tenth of the labels are changed. A classifier is fitted to those, and predicts out of fold."""
    keys, results = [str(key) for key in range(labels.max() + 1)], []
    questions = {"q": {"type": "choice", "instructions": "Which?", "criteria": keys}}
    for seed in range(SEEDS):
        random = np.random.default_rng(seed)
        is_wrong = random.random(len(labels)) < 0.1
        given = (labels + is_wrong * (1 if one_way else random.integers(1, len(keys), len(labels)))) % len(keys)
        predicted = cross_val_predict(LogisticRegression(max_iter=500), features, given, method="predict_proba")
        rows = (
            {"id": str(n), "state": f"s{n}", "questions": questions, "expected": {"q": keys[key]}}
            for n, key in enumerate(given)
        )
        lines = ({"case": str(n), "question": "q", "p": p} for n, p in enumerate(predicted.tolist()))
        audit = kevui.open(write(folder / "data" / "train.jsonl", rows)).audit(
            f"recorded:{write(folder / 'p.jsonl', lines)}"
        )
        theirs = (
            -get_label_quality_scores(given, predicted, method=how) for how in ("self_confidence", "normalized_margin")
        )
        results.append(
            [100 * average_precision_score(is_wrong, its) for its in (audit.decisions["model.suspicion"], *theirs)]
        )
    ours, default, margin = np.mean(results, axis=0)
    slips = "to the next key" if one_way else "to any key"
    print(f"{name}, slips {slips}: kevui {ours:.1f}, cleanlab's default {default:.1f}, its margin {margin:.1f}")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        os.environ |= {"KEVUI_DATA": own_folders(folder)["KEVUI_DATA"]}  # Embeddings stay in the cache.
        varierr(Path(folder))
        probe(Path(folder), 0.1, is_to_nearest=False)
        probe(Path(folder), 0.2, is_to_nearest=True)
        random, (pixels, digits) = np.random.default_rng(0), load_digits(return_X_y=True)
        classes = random.integers(4, size=3000)
        clouds = 2.5 * np.eye(4, 12)[classes] + random.normal(size=(3000, 12))
        for name, features, labels in (("digits", pixels / 16, digits), ("four overlapping clouds", clouds, classes)):
            for one_way in (False, True):
                planted(Path(folder), name, features, labels, one_way)


if __name__ == "__main__":
    main()
