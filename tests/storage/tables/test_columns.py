"""Which files, columns, questions and options a table has."""

import json

import pytest

import kevui
from kevui.storage import sources
from tests.support.rows import split_row, write
from tests.support.tables import brought, codes, labels, options, saved

TICKETS = """id,subject,body,team,priority
1,The lid is cracked,It came like that today,repair,high
2,No van has come,I waited all of Monday,depot,low
"""


@pytest.mark.parametrize(
    ("text", "state", "question"),
    [
        ("text,category\nThe lid leaks,x\nNo van came,y\n", "The lid leaks", "category"),
        ("ID\ttweet\tlabel\n1\tThe lid leaks\tx\n2\tNo van came\ty\n", "The lid leaks", "label"),
        (
            ",Beschwerde,Abteilung\n0,Der Deckel ist kaputt,x\n1,Es kam kein Wagen,y\n",
            "Der Deckel ist kaputt",
            "Abteilung",
        ),
        ("Export\n\nMessage;Sentiment;Stars\nThe lid leaks;x;1\nNo van came;y;2\n", "The lid leaks", "Sentiment"),
        ("内容,类别\n我的包裹在哪里,x\n请把钱退给我吧,y\n", "我的包裹在哪里", "类别"),
    ],
)
def test_evident_columns_need_no_naming_and_nothing_is_written(tmp_path, text, state, question):
    data = kevui.open(path := saved(tmp_path / "in" / "a.csv", text.encode()))
    assert next(data.cases()).state == state and labels(data, question) == ["x", "y"]
    assert list(path.parent.iterdir()) == [path]


def test_text_alone_opens_and_asks_for_a_question(tmp_path, cli):
    result = cli("cases", saved(tmp_path / "a.csv", b"id,text,date\n1,The lid leaks,2026-01-02\n"))
    assert [line["state"] for line in result.lines] == ["The lid leaks"] and "--questions" in result.err


def test_columns_in_doubt_are_listed_and_what_is_chosen_is_kept(tmp_path):
    path = saved(tmp_path / "tickets.csv", TICKETS.encode())
    with pytest.raises(kevui.KevuiError, match=r"holds the text.*`id`, `subject`, `body`, `team`.*--text-column"):
        kevui.open(path)
    with pytest.raises(kevui.KevuiError, match=r"holds the labels.*--label-column"):
        kevui.open(path, text_column="body")
    with pytest.raises(kevui.KevuiError, match="no column `teem`"):
        kevui.open(path, text_column="body", label_column="teem")
    assert list(tmp_path.glob("*.yaml")) == []
    kevui.open(path, text_column=["subject", "body"], label_column=["team", "priority"])
    case = kevui.open(path).case("2")
    assert case.state == {"subject": "No van has come", "body": "I waited all of Monday"}
    assert {name: gold.top for name, gold in case.gold.items()} == {"team": "depot", "priority": "low"}
    assert "version: 1" in (tmp_path / "tickets.csv.kevui.yaml").read_text()
    assert options(kevui.open(saved(tmp_path / "other.csv", b"text,label\na,x\nb,y\n"))) == ["x", "y"]


def test_all_splits_share_the_train_splits_options(tmp_path):
    folder = brought("split-labels", tmp_path)
    assert options(kevui.open(folder)) == options(kevui.open(folder / "test.csv")) == ["fault", "delivery", "billing"]
    kevui.open(folder, split="test").label("line-1", "label", "billing")
    data = kevui.open(brought("unlabelled-test", tmp_path))
    assert labels(data) == ["fault", "delivery", None, None] and options(data) == ["fault", "delivery"]


def test_every_split_opens_or_is_named_with_the_reason(tmp_path, cli):
    folder = brought("extra-splits", tmp_path)
    write(folder / "test.jsonl", [{"text": "A lid", "label": "other"}])
    write(folder / "predictions.jsonl", [{"case": "a", "probabilities": {"x": 1}}] * 2)
    saved(folder / "sales.csv", b"month,sum\n1,2\n")
    result = cli("cases", folder)
    assert list(dict.fromkeys(line["split"] for line in result.lines)) == ["train", "test", "holdout"]
    assert "sales.csv is not opened, because its columns" in result.err and "predictions" not in result.err
    write(folder / "train.jsonl", [split_row("a")])
    assert "train.csv is not opened, because train.jsonl is the same split" in cli("cases", folder).err
    assert options(kevui.open(brought("same-stem/d.csv", tmp_path))) == ["fault", "delivery"]
    assert options(kevui.open(brought("same-stem/d.tsv", tmp_path))) == ["pos", "neg"]


