"""The part `speed` of `benchmarks.learning`: the time and memory of a refit and a new order."""

import multiprocessing
import resource
import time
from concurrent.futures import ProcessPoolExecutor
from itertools import islice
from pathlib import Path

import numpy as np

import kevui
from benchmarks import banking77
from benchmarks.banking77 import QUESTION, Row, place_of
from kevui.process.steps import finished
from kevui.storage import sources
from kevui.workspace.dataset import Dataset
from kevui.workspace.learning import order
from kevui.workspace.learning.learner import Learner

SIZES, LABELS, ROUNDS = (25_000, 100_000), 1000, 5
OPENINGS = ("", "Hello. ", "Hi, ", "Excuse me. ", "Good morning. ", "Hey, ", "Sorry, ", "Quick one: ", "Help! ", "So, ")


def measure(folder: Path) -> None:
    """Banking77's train split, with ten openings, gives the cases. The first are labelled."""
    train = banking77.read("train")
    mixed = [train[n] for n in np.random.default_rng(0).permutation(len(train))]
    rows = [Row(opening + row.text, row.intent) for opening in OPENINGS for row in mixed]
    for size in SIZES:
        given = [*rows[:LABELS], *(Row(row.text, "") for row in rows[LABELS:size])]
        banking77.write(path := folder / str(size), sorted({row.intent for row in train}), train=given)
        for _ in range(2):  # The first fills the cache of embeddings, so that the second loads no encoder.
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
                first, seconds, megabytes = process.submit(timed, path, rows).result()
        print(
            f"{size:,} cases: first order {first:.1f} s; each later {seconds:.2f} s; {megabytes:.0f} MB more",
            flush=True,
        )


def timed(path: Path, rows: list[Row]) -> tuple[float, float, float]:
    """The memory is above that of the open dataset."""
    data, dataset = kevui.open(path, author="benchmark"), Dataset(sources.locate(path))
    dataset.files.snapshots()
    learner, before, seconds = Learner(dataset), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, []
    for _ in range(ROUNDS + 1):
        began = time.perf_counter()
        finished(learner.prepare())
        picks = list(islice(order.most_useful(learner, order.chosen(learner.corpus, "train")), 25))
        seconds.append(time.perf_counter() - began)
        for pick in picks[:5]:
            data.label(pick.case.id, QUESTION, rows[place_of(pick.case.id)].intent)
    for _ in range(5 * len(seconds)):
        data.undo()
    return (
        seconds[0],
        float(np.median(seconds[1:])),
        (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) / 1024,
    )
