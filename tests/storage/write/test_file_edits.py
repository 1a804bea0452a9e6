import json
import stat
from concurrent.futures import ThreadPoolExecutor

import pytest

import kevui
from kevui.storage import durable
from kevui.storage.write import swapping
from kevui.workspace.dataset import Dataset
from tests.support import processes
from tests.support.rows import compact, gold_on_file, nested_row, split_row, write

AWKWARD = (
    b"\xef\xbb\xbf" + compact(split_row("a")).encode() + b"\r\n"
    b"\r\n# a comment\r\n"
    b'{"case_id": "broken", \xff\r\n'
    b'  { "extra" : [1.50, 1e3, NaN, 12345678901234567890123], "case_id" : "b", "state" : "caf\\u00e9 \\ud83d \\/",'
    b' "gold" : {"q" : {"note" : "keep", "probabilities" : {"true" : 0.250, "false" : 7.5e-1}}},'
    b' "questions" : {"q" : {"type" : "noul", "instructions" : "?"}} }  \r\n' + json.dumps(nested_row("c")).encode()
)


def test_only_the_bytes_of_the_gold_change(tmp_path):
    path = tmp_path / "train.jsonl"
    path.write_bytes(AWKWARD)
    data = kevui.open(path)
    data.label("b", "q", "true")
    data.label("a", "team", "billing")
    assert path.read_bytes() == AWKWARD
    data.save()
    expected = AWKWARD.replace(b'0.250, "false" : 7.5e-1', b'1.0, "false" : 0.0')
    assert path.read_bytes() == expected.replace(b'0.2,\\"depot\\":0.8', b'1.0,\\"depot\\":0.0')
    data.undo(), data.undo(), data.save()
    assert path.read_bytes() == AWKWARD


def test_a_corrected_row_keeps_its_own_letters_and_unknown_keys_over_several_saves(tmp_path):
    path = write(tmp_path / "train.jsonl", [split_row("a", unknown={"kept": "東京"})])
    for value in ("billing", "other"):
        data = kevui.open(path)
        data.label("a", "team", value)
        data.save()
    assert path.read_text(encoding="utf-8").count("東京") == 2
    assert json.loads(path.read_bytes())["unknown"] == {"kept": "東京"}


def test_a_save_with_nothing_pending_does_not_touch_the_file(train):
    data, before = kevui.open(train), train.stat()
    data.label("a", "refund", "false")
    assert data.save().written == []
    assert (train.stat().st_ino, train.stat().st_mtime_ns) == (before.st_ino, before.st_mtime_ns)


def test_the_mode_is_kept_and_a_symlink_is_followed(train, tmp_path):
    train.chmod(0o640)
    link = tmp_path / "linked" / "train.jsonl"
    link.parent.mkdir()
    link.symlink_to(train)
    data = kevui.open(link)
    data.label("a", "team", "other")
    data.save()
    assert link.is_symlink() and stat.S_IMODE(train.stat().st_mode) == 0o640
    assert gold_on_file(train, "a", "team")["other"] == 1


def test_savers_at_once_write_each_correction_once(train):
    for case in "abc":
        kevui.open(train).label(case, "team", "other")
    with ThreadPoolExecutor(3) as pool:
        results = list(pool.map(lambda _: processes.run("save", train), range(3)))
    assert sorted(line["case"] for result in results for line in result.lines) == list("abc")


def test_a_row_appended_during_a_save_is_kept(train, monkeypatch):
    data, real = kevui.open(train), swapping.publish
    data.label("a", "team", "other")

    def append_then_publish(*arguments):
        monkeypatch.setattr(swapping, "publish", real)
        with train.open("a", encoding="utf-8") as file:
            file.write(compact(split_row("late")) + "\n")
        return real(*arguments)

    monkeypatch.setattr(swapping, "publish", append_then_publish)
    data.save()
    assert [case.id for case in data.cases()] == ["a", "b", "c", "late"]
    assert gold_on_file(train, "a", "team")["other"] == 1


@pytest.mark.parametrize("step", [(durable, "sync"), (durable, "exchange"), (Dataset, "record")])
def test_a_save_that_fails_at_any_step_loses_nothing(train, monkeypatch, step):
    original = train.read_bytes()
    kevui.open(train).label("a", "team", "other")

    def fail(*_):
        raise OSError(5, "Input/output error")

    with monkeypatch.context() as patch, pytest.raises(kevui.KevuiError, match="safe in the journal"):
        patch.setattr(*step, fail)
        kevui.open(train).save()
    assert sorted(path.name for path in train.parent.iterdir()) == [".kevui", "train.jsonl"]
    data = kevui.open(train)
    assert data.save().conflicts == []
    assert gold_on_file(train, "a", "team")["other"] == 1
    assert [entry["kind"] for entry in data.history()] == ["correction", "saved"]
    data.undo(), data.save()
    assert train.read_bytes() == original
