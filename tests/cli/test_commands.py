import sys

import pytest

from tests.support import processes
from tests.support.rows import GOLD, QUESTIONS, compact, nested_row, split_row, write


def test_cases_prints_the_contracted_shape_with_corrections_applied(train, cli):
    assert cli("label", train, "a", "urgency", '{"1": 1, "2": 3}')[:2] == (0, "")
    gold = GOLD | {"urgency": {"0": 0, "1": 0.25, "2": 0.75}}
    first = {"case": "a", "split": "train", "meta": {"site": "desk"}, "state": "Parcel a went to 東京."}
    assert cli("cases", train).lines[0] == first | {"questions": QUESTIONS, "gold": gold}


def test_output_is_strict_json_whatever_a_row_holds(tmp_path):
    path = write(tmp_path / "train.jsonl", [nested_row("a", "half \ud83d and \u2028", weight=float("nan"))])
    result = processes.run("cases", path, env={"PYTHONIOENCODING": "ascii"})
    assert "NaN" not in result.out and len(result.out.splitlines()) == 1
    assert result.lines[0]["state"] == "half \ud83d and \u2028"


def test_an_unreadable_line_is_reported_and_survives_a_save(tmp_path, cli):
    path = write(tmp_path / "train.jsonl", [split_row("a"), '{"case_id": "cut off', split_row("b")])
    listed = cli("cases", path)
    assert (listed.code, [line["case"] for line in listed.lines]) == (0, ["a", "b"])
    assert f"{path}:2" in listed.err and "not valid JSON" in listed.err
    checked = cli("check", path, "--json")
    (finding,) = checked.lines[0]["findings"]
    assert checked.code == 1
    assert set(finding) == {"code", "severity", "file", "line", "case", "question", "message", "twin"}
    cli("label", path, "b", "team", "other"), cli("save", path)
    assert path.read_bytes().split(b"\n")[1] == b'{"case_id": "cut off'


def test_an_id_in_two_splits_asks_for_the_split(train, cli):
    write(train.with_name("test.jsonl"), [split_row("a")])
    refused = cli("label", train.parent, "a", "team", "other")
    assert refused.code == 2 and "--split" in refused.err
    cli("label", train.parent, "a", "team", "other", "--split", "test")
    assert [line["split"] for line in cli("save", train.parent).lines] == ["test"]


def test_split_and_where_narrow_a_save_and_the_history(train, cli):
    for case in "ab":
        cli("label", train, case, "team", "other")
    assert [line["case"] for line in cli("save", train, "--where", "id:b").lines] == ["b"]
    assert [line["kind"] for line in cli("history", train, "--where", "id:a").lines] == ["correction"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["label", "{}", "nobody", "team", "other"], "no case `nobody`"),
        (["label", "{}", "a", "mood", "other"], "refund, team, urgency"),
        (["label", "{}", "a", "team", "sales"], "billing, depot, other"),
        (["label", "{}", "a", "team", compact({"sales": 1})], "no key"),
        (["label", "{}", "a", "team", compact({"billing": -1, "depot": 2})], "0 or more"),
        (["label", "{}", "a", "team", '{"billing": NaN}'], "0 or more"),
        (["label", "{}", "a", "team", compact({"billing": 0})], "above 0"),
        (["label", "{}", "a", "team", "{billing: 1}"], "not valid JSON"),
        (["undo", "{}"], "nothing to undo"),
        (["undo", "{}", "nope"], "no entry"),
        (["cases", "{}", "--split", "test"], "Choose from train"),
        (["cases", "{}", "--format", "csv"], "no format"),
        (["cases", "missing.jsonl"], "no file or folder"),
        (["open", "missing.jsonl"], "no file or folder"),
        (["encode", "{}", "--layout", "odd"], "no layout"),
        (["encode", "{}", "--max-length", "0"], "1 or more"),
        (["encode", "{}", "--tokenizer", "./missing"], "not a folder"),
        (["predict", "{}", "--model", "none"], "predicts nothing"),
    ],
)
def test_a_refusal_is_one_message_and_changes_nothing(train, cli, arguments, cause):
    result = cli(*(train if argument == "{}" else argument for argument in arguments))
    assert (result.code, result.out) == (2, "")
    assert cause in result.err and result.err.count("\n") == 1
    assert list(train.parent.iterdir()) == [train]


def test_users_text_cannot_steer_the_terminal(train, cli):
    assert "\x1b" not in cli("label", train, "\x1b[2J", "team", "other").err


@pytest.mark.parametrize(
    "command", ["--help", "cases {}", "label {} a team other", "save {}", "history {}", "check {}", "diff {}"]
)
def test_commands_that_need_no_model_import_nothing_heavy(train, command):
    arguments = [train if word == "{}" else word for word in command.split()]
    result = processes.run(*arguments, command=[sys.executable, "-X", "importtime", "-m", "kevui"])
    imported = {line.rpartition("|")[2].strip() for line in result.err.splitlines()}
    assert result.code == 0 and "typer" in imported
    assert not imported & {"torch", "gradio", "transformers", "pandas", "huggingface_hub"}


def test_cases_says_when_it_leaves_something_out(tmp_path, cli):
    path = write(tmp_path / "train.jsonl", [nested_row("a", questions=QUESTIONS | {"odd": {"type": "rank"}})])
    assert "errors in 1 of the cases" in cli("cases", path).err
    assert "empty" in cli("cases", write(path, [])).err
