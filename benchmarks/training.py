"""What training gives with default settings, what corrections win back, and what kevui adds to `laya-train`'s time.

Name the parts to run, or none for all: `accuracy`, `corrections` and `overhead`.
"""

import json
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np

import kevui
from benchmarks import banking77, parts
from benchmarks.banking77 import QUESTION, place_of
from kevui.models.probe.encoder import ENGLISH, Encoder

SEEDS, CASES, INTENTS = 3, 400, 8
CHANGED = 0.2


def write_eight(path: Path, group: int, seed: int) -> Path:
    """The first eight intents of the train file, or the next eight. Each seed draws other cases."""
    train, test = banking77.read("train"), banking77.read("test")
    intents = list(dict.fromkeys(row.intent for row in train))[group * INTENTS :][:INTENTS]
    train, test = ([row for row in rows if row.intent in intents] for rows in (train, test))
    drawn = [train[n] for n in np.random.default_rng(seed).permutation(len(train))[:CASES]]
    banking77.write(path, intents, train=drawn, test=test)
    return path


def timed(*command: object) -> tuple[float, str]:
    """A new process, so that its imports count."""
    began = time.perf_counter()
    printed = subprocess.run([sys.executable, "-m", *map(str, command)], capture_output=True, text=True, check=True)
    return time.perf_counter() - began, printed.stdout


def accuracy(folder: Path) -> None:
    for group, name in enumerate(("The first eight intents", "The next eight")):
        figures = []
        for seed in range(SEEDS):
            path = write_eight(folder / f"{group}-{seed}", group, seed)
            seconds, printed = timed("kevui", "train", path, "--model", ENGLISH, "--seed", seed)
            run = json.loads(printed)
            figures.append(f"{run['metrics']['test']['accuracy']:.1%} in {seconds:.0f} s")
        print(f"{name}: {', '.join(figures)}", flush=True)


def corrections(folder: Path) -> None:
    train, test = banking77.read("train"), banking77.read("test")
    intents = sorted({row.intent for row in train})
    labels = np.array([intents.index(row.intent) for row in train])
    nearest = banking77.nearest_intents(Encoder(ENGLISH).vectors([row.text for row in train]), labels)
    banking77.write(folder / "clean", intents, train=train, test=test)
    clean = kevui.open(folder / "clean").train("probe")["metrics"]["test"]["accuracy"]
    for seed in range(SEEDS):
        changed = np.random.default_rng(seed).permutation(len(train))[: round(CHANGED * len(train))]
        given = list(train)
        for n in changed:
            given[n] = train[n]._replace(intent=intents[nearest[labels[n]]])
        banking77.write(path := folder / f"changed{seed}", intents, train=given, test=test)
        data = kevui.open(path, split="train", author="benchmark")
        for suspect in list(data.audit("probe").suspects())[: len(changed)]:
            data.label(suspect["case"], QUESTION, train[place_of(suspect["case"])].intent)
        runs = [kevui.open(path).train("probe", before=before) for before in (False, True)]
        after, before = (run["metrics"]["test"]["accuracy"] for run in runs)
        back = (after - before) / (clean - before)
        print(f"Clean {clean:.1%}, changed {before:.1%}, corrected {after:.1%}: {back:.0%} won back.", flush=True)
        print(f"  {runs[1]['corrections']['sentence']}")


def overhead(folder: Path) -> None:
    for seed in range(SEEDS):
        beside_laya_train(folder / str(seed), seed)


def beside_laya_train(folder: Path, seed: int) -> None:
    """Both start from the same checkpoint, with the settings that the run recorded, and both score the test split."""
    from kevui.training import fresh_head

    path, rows = write_eight(folder / "data", 0, seed), {}
    for split in ("train", "test"):
        rows[split] = folder / f"{split}.jsonl"
        rows[split].write_text(
            "".join(json.dumps(_nested(its)) + "\n" for its in kevui.open(path, split=split).cases())
        )
    base = fresh_head.make(ENGLISH, rows["train"], folder / "base", max_len=512, head_max_len=192)
    ours, printed = timed("kevui", "train", path, "--model", base, "--seed", seed)
    run, out = json.loads(printed), folder / "theirs"
    flags = [its for name, value in run["settings"].items() for its in (f"--{name.replace('_', '-')}", value)]
    data = ("--data", Path(run["checkpoint"]).with_name("train.jsonl"), "--eval", rows["test"])
    theirs, _ = timed("laya.train_cli", *data, "--base", base, "--out", out, "--seed", run["seed"], *flags)
    one, other = (
        [list((its.probabilities or {}).values()) for its in kevui.open(path, split="test").predict(str(model))]
        for model in (run["checkpoint"], out)
    )
    gap = np.abs(np.subtract(one, other)).max()
    print(
        f"kevui train {ours:.0f} s, laya-train {theirs:.0f} s: {ours / theirs:.2f} times. Largest difference: {gap:g}."
    )


def _nested(case: kevui.Case) -> dict[str, Any]:
    gold = {QUESTION: {"probabilities": dict(case.gold[QUESTION])}}
    return {"state": case.state, "questions": {QUESTION: case.questions[QUESTION].typed()}, "gold": gold}


if __name__ == "__main__":
    parts.run({"accuracy": accuracy, "corrections": corrections, "overhead": overhead})
