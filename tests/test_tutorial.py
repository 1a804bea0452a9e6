"""Runs the tutorial's commands. Where it opens the app, the test answers from the true labels in its place."""

import csv
import json
import re
import shlex

import typer.main

import kevui
from kevui.cli import app
from tests.support.made_up import made_up_tickets
from tests.support.rows import ROOT


def label_as_in_the_app(arguments, truth):
    asked = typer.main.get_command(app).commands["open"].make_context("open", arguments).params
    data = kevui.open(asked["path"], split=asked["split"])

    def answer(picks):
        split = kevui.open(asked["path"], split=picks[0]["split"])
        for its in picks:
            split.label(its["case"], its["question"], truth[split.case(its["case"]).state])

    if not asked["where"]:
        answer(data.next(limit=12 if asked["split"] == "tickets" else 1000))
    while asked["where"] and (wanted := data.fill(accuracy=0.9)["spot_check"]):
        assert {its.id for its in kevui.open(".", where=asked["where"]).cases()} == {its["case"] for its in wanted}
        answer(wanted)


def test_the_tutorial_leads_from_a_csv_with_no_labels_to_a_threshold(tmp_path, monkeypatch, cli, encoder):
    page, truth = (ROOT / "docs" / "tutorial.md").read_text(encoding="utf-8"), made_up_tickets(300)
    (folder := tmp_path / "work").mkdir()
    monkeypatch.chdir(folder)
    (folder / "questions.yaml").write_text(re.search(r"```yaml questions\n(.*?)```", page, re.DOTALL)[1])
    with (folder / "tickets.csv").open("w", newline="") as file:
        csv.writer(file).writerows([text] for text in ["text", *truth])
    printed = {}
    for line in "".join(re.findall(r"```sh tutorial\n(.*?)```", page, re.DOTALL)).splitlines():
        _, command, *arguments = shlex.split(line)
        if command == "open":
            label_as_in_the_app(arguments, truth)
        else:
            result = cli(command, *arguments)
            assert result.code == 0, (line, result.err)
            printed[command] = result.out
    filled = list(kevui.open(".", where="is:filled").cases())
    assert len(filled) == json.loads(printed["fill"])["filled"] > 100
    assert sum(its.gold["team"].top == truth[its.state] for its in filled) >= 0.9 * len(filled)
    found = json.loads(printed["threshold"])["questions"]["team"]
    assert found["split"] == "test" and found["threshold"] < 1 and found["coverage"] > 0.5 and found["accuracy"] >= 0.9
