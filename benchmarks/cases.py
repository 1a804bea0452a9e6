"""Split files of any size: the demo's questions and gold, on states drawn from the demo's own words."""

import json
import random
import re
from pathlib import Path

import kevui
from kevui.storage.folders import assets_folder


def write(path: Path, count: int, words_in_state: int) -> None:
    """One case in a hundred nearly repeats an earlier one."""
    demo, chance = list(kevui.open(assets_folder() / "demo" / "train.jsonl").cases()), random.Random(0)
    words = re.findall(r"\w+", " ".join(json.dumps(case.state, ensure_ascii=False) for case in demo))
    sentences = [" ".join(chance.choices(words, k=10)) + "." for _ in range(20_000)]
    columns = [
        {
            "site": case.meta["site"],
            "workflow": case.meta["workflow"],
            "questions": _column({name: question.typed() for name, question in case.questions.items()}),
            "gold": _column({name: {"probabilities": dict(gold)} for name, gold in case.gold.items()}),
        }
        for case in demo
        if len(case.gold) == len(case.questions)
    ]
    state = ""
    with path.open("w", encoding="utf-8") as file:
        for n in range(count):
            state = f"{state} Again." if n % 100 == 99 else " ".join(chance.choices(sentences, k=words_in_state // 10))
            row = {"case_id": f"run{n % 7}-{n}", "state": _column(state), **columns[n % len(columns)]}
            file.write(_column(row) + "\n")


def _column(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))
