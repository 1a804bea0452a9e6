"""What spares a large table's time and memory, tried on small ones."""

import pytest

import kevui
from kevui.storage.files import anchors, packing
from kevui.storage.tables import table
from kevui.storage.write import csv_edits
from kevui.workspace.changes import new_cases
from tests.support.rows import QUESTIONS
from tests.support.tables import labels, options, saved


def test_rows_whose_anchors_share_a_checksum_are_told_apart(tmp_path, monkeypatch):
    monkeypatch.setattr(anchors, "_key", lambda anchor: len(anchor) % 2 * anchors._POSITION)
    path = saved(tmp_path / "train.csv", b"id,text,label\n1,a,x\n1,a,x\n,a,x\n1,b,x\nline-3,c,y\n")
    data = kevui.open(path)
    for n, id in enumerate(["1", "1#2", "line-3", "1#3"], 1):
        data.label(id, "label", "y")
        assert labels(data) == ["y"] * n + ["x"] * (4 - n) + ["y"]


def test_the_encoding_shows_far_into_a_file(tmp_path, monkeypatch):
    monkeypatch.setattr(packing, "_ENOUGH_TO_GUESS", 64)
    text = "Nous avons été très déçus: le colis est arrivé à côté."
    path = saved(tmp_path / "train.csv", ("text,label\n" + "Late,a\n" * 50 + f"{text},b\n").encode("cp1252"))
    assert kevui.open(path).case("line-51").state == text


def test_labels_are_left_for_the_index_to_find(tmp_path, monkeypatch):
    monkeypatch.setattr(table, "_MOST_TO_SEARCH", 100)
    blank = b"text,label\n" + b"Late,\n" * 250
    assert options(kevui.open(saved(tmp_path / "late.csv", blank + b"Lost,a\n"))) == ["a"]
    with pytest.raises(kevui.KevuiError, match="It has no options yet"):
        kevui.open(saved(tmp_path / "none.csv", blank)).label("line-1", "label", "a")


@pytest.mark.parametrize("stretch", [1, 20, 1000])
def test_a_column_comes_and_goes_in_stretches_of_any_length(tmp_path, monkeypatch, stretch):
    monkeypatch.setattr(csv_edits, "CHUNK", stretch)
    original = (
        b'Title\r\nid,text\r\n1,One\r\n\r\n2,"Two\nlines"\r\n3,Three\r\nid,text\r\n4,Four\r\n5,Five\r\nTotal,5\r\n'
    )
    data = kevui.open(path := saved(tmp_path / "train.csv", original), questions={"team": QUESTIONS["team"]})
    data.label("3", "team", "depot")
    new_cases.keep(data._dataset, "ada", kevui.Case("6", "Six", data.case("1").questions, split="train"), "an-id")
    assert data.save().is_whole and path.read_bytes() == (
        b'Title\r\nid,text,team\r\n1,One,\r\n\r\n2,"Two\nlines",\r\n3,Three,depot\r\nid,text,team\r\n4,Four,\r\n'
        b"5,Five,\r\n6,Six,\r\nTotal,5,\r\n"
    )
    data.undo(), data.undo()
    assert data.save().is_whole and path.read_bytes() == original
