"""Small datasets, and the places of real ones."""

import json
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
VECTORS = ROOT / "tests" / "vectors"
DEMO = ROOT / "assets" / "demo"
PUBLIC = ROOT.parent / "shared" / "data"

needs_public_data = pytest.mark.skipif(not PUBLIC.is_dir(), reason="the public data is not beside the checkout")

QUESTIONS = {
    "refund": {"type": "noul", "instructions": "The customer wants money back."},
    "team": {
        "type": "choice",
        "instructions": "Which team takes this?",
        "criteria": {"billing": "charges", "depot": "parcels", "other": None},
    },
    "urgency": {"type": "score", "instructions": "How soon?", "criteria": ["this month", "this week", "today"]},
}
GOLD = {
    "refund": {"false": 1.0, "true": 0.0},
    "team": {"billing": 0.2, "depot": 0.8, "other": 0.0},
    "urgency": {"0": 0.33, "1": 0.33, "2": 0.33},
}


def compact(value):
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False)


def nested_row(id, state=None, questions=QUESTIONS, gold=GOLD, **fields):
    state = f"Parcel {id} went to 東京." if state is None else state
    entries = {name: {"probabilities": weights} for name, weights in gold.items()}
    return {"case_id": id, "site": "desk", "state": state, "questions": questions, "gold": entries, **fields}


def split_row(*args, **kwargs):
    row = nested_row(*args, **kwargs)
    return row | {column: compact(row[column]) for column in ("state", "questions", "gold")}


def write(path, rows):
    """A row that is text is written as it is."""
    path.parent.mkdir(parents=True, exist_ok=True)
    lines = (row if isinstance(row, str) else compact(row) for row in rows)
    path.write_bytes("".join(f"{line}\n" for line in lines).encode(errors="backslashreplace"))
    return path


def read(path):
    return [json.loads(line) for line in path.read_bytes().split(b"\n") if line.strip()]


def gold_on_file(path, case, question):
    gold = next(row for row in read(path) if row["case_id"] == case)["gold"]
    return (json.loads(gold) if isinstance(gold, str) else gold)[question]["probabilities"]


def edit(path, old, new):
    """An outside edit."""
    content = path.read_bytes()
    assert old.encode() in content
    path.write_bytes(content.replace(old.encode(), new.encode(), 1))


def copy_of(source, folder):
    folder.mkdir(exist_ok=True)
    return Path(shutil.copyfile(source, folder / source.name))


def faults(data):
    """The findings of each row by itself. Test rows are often one another's twins."""
    return [finding for finding in data.check() if finding.twin is None]
