import gzip
import hashlib
import json

import pytest

import kevui
from kevui.formats import FORMATS
from kevui.workspace.changes import new_cases
from tests.support.checkpoints import MODERNBERT, ROBERTA, tokenizer
from tests.support.rows import DEMO, QUESTIONS, VECTORS, nested_row, read, write


def decisions(path):
    return [list(case.gold.get(name, {}).values()) for case in kevui.open(path).cases() for name in case.questions]


def losses(conversion):
    return {loss.code for loss in conversion.losses}


@pytest.mark.parametrize("second", FORMATS)
@pytest.mark.parametrize("first", FORMATS)
def test_every_format_converts_to_every_other_with_its_gold(tmp_path, first, second):
    kevui.open(DEMO, split="test").convert(tmp_path / "first.jsonl", first)
    conversion = kevui.open(tmp_path / "first.jsonl").convert(tmp_path / "second.jsonl", second)
    expected = decisions(DEMO / "test.jsonl")
    if "options" in (first, second):
        expected = [[float(n == gold.index(max(gold))) for n in range(len(gold))] for gold in expected]
    assert decisions(tmp_path / "second.jsonl") == [pytest.approx(gold) for gold in expected]
    assert ("soft-gold" in losses(conversion)) == (second == "options" != first)
    assert kevui.open(tmp_path / "second.jsonl").check() == []
    assert FORMATS[second].claims(read(tmp_path / "second.jsonl")[0])


def test_laya_to_kev_and_back_restores_the_files(tmp_path):
    assert losses(kevui.open(DEMO).convert(tmp_path / "kev", "kev")) == {"no-gold"}
    kevui.open(tmp_path / "kev").convert(tmp_path / "laya", "laya")
    assert list(kevui.open(tmp_path / "laya").cases()) == list(kevui.open(DEMO).cases())


@pytest.mark.parametrize(("to", "layout"), [("candidates", "candidates"), ("options", "sections")])
def test_converted_rows_give_the_tokens_that_the_screen_showed(tmp_path, to, layout):
    source = kevui.open(VECTORS / "kev" / "rows.jsonl")
    source.convert(tmp_path / "out.jsonl", to)
    before, after = (
        data.encode(layout=layout, tokenizer=ROBERTA) for data in (source, kevui.open(tmp_path / "out.jsonl"))
    )
    assert [line.ids for line in before] == [line.ids for line in after]


def test_a_dense_id_is_made_as_its_own_tools_do(train, tmp_path):
    kevui.open(train).convert(tmp_path / "all.jsonl.gz", "dense")
    row = json.loads(gzip.decompress((tmp_path / "all.jsonl.gz").read_bytes()).split(b"\n")[0])
    text = json.dumps(["Parcel a went to 東京.", QUESTIONS["refund"]], sort_keys=True, ensure_ascii=False)
    assert row["id"] == "desk:" + hashlib.sha1(text.encode()).hexdigest()[:16]
    assert (row["split"], row["target"], row["label"]) == ("train", [1, 0], 0)


def test_pending_corrections_are_carried_and_what_is_not_is_listed(tmp_path, cli):
    row = nested_row("a", {"order": 7})
    row["gold"]["team"]["votes"] = {"depot": 4}
    path = write(tmp_path / "train.jsonl", [row, "oops", nested_row("b", "")])
    cli("label", path, "a", "team", "other")
    result = cli("convert", path, tmp_path / "out.jsonl", "--to", "options")
    codes = {"unreadable", "structure", "gold-evidence", "soft-gold", "grouping", "question-type", "option-keys"}
    assert result.code == 0 and {line["code"] for line in result.lines} == codes
    assert [(row["id"], row["label"]) for row in read(tmp_path / "out.jsonl")][1] == ("a.team", 2)
    assert "blank-text" in losses(kevui.open(path).convert(tmp_path / "candidates.jsonl", "candidates"))


