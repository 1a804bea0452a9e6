"""Whatever the data holds reaches a terminal as text."""

import csv
import io
import logging
import sys

import pytest

import kevui
from tests.support.rows import QUESTIONS, nested_row, write

ODD = "x\x1b[2J\x9b31m\x7f\r\u202e\u2028\nFORGED"
ESCAPED = "x\\u001b[2J\\u009b31m\\u007f\\r\\u202e\\u2028\\nFORGED"
MODEL = ("--model", "python:tests.support.own_model:sections")


@pytest.fixture
def path(tmp_path):
    questions = {ODD: QUESTIONS["team"] | {"criteria": {ODD: None, "z": None}}}
    row = nested_row(ODD, ODD, questions, {ODD: {ODD: 1.0, "z": None}}, site=ODD)
    return write(tmp_path / "train.jsonl", [row, row])


@pytest.mark.parametrize(
    "command",
    [("cases",), ("check",), ("stats",), ("eval", *MODEL), ("eval", "--csv", *MODEL), ("suspects", "--csv", *MODEL)],
    ids=lambda command: " ".join(command[:2]),
)
def test_no_code_steers_it_and_no_line_is_forged(path, cli, monkeypatch, command):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    result = cli(command[0], path, *command[1:])
    assert ESCAPED in result.out
    lines = (result.out.replace('"\r\n', '"\n') + result.err).split("\n")
    assert all(line.removesuffix("\r").isprintable() and not line.startswith("FORGED") for line in lines)


def test_json_keeps_its_values_and_piped_csv_its_line_breaks(path, cli):
    assert cli("cases", path).lines[0]["case"] == ODD
    rows = list(csv.reader(io.StringIO(cli("suspects", path, "--csv", "--model", "none").out)))
    assert rows[1][0] == ESCAPED.replace("\\n", "\n")


def test_the_log_of_the_python_api_is_text_too(path, caplog):
    with caplog.at_level(logging.WARNING):
        list(kevui.open(path).cases())
    assert ESCAPED in caplog.messages[0]
