import os
import shutil

import pytest

import kevui
from kevui.storage import copies
from kevui.storage.sources import in_sandbox, locate
from tests.support.rows import DEMO, edit, faults, gold_on_file, split_row, write


def test_a_folder_opens_its_splits_in_the_usual_order(tmp_path):
    for name in ("test.jsonl", "extra.jsonl", "val.jsonl", "train.jsonl"):
        write(tmp_path / "data" / name, [split_row(name)])
    (tmp_path / "data" / "settings.json").write_text('{"seed": 1}')
    assert [case.split for case in kevui.open(tmp_path / "data").cases()] == ["train", "validation", "test", "extra"]
    assert [case.id for case in kevui.open(tmp_path / "data", split="val").cases()] == ["val.jsonl"]


def test_the_demo_is_corrected_in_a_working_copy(tmp_path, cli):
    before = (DEMO / "train.jsonl").read_bytes()
    result = cli("label", "demo", "spring-desk-0001", "team", "billing")
    assert str(tmp_path / "home" / "demo") in result.err
    cli("save", "demo")
    shutil.rmtree(tmp_path / "cache")
    assert kevui.open("demo").case("spring-desk-0001").gold["team"].top == "billing"
    assert (DEMO / "train.jsonl").read_bytes() == before and not (DEMO / ".kevui").exists()


def test_a_read_only_folder_gets_a_working_copy_that_follows_it_until_it_is_saved(train, tmp_path):
    train.parent.chmod(0o555)
    kevui.open(train).label("a", "team", "other")
    edit(train, "Parcel c", "A parcel c")
    assert kevui.open(train).case("c").state.startswith("A parcel")
    (written,) = kevui.open(train).save().written
    assert written.file.is_relative_to(tmp_path / "home") and gold_on_file(train, "a", "team")["other"] == 0
    edit(train, "Parcel b", "A parcel b")
    assert kevui.open(train).case("a").gold["team"].top == "other"
    assert "has changed" in locate(train).notes[-1]


@pytest.mark.parametrize("damage", [b"", b"{", b"[1, {}]", b"\xff\x00"])
def test_a_damaged_cache_is_made_again(train, tmp_path, damage):
    cases = list(kevui.open(train).cases())
    (index,) = (tmp_path / "cache").glob("index/*/index")
    index.write_bytes(damage)
    assert list(kevui.open(train).cases()) == cases


def test_a_large_file_is_indexed_in_a_subprocess_to_the_same_result(tmp_path):
    path = write(tmp_path / "train.jsonl", [*(split_row(f"c{n}", "word " * 2000) for n in range(300)), "oops"])
    data = kevui.open(path)
    assert data.case("c299").state == "word " * 2000
    assert [(finding.code, finding.line) for finding in faults(data)] == [("not-json", 301)]


def test_one_read_only_split_does_not_divert_the_others(train, cli, monkeypatch):
    test, real = write(train.with_name("test.jsonl"), [split_row("t")]), os.access
    monkeypatch.setattr(os, "access", lambda path, mode: path != test and real(path, mode))  # Root may write anything.
    for case in ("a", "t"):
        cli("label", train.parent, case, "team", "other")
    result = cli("save", train.parent)
    assert result.code == 1 and f"{test}: error read-only" in result.err
    assert [gold_on_file(*place, "team")["other"] for place in ((train, "a"), (test, "t"))] == [1, 0]


def test_predictions_and_settings_beside_the_splits_are_not_splits(train):
    write(train.with_name("predictions.jsonl"), [{"case": "a", "question": "team", "probabilities": {"billing": 1}}])
    write(train.with_name("manifest.json"), [{"questions": {"count": 9}, "state": "frozen"}])
    train.with_name("scores.csv").write_text("a,b\n1,2\n")
    assert locate(train.parent).files == (train,)


def test_an_upload_opens_every_kind_of_file_each_time(train, tmp_path):
    table = train.with_name("train.csv")
    table.write_text("text,label\nhi,a\nho,b\n")
    folder = copies.keep_upload([table, train])
    kevui.open(folder).label("line-1", "label", "b"), kevui.open(folder).save()
    assert kevui.open(copies.keep_upload([train, table])).case("line-1").gold["label"].top == "b"
    for source in (locate(folder), in_sandbox([table, train], tmp_path / "sandbox", 10**6)):
        assert [file.name for file in source.files] == ["train.csv", "train.jsonl"]
