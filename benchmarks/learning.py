"""How far a few labels go. It plays the labeler from public data's true labels, through the Python API.

Name the parts to run, or none for all: `order`, `small-text`, `unclustered` and `speed`. `small-text` needs
`pip install small-text`, in an environment of its own, since that has a package `tests` which hides kevui's. With
`--tuning`, a fifth of Banking77's train split stands in for its test split: use that while changing the probe.
Embeddings stay in kevui's cache.
"""

import json
import sys
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression

import kevui
from benchmarks import PUBLIC, banking77, learning_speed, parts
from benchmarks.banking77 import QUESTION, Row, place_of
from kevui.analysis import vouching
from kevui.formats.text import script
from kevui.models.probe.encoder import ENGLISH, Encoder

PROBE = f"probe:{ENGLISH}"
SEEDS, BATCH, MARKS = 5, 25, (100, 300, 500, 1000)
ACCURACY, CHECKS = 0.95, 300
STRATEGIES = (
    "RandomSampling",
    "BreakingTies",
    "LeastConfidence",
    "PredictionEntropy",
    "EmbeddingKMeans",
    "LightweightCoreset",
)
"""small-text's. The second is the best with `--tuning`, so only it and the first are run on the test split."""

_draws = np.random.default_rng(0)


def splits() -> tuple[list[Row], list[Row], list[str]]:
    train = banking77.read("train")
    intents = sorted({row.intent for row in train})
    if "--tuning" in sys.argv:
        order = np.random.default_rng(0).permutation(len(train))
        return [train[n] for n in order[2000:]], [train[n] for n in order[:2000]], intents
    return train, banking77.read("test"), intents


def show(name: str, results: Sequence[Sequence[float]], marks: Sequence[int]) -> None:
    means, spreads = 100 * np.mean(results, axis=0), 100 * np.std(results, axis=0, ddof=1)
    figures = (f"{mark}: {mean:.1f} ± {spread:.1f}" for mark, mean, spread in zip(marks, means, spreads, strict=True))
    print(f"{name:<44}", *figures, sep="  ", flush=True)


def order(folder: Path) -> None:
    """Each seed gives the cases other ids, and so another random order. The test split's gold is never in a file."""
    train, test, intents = splits()
    unlabelled, untold = ([Row(row.text, "") for row in rows] for rows in (train, test))
    results, fills = [], []
    for seed in range(SEEDS):
        path, figures = folder / f"useful{seed}", []
        banking77.write(path, intents, f"s{seed}", train=unlabelled, test=untold)
        data = kevui.open(path, author="benchmark")
        for count in range(BATCH, MARKS[-1] + 1, BATCH):
            for pick in data.next(limit=BATCH, model=PROBE):
                data.label(pick["case"], QUESTION, train[place_of(pick["case"])].intent)
            if count in MARKS:
                figures.append(scored(path, test))
        results.append(figures)
        fills.append(fill(path, train))
    show("kevui, most useful first", [[right for right, _ in its] for its in results], MARKS)
    show("  its calibration error", [[error for _, error in its] for its in results], MARKS)
    asked, shares, rights, simulated = zip(*fills, strict=True)
    print(
        f"Filling at {ACCURACY:.0%}: {asked} checks filled {np.round(shares, 3)}, of which {np.round(rights, 3)} right"
    )
    simulated_shares, broken = np.concatenate(simulated).T
    spread = np.round(100 * np.percentile(simulated_shares, [10, 50, 90]))
    print(f"  {len(broken)} simulated: {spread}% filled (10th, 50th, 90th percentile), {broken.mean():.1%} broken")

    results = []
    for seed in range(SEEDS):
        turns, figures = np.random.default_rng(seed).permutation(len(train)), []
        for count in MARKS:
            rows = [row if turn < count else Row(row.text, "") for row, turn in zip(train, turns, strict=True)]
            banking77.write(path := folder / f"random{seed}-{count}", intents, train=rows, test=untold)
            figures.append(scored(path, test))
        results.append(figures)
    show("kevui, random order", [[right for right, _ in its] for its in results], MARKS)
    for name, rows in (("no", unlabelled), ("all", train)):
        banking77.write(folder / name, intents, train=rows, test=untold)
        print("kevui with {} labels: {:.1%}, calibration error {:.1%}".format(name, *scored(folder / name, test)))


