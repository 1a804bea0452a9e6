"""The whole audit of 50,000 decisions whose predictions are cached, and key presses in Review meanwhile."""

import os
import random
import statistics
import tempfile
import threading
import time
from pathlib import Path

import httpx

import kevui
from benchmarks import cases, keypress, machine
from benchmarks.app import browser_page, call, own_folders, running
from kevui.models.base import ModelInfo, Prediction
from kevui.models.cache import CacheSpec, PredictionCache, RunCache
from kevui.process.steps import finished
from kevui.storage import sources
from kevui.workspace import query
from kevui.workspace.audit import gathering, tables
from kevui.workspace.audit.contenders import Contender
from kevui.workspace.dataset import Dataset

CASES = 18_200


def fill_cache(path: Path, info: ModelInfo) -> None:
    """Random weights: only their being cached matters here, and they are shown nowhere."""
    cache, chance = PredictionCache(info), random.Random(0)
    for case in kevui.open(path).cases():
        for name, gold in case.gold.items():
            cache.put(
                case, Prediction(case.id, name, kevui.Distribution({k: p + chance.random() for k, p in gold.items()}))
            )


def audit_once(path: Path, info: ModelInfo) -> tuple[int, float, float]:
    start = time.perf_counter()
    sum(1 for _ in kevui.open(path).cases())
    read = time.perf_counter()
    dataset, cache = Dataset(sources.locate(path)), RunCache(CacheSpec(info, path.with_name("scratch")))
    audit = finished(gathering.audit(dataset, query.select(dataset), [Contender("model", cache.get_all)], ""))
    assert tables.of(audit, 50) and audit.queue and not audit.unpredicted
    return audit.metrics["overall"]["decisions"], read - start, time.perf_counter() - read


def key_medians(folder: str) -> list[float]:
    """Each answer starts the audit again, so the second run has one going on throughout."""
    medians = []
    with (
        running(folder, "--model", "none") as (url, _),
        browser_page() as page,
        httpx.Client(trust_env=False) as client,
    ):
        is_over = threading.Event()

        def keep_auditing() -> None:
            while not is_over.wait(2):
                call(client, url, "audit", split="train")

        page.add_init_script(path=Path(keypress.__file__).with_suffix(".js"))
        for is_auditing in (False, True):
            page.goto(url)
            page.wait_for_selector(".strip .marker")
            if is_auditing:
                threading.Thread(target=keep_auditing, daemon=True).start()
            medians.append(statistics.median(keypress.press_times(page, 60)))
        is_over.set()
    return medians


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        os.environ |= own_folders(folder)
        path, info = Path(folder, "train.jsonl"), ModelInfo("model", "benchmark", "cpu")
        cases.write(path, CASES, 100)
        fill_cache(path, info)
        print(f"{machine.describe()}; {path.stat().st_size / 1e6:.0f} MB; the target is 5 s")
        for name in ("first, with imports", "again"):
            count, reading, auditing = audit_once(path, info)
            print(f"{count:,} decisions, {name}: {auditing:.1f} s, {auditing / reading:.1f} times reading the cases")
        print("key to painted case: {:.0f} ms alone, {:.0f} ms during audits".format(*key_medians(folder)))


if __name__ == "__main__":
    main()
