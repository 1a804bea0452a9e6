"""Renaming an option in a large file, beside `kevui convert` on that file, and key presses meanwhile."""

import argparse
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from os import environ
from pathlib import Path

import httpx

from benchmarks import cases, machine
from benchmarks.app import browser_page, call, own_folders, running
from benchmarks.keypress import press_times

RENAME = ("rename-option", "label", "intent_0", "renamed")


def seconds(folder: Path, *arguments: str | Path) -> float:
    """A whole command, with Python's start."""
    start, command = time.perf_counter(), [sys.executable, "-m", "kevui", *map(str, arguments)]
    subprocess.run(command, env=environ | own_folders(folder), check=True, capture_output=True)
    return time.perf_counter() - start


def commands(data: Path) -> dict[str, float]:
    folder = data.parent
    seconds(folder, "cases", data, "--where", "id:none")  # Makes the index, as any earlier use would have.
    return {
        "convert": seconds(folder, "convert", data, folder / "out" / "kev.jsonl", "--to", "kev"),
        "preview": seconds(folder, "edit", data, *RENAME),
        "--yes": seconds(folder, "edit", data, *RENAME, "--yes"),
        "save": seconds(folder, "save", data),
        "undo": seconds(folder, "undo", data),
        "save of the undo": seconds(folder, "save", data),
    }


def presses(data: Path) -> dict[str, list[float]]:
    """A labeler works in the app while the rename is made from the command line, and then saved by the app."""
    with browser_page() as page, running(data.parent, "--model", "none") as (url, _), httpx.Client() as client:
        page.add_init_script(path=Path(__file__).with_name("keypress.js"))
        page.goto(url)
        page.wait_for_selector("[data-case-id]")
        found, during = {"before": press_times(page, 40)}, list[float]()

        def edit() -> None:
            seconds(data.parent, "edit", data, *RENAME, "--yes")
            call(client, url, "save")

        (editing := threading.Thread(target=edit)).start()
        while editing.is_alive():
            page.evaluate("keyTimes.length = 0")
            during += press_times(page, 5)
        return found | {"during the edit and its save": during}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=100_000)
    count = parser.parse_args().cases
    with tempfile.TemporaryDirectory() as folder:
        files = cases.write_tables(Path(folder), count)
        files["JSONL, soft gold"] = cases.with_soft_gold(files["JSONL"], Path(folder, "soft", "train.jsonl"))
        timed, pressed = {name: commands(path) for name, path in files.items()}, presses(files["JSONL"])
    print(f"{machine.describe()}; {count:,} cases, each with 77 options")
    for name, own in timed.items():
        for what, its in own.items():
            print(f"{name:20} {what:20} {its:6.2f} s   {its / own['convert']:5.2f} x convert")
    for what, times in pressed.items():
        median, slow = statistics.median(times), statistics.quantiles(times, n=20)[-1]
        print(f"key press {what:30} median {median:5.1f} ms   95th percentile {slow:5.1f} ms   {len(times)} presses")


if __name__ == "__main__":
    main()
