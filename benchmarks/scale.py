"""10,000, 100,000 and 1,000,000 cases of about 3 KB, and a large table, in one run. It needs 9 GB of disk."""

import argparse
import contextlib
import json
import logging
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from functools import partial
from pathlib import Path
from typing import Any

import httpx
from playwright.sync_api import Page

import kevui
from benchmarks import cases, keypress, machine
from benchmarks.app import browser_page, call, own_folders, running
from kevui import formats
from kevui.formats.base import Format
from kevui.formats.kev import PREPARED

Call = Callable[..., Any]

_PRESSES = 30
_OPTIONS = (256, 1024, 4096)


def timed(deed: Callable[[], object]) -> float:
    start = time.perf_counter()
    deed()
    return 1000 * (time.perf_counter() - start)


def private_megabytes(pid: int) -> float:
    """Of the app and its subprocesses. Linux only."""
    table = subprocess.run(["ps", "-o", "pid=", "--ppid", str(pid)], capture_output=True, text=True).stdout
    lines = (
        line.split() for its in (pid, *table.split()) for line in Path(f"/proc/{its}/smaps").read_text().splitlines()
    )
    return sum(int(line[1]) for line in lines if line[0] == "Anonymous:") / 1000


def cpu_time(pid: int) -> float:
    """In milliseconds. Other programs on the machine change it less than they do the time on the clock."""
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return 1000 * (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def whole(ask: Call, listed: Any, pause: float = 0.02) -> Any:
    while listed["isGrowing"]:
        time.sleep(pause)
        listed |= ask("poll", refs=[], listing=listed["listing"], split="", revision=listed["news"]["revision"])[
            "listing"
        ]
    return listed


def search(ask: Call, where: str) -> tuple[float, float]:
    """The times to the first matches and to all of them."""
    start = time.perf_counter()
    listed = ask("list", where=where)
    first = time.perf_counter()
    assert listed["cases"] and whole(ask, listed)["count"]
    return 1000 * (first - start), 1000 * (time.perf_counter() - start)


def open_in(page: Page, url: str, path: Path) -> float:
    """From asking a running app for a dataset, to the frame that shows its first case."""
    page.goto(url)
    page.wait_for_selector(".strip .marker")
    page.get_by_role("button", name="demo").first.click()
    page.get_by_label("Path").fill(str(path))
    shown = "document.querySelector('[data-case-id]').dataset.caseId.match(/^(run0-0|line-1)$/)"
    start = time.perf_counter()
    page.keyboard.press("Enter")
    page.wait_for_function(shown)
    return 1000 * (time.perf_counter() - start)


def key_median(page: Page) -> float:
    page.evaluate("keyTimes.length = 0")
    return statistics.median(keypress.press_times(page, _PRESSES))


def save_against_copy(ask: Call, path: Path, listed: Any) -> tuple[float, float]:
    def rested(deed: Callable[[], object]) -> float:
        time.sleep(5)  # A virtual machine writes several times as fast into memory that the other has just freed.
        return timed(deed)

    def synced_copy() -> None:
        with path.open("rb") as source, path.with_suffix(".copy").open("xb") as copy:
            shutil.copyfileobj(source, copy, 2**20)
            os.fsync(copy.fileno())

    def copy() -> float:
        taken = rested(synced_copy)
        path.with_suffix(".copy").unlink()
        return taken

    def save(turn: int) -> float:
        refs = [
            ask("members", listing=listed["listing"], start=n * listed["count"] // 100 + 50)["members"][turn]
            for n in range(100)
        ]
        ask("act", actions=list(map(correction, ask("cases", refs=refs))))
        return rested(lambda: ask("save"))

    ask("save")
    times = [(save(turn), copy()) for turn in range(5)]
    return statistics.median(its[0] for its in times), statistics.median(its[1] for its in times)


def correction(case: Any) -> dict[str, Any]:
    question = case["questions"][0]
    about = {
        "ref": case["ref"],
        "question": question["id"],
        "fingerprint": question["fingerprint"],
        "heads": question["heads"],
    }
    weights = {
        "base": [*zip(question["keys"], question["base"], strict=True)],
        "gold": [[key, 1 + n] for n, key in enumerate(question["keys"])],
    }
    return {"id": uuid.uuid4().hex, "kind": "correction"} | about | weights


def measure(folder: Path, count: int, page: Page, client: httpx.Client) -> dict[str, float]:
    path, results = folder / str(count) / "train.jsonl", {}
    path.parent.mkdir()
    cases.write(path, count, 400)
    os.sync()
    with running(folder / "demo", "--model", "none") as (url, pid):
        page.goto(url)
        page.wait_for_selector(".strip .marker")
        before = private_megabytes(pid)
        start = time.perf_counter()
        results["first case"] = open_in(page, url, path)
        results["key press, while indexing"] = key_median(page)
        ask = partial(call, client, url, data=call(client, url, "open", path=str(path)), page="benchmark")
        whole(ask, ask("list"))
        results["indexed, at the latest (s)"] = time.perf_counter() - start
        results["key press"] = key_median(page)
        results["filter on metadata"] = statistics.median(
            search(ask, "build:run3 -site:shop.support")[1] for _ in range(3)
        )
        phrase = " ".join(ask("list")["cases"][5]["state"][1].split()[:4])
        for name, words in (("rare", f'"{phrase}"'), ("common", "THE")):
            results[f"{name} text, first"], results[f"{name} text, all"] = search(ask, words)
        results["save 100"], results["synced copy"] = save_against_copy(ask, path, whole(ask, ask("list")))
        results["save over copy"] = results["save 100"] / results["synced copy"]
        results["memory above the demo's (MB)"] = private_megabytes(pid) - before
    with running(folder / "demo", "--model", "none") as (url, _):
        page.goto(url)
        page.wait_for_selector(".strip .marker")
        ask = partial(call, client, url, page="benchmark")

        def again() -> None:
            own = partial(ask, data=ask("open", path=str(path)))
            whole(own, own("list"))

        results["ready again"] = timed(again)
    if count <= 100_000:
        for command in (
            ["check"],
            ["stats"],
            ["convert", str(folder / "out.jsonl"), "--to", "kev", "--force"],
            ["suspects", "--model", "none", "--limit", "1"],
        ):
            results[f"{command[0]}, microseconds a case"] = 1000 * run(command[0], str(path), *command[1:]) / count
    if count == 100_000:
        results["start with 100,000 entries, extra"] = journal_start(path, client)
    for its in (path.parent, folder / "demo" / ".cache" / "index"):
        shutil.rmtree(its)
    return results


def measure_table(folder: Path, path: Path, page: Page, client: httpx.Client) -> dict[str, float]:
    with running(folder / "demo", "--model", "none") as (url, pid):
        page.goto(url)
        page.wait_for_selector(".strip .marker")
        before, start, cpu = private_megabytes(pid), time.perf_counter(), cpu_time(pid)
        results, peak = {"first case": open_in(page, url, path)}, 0.0
        results["the app's CPU time until then"] = cpu_time(pid) - cpu
        ask = partial(call, client, url, data=call(client, url, "open", path=str(path)), page="benchmark")
        with ThreadPoolExecutor() as pool:
            indexed = pool.submit(lambda: whole(ask, ask("list"), pause=1))
            while not wait([indexed], timeout=0.5).done:
                with contextlib.suppress(OSError):  # The worker has just ended.
                    peak = max(peak, private_megabytes(pid))
        results["indexed (s)"] = time.perf_counter() - start
        cpu = cpu_time(pid)
        results["key press"] = key_median(page)
        results["the app's CPU time for a case"] = (cpu_time(pid) - cpu) / _PRESSES
        memory = private_megabytes(pid)
        results["memory above the demo's (MB)"] = memory - before
        results["the same, at its peak"] = max(peak, memory) - before
        assert indexed.result()["count"]
        print(f"{path.parent.name}: {results}", file=sys.stderr)  # The whole run is long.
    shutil.rmtree(folder / "demo" / ".cache" / "index")
    return results


def print_columns(columns: dict[str, dict[str, float]]) -> None:
    print(f"{'ms, unless stated':36}", *(f"{name:>13}" for name in columns))
    for row in dict.fromkeys(name for column in columns.values() for name in column):
        print(f"{row:36}", *(f"{column[row]:13.1f}" if row in column else " " * 13 for column in columns.values()))


def journal_start(path: Path, client: httpx.Client) -> float:
    """One correction of each case, each an action of its own."""

    def start() -> float:
        began = time.perf_counter()
        with running(path.parent, "--model", "none") as (url, _):
            assert call(client, url, "list")["cases"]
            return 1000 * (time.perf_counter() - began)

    shutil.rmtree(path.parent / ".kevui")
    without = min(start(), start())
    data = kevui.open(path)
    first = next(data.cases())
    question = next(iter(first.questions))
    template = data.label(first.id, question, dict.fromkeys(first.questions[question].keys, 1))
    with next((path.parent / ".kevui" / "journal").glob("*.jsonl")).open("w") as journal:
        for n, case in enumerate(data.cases()):
            id, (question, gold) = f"{n:016x}", next(iter(case.gold.items()))
            names = {
                "id": id,
                "action": id,
                "origin": id,
                "seq": n + 1,
                "case": case.id,
                "anchor": case.id,
                "question": question,
            }
            change = {
                "fingerprint": case.fingerprint(question),
                "base": dict(gold),
                "gold": dict.fromkeys(gold, 1 / len(gold)),
            }
            print(json.dumps(template | names | change), file=journal)
    return min(start(), start()) - without


def run(*arguments: str) -> float:
    return timed(lambda: subprocess.run([sys.executable, "-m", "kevui", *arguments], capture_output=True, check=True))


def large_cases(folder: Path, page: Page) -> None:
    noul = {"type": "noul", "instructions": "It is late."}
    shapes: dict[str, tuple[str, dict[str, Any]]] = {
        "a 5 MB state": ("word " * 10**6, {"q": noul}),
        "500 questions": ("s", {f"q{n}": noul for n in range(500)}),
        "4,000 options": (
            "s",
            {"q": {"type": "choice", "instructions": "Which?", "criteria": list(map(str, range(4000)))}},
        ),
    }
    for name, (state, questions) in shapes.items():
        rows = (json.dumps({"id": f"run0-{n}", "state": f"{n} {state}", "questions": questions}) for n in range(11))
        (path := folder / f"{len(name)}-{len(questions)}.jsonl").write_text("\n".join(rows))
        with running(folder / "demo", "--model", "none") as (url, _):
            first = open_in(page, url, path)
            keys = statistics.median(keypress.press_times(page, 10))
        print(f"{name}: first case {first:.0f} ms, key press {keys:.0f} ms")


def many_options(folder: Path) -> None:
    """One row, whose every weight changes. Four times the options should take four times as long."""
    print(f"{'ms for one row, by its options':36}", *(f"{count:>10,}" for count in _OPTIONS))
    styles = formats.TARGETS | {"kev, prepared": formats.named("kev").styled(PREPARED)}
    for name, format in styles.items():
        columns = [save_and_undo(folder / f"{name}-{count}" / "train.jsonl", format, count) for count in _OPTIONS]
        for step in columns[0]:
            print(f"{f'{name}: {step}':36}", *(f"{column[step]:10.0f}" for column in columns))


def save_and_undo(path: Path, format: Format, count: int) -> dict[str, float]:
    keys = [str(n) for n in range(count)]
    question = kevui.Question("question", "choice", "Which?", dict.fromkeys(keys))
    gold = kevui.Distribution({key: 1 + n for n, key in enumerate(keys)})
    (row,) = format.rows(kevui.Case("a", "s", {"question": question}, {"question": gold}), lambda _: None)
    path.parent.mkdir()
    path.write_text(original := json.dumps(row) + "\n")
    data, weights = kevui.open(path), {key: count - n for n, key in enumerate(keys)}
    case = next(data.cases()).id
    times = {
        "label": timed(lambda: data.label(case, "question", weights)),
        "save": timed(data.save),
        "undo and save": timed(lambda: (data.undo(), data.save())),
    }
    assert path.read_text() == original
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="*", default=[10_000, 100_000, 1_000_000])
    parser.add_argument("--options-only", action="store_true", help="only save rows with many options")
    parser.add_argument("--table-rows", type=int, default=1_000_000)
    parser.add_argument("--tables-only", action="store_true", help="only compare CSVs with a split file")
    arguments = parser.parse_args()
    sizes = arguments.sizes
    print(machine.describe())
    logging.getLogger("kevui").setLevel(logging.ERROR)  # Such rows are more than some trainers take.
    if not arguments.tables_only:
        with tempfile.TemporaryDirectory() as name:
            os.environ |= own_folders(Path(name))
            many_options(Path(name))
    if arguments.options_only:
        return
    with tempfile.TemporaryDirectory() as name, browser_page() as page, httpx.Client(trust_env=False) as client:
        folder = Path(name)
        shutil.copytree(Path(__file__).parents[1] / "assets" / "demo", folder / "demo")
        os.environ |= own_folders(folder / "demo")
        page.add_init_script(path=Path(keypress.__file__).with_suffix(".js"))
        tables = cases.write_tables(folder / "tables", arguments.table_rows)
        os.sync()
        print_columns({name: measure_table(folder, path, page, client) for name, path in tables.items()})
        shutil.rmtree(folder / "tables")
        if arguments.tables_only:
            return
        for command in (["--help"], ["cases", "demo"], ["label", "demo", "spring-app-0001", "team", "billing"]):
            print(f"kevui {' '.join(command[:2])}: {statistics.median(run(*command) for _ in range(5)):.0f} ms")
        large_cases(folder, page)
        print_columns({f"{count:,}": measure(folder, count, page, client) for count in sizes})


if __name__ == "__main__":
    main()
