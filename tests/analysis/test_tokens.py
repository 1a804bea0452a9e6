from collections import Counter
from functools import cache

import pytest
from hypothesis import given
from hypothesis import strategies as st

import kevui
from kevui.analysis.lengths import Lengths
from kevui.layouts import LAYOUTS, kev
from kevui.layouts import tokenizer as tokenizers
from tests.support.checkpoints import BERT
from tests.support.rows import QUESTIONS, nested_row, write

loaded_once = cache(tokenizers.load)

TEAM = {"team": QUESTIONS["team"]}
ALIKE = {f"the same opening words, then option {n}": None for n in range(77)}


def codes(tmp_path, state, questions=TEAM, **options):
    data = kevui.open(write(tmp_path / "train.jsonl", [nested_row("a", state, questions, {})]))
    findings = data.check(layout="laya", tokenizer=BERT, **options)
    assert all((finding.case, finding.question, finding.line) == ("a", "team", 1) for finding in findings)
    return {finding.code for finding in findings}


@pytest.mark.parametrize(
    ("state", "questions", "expected"),
    [
        ("A plain state.", TEAM, set()),
        ("word " * 600 + "refund", TEAM, {"state-cut"}),
        (["word " * 600, "refund"], TEAM, {"state-cut", "train-serve-skew"}),
        ("s", {"team": TEAM["team"] | {"option_order": [2, 1, 0]}}, {"train-serve-skew"}),
        ("s", {"team": TEAM["team"] | {"criteria": {"a": "long " * 60, "b": None}}}, {"option-cut"}),
        ("s", {"team": TEAM["team"] | {"criteria": ALIKE}}, {"option-cut", "options-identical"}),
        ("one [SEP] two", TEAM, {"forged-marker"}),
        ("one [MASK] two", TEAM, set()),
        ("a teapot 🫖", TEAM, {"unknown-tokens"}),
        ("half \ud83d", TEAM, {"refused"}),
    ],
    ids=lambda value: "-".join(sorted(value)) if isinstance(value, set) else "",
)
def test_what_laya_does_silently_is_found(tmp_path, state, questions, expected):
    assert codes(tmp_path, state, questions) == expected


LONG, PLAIN = "word " * 700, "A plain state."
TWINS = {"team": TEAM["team"] | {"type": "score", "criteria": ["same", "same"]}}
CASED = {"team": TEAM["team"] | {"criteria": {"depot": None, "depot\u200b": None}}}
SHORT = {"max_length": 300}
CUTTING = ("laya", "candidates", "answer-slot", "entailment")


@pytest.mark.parametrize(
    ("layout", "state", "questions", "options", "expected"),
    [
        *((layout, PLAIN, QUESTIONS, {}, None) for layout in LAYOUTS),
        *((layout, "half \ud83d", TEAM, {}, "refused") for layout in LAYOUTS),
        *((layout, LONG, TEAM, SHORT | {"truncate": "error"}, "refused") for layout in LAYOUTS),
        *((layout, LONG, TEAM, SHORT | {"truncate": "right"}, "state-cut") for layout in CUTTING),
        *((layout, PLAIN, TWINS, {}, "options-identical") for layout in ("kev", "answer-slot", "entailment")),
        *((layout, PLAIN, CASED, {"tokenizer": BERT}, "options-identical") for layout in ("sections", "candidates")),
        *(
            (layout, "a teapot 🫖", TEAM, {"tokenizer": BERT}, "unknown-tokens")
            for layout in sorted(LAYOUTS.keys() - {"kev"})
        ),
        *(
            ("sections", f"a {word} b", TEAM, {}, "forged-marker")
            for word in ("[OPTION]", "[STATE]", "[DECIDE]", "[CLS]")
        ),
        *(("candidates", f"a {word} b", TEAM, {}, "forged-marker") for word in ("[MASK]", "[SEP]")),
        ("candidates", PLAIN, {"team": TEAM["team"] | {"instructions": "Is [MASK] one?"}}, {}, "forged-marker"),
        ("answer-slot", "a </s> b", TEAM, {}, "forged-marker"),
        ("entailment", "a [SEP] b", TEAM, {}, "forged-marker"),
        ("kev", "a <|box_end|> b", TEAM, {}, None),
    ],
    ids=lambda value: value[:12].encode(errors="replace").decode() if isinstance(value, str) else "",
)
def test_each_code_in_each_layout(tmp_path, monkeypatch, kev_tokenizer, layout, state, questions, options, expected):
    monkeypatch.setattr(tokenizers, "load", loaded_once)
    data = kevui.open(write(tmp_path / "train.jsonl", [nested_row("a", state, questions, {})]))
    options = {"tokenizer": kev_tokenizer if layout == "kev" else None} | options
    found = [(finding.case, finding.question, finding.code) for finding in data.check(layout=layout, **options)]
    assert found == [("a", "team", expected)] * bool(expected)


