import pytest

import kevui
from kevui.storage import sources
from kevui.storage.files import split_file
from kevui.workspace import query
from kevui.workspace.dataset import Dataset
from tests.support.rows import QUESTIONS, nested_row, write

HEX = "0123456789abcdef"


@pytest.fixture
def path(tmp_path):
    rows = [
        nested_row("spring-1", 'She said "Größe" twice', site="shop.desk", workflow="triage", lang="de"),
        nested_row("autumn-2", {"order": {"note": "A late parcel"}}, site="the forum", gold={}),
        nested_row(HEX, "See https://example.invalid/x", site="shop.desk", workflow="audit"),
    ]
    path = write(tmp_path / "train.jsonl", rows)
    kevui.open(path).label(HEX, "team", "other", note="hmm")
    return path


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("site:shop.desk", ["spring-1", HEX]),
        ('site:"The Forum"', ["autumn-2"]),
        ("site:shop.desk -workflow:audit", ["spring-1"]),
        ("build:original,autumn", ["autumn-2", HEX]),
        ("lang:de", ["spring-1"]),
        ("lang:=de", ["spring-1"]),
        ("lang:=DE", []),
        ("case.ref:train.jsonl/autumn-2,test.jsonl/spring-1", ["autumn-2"]),
        ("GRÖSSE", ["spring-1"]),
        ('"late parcel"', ["autumn-2"]),
        ('"parcel late"', []),
        ("https://example.invalid", [HEX]),
        ("hmm", [HEX]),
        ("is:corrected is:pending", [HEX]),
        ("-is:corrected", ["spring-1", "autumn-2"]),
        ("is:unlabelled", ["autumn-2"]),
        ("id:autumn-2", ["autumn-2"]),
        ('gold:"This Week"', ["spring-1", HEX]),
    ],
)
def test_a_query_finds_its_cases(path, query, expected):
    assert [case.id for case in kevui.open(path, where=query).cases()] == expected


@pytest.mark.parametrize("is_large", [False, True])
def test_a_word_passes_over_the_wording_that_cases_share(tmp_path, monkeypatch, is_large):
    if is_large:  # So that the search text in the cache answers, and not the cases.
        monkeypatch.setattr(split_file, "LARGE", 1)
    own = {"own": {"type": "noul", "instructions": "Were the parcels late?"}}
    rows = [nested_row(f"c{n}", "nothing") for n in range(4)]
    rows += [nested_row("same", "parcels"), nested_row("asks", "nothing", QUESTIONS | own)]
    path = write(tmp_path / "train.jsonl", rows)

    def found(where):
        return [case.id for case in kevui.open(path, where=where).cases()]

    assert found("parcels") == ["same", "asks"] and found("-parcels") == ["c0", "c1", "c2", "c3"]
    assert len(found("wording:PARCELS")) == 6 and found("wording:parcels type:noul") == ["asks"]


@pytest.mark.parametrize(("query", "cause"), [('"open', "never closed"), ("is:odd", "reviewed"), ("site:", "no value")])
def test_a_mistake_is_explained(path, query, cause):
    with pytest.raises(kevui.KevuiError, match=cause):
        kevui.open(path, where=query)


@pytest.mark.parametrize(
    ("where", "expected"),
    [
        ("cost>=10", "bc"),
        ("cost:<10", "a"),
        ("-cost>10", "ab"),
        ("when<=2026-02", "ab"),
        ("deep.lang:de", "b"),
        ('title:"say ""hi"""', "c"),
        ("gold:depot", "abc"),
        ("question:refund gold:depot", ""),
        ("question:refund gold:no", "abc"),
        ("type:score gold:2", "abc"),
    ],
)
def test_comparisons_nested_fields_and_terms_about_one_decision(tmp_path, where, expected):
    fields = [
        {"cost": 9.5, "when": "2026-01-31"},
        {"cost": "10", "when": "2026-02-28T10:00", "deep": {"lang": "DE"}},
        {"cost": 100, "when": "2026-03-01", "title": 'say "hi"'},
    ]
    path = write(tmp_path / "train.jsonl", [nested_row(id, **its) for id, its in zip("abc", fields, strict=True)])
    assert "".join(case.id for case in kevui.open(path, where=where).cases()) == expected


@pytest.mark.parametrize(
    ("where", "message"),
    [
        ("late sit:desk", "`sit:desk`, at character 6 .* Did you mean `site`"),
        ("has:state-cutt", "Did you mean `state-cut`"),
        ("a -is:reviewd", "`-is:reviewd`, at character 3 .* Did you mean `reviewed`"),
        ("tokens>many", "neither a number nor a date"),
        ("tokens:many", "needs a number"),
    ],
)
def test_a_mistake_is_pointed_at(train, where, message):
    with pytest.raises(kevui.KevuiError, match=message):
        list(kevui.open(train, where=where).cases())


def test_a_conflict_is_found_though_its_case_has_gone(train):
    kevui.open(train).label("b", "team", "other")
    train.write_bytes(b"".join(train.read_bytes().splitlines(keepends=True)[::2]))
    assert [address.anchor for address in query.select(Dataset(sources.locate(train)), "is:conflict")] == ["b"]
    assert list(kevui.open(train, where="is:conflict").cases()) == []


def test_a_case_outside_the_query_is_not_labelled(train):
    with pytest.raises(kevui.KevuiError, match="does not match"):
        kevui.open(train, where="id:a").label("b", "team", "other")
