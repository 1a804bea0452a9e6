"""A large file is shown before it is indexed, and searched through the cache. It must read as a small one does."""

import gzip
import json
import os
import threading
import time
from dataclasses import replace

import pytest

import kevui
from kevui.app.listing import Listing
from kevui.storage import sources
from kevui.storage.files import indexing, search_text, split_file
from kevui.storage.journal.entry import Address
from kevui.workspace import query
from kevui.workspace.changes import actions, new_cases, saving, undo
from kevui.workspace.dataset import Dataset
from kevui.workspace.query.runs import Named
from tests.support.rows import QUESTIONS, compact, split_row, write
from tests.support.styles import STYLES

WORDS = ["Straße", "STRASSE", "東京", 'a "quoted" word', "two\nlines", "half \ud83d", "İstanbul", "plain"]
QUERIES = [
    *("", "strasse", "-東京", '"""quoted"" word"', "lines -plain", "\ud83d", "i̇stanbul", "c7", "charges", "remark"),
    *("-remark", "site:s1", "size>4 東京", "id:c3,c58", "is:pending", "-is:corrected plain", "gold:other", "by:ada"),
]


def laya(n):
    return split_row(f"c{n}", {"text": WORDS[n % 8]}, site=f"s{n % 3}", size=n % 7)


def kev(n):
    row = STYLES["kev/native"](f"c{n % 55}" if n % 9 else "", QUESTIONS["team"], [0.0, 1.0, 0.0])
    return row | {"state": WORDS[n % 8], "site": f"s{n % 3}", "size": n % 7}


def labelled_late(n):
    """The start alone does not show the format."""
    row = kev(n) | {"_meta": {"id": f"c{n}"}}
    return row | {"questions": {"question": QUESTIONS["team"]}} if n < 30 else row


def candidates(n):
    """Each case has a second question, far from its first."""
    row = STYLES["candidates/"](f"c{n % 30}", QUESTIONS["team"], [0.0, 1.0, 0.0])
    row["question"]["id"] = f"q{n // 30}"
    return row | {"state_text": WORDS[n % 30 % 8], "site": f"s{n % 3}", "size": n % 7}


def lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows).encode()


FILES = {
    "lines": lambda: lines(map(laya, range(60))),
    "gzip": lambda: gzip.compress(lines(map(laya, range(60))), mtime=0),
    "an array": lambda: json.dumps(list(map(laya, range(60))), indent=1).encode(),
    "repeated and missing ids": lambda: lines(map(kev, range(60))),
    "no gold at the start": lambda: lines(map(labelled_late, range(60))),
    "a row to a question": lambda: lines(map(candidates, range(60))),
}


@pytest.fixture
def large(tmp_path, monkeypatch):
    """Opens content as the app opens a large file. Its indexing waits for `gate`, which opens when work needs it."""
    gate = threading.Event()

    def open_early(content):
        monkeypatch.setattr(split_file, "LARGE", 1)
        monkeypatch.setattr(
            split_file.SplitFile, "_in_worker", lambda _, build: gate.wait(60) and build(lambda *_: None)
        )
        monkeypatch.setattr(indexing, "_START_ROWS", 10)
        monkeypatch.setattr(search_text, "_BLOCK", 2000)
        dataset = opened(tmp_path / "large", content, is_early=True)
        (file,) = dataset.files.values()
        assert dataset.files.indexing() is not None

        def snapshot(waiting=file.snapshot):
            if threading.current_thread() is threading.main_thread():
                gate.set()
            return waiting()

        monkeypatch.setattr(file, "snapshot", snapshot)
        return dataset

    yield open_early
    gate.set()


def opened(folder, content, **options):
    folder.mkdir()
    (folder / "train.jsonl").write_bytes(content)
    return Dataset(sources.locate(folder), **options)


def correct(dataset, address, value):
    case = dataset.standing(address)
    name, question = [*case.case.questions.items()][-2:][0]
    entry = actions.correction("ada", case, name, actions.gold_from(question, value))
    dataset.record("ada", [[entry.but(note="A remark.")]])


def found(dataset):
    return {text: list(query.select(dataset, text)) for text in QUERIES}


def cases(dataset):
    return [replace(its.case, findings=()) for its in dataset.standings(query.select(dataset))]


