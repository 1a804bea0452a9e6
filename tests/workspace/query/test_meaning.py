import pytest

import kevui
from tests.support.rows import nested_row, write
from tests.support.tickets import tickets


@pytest.fixture
def path(tmp_path):
    return tickets(tmp_path / "data")


def found(path, where):
    return [case.id for case in kevui.open(path, split="train", where=where).cases()]


def of(subject):
    return [f"{subject}-{n}" for n in range(4)]


def test_similar_gives_the_nearest_first_and_is_narrowed(path, encoder, cli):
    lines = cli("similar", path, "Parcel-0").lines
    assert len(lines) == 14 and list(lines[0]) == ["case", "split", "likeness"]
    assert {line["case"] for line in lines[:4]} == {*of("Parcel")[1:], "Parcel-held"}
    likeness = [line["likeness"] for line in lines]
    assert likeness == sorted(likeness, reverse=True) and 1 > likeness[0] > 0.8 > 0.4 > likeness[-1]
    assert cli("similar", path, "Parcel-0", "--split", "test", "--limit", 1).lines == lines[:1]
    narrowed = kevui.open(path, where="password").similar("login-1")
    assert {its["case"] for its in narrowed} == {"login-0", "login-2", "login-held"}


def test_terms_keep_the_nearest_of_what_the_others_select(path, encoder):
    assert found(path, "like:Parcel-0 nearest:4") == found(path, "like:Parcel-held nearest:4") == of("Parcel")
    assert found(path, 'about:"trouble signing in" nearest:4') == of("login")
    assert found(path, "like:train.jsonl/bill-2 nearest:1") == ["bill-2"]
    assert found(path, "like:bill-0,login-0 nearest:2") == ["bill-0", "login-0"]
    assert len(found(path, "like:bill-0")) == 12
    assert set(found(path, "-like:Parcel-0 nearest:4")) == {*of("bill"), *of("login")}
    assert set(found(path, "like:Parcel-0 -like:Parcel-1 nearest:4")).isdisjoint(of("Parcel"))
    data = kevui.open(path, split="train", where="like:bill-0 is:unlabelled nearest:2")
    rounds = [[change["case"] for change in data.relabel("team", "billing")] for _ in range(2)]
    assert "bill-0" in rounds[0] and sorted(rounds[0] + rounds[1]) == of("bill")


@pytest.mark.parametrize(
    ("where", "message"),
    [
        ("like:nobody", "no case `nobody`"),
        ("nearest:5", "Add one of those"),
        ("like:bill-0 nearest:few", "whole number"),
        ("like>3", "cannot compare"),
        ('about:" "', "no words"),
        ("about:parcels", "needs the probe's encoder.*KEVUI_ENCODER"),
    ],
)
def test_a_mistake_is_explained(path, where, message):
    with pytest.raises(kevui.KevuiError, match=message):
        found(path, where)


def test_a_field_of_the_same_name_keeps_its_meaning(tmp_path):
    path = write(tmp_path / "train.jsonl", [nested_row("a", like="yes"), nested_row("b", like="no")])
    assert found(path, "like:yes") == found(path, "meta.like:yes") == ["a"]
    with pytest.raises(kevui.KevuiError, match="encoder"):
        found(path, "case.like:a")
