"""`model.…` terms outside the app."""

import pytest
import typer.main

import kevui
from kevui.cli import app
from kevui.models.recorded import Recorded
from tests.support.fillable import Fillable
from tests.support.rows import GOLD, QUESTIONS, nested_row, write

SURE, UNSURE, DEPOT = [0.95, 0.05, 0], [0.5, 0.4, 0.1], [0.1, 0.9, 0]


@pytest.fixture
def path(tmp_path):
    def row(id, is_labelled):
        return nested_row(id, None, {"team": QUESTIONS["team"]}, {"team": GOLD["team"]} if is_labelled else {})

    write(tmp_path / "data" / "train.jsonl", [row(id, id in "ab") for id in "abcd"])
    write(tmp_path / "data" / "test.jsonl", [row("e", False)])
    return tmp_path / "data"


@pytest.fixture
def models(tmp_path):
    def recorded(name, *answers):
        lines = [{"case": id, "question": "team", "p": p} for id, p in zip("abcde", answers, strict=True)]
        return f"recorded:{write(tmp_path / name, lines)}"

    return recorded("one.jsonl", SURE, DEPOT, SURE, UNSURE, SURE), recorded("two.jsonl", *[DEPOT] * 5)


@pytest.fixture
def asked(monkeypatch):
    cases, predict = [], Recorded.predict
    monkeypatch.setattr(
        Recorded, "predict", lambda self, some: cases.extend(its.case.id for its in some) or predict(self, some)
    )
    return cases


@pytest.mark.parametrize(
    ("where", "expected"),
    [
        ("model.top:billing", "acd"),
        ("-model.top:billing", "b"),
        ("is:unlabelled model.confidence>0.9", "c"),
        ("is:mispredicted model.confidence>0.9", "a"),
        ("second.top:depot model.top:depot", "b"),
        ("is:parted", "a"),
    ],
)
def test_terms_about_predictions(path, models, where, expected):
    assert "".join(case.id for case in kevui.open(path, split="train", where=where, model=models).cases()) == expected


def test_sure_answers_become_gold_and_only_what_is_selected_is_predicted(path, models, asked, cli):
    where = "is:unlabelled model.top:billing model.confidence>0.9"
    done = cli("relabel", path, "team", "billing", "--split", "train", "--where", where, "--model", models[0], "--yes")
    assert [line["case"] for line in done.lines] == ["c"] and asked == ["c", "d"]
    assert kevui.open(path).case("c").gold["team"].top == "billing"


def test_a_commands_own_model_is_the_querys_and_is_asked_once(path, models, asked, cli):
    done = cli(
        "predict", path, "--split", "train", "--where", "is:mispredicted model.top:billing", "--model", models[0]
    )
    assert [line["case"] for line in done.lines] == ["a"] and sorted(asked) == ["a", "b", "c", "d"]
    done = cli("eval", path, "--where", "is:parted", "--model", models[0], "--model", models[1], "--json")
    assert done.lines[0]["overall"]["decisions"] == 1
    assert kevui.open(path, where="model.top:depot").audit(models[0]).metrics["overall"]["accuracy"] == 1


def test_the_audits_charts_find_no_unlabelled_decision(path, models):
    frames = kevui.open(path).audit(models[0]).frames
    for query, count in (
        row for name in ("reliability", "coverage") for row in frames[name][["query", "decisions"]].to_numpy()
    ):
        assert len(list(kevui.open(path, where=query, model=models[0]).cases())) == count, query


def test_a_fill_can_go_by_its_own_model(tmp_path):
    table = Fillable(tmp_path)
    drawn = table.open(where="model.top:depot").fill(0.8, model=table.model)["spot_check"]
    assert {table.answers[its["case"]] for its in drawn} == {"depot"}


def test_a_missing_model_is_asked_for(path, models, cli):
    done = cli("cases", path, "--where", "is:suspect")
    assert done.code == 2 and "Give --model" in done.err
    assert "--model twice" in cli("cases", path, "--where", "second.top:depot", "--model", models[0]).err
    assert cli("cases", path, "--where", "is:suspect", "--model", "none").code == 0
    assert len(cli("cases", path, "--where", "gold.top:depot").lines) == 2
    for command in typer.main.get_command(app).commands.values():
        options = [option for parameter in command.params for option in parameter.opts]
        assert "--where" not in options or options.count("--model") == 1, command.name
