"""What holds for every format, in each of its styles."""

import json
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import kevui
from kevui import formats
from kevui.decision import same_gold
from tests.support.rows import PUBLIC, QUESTIONS, copy_of, faults, needs_public_data, write
from tests.support.styles import ONE_LABEL, STYLES, keys_of

every_style = pytest.mark.parametrize("style", STYLES)

texts = st.text(st.sampled_from('ab 10"\\/{}é東\U0001fad6\n\u2028'), min_size=1, max_size=5).filter(str.strip)
questions = st.one_of(
    st.fixed_dictionaries({"type": st.just("noul"), "instructions": texts}),
    st.fixed_dictionaries(
        {"type": st.just("score"), "instructions": texts, "criteria": st.lists(texts, min_size=2, max_size=7)}
    ),
    st.fixed_dictionaries(
        {
            "type": st.just("choice"),
            "instructions": texts,
            "criteria": st.dictionaries(texts, st.none() | texts, min_size=2, max_size=7),
        }
    ),
)
spellings = st.fixed_dictionaries(
    {"ensure_ascii": st.booleans(), "separators": st.sampled_from([(",", ":"), (", ", ": "), (" ,\t", " : ")])}
)


def weights_for(question):
    counts = st.lists(st.integers(0, 3), min_size=len(keys_of(question)), max_size=len(keys_of(question))).filter(any)
    return counts.map(lambda votes: [vote / sum(votes) for vote in votes])


def file_alone(path):
    """The cases as a trainer would find them, with no journal."""
    return kevui.open(copy_of(path, path.parent / "alone"))


def test_every_format_has_its_styles_here():
    assert {style.partition("/")[0] for style in STYLES} == set(formats.FORMATS)


@every_style
def test_the_format_is_detected_and_a_clean_file_has_no_findings(tmp_path, style):
    rows = [
        STYLES[style](name, question, [0.0, 1.0, 0.0][: len(keys_of(question))]) for name, question in QUESTIONS.items()
    ]
    assert formats.detect(rows).name == style.partition("/")[0]
    data = kevui.open(write(tmp_path / "train.jsonl", rows))
    assert faults(data) == []
    assert [(case.id, list(case.gold["question"].values())[1]) for case in data.cases()] == [
        (name, 1) for name in QUESTIONS
    ]


