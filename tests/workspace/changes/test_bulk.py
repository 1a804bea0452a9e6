import kevui
from tests.support.rows import QUESTIONS, gold_on_file, nested_row, write


def test_a_query_is_previewed_corrected_and_undone_as_one(tmp_path, cli):
    odd = {"team": QUESTIONS["team"] | {"criteria": ["x", "y"]}}
    rows = [
        *(nested_row(id, "late") for id in "ab"),
        nested_row("c"),
        nested_row("d", "late", odd, {}),
        nested_row("e", "late", gold={"team": {"other": 1}}),
    ]
    path = write(tmp_path / "train.jsonl", rows)
    original, command = path.read_bytes(), ("relabel", path, "team", "other", "--where", "late")
    shown = cli(*command)
    assert [line["case"] for line in shown.lines] == ["a", "b"] and "1 left as they are" in shown.err
    assert kevui.open(path).history() == []
    assert cli(*command, "--yes").lines == shown.lines and cli("save", path).code == 0
    assert [gold_on_file(path, id, "team")["other"] for id in "abc"] == [1, 1, 0]
    assert "2 corrections" in cli("undo", path).err and cli("save", path).code == 0 and path.read_bytes() == original
    assert (
        "has no key" in cli("relabel", path, "team", "nobody").err
        and "finds no decision" in cli("relabel", path, "q", "x").err
    )
