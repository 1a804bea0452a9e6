"""From a key press to the painted next case, in Chromium, beside a page that does nothing else."""

import argparse
import json
import os
import random
import statistics
import tempfile
import time
from pathlib import Path
from unittest import mock

from playwright.sync_api import Page

import kevui
from benchmarks import machine
from benchmarks.app import browser_page, running
from kevui.models.probe.encoder import ENGLISH

PRESSES = 120
TARGET_MS = 35
FLOOR = """data:text/html,<p data-case-id=0>0</p>
<script>let n = 0, p = document.querySelector('p'); onkeydown = () => p.dataset.caseId = p.textContent = ++n</script>"""


def write_cases(path: Path, count: int) -> None:
    """The demo's cases over and over. Each copy has its own wording, so that no prediction is cached."""
    demo = list(kevui.open(Path(__file__).parents[1] / "assets" / "demo").cases())
    with path.open("w", encoding="utf-8") as file:
        for n in range(count):
            case = demo[n % len(demo)]
            questions = {
                name: q.typed() | {"instructions": f"{q.instructions} ({n})"} for name, q in case.questions.items()
            }
            gold = {name: {"probabilities": dict(weights)} for name, weights in case.gold.items()}
            print(json.dumps({"id": f"case-{n}", "state": case.state, "questions": questions, "gold": gold}), file=file)


def write_unlabelled(path: Path, count: int) -> None:
    """Short texts of the demo's words, each unlike the others, and one question with as many options as Banking77."""
    demo = kevui.open(Path(__file__).parents[1] / "assets" / "demo").cases()
    words, chance = (
        sorted({word for its in demo for word in str(its.state).split() if word.isalpha() and word.isascii()}),
        random.Random(0),
    )
    question = {"type": "choice", "instructions": "What is it about?", "criteria": chance.sample(words, 77)}
    with path.open("w", encoding="utf-8") as file:
        for n in range(count):
            state = " ".join(chance.choices(words, k=14))
            print(json.dumps({"id": f"case-{n}", "state": state, "questions": {"about": question}}), file=file)


def press_times(page: Page, presses: int = PRESSES) -> list[float]:
    """An answer, then Enter, at random phases of the frame clock."""
    pauses = random.Random(0)
    for n in range(presses):
        page.keyboard.press("1")
        page.wait_for_timeout(pauses.uniform(60, 140))
        page.keyboard.press("Enter")
        page.wait_for_function(f"keyTimes.length > {n}", polling=50)
        page.wait_for_timeout(pauses.uniform(60, 140))
    times: list[float] = page.evaluate("keyTimes")
    return times


def measure(page: Page, model: str, cases: int) -> list[float]:
    with tempfile.TemporaryDirectory() as folder:
        write_cases(Path(folder, "train.jsonl"), cases)
        with running(folder, "--model", model) as (url, _):
            page.goto(url)
            page.wait_for_selector('[data-phase="ready"], [data-phase="off"]', timeout=600_000)
            page.wait_for_selector(".strip .marker")
            times = press_times(page)
            page.goto("about:blank")
            return times


def measure_learning(page: Page, cases: int) -> dict[str, list[float]]:
    """The cache starts empty, so the probe embeds every text."""
    results, work = {}, page.locator('[data-part="learning-work"]')
    for encoder in ("none", ENGLISH):
        with tempfile.TemporaryDirectory() as folder, mock.patch.dict(os.environ, KEVUI_ENCODER=encoder):
            write_unlabelled(Path(folder, "train.jsonl"), cases)
            with running(folder, "--model", "none") as (url, _):
                page.goto(url)
                page.wait_for_selector(".strip .marker")
                if encoder == "none":
                    results["kevui, no encoder"] = press_times(page)
                else:
                    page.wait_for_selector(".card.hinted", timeout=600_000)
                    times = press_times(page)
                    is_embedding = "Embedded" in (work.text_content() or "")
                    results["kevui, embedding and refitting" + " (ended early)" * (not is_embedding)] = times
                    work.filter(has_text="come first").wait_for(timeout=3_600_000)
                    page.evaluate("keyTimes.length = 0")
                    results["kevui, refitting"] = press_times(page)
                page.goto("about:blank")
    return results


def measure_training(page: Page, cases: int) -> dict[str, list[float]]:
    """The run would take far longer than the presses do. The probe embeds all along, as some cases have no gold."""
    with tempfile.TemporaryDirectory() as folder:
        write_cases(Path(folder, "train.jsonl"), cases)
        data = kevui.open(folder)
        with running(folder, "--model", "none") as (url, _):
            page.goto(url)
            page.wait_for_selector(".strip .marker")
            results = {"kevui, no run": press_times(page)}
            page.get_by_role("tab", name="Train").click()
            page.locator(f'[name="base"][value="{ENGLISH}"]').check()
            page.get_by_role("button", name="Start", exact=True).click(timeout=600_000)
            while not (data.runs() and (first := data.runs()[0]["step"])):
                time.sleep(1)
            page.get_by_role("tab", name="Review").click()
            page.evaluate("keyTimes.length = 0")
            times = press_times(page)
            results[f"kevui, during {data.runs()[0]['step'] - first} steps of training"] = times
            data.runs(stop=data.runs()[0]["run"])
            while data.runs()[0]["status"] == "running":
                time.sleep(1)
            page.goto("about:blank")
    return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="google/flan-t5-base")
    parser.add_argument("--cases", type=int, help="2,000, or 10,000 with --learning")
    parser.add_argument("--learning", action="store_true", help="on unlabelled cases, with the probe and without")
    parser.add_argument("--training", action="store_true", help="while an encoder is trained, and before")
    options = parser.parse_args()
    options.cases = options.cases or (10_000 if options.learning else 2000)
    with browser_page() as page:
        page.add_init_script(path=Path(__file__).with_suffix(".js"))
        page.goto(FLOOR)
        results = {"a one-line page": press_times(page)}
        if options.learning:
            results |= measure_learning(page, options.cases)
        elif options.training:
            results |= measure_training(page, options.cases)
        else:
            results |= {f"kevui, model {name}": measure(page, name, options.cases) for name in ("none", options.model)}
    floor = statistics.median(results["a one-line page"])
    print(f"{machine.describe()}; {options.cases:,} cases; {PRESSES} presses; the target is a median of {TARGET_MS} ms")
    for name, times in results.items():
        median, slow = statistics.median(times), statistics.quantiles(times, n=20)[-1]
        print(f"{name:45} median {median:5.1f} ms   95th percentile {slow:5.1f} ms   {median / floor:4.1f} x the floor")


if __name__ == "__main__":
    main()
