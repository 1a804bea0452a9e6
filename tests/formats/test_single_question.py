"""The formats whose row holds one question: options, dense and candidates."""

import gzip

import pytest

import kevui
from tests.support.rows import QUESTIONS, compact, read, write
from tests.support.styles import STYLES

HARD = [1.0, 0.0, 0.0]
OPTIONS = STYLES["options/"]("a", QUESTIONS["team"], HARD)
DENSE = STYLES["dense/"]("a", QUESTIONS["team"], HARD)
CHOICE = STYLES["candidates/"]("a", QUESTIONS["team"], HARD)
SCORE = STYLES["candidates/"]("a", QUESTIONS["urgency"], HARD)
NOUL = STYLES["candidates/"]("a", QUESTIONS["refund"], [0.25, 0.75])


def opened(tmp_path, *rows):
    return kevui.open(write(tmp_path / "train.jsonl", rows))


def corrected(tmp_path, row, value):
    data = opened(tmp_path, row)
    data.label("a", "question", value)
    data.save()
    return read(tmp_path / "train.jsonl")[0]


def asking(row, **fields):
    return row | {"question": row["question"] | fields}


def test_an_options_row_may_have_no_state(tmp_path):
    data = opened(tmp_path, {name: value for name, value in OPTIONS.items() if name != "state"})
    assert (data.case("a").state, data.case("a").questions["question"].keys) == ("", ("0", "1", "2"))


def test_a_dense_label_is_the_first_maximum_and_the_id_stays(tmp_path):
    assert corrected(tmp_path, DENSE, {"depot": 1, "other": 1}) == DENSE | {"target": [0, 0.5, 0.5], "label": 1}


def test_a_dense_zero_sum_is_uniform_and_a_row_names_its_split(tmp_path):
    data = opened(tmp_path, DENSE | {"target": [0, 0, 0], "split": "dev"}, DENSE | {"id": "b", "split": "train"})
    assert list(data.case("a").gold["question"].values()) == pytest.approx([1 / 3] * 3)
    assert [case.id for case in kevui.open(tmp_path, split="validation").cases()] == ["a"]


@pytest.mark.parametrize(("name", "codes"), [("train.jsonl.gz", []), ("train.jsonl", ["gzip"])])
def test_the_dense_trainer_knows_gzip_by_its_suffix(tmp_path, name, codes):
    (tmp_path / name).write_bytes(gzip.compress(compact(DENSE).encode()))
    assert [finding.code for finding in kevui.open(tmp_path / name).check()] == codes


def test_candidate_rows_with_one_id_and_state_are_one_case(tmp_path):
    rows = [
        asking(CHOICE, id="team"),
        NOUL | {"id": "b"},
        asking(SCORE, id="urgency"),
        NOUL | {"state_text": "another"},
    ]
    data = opened(tmp_path, *rows)
    assert [(case.id, list(case.questions)) for case in data.cases()] == [
        ("a", ["team", "urgency"]),
        ("b", ["question"]),
        ("a#2", ["question"]),
    ]
    data.label("a", "urgency", "2"), data.label("a", "team", "other"), data.save()
    targets = [row["target"] for row in read(tmp_path / "train.jsonl")]
    assert targets == [{"choice_id": "other"}, NOUL["target"], {"probabilities": [0, 0, 1]}, NOUL["target"]]
    assert data.case("a").questions["urgency"].mean(data.case("a").gold["urgency"]) == 4


def test_soft_candidate_weights_pass_the_trainers_sum_check_and_keep_the_choice_in_step(tmp_path):
    target = corrected(
        tmp_path, CHOICE | {"target": {"choice_id": "other"}}, dict.fromkeys(["billing", "depot", "other"], 1)
    )["target"]
    assert abs(sum(target["probabilities"]) - 1) < 1e-9 and target["choice_id"] == "billing"


def test_probabilities_win_over_a_choice_id(tmp_path):
    data = opened(tmp_path, CHOICE | {"target": {"choice_id": "billing", "probabilities": [0, 1, 0]}})
    assert data.case("a").gold["question"].top == "depot"


@pytest.mark.parametrize(
    ("row", "code"),
    [
        (OPTIONS | {"options": []}, "bad-question"),
        (OPTIONS | {"label": 3}, "unknown-key"),
        (OPTIONS | {"label": -1}, "unknown-key"),
        (OPTIONS | {"label": "1"}, "label-form"),
        (DENSE | {"target": [0.5, 0.5]}, "weight-count"),
        (DENSE | {"label": 2}, "label-mismatch"),
        (DENSE | {"state": {"a": 1}}, "not-text"),
        (CHOICE | {"target": {"probabilities": [0.33, 0.33, 0.33]}}, "weight-sum"),
        (CHOICE | {"target": {"choice_id": "sales"}}, "unknown-key"),
        (CHOICE | {"state_text": " "}, "blank-text"),
        (asking(CHOICE, options=CHOICE["question"]["options"][:1]), "option-count"),
        (asking(CHOICE, options=CHOICE["question"]["options"][:1] * 2), "bad-question"),
        (asking(SCORE, levels=SCORE["question"]["levels"][::-1]), "level-values"),
        (SCORE | {"target": {"choice_id": "0"}}, "bad-gold"),
        (NOUL | {"target": {"probability": 75}}, "bad-weight"),
        (asking(NOUL, false_criterion=""), "blank-text"),
    ],
)
def test_a_fault_is_found(tmp_path, row, code):
    assert [(finding.code, finding.line, finding.case) for finding in opened(tmp_path, row).check()] == [(code, 1, "a")]


@pytest.mark.parametrize(
    "row", [CHOICE | {"target": [0.3, 0.7]}, CHOICE | {"target": "billing"}, OPTIONS | {"label": ""}]
)
def test_a_gold_of_the_wrong_shape_is_replaced_and_comes_back_on_undo(tmp_path, row):
    data = opened(tmp_path, row)
    data.label("a", "question", data.case("a").questions["question"].keys[1]), data.save()
    assert data.check() == []
    data.undo(), data.save()
    assert read(tmp_path / "train.jsonl") == [row]


def test_every_row_keeps_its_metadata_and_a_name_of_its_own(tmp_path):
    assert opened(tmp_path, asking(CHOICE, id="team"), NOUL | {"tag": "second"}).case("a").meta == {"tag": "second"}
    assert len({case.id for case in opened(tmp_path, OPTIONS, OPTIONS, OPTIONS | {"id": "a#2"}).cases()}) == 3
