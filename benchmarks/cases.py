"""Split files of any size: the demo's questions and gold, on states drawn from the demo's own words."""

import csv
import json
import random
import re
from pathlib import Path

import kevui
from kevui.formats.table.questions import INSTRUCTIONS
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


def write_tables(folder: Path, count: int) -> dict[str, Path]:
    """The same short texts, each with one of 77 labels: as a split file, a UTF-8 CSV, and a Windows-1252 one."""
    demo, chance = list(kevui.open(assets_folder() / "demo" / "train.jsonl").cases()), random.Random(0)
    words = [*re.findall(r"[a-z]+", " ".join(json.dumps(case.state) for case in demo)), *["café", "late,"] * 50]
    labels = [f"intent_{n}" for n in range(77)]
    rows = [(f"run{n % 7}-{n}", " ".join(chance.choices(words, k=20)), labels[n % 77]) for n in range(count)]
    paths = {name: folder / name / "train.csv" for name in ("CSV, ids", "CSV, no ids")}
    paths = {"JSONL": folder / "JSONL" / "train.jsonl"} | paths
    for name, path in paths.items():
        path.parent.mkdir(parents=True)
        with path.open("w", encoding="cp1252" if name == "CSV, no ids" else "utf-8", newline="") as file:
            if name == "JSONL":
                asked = {"label": {"type": "choice", "instructions": INSTRUCTIONS, "criteria": labels}}
                for id, text, label in rows:
                    print(
                        _column({"id": id, "state": text, "questions": asked, "expected": {"label": label}}), file=file
                    )
            else:
                csv.writer(file).writerows(row[name == "CSV, no ids" :] for row in [("id", "text", "label"), *rows])
    return paths


def with_soft_gold(source: Path, path: Path) -> Path:
    """`write_tables`' split file with JSON-string columns, and other weights in each row."""
    chance = random.Random(0)
    path.parent.mkdir()
    with source.open(encoding="utf-8") as rows, path.open("w", encoding="utf-8") as file:
        for row in map(json.loads, rows):
            weight, labels = round(chance.uniform(0.5, 1), 6), row["questions"]["label"]["criteria"]
            weights = dict.fromkeys(labels, 0.0) | {chance.choice(labels): 1 - weight, row["expected"]["label"]: weight}
            columns = {
                "state": row["state"],
                "questions": row["questions"],
                "gold": {"label": {"probabilities": weights}},
            }
            named = {"case_id": row["id"], "site": "desk"}
            print(_column(named | {name: _column(value) for name, value in columns.items()}), file=file)
    return path