def test_an_oddly_named_table_with_more_columns_is_a_split_if_it_has_the_text_and_the_labels(tmp_path, cli):
    folder = saved(tmp_path / "in" / "train.csv", b"text,category\nThe lid leaks,x\nNo van came,y\n").parent
    saved(folder / "march.csv", b"Text,source,category\nThe box is wet,mail,z\n")
    saved(folder / "notes.csv", b"text,source\nCall the depot,mail\n")
    saved(folder / "output.csv", b"text,category,prediction\nThe lid leaks,x,y\n")
    result = cli("cases", folder)
    assert [line["split"] for line in result.lines] == ["train", "train", "march"]
    assert "notes.csv is not opened" in result.err and "output.csv is not opened" in result.err
    assert labels(kevui.open(folder), "category") == ["x", "y", "z"]


def test_an_unclear_table_does_not_keep_a_trainers_split_from_opening(train, cli):
    unclear = saved(train.with_name("test.csv"), b"id,score\n1,0.5\n2,0.7\n")
    assert [case.id for case in kevui.open(train).cases()] == ["a", "b", "c"]
    saved(train.with_name("validation.csv"), b"text,label\nThe lid leaks,x\nNo van came,y\n")
    result = cli("cases", train.parent)
    assert [line["split"] for line in result.lines] == ["train"] * 3 + ["validation"] * 2
    assert result.err.count("test.csv is not opened, because it does not show") == 1
    source = sources.locate(train.parent)
    assert sources.with_new_files(source) is source  # Or a running app would open it again and again.
    with pytest.raises(kevui.KevuiError, match="Its columns are `id`, `score`"):
        kevui.open(unclear)


@pytest.mark.parametrize(
    ("name", "read", "code"),
    [
        ("minus-one", ["0", "1", None], "label-form"),
        ("float-labels.csv", ["0", "1", "0", "1"], "label-form"),
        ("joined-labels.csv", ["fault", "delivery", None, None], "joined-labels"),
    ],
)
def test_what_only_looks_like_a_label_is_no_option(tmp_path, name, read, code):
    data = kevui.open(brought(name, tmp_path))
    assert labels(data) == read and options(data) == read[:2]
    assert {(its.code, "Laya would" in its.message) for its in data.check()} == {(code, True)}


@pytest.mark.parametrize(("text", "keys"), [("a;1,2\nb;1.2\n", ["1,2", "1.2"]), ("a;-1\nb;1\n", ["-1", "1"])])
def test_labels_that_differ_stay_apart_after_a_save_too(tmp_path, monkeypatch, text, keys):
    data = kevui.open(path := saved(tmp_path / "a.csv", f"text;label\n{text}".encode()))
    data.label("line-2", "label", keys[0]), data.save()
    monkeypatch.setenv("KEVUI_CACHE", str(tmp_path / "another"))
    assert options(kevui.open(path)) == keys and labels(kevui.open(path)) == [keys[0]] * 2


@pytest.mark.parametrize(("x", "y"), [("a", "b"), (0, 1), (["a"], ["b"]), (True, False)])
def test_flat_json_keeps_the_type_of_its_labels(tmp_path, x, y):
    rows = [{"text": "A lid", "label": x}, {"text": "A van", "label": y}, {"text": "A box"}]
    data = kevui.open(path := write(tmp_path / "a.jsonl", rows))
    original = path.read_bytes()
    for id in ("line-1", "line-3"):
        data.label(id, "label", options(data)[1])
    data.save()
    assert [repr(json.loads(line)["label"]) for line in path.read_text().splitlines()] == [repr(y)] * 3
    data.undo(), data.undo(), data.save()
    assert path.read_bytes() == original