def scored(path: Path, test: Sequence[Row]) -> tuple[float, float]:
    """The accuracy and the calibration error."""
    confidences, right = predicted(kevui.open(path, split="test"), test)
    gaps = np.bincount(np.minimum(confidences * 10, 9).astype(int), confidences - right)
    return right.mean(), np.abs(gaps).sum() / len(right)


def predicted(data: kevui.Workspace, truth: Sequence[Row]) -> tuple[Any, Any]:
    answers = [
        (truth[place_of(its.case)].intent, its.probabilities) for its in data.predict(PROBE) if its.probabilities
    ]
    return np.array([max(p.values()) for _, p in answers]), np.array([p.top == intent for intent, p in answers])


def fill(path: Path, train: Sequence[Row]) -> tuple[int, float, float, list[tuple[float, bool]]]:
    """One real fill: its checks, its share of the rest, and how much of that is right. Then simulated ones."""
    rest = kevui.open(path, split="train", where="is:unlabelled")
    confidences, right = predicted(rest, train)
    surest = np.argsort(-confidences)
    simulated = [simulated_check(confidences[surest], right[surest]) for _ in range(CHECKS // SEEDS)]
    data, asked = kevui.open(path, author="benchmark"), 0
    while wanted := data.fill(accuracy=ACCURACY, model=PROBE)["spot_check"]:
        asked += len(wanted)
        for its in wanted:
            data.label(its["case"], QUESTION, train[place_of(its["case"])].intent)
    data.fill(accuracy=ACCURACY, model=PROBE, preview=False)
    cases = kevui.open(path, where="is:filled").cases()
    filled = [its.gold[QUESTION].top == train[place_of(its.id)].intent for its in cases]
    return asked, len(filled) / (len(right) - asked), sum(filled) / max(len(filled), 1), simulated


def simulated_check(confidences: Any, right: Any) -> tuple[float, bool]:
    """What `fill` does with another draw, less the files. Gives the share filled, and whether the promise broke."""
    draw, outcomes = _draws.permutation(len(right)), np.full(len(right), vouching.UNKNOWN)
    first, asked = vouching.first_size(confidences, ACCURACY), 0
    while wanted := (verdict := vouching.weigh(draw, outcomes, first, ACCURACY, asked)).wanted:
        outcomes[wanted] = np.where(right[wanted], vouching.RIGHT, vouching.WRONG)
        asked += len(wanted)
    filled = right[: verdict.vouched][outcomes[: verdict.vouched] == vouching.UNKNOWN]
    return len(filled) / (len(right) - asked), bool(len(filled) and filled.mean() < ACCURACY)


def small_text(_: Path) -> None:
    """Its strategies, with logistic regression on the same embeddings. It gets each option's name as an example too."""
    import small_text as theirs

    warnings.simplefilter("ignore", UserWarning)  # At the start there are as many intents as labels.

    train, test, intents = splits()
    encoder, names = Encoder(ENGLISH), [Row(intent.replace("_", " "), intent) for intent in intents]
    pool, tested = (encoder.vectors([row.text for row in rows]) for rows in ([*names, *train], test))
    labels, truth = (np.array([intents.index(row.intent) for row in rows]) for rows in ([*names, *train], test))

    class Classifier(theirs.SklearnClassifier):  # type: ignore[misc]
        def embed(self, data: Any, return_proba: bool = False, **_: object) -> Any:
            return (data.x, self.predict_proba(data)) if return_proba else data.x

    def played(strategy: Any, seed: int) -> list[float]:
        np.random.seed(seed)  # The library draws from NumPy's global generator.
        dataset, known, figures = theirs.SklearnDataset(pool, labels), np.arange(len(names)), []
        for count in range(0, MARKS[-1] + 1, BATCH):
            fitted = Classifier(LogisticRegression(C=100, max_iter=300), len(intents)).fit(dataset[known])
            figures += [(fitted.model.predict(tested) == truth).mean()] if count in MARKS else []
            left = np.setdiff1d(np.arange(len(pool)), known)
            asked = strategy if count else theirs.RandomSampling()
            known = np.append(known, asked.query(fitted, dataset, left, known, labels[known], n=BATCH))
        return figures

    chosen = [name for name in STRATEGIES if "--tuning" in sys.argv or name in STRATEGIES[:2]]
    for name in chosen:
        seeds = range(2 if "--tuning" in sys.argv else SEEDS)
        show(f"small-text, {name}", [played(getattr(theirs, name)(), seed) for seed in seeds], MARKS)


def unclustered(folder: Path) -> None:
    """Sarcasm is tested on its own test split, and VariErr on a random third of its cases."""

    def cases(*names: str) -> list[kevui.Case]:
        (copy := folder / names[-1]).write_bytes(PUBLIC.joinpath(*names).read_bytes())
        return list(kevui.open(copy).cases())

    sarcasm, varierr = (
        [cases("sarcasm", f"{name}.jsonl") for name in ("validation", "test")],
        cases("varierr", "train.jsonl"),
    )
    for name, marks in (("sarcasm", (25, 50, 100, 200)), ("varierr", (25, 50, 100))):
        results = []
        for seed in range(2 * SEEDS):
            mixed = [varierr[n] for n in np.random.default_rng(seed).permutation(len(varierr))]
            train, test = sarcasm if name == "sarcasm" else (mixed[83:], mixed[:83])
            ours = played_on(folder / f"{name}{seed}", train, test, marks, seed)
            results.append([ours, *(regression(train, test, marks, seed, strength) for strength in (1, 10, 100))])
        for n, method in enumerate(("kevui", *(f"random, logistic regression, C = {c}" for c in (1, 10, 100)))):
            show(f"{name}: {method}", [its[n] for its in results], marks)


def played_on(
    path: Path, train: list[kevui.Case], test: list[kevui.Case], marks: Sequence[int], seed: int
) -> list[float]:
    (question,) = train[0].questions
    path.mkdir()
    for split, cases in (("train", train), ("test", test)):
        rows = (
            {
                "id": f"s{seed}{split}-{n}",
                "state": its.state,
                "questions": {question: its.questions[question].typed()},
                "gold": {},
            }
            for n, its in enumerate(cases)
        )
        (path / f"{split}.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    data, figures = kevui.open(path, split="train", author="benchmark"), []
    for count in range(BATCH, marks[-1] + 1, BATCH):
        for pick in data.next(limit=BATCH, model=PROBE):
            data.label(pick["case"], question, train[place_of(pick["case"])].gold[question])
        if count in marks:
            answers = zip(kevui.open(path, split="test").predict(PROBE), test, strict=True)
            right = [
                bool(its.probabilities and its.probabilities.top in case.gold[question].tops) for its, case in answers
            ]
            figures.append(float(np.mean(right)))
    return figures


def regression(
    train: list[kevui.Case], test: list[kevui.Case], marks: Sequence[int], seed: int, strength: float
) -> list[float]:
    """A soft gold is a weighted example of each key."""
    (question,), encoder, figures = train[0].questions, Encoder(ENGLISH), []
    keys, turns = train[0].questions[question].keys, np.random.default_rng(seed).permutation(len(train))
    pool, tested = (encoder.vectors([script(its.state) for its in cases]) for cases in (train, test))
    for count in marks:
        gold = np.array([list(train[n].gold[question].values()) for n in turns[:count]])
        rows, labels = np.nonzero(gold)
        fitted = LogisticRegression(C=strength, max_iter=300).fit(pool[turns[rows]], labels, gold[rows, labels])
        answers = zip(fitted.predict(tested), test, strict=True)
        figures.append(float(np.mean([keys[key] in case.gold[question].tops for key, case in answers])))
    return figures


if __name__ == "__main__":
    parts.run({"order": order, "small-text": small_text, "unclustered": unclustered, "speed": learning_speed.measure})
