"""`kevui check --layout laya` on JevBench, against a plain loop over `laya.common.build_sequence`."""

import json
import os
import statistics
import tempfile
import time
import tracemalloc
from collections import Counter
from pathlib import Path

from laya import agent, common

import kevui
from benchmarks import PUBLIC, machine
from benchmarks.app import own_folders
from kevui.layouts import Encoder
from kevui.layouts import tokenizer as tokenizers
from kevui.layouts.base import Settings
from kevui.storage import sources
from kevui.workspace import query
from kevui.workspace.audit.checking import CaseCheck
from kevui.workspace.dataset import Dataset

CASES = PUBLIC / "jevbench" / "cases.jsonl"
WORDS = "answerdotai/ModernBERT-base"
ROUNDS = 7


def plain_loop(path: Path, words: str) -> list[list[int]]:
    tokenizer, ids = tokenizers.from_folder(Path(words), words), []
    for row in map(json.loads, path.read_bytes().splitlines()):
        for question in row["questions"].values():
            state, asked = row["state"], agent.Agent._to_internal(question)
            ids.append(common.build_sequence(tokenizer, state, asked, truncate_left=isinstance(state, list))[0])
    return ids


def peak_megabytes(path: Path, words: str, copies: int) -> tuple[float, float]:
    """The size of the file, and the peak of a pass that counts its findings, once it is indexed."""
    rows = list(map(json.loads, CASES.read_bytes().splitlines()))
    with path.open("w") as file:
        for n in range(copies):
            file.writelines(json.dumps(row | {"id": f"{n}-{at}"}) + "\n" for at, row in enumerate(rows))
    dataset = Dataset(sources.locate(path))
    check = CaseCheck(dataset, Encoder(Settings("laya", words)))
    dataset.files.snapshots()
    tracemalloc.start()
    Counter(finding.code for case in dataset.standings(query.select(dataset)) for finding in check.findings(case))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return path.stat().st_size / 1e6, peak / 1e6


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        os.environ |= own_folders(folder)
        path, words = Path(folder, "cases.jsonl"), f"{folder}/words"
        path.write_bytes(CASES.read_bytes())
        tokenizers.load(WORDS).inner.save_pretrained(words)
        ids = plain_loop(path, words)
        assert ids == [line.ids for line in kevui.open(path).encode(tokenizer=words)], "the ids differ"
        rounds = []
        for _ in range(ROUNDS):
            start = time.perf_counter()
            plain_loop(path, words)
            middle = time.perf_counter()
            kevui.open(path).check(tokenizer=words)
            end = time.perf_counter()
            tokenizers.load(words)
            loading = time.perf_counter() - end
            rounds.append((middle - start - loading, end - middle - loading))
        plain, ours = (statistics.median(column) for column in zip(*rounds, strict=True))
        print(f"{machine.describe()}; {len(ids):,} decisions with equal ids; the target is 3 times as fast")
        print(f"plain loop {1000 * plain:.0f} ms, kevui check {1000 * ours:.0f} ms: {plain / ours:.1f} times as fast")
        for copies in (1, 10, 50):
            print("a file of {:5.1f} MB: a peak of {:.1f} MB".format(*peak_megabytes(path, words, copies)))


if __name__ == "__main__":
    main()
