"""What `check`, `stats` and an audit say of the data as a whole."""

import pytest

import kevui
from kevui.process.steps import finished
from kevui.workspace.audit import probe_examples, twin_pairs
from tests.support.rows import nested_row, split_row, write


def test_check_and_stats_say_that_a_trainer_does_not_see_pending_corrections(train, cli):
    write(train.with_name("test.jsonl"), [split_row("z")])
    folder, said = train.parent, "Corrections pending: 2. A trainer still reads the old file"
    cli("label", folder, "a", "team", "other"), cli("label", folder, "a", "refund", "true")
    assert said in cli("check", folder).err and said in cli("stats", folder, "--split", "train").err
    assert cli("stats", folder, "--json").lines[0]["trainer"]["unsaved"] == 2
    assert "2 corrections that it sees only after `kevui save`" in cli("stats", folder).out
    assert "pending" not in cli("check", folder, "--split", "test").err
    cli("save", folder)
    assert "pending" not in cli("check", folder).err + cli("stats", folder).err


@pytest.mark.parametrize("lines", [[], [""], ["# Nothing yet."], ["[]"]])
def test_an_empty_split_is_an_error(train, cli, lines):
    empty = write(train.with_name("test.jsonl"), lines)
    for path in (empty, train.parent):
        result = cli("check", path)
        assert result.code == 1 and ("empty-split", str(empty)) in [(f["code"], f["file"]) for f in result.lines]
    assert cli("check", train.parent, "--split", "train").code == 0
    assert cli("stats", empty, "--json").lines[0]["trainer"]["file_errors"] >= 1


def test_what_a_mistyped_key_leaves_of_a_gold_is_not_audited_until_it_is_corrected(tmp_path):
    rows = [nested_row("a", gold={"team": {"billing": 0.2, "DEPOT": 0.8}}), nested_row("b", "Another.")]
    data = kevui.open(write(tmp_path / "train.jsonl", rows))
    assert set(data.audit().decisions["case"]) == {"b"}
    assert [len(its.case.gold) for its in probe_examples.examples(data._dataset)] == [0, 3]
    data.label("a", "team", "depot")
    assert set(data.audit().decisions["case"]) == {"a", "b"}


def test_a_chain_of_twins_is_one_group_in_whatever_order_its_pairs_come(tmp_path, monkeypatch):
    states = [" ".join(f"word{n}" for n in range(start, start + 100)) for start in range(0, 40, 8)]
    rows = [nested_row(f"c{n}", state) for n, state in enumerate([*states, "Unlike the others."])]
    dataset = kevui.open(write(tmp_path / "train.jsonl", rows))._dataset
    pairs = finished(twin_pairs.repeats(dataset)).pairs
    assert [(pair.finding.case, pair.finding.twin) for pair in pairs] == [(f"c{n + 1}", f"c{n}") for n in range(4)]

    def latest_first(_):
        yield 0, 0
        return twin_pairs.Repeats(pairs[::-1])

    monkeypatch.setattr(probe_examples, "repeats", latest_first)
    *chain, other = (its.group for its in probe_examples.examples(dataset))
    assert len(set(chain)) == 1 and other not in chain