def test_unknown_tokens_and_forged_markers_in_kev(tmp_path):
    tokenizer = tokenizers.load(BERT).extended(kev.QWEN, "")
    tokenizer.inner.save_pretrained(tmp_path / "words")
    data = kevui.open(write(tmp_path / "train.jsonl", [nested_row("a", "a 🫖 [SEP]", TEAM, {})]))
    found = data.check(layout="kev", tokenizer=str(tmp_path / "words"))
    assert {finding.code for finding in found} == {"unknown-tokens", "forged-marker"}


def test_lengths_say_what_fits_and_what_each_limit_cuts(tmp_path):
    rows = [nested_row(str(n), "word " * count, TEAM, {}) for n, count in enumerate([*[10] * 98, 300, 900])]
    data = kevui.open(write(tmp_path / "train.jsonl", rows))
    *_, second, longest = (len(line.ids) for line in data.encode(tokenizer=BERT, max_length=2000))
    lengths = data.stats(tokenizer=BERT)["lengths"]
    assert (lengths["fits_99"], lengths["longest"], lengths["limit"]) == (second, longest, 512)
    assert lengths["limits"][1:3] == [
        {"limit": 256, "decisions": 2, "tokens": second + longest - 512},
        {"limit": 512, "decisions": 1, "tokens": longest - 512},
    ]
    assert [case.id for case in kevui.open(tmp_path / "train.jsonl", where="tokens>256 -has:state-cut").cases()] == [
        "98"
    ]


@given(st.lists(st.integers(1, 10**6), min_size=1), st.integers(1, 9000))
def test_every_length_is_in_one_bar_and_no_bar_but_the_tail_spans_the_limit(sizes, limit):
    bars = Lengths(limit, Counter(sizes)).bars()
    assert [count for _, _, count in bars] == [sum(least <= n <= most for n in sizes) for least, most, _ in bars]
    assert sum(count for _, _, count in bars) == len(sizes) and len(bars) <= 34
    assert not any(least <= limit < most for least, most, _ in bars)


def test_a_refusal_hides_neither_other_findings_nor_the_true_length(tmp_path):
    questions = {"team": TEAM["team"] | {"criteria": ALIKE}}
    assert codes(tmp_path, "s", questions, max_length=100) == {"refused", "option-cut", "options-identical"}
    data = kevui.open(tmp_path / "train.jsonl")
    (line,) = data.encode(tokenizer=BERT, max_length=2000)
    assert data.stats(tokenizer=BERT, max_length=100)["lengths"]["longest"] == len(line.ids)


def test_what_laya_train_skips_is_counted_as_refused(tmp_path):
    from laya.train import items_from_rows

    rows = [nested_row(str(n), *its) for n, its in enumerate([("", TEAM), (" \n", TEAM), ([], TEAM), ("s", TEAM)])]
    rows.append(nested_row("alike", "s", {"team": TEAM["team"] | {"criteria": TEAM["team"]["criteria"] | ALIKE}}))
    skipped = [row["case_id"] for row in rows if items_from_rows(tokenizers.load(BERT).inner, [row], 512, 192)[1]]
    found = kevui.open(write(tmp_path / "train.jsonl", rows)).check(layout="laya", tokenizer=BERT, view="trained")
    assert [finding.case for finding in found if finding.code == "refused"] == skipped == ["0", "1", "alike"]


def test_a_questions_fault_is_told_once_with_the_least_head_length_that_mends_it(tmp_path):
    questions = {"team": TEAM["team"] | {"criteria": ALIKE}}
    data = kevui.open(write(tmp_path / "train.jsonl", [nested_row(id, f"{id} [SEP]", questions, {}) for id in "abc"]))

    def found(**options):
        return [finding for finding in data.check(tokenizer=BERT, max_length=2000, **options) if not finding.twin]

    findings, needed = found(), data.stats(tokenizer=BERT)["lengths"]["head_needed"]
    assert Counter(f.code for f in findings) == {"option-cut": 1, "options-identical": 1, "forged-marker": 3}
    assert all(f"head length to {needed}" in f.message and "for 3 decisions" in f.message for f in findings[:2])
    assert "option-cut" in {finding.code for finding in found(head_length=needed - 1)}
    assert {finding.code for finding in found(head_length=needed)} == {"forged-marker"}