@pytest.mark.parametrize("form", FILES)
def test_corrections_searches_and_saves_while_indexing_equal_those_of_a_small_file(tmp_path, large, form):
    small = opened(tmp_path / "small", FILES[form]())
    addresses = list(query.select(small))

    def work(dataset):
        correct(dataset, addresses[3], "other"), correct(dataset, addresses[4], "billing")
        undo.undo(dataset, "ada")
        was_indexing, before = dataset.files.indexing() is not None, found(dataset)
        correct(dataset, addresses[-1], "other")
        new_cases.keep(dataset, "ada", replace(dataset.standing(addresses[2]).case, id="new"), "an-id")
        assert saving.save(dataset, "ada").conflicts == []
        after = found(dataset), cases(dataset), dataset.source.files[0].read_bytes()
        for _ in range(3):
            undo.undo(dataset, "ada")
        saving.save(dataset, "ada")
        assert dataset.source.files[0].read_bytes() == FILES[form]()
        return was_indexing, (before, *after)

    expected = work(small)[1]
    assert all(expected[0][text] for text in QUERIES if text != "charges")
    assert work(large(FILES[form]())) == (True, expected)


@pytest.mark.parametrize("form", ["lines", "gzip"])
def test_a_save_while_indexing_writes_corrections_from_beyond_the_start(tmp_path, large, form):
    small, late = opened(tmp_path / "small", FILES[form]()), Address("train.jsonl", "c50")
    correct(small, late, "other"), correct(small, late._replace(anchor="c1"), "other")
    entries = small.ledger.in_order()
    saving.save(small, "ada")
    dataset = large(FILES[form]())
    dataset.record("ada", [entries])
    assert (
        dataset.marks.all(complete=False).keys() == {late._replace(anchor="c1")}
        and dataset.files.indexing() is not None
    )
    assert [written.case for written in saving.save(dataset, "ada").written] == ["c1", "c50"]
    assert dataset.source.files[0].read_bytes() == small.source.files[0].read_bytes()


def test_a_search_foresees_its_members_without_waiting_for_the_index(tmp_path, large):
    small = opened(tmp_path / "small", FILES["lines"]())
    addresses = [*query.select(small), Address("train.jsonl", "gone"), Address("", "")]
    correct(small, addresses[3], "other")
    for text, expected in found(small).items():
        assert list(filter(query.Query(small, text).is_to_have, addresses)) == expected
    dataset = large(FILES["lines"]())
    assert list(filter(query.Query(dataset, "").is_to_have, addresses)) == addresses[:10]
    assert dataset.files.indexing() is not None


def test_a_slow_list_waits_for_the_case_on_screen_and_no_longer():
    addresses, gate = [Address("train.jsonl", id) for id in "abc"], threading.Event()

    def runs():
        yield Named(addresses[:1], 1)
        time.sleep(0.2)
        yield Named(addresses[1:2], 1)
        gate.wait(60)
        yield Named(addresses[2:], 1)

    listing = Listing(runs())
    listing.reach(addresses[1], 60)
    listing.reach(addresses[2], 0.1)
    assert listing.window(0, 3) == addresses[:2] and listing.is_growing
    gate.set()


@pytest.mark.parametrize("name", ["index", "*.search"])
@pytest.mark.parametrize("damage", ["one byte", "cut short", "deleted"])
def test_a_damaged_index_or_search_text_changes_no_result(tmp_path, large, name, damage):
    expected = found(opened(tmp_path / "small", FILES["lines"]()))
    dataset = large(FILES["lines"]())
    (path,) = dataset.files.snapshots()[0].cache.glob(name)
    content = bytearray(path.read_bytes())
    content[content.index(b"c40") + 1] ^= 1
    path.write_bytes(content[: len(content) // 2] if damage == "cut short" else content)
    if damage == "deleted":
        path.unlink()
    assert found(dataset) == found(Dataset(dataset.source)) == expected


def test_a_file_that_is_really_large_and_replaced_while_it_is_indexed(tmp_path):
    rows = [laya(n) | {"padding": "x" * 2000} for n in range(1100)]
    path = write(tmp_path / "data" / "train.jsonl", rows)
    dataset = Dataset(sources.locate(path), is_early=True)
    assert path.stat().st_size > split_file.LARGE and dataset.standing(Address(path.name, "c0")).case.id == "c0"
    correct(dataset, Address(path.name, "c1"), "other")
    os.replace(write(tmp_path / "new.jsonl", [compact(laya(2002)), *rows[::-1]]), path)  # noqa: PTH105
    assert [written.case for written in saving.save(dataset, "ada").written] == ["c1"]
    assert [address.anchor for address in query.select(dataset, "東京")] == [
        f"c{n}" for n in (2002, *range(1098, 0, -8))
    ]
    assert kevui.open(path).case("c1").gold["team"].top == "other"
