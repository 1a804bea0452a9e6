"""How long a visitor to a demo Space waits for a case, its tokens and a prediction."""

import re
import tempfile
import time

from benchmarks import machine
from benchmarks.app import browser_page, running

MODEL, VISITORS = "google/flan-t5-base", 3


def main() -> None:
    print(machine.describe())
    with (
        tempfile.TemporaryDirectory() as folder,
        running(folder, "--sandbox", "--model", MODEL, path="demo") as (url, _),
    ):
        for visitor in range(VISITORS + 1):
            with browser_page() as page:
                began, seconds = time.perf_counter(), {}
                page.goto(url, wait_until="commit")
                markers = page.locator(".strip .marker")
                for name, sign in (
                    ("a case", page.locator("[data-case-id]")),
                    ("its tokens", markers),
                    ("a prediction", markers.filter(has_text=re.compile(r"\.\d\d"))),
                ):
                    sign.first.wait_for(timeout=600_000)
                    seconds[name] = time.perf_counter() - began
            who = f"Visitor {visitor}" if visitor else "A visitor who comes as the server starts"
            print(f"{who}:", ", ".join(f"{name} after {its:.1f} s" for name, its in seconds.items()))


if __name__ == "__main__":
    main()
