"""Whatever kevui opens can be trained on, with its pending corrections."""

import json
from pathlib import Path

import pyarrow.csv
import pyarrow.parquet
import pytest

import kevui
from kevui.formats import FORMATS
from tests.support.training import laya_run, learnable, probe_run


def lessons(data, train):
    """The gold of each state that a run learns from, once the first case is corrected."""
    opened = kevui.open(data, split="train")
    first = next(opened.cases())
    ((name, question),) = first.questions.items()
    opened.label(first.id, name, question.keys[1])
    run = train(data)
    assert run["status"] == "done" and run["metrics"]["test"]["decisions"] == 15
    rows = map(json.loads, Path(run["checkpoint"]).with_name("train.jsonl").read_text().splitlines())
    return {row["state"]: [list(its["probabilities"].values()) for its in row["gold"].values()] for row in rows}


@pytest.mark.parametrize("kind", [*FORMATS, "csv", "parquet"])
def test_each_kind_of_file_teaches_the_same(tmp_path, kind):
    source, data = learnable(tmp_path / "source"), tmp_path / "data"
    kevui.open(source).convert(data, "csv" if kind == "parquet" else kind)
    for path in data.glob("*.csv") if kind == "parquet" else ():
        pyarrow.parquet.write_table(pyarrow.csv.read_csv(path), path.with_suffix(".parquet"))
        path.unlink()
    assert lessons(data, laya_run) == lessons(source, probe_run)
