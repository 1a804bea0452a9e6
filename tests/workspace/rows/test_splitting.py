"""`kevui split`."""

import csv
import random
import shutil
from collections import Counter
from itertools import combinations

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import kevui
from kevui import KevuiError
from kevui.analysis import likeness
from kevui.workspace.rows.dealing import STAY, Group, deal
from tests.support import editable, rows

LABELS = ["billing"] * 50 + ["depot"] * 30 + ["other"] * 10 + [""] * 10


def text(n, words=12):
    return " ".join(f"w{word}" for word in random.Random(n).sample(range(9999), words))


def write(path, cases):
    """In the form that the name says."""
    path.parent.mkdir(exist_ok=True)
    if path.suffix == ".csv":
        with path.open("w", newline="") as file:
            csv.writer(file).writerows([("text", "label"), *cases])
    elif path.suffix == ".parquet":
        pq.write_table(pa.Table.from_pylist([{"text": state, "label": its or None} for state, its in cases]), path)
    else:
        asked = [editable.QUESTION | ({"label": label} if label else {}) for _, label in cases]
        rows.write(path, [{"state": s, "questions": {"label": q}} for (s, _), q in zip(cases, asked, strict=True)])
    return path


def labels(data):
    return Counter((case.split, case.gold["label"].top if case.gold else "") for case in data.cases())


@pytest.mark.parametrize("name", ["tickets.csv", "tickets.jsonl", "train.parquet"])
def test_a_lone_file_is_split_evenly_and_an_undo_brings_back_its_bytes(tmp_path, cli, name):
    path = write(tmp_path / "data" / name, [(text(n), label) for n, label in enumerate(LABELS)])
    before, own = editable.files_in(path.parent), name.partition(".")[0]
    shown = cli("split", path, "--validation", "0.2", "--test", "0.1")
    assert shown.lines == [{"splits": {own: 70, "validation": 20, "test": 10}}] and not kevui.open(path).history()
    made = cli("split", path, "--validation", "0.2", "--test", "0.1", "--yes")
    assert made.lines == shown.lines and ("open the folder" in made.err) == (path.suffix != ".parquet")
    tenths = {own: 7, "validation": 2, "test": 1}
    even = {(split, label): n * LABELS.count(label) // 10 for split, n in tenths.items() for label in set(LABELS)}
    assert labels(kevui.open(path.parent)) == even
    assert cli("save", path).code == 0 and labels(kevui.open(path.parent)) == even
    again = cli("split", path.parent, "--validation", "0.2", "--test", "0.1", "--yes")
    assert again.lines == shown.lines and "nothing to move" in again.err
    assert cli("undo", path.parent).code == cli("save", path.parent).code == 0
    assert editable.files_in(path.parent) == before and labels(kevui.open(path)).total() == 100


def test_the_seed_decides_and_pending_labels_count_and_follow(tmp_path):
    def split(folder, seed):
        data = kevui.open(write(tmp_path / folder / "train.jsonl", [(text(n), "") for n in range(20)]).parent)
        for case in list(data.cases())[:4]:
            data.label(case.id, "label", "depot")
        data.split(test=0.25, by="label", seed=seed, preview=False)
        assert (labels(data)["test", "depot"], labels(data)["test", ""]) == (1, 4)
        return [case.state for case in data.cases() if case.split == "test"]

    assert split("a", 1) == split("b", 1) != split("c", 2)


def test_no_twin_is_left_across_splits(tmp_path):
    """Each link of a chain is like the next, and its ends are not alike. The bridges come last in the file."""
    chains = [[" ".join(text(n, 60).split()[3 * k : 3 * k + 40]) for k in (0, 2, 4, 1, 3)] for n in range(8)]
    assert likeness.likeness(*chains[0][:2]) < likeness.NEAR
    copies = [state for n in range(10, 20) for state in (text(n), text(n).upper())]
    states = [*(link for links in zip(*chains, strict=True) for link in links), *copies, *map(text, range(20, 60))]
    train = write(tmp_path / "data" / "train.jsonl", [(state, LABELS[n]) for n, state in enumerate(states)])
    write(train.with_name("test.jsonl"), [(text(20) + " now", "depot")])
    data = kevui.open(train.parent)
    sizes = data.split(validation=0.3, test=0.2, preview=False)["splits"]
    pairs = [(a, b) for a, b in combinations(data.cases(), 2) if a.split != b.split]
    assert sizes == {"train": 51, "validation": 30, "test": 20}
    assert max(likeness.likeness(a.state, b.state) for a, b in pairs) < likeness.NEAR


def test_a_twin_of_a_split_beside_a_lone_file_stays_where_it_is(tmp_path, cli):
    train = write(tmp_path / "data" / "train.csv", [(text(n), "depot") for n in range(10)])
    write(train.with_name("test.csv"), [(text(n), "depot") for n in range(7)])
    assert "still are: 7" in cli("split", train, "--validation", "0.3", "--yes").err
    assert {case.state for case in kevui.open(train.parent, split="validation").cases()} == {*map(text, (7, 8, 9))}


def test_columns_that_only_many_rows_show_are_kept(tmp_path):
    path = tmp_path / "data" / "tickets.csv"
    path.parent.mkdir()
    path.write_text("text,team\n" + "".join(f"{text(n)},team{n % 10}\n" for n in range(100)))
    data = kevui.open(path)
    data.split(preview=False), data.save()
    assert Counter(case.split for case in kevui.open(path.parent).cases() if case.gold).total() == 100


def test_twins_do_not_spoil_the_balance():
    golds = [[str(n % 3)] * (1 + n % 4) for n in range(400)] + [["0"] * 300]
    dealt = deal([Group(its, [STAY, "test"]) for its in golds], {"test": 130}, 0)
    got = Counter(gold for its, split in zip(golds, dealt, strict=True) if split for gold in its)
    assert got.total() == 130 and max(abs(got[gold] - n) for gold, n in {"0": 63, "1": 33, "2": 33}.items()) <= 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"validation": 0.6, "test": 0.4}, "less than 1"),
        ({"test": float("nan")}, "less than 1"),
        ({"by": "mood"}, "Choose from refund"),
        ({"validation": 0.5, "test": 0.45}, "all of the 3 cases"),
    ],
)
def test_refusals(train, options, message):
    with pytest.raises(KevuiError, match=message):
        kevui.open(train).split(**options)


def test_a_save_of_a_lone_file_writes_the_labels_of_cases_that_have_left_it(tmp_path, cli):
    path = write(tmp_path / "data" / "tickets.csv", [(text(n), label) for n, label in enumerate(LABELS)])
    kevui.open(path).relabel("label", LABELS[0])
    cli("split", path, "--test", "0.2", "--yes")
    assert cli("save", path).code == 0
    shutil.rmtree(path.parent / ".kevui")
    assert labels(kevui.open(path.parent)) == {("tickets", LABELS[0]): 80, ("test", LABELS[0]): 20}
