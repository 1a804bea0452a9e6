"""From a key press to the first painted tokens of a decision that has 8,192."""

import json
import random
import statistics
import tempfile
from pathlib import Path

from benchmarks import PUBLIC, machine
from benchmarks.app import browser_page, running

CASES = 21
TIMER = """([first, count]) => new Promise((resolve) => addEventListener("keydown", ({timeStamp}) => {
  const [box, times] = [document.querySelector('[data-part="tokens"]'), []];
  const check = () => {
    if (!times.length && box.textContent.includes(first) || times.length && box.children.length >= count) {
      const painted = new MessageChannel();
      const n = times.push(0);
      painted.port1.onmessage = () => (times[n - 1] = performance.now() - timeStamp, n === 2 && resolve(times));
      painted.port2.postMessage(0);
    }
    if (times.length < 2) requestAnimationFrame(check);
  };
  requestAnimationFrame(check);
}, {once: true, capture: true}))"""


def times(length: int) -> list[list[float]]:
    words = (PUBLIC / "jevbench" / "cases.jsonl").read_text(encoding="utf-8").split()
    questions = {"q": {"type": "noul", "instructions": "It is about parcels."}}
    with tempfile.TemporaryDirectory() as folder, browser_page() as page:
        states = (f"case{n}x " + " ".join(random.Random(n).choices(words, k=length)) for n in range(CASES))
        rows = (json.dumps({"id": str(n), "state": state, "questions": questions}) for n, state in enumerate(states))
        Path(folder, "train.jsonl").write_text("\n".join(rows))
        with running(folder, "--model", "none") as (url, _):
            page.goto(f"{url}?tab=tokens&max_length={length}")
            page.wait_for_selector(".survey table")
            results = []
            for n in range(1, CASES):
                page.wait_for_timeout(1000)
                page.evaluate(f"(given) => void (globalThis.timed = ({TIMER})(given))", [f"case{n}x", length])
                page.keyboard.press("ArrowRight")
                results.append(page.evaluate("timed"))
            return results


def main() -> None:
    print(f"{machine.describe()}; {CASES - 1} presses; the target for 8,192 tokens is a first paint within 100 ms")
    results = {length: times(length) for length in (256, 8192)}
    floor = statistics.median(first for first, _ in results[256])
    for length, timed in results.items():
        first, whole = (statistics.median(column) for column in zip(*timed, strict=True))
        slowest = max(first for first, _ in timed)
        print(
            f"{length:5} tokens: first paint {first:4.0f} ms ({first / floor:.1f} x), at worst {slowest:.0f};",
            f"all {whole:.0f} ms",
        )


if __name__ == "__main__":
    main()