def test_a_file_is_never_overwritten_unasked(train, tmp_path, cli):
    out, original = tmp_path / "out" / "train.jsonl", train.read_bytes()
    write(out, ["precious"])
    for target in (out, out.parent):
        refused = cli("convert", train, target, "--to", "kev")
        assert refused.code == 2 and "--force" in refused.err and out.read_text() == "precious\n"
    assert cli("convert", train, train, "--to", "kev", "--force").code == 2 and train.read_bytes() == original
    assert cli("convert", train, out, "--to", "kev", "--force").code == 0 and len(read(out)) == 3


def test_faulty_gold_is_left_out_and_any_split_name_gets_its_own_file(tmp_path):
    path = write(tmp_path / "train.jsonl", [nested_row("a", gold={"team": {"billing": 0.2, "DEPOT": 0.8}})])
    data = kevui.open(path)
    assert "faulty-gold" in losses(data.convert(tmp_path / "kev.jsonl", "kev"))
    assert decisions(tmp_path / "kev.jsonl") == [[], [], []]
    data.label("a", "team", "depot")
    assert "faulty-gold" not in losses(data.convert(tmp_path / "kev.jsonl", "kev", force=True))
    assert decisions(tmp_path / "kev.jsonl") == [[], [0, 1, 0], []]
    write(
        path, [{"split": split, "state": "s", "qdef": QUESTIONS["refund"]} for split in ("../b", "b", "a\0", "\ud800")]
    )
    written = kevui.open(path).convert(tmp_path / "out", "kev").rows
    assert list(written.values()) == [1] * 4 and {file.parent for file in written} == {tmp_path / "out"}


@pytest.mark.parametrize("to", ["laya-train", "laya-evals"])
def test_layas_own_programs_read_what_is_converted_for_them(tmp_path, cli, to):
    from laya import evals, train

    rows = [nested_row("a", {"order": 7}, model="a-generator", tags="one"), nested_row("b", gold={})]
    path, out = write(tmp_path / "data" / "train.jsonl", rows), tmp_path / "out" / "train.jsonl"
    assert f"--to {to}" in cli("convert", path, out, "--to", "laya").err
    assert f"--to {to}" in cli("check", out).err
    assert cli("convert", out, tmp_path / "train.jsonl", "--to", to).code == 0
    data = kevui.open(out := tmp_path / "train.jsonl")
    data.label("a", "refund", {"true": 3, "false": 1}), data.label("b", "team", "other")
    new_cases.keep(data._dataset, "ada", kevui.Case("c", "New.", data.case("a").questions, split="train"), "an-id")
    data.save()

    items, skipped = train.items_from_rows(tokenizer(MODERNBERT), train.read_data(str(out)), 512, 192)
    assert [item["target"] for item in items] == [pytest.approx(gold) for gold in decisions(out) if gold]
    assert (len(items), skipped) == (4, {})
    assert ("`laya-train` and `laya-evals` read" in cli("check", out).err) == (to == "laya-evals")
    if to == "laya-evals":
        assert [(its.expected, its.model) for its in evals.Dataset.from_jsonl(str(out)).examples] == [
            ({"refund": True, "team": "depot", "urgency": 0}, None),
            ({"team": "other"}, None),
            ({}, None),
        ]


def test_no_row_is_hidden_by_an_id_and_joined_splits_keep_their_names(tmp_path):
    asked = [{"state": "s", "questions": {"q": QUESTIONS["refund"] | {"label": label}}} for label in (True, False)]
    write(tmp_path / "data" / "train.jsonl", asked)
    write(tmp_path / "data" / "test.jsonl", asked[:1])
    assert losses(kevui.open(tmp_path / "data").convert(tmp_path / "all.jsonl", "laya")) == {"new-id", "split"}
    assert decisions(tmp_path / "all.jsonl") == [[0, 1], [1, 0], [0, 1]]
    assert [row["split"] for row in read(tmp_path / "all.jsonl")] == ["train", "train", "test"]