@every_style
@settings(max_examples=max(25, settings().max_examples // 10))
@given(draw=st.data(), spelling=spellings, ending=st.sampled_from(["\n", "\r\n", "\n\n"]), bom=st.booleans())
def test_a_save_changes_one_gold_only_and_an_undo_restores_every_byte(style, draw, spelling, ending, bom):
    asked = [QUESTIONS["refund"], *draw.draw(st.lists(questions, min_size=1, max_size=3))]
    golds = [[0.0, 1.0], *(draw.draw(st.none() | weights_for(question)) for question in asked[1:])]
    rows = [
        STYLES[style](f"c{n}", *pair) | {"unknown": [1.50, "é"]}
        for n, pair in enumerate(zip(asked, golds, strict=True))
    ]
    original = ("\ufeff" * bom + ending.join(json.dumps(row, **spelling) for row in rows)).encode()
    chosen = draw.draw(st.integers(0, len(rows) - 1))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "train.jsonl")
        path.write_bytes(original)
        data = kevui.open(path)
        before, found = list(data.cases()), [finding.code for finding in faults(data)]
        data.save()
        assert path.read_bytes() == original

        keys = before[chosen].questions["question"].keys
        gold = kevui.Distribution(dict(zip(keys, draw.draw(weights_for(asked[chosen])), strict=True)))
        data.label(f"c{chosen}", "question", gold)
        assert data.save().conflicts == [] and data.save().written == []
        assert same_gold(data.case(f"c{chosen}").gold["question"], gold)
        after = list(file_alone(path).cases())
        label = gold.hardened() if len(gold.rounded().tops) == 1 else before[chosen].gold.get("question")
        assert same_gold(after[chosen].gold.get("question"), label if style in ONE_LABEL else gold)
        assert [(c.id, c.state, c.questions, c.meta) for c in after] == [
            (c.id, c.state, c.questions, c.meta) for c in before
        ]
        lines = zip(original.split(ending.encode()), path.read_bytes().split(ending.encode()), strict=True)
        assert {n for n, (old, new) in enumerate(lines) if old != new} <= {chosen}
        assert [finding.code for finding in faults(file_alone(path))] == found

        data.undo(), data.save()
        assert path.read_bytes() == original


@pytest.mark.parametrize("style", ONE_LABEL)
def test_a_format_that_cannot_hold_a_distribution_says_so(tmp_path, cli, style):
    path = write(tmp_path / "train.jsonl", [STYLES[style]("a", QUESTIONS["urgency"], [1.0, 0.0, 0.0])])
    assert "holds one label" in cli("label", path, "a", "question", '{"1": 1, "2": 3}').err
    saved = cli("save", path)
    assert "top option" in saved.err and saved.lines[0]["new"] == {"0": 0, "1": 0, "2": 1}
    assert cli("history", path).lines[0]["gold"] == {"0": 0, "1": 0.25, "2": 0.75}


@pytest.mark.parametrize("style", [style for style in STYLES if not style.startswith("laya")])
def test_every_row_with_a_repeated_id_is_reached_and_corrected(tmp_path, style):
    path = write(tmp_path / "train.jsonl", [STYLES[style]("a", QUESTIONS["urgency"], [1.0, 0.0, 0.0])] * 2)
    data = kevui.open(path)
    assert [(finding.code, finding.line) for finding in faults(data)] == [("duplicate-id", 2)]
    data.label("a#2", "question", "2")
    data.save()
    assert [case.gold["question"].top for case in file_alone(path).cases()] == ["0", "2"]


@pytest.mark.parametrize(
    ("usual", "odd"), [("laya/nested", "kev/native"), ("kev/native", "laya/nested"), ("dense/", "options/")]
)
def test_a_row_of_another_format_is_a_finding_and_never_loses_its_gold_silently(tmp_path, usual, odd):
    rows = [STYLES[style](f"c{n}", QUESTIONS["refund"], [0.0, 1.0]) for n, style in enumerate([usual, odd, usual])]
    assert [(f.code, f.line) for f in faults(kevui.open(write(tmp_path / "train.jsonl", rows)))] == [
        ("other-format", 2)
    ]


DATASETS = sorted(path for path in PUBLIC.glob("*/*.jsonl"))


@needs_public_data
@pytest.mark.parametrize("source", DATASETS, ids=lambda path: f"{path.parent.name}/{path.name}")
def test_each_public_dataset_opens_encodes_and_survives_a_correction(tmp_path, source, kev_tokenizer):
    path = copy_of(source, tmp_path)
    data = kevui.open(path)
    cases = list(data.cases())
    assert len(cases) == source.read_bytes().count(b"\n")
    assert {finding.code for finding in faults(data)} <= {"missing-field"}
    for options in ({"layout": "laya"}, {"layout": "kev", "tokenizer": kev_tokenizer}):
        assert [line.error for line in data.encode(**options)] == [None] * sum(len(case.questions) for case in cases)
    case = cases[-1]
    answers = {
        name: min(q.keys, key=lambda key, n=name: case.gold.get(n, {}).get(key, 0))
        for name, q in case.questions.items()
    }
    for name, key in answers.items():
        data.label(case.id, name, key)
    assert len(data.save().written) == len(answers)
    assert {name: gold.top for name, gold in file_alone(path).case(case.id).gold.items()} == answers
    assert len(faults(file_alone(path))) == len(faults(data))
    for _ in answers:
        data.undo()
    data.save()
    assert path.read_bytes() == source.read_bytes()