def test_rows_on_one_line_get_ids_that_tell_them_apart(tmp_path):
    path = saved(tmp_path / "a.json", json.dumps([{"text": text, "label": text} for text in "abc"]).encode())
    assert [case.id for case in kevui.open(path).cases()] == ["line-1", "line-1#2", "line-1#3"]


QUESTIONS = """
late:
  type: noul
  instructions: Is it late?
  guidelines: Count from the promised day.
country:
  type: choice
  instructions: Where?
  criteria: {no: Norway, 1.10: null}
  option_guidelines: {no: Svalbard too.}
mood: {type: Score, instructions: "How do they feel?", criteria: [angry, calm, glad]}
"""


def test_written_questions_of_each_type_are_answered_in_their_columns_own_words(tmp_path):
    path = saved(tmp_path / "a.csv", b"text,Late,mood\nA lid,Yes,calm\nA van,,\n")
    data = kevui.open(path, questions=saved(tmp_path / "q.yaml", QUESTIONS.encode("utf-16")))
    for question, key in {"late": "false", "country": "no", "mood": "2"}.items():
        data.label("line-2", question, key)
    data.save()
    assert path.read_text() == "text,Late,mood,country\nA lid,Yes,calm,\nA van,No,glad,no\n" and codes(data) == []
    late, country, _ = kevui.open(path).case("line-1").questions.values()
    assert (late.guidelines, country.option_guidelines) == ("Count from the promised day.", {"no": "Svalbard too."})
    assert country.typed() == {"type": "choice", "instructions": "Where?", "criteria": {"no": "Norway", "1.10": None}}


def test_rewording_keeps_pending_labels_and_a_removed_option_is_a_conflict(tmp_path):
    def asking(instructions, *keys):
        return kevui.open(
            path, questions={"q": {"type": "choice", "instructions": instructions, "criteria": list(keys)}}
        )

    path = saved(tmp_path / "a.csv", b"text\nA lid\nA van\n")
    data = asking("Which?", "x", "y")
    data.label("line-1", "q", "x"), data.label("line-2", "q", "y")
    report = asking("Which one?", "z", "x").save()
    assert path.read_text() == "text,q\nA lid,x\nA van,\n" and "no longer has the option" in report.conflicts[0].message
    assert asking("Which?", "x", "y").save().is_whole and path.read_text().endswith("A van,y\n")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("q: {type: pick, instructions: A}", "`noul`, `choice` or `score`"),
        ("q: {type: noul}", "no `instructions`"),
        ("q: {type: choice, instructions: A, options: [a, b]}", '"options"'),
        ("q: {type: choice, instructions: A, criteria: {a: x, a: y}}", "twice"),
        ("q: {type: choice, instructions: A}", "has no options"),
        ("q:\n\ttype: noul", "line 2"),
        ("text: {type: noul, instructions: A}", "holds the text"),
    ],
)
def test_a_bad_question_is_refused_with_its_cause_and_not_kept(tmp_path, text, cause):
    with pytest.raises(kevui.KevuiError, match=cause):
        kevui.open(saved(tmp_path / "a.csv", b"text\nA lid\n"), questions=saved(tmp_path / "q.yml", text.encode()))
    assert list(tmp_path.glob("*.yaml")) == []


def test_rows_that_hold_their_own_questions_take_no_columns_and_later_settings_are_refused(tmp_path, train):
    with pytest.raises(kevui.KevuiError, match="their own questions"):
        kevui.open(train, text_column="state")
    saved(tmp_path / "a.csv.kevui.yaml", b"version: 2\n")
    with pytest.raises(kevui.KevuiError, match="Upgrade kevui"):
        kevui.open(saved(tmp_path / "a.csv", b"text\nA lid\n"))


def test_what_stands_for_a_missing_value_is_told_and_numbers_are_no_text(tmp_path):
    data = kevui.open(saved(tmp_path / "a.csv", b"text,label\nThe lid leaks,0\nNo van came,#N/A\nHello,none\n"))
    assert [(its.code, '["#N/A"]' in its.message) for its in data.check()] == [("label-form", True)]
    with pytest.raises(kevui.KevuiError, match="which column holds the text"):
        kevui.open(saved(tmp_path / "b.csv", b"Nr,Abteilung\n1,0\n2,1\n"))
