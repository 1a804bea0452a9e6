import csv
import io
import random

import numpy as np
import pytest
from sklearn.datasets import load_digits
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score
from sklearn.model_selection import cross_val_predict

import kevui
from kevui.analysis import calibration
from tests.support.rows import PUBLIC, QUESTIONS, copy_of, edit, needs_public_data, nested_row, read, write

TEAM, KEYS = {"team": QUESTIONS["team"]}, list(QUESTIONS["team"]["criteria"])
LONG = "The courier left my parcel in the rain on Tuesday and every one of the books inside it is ruined beyond repair"


def hard(id, state, key):
    return nested_row(id, state, TEAM, {"team": {key: 1}})


def recorded(tmp_path, predictions, name="p"):
    lines = [{"case": id, "question": "team", "p": list(p)} for id, p in predictions.items()]
    return f"recorded:{write(tmp_path / 'models' / f'{name}.jsonl', lines)}"


@needs_public_data
def test_real_errors_in_varierr_are_ranked_better_than_the_papers_best(tmp_path, cli):
    reference = PUBLIC / "varierr" / "reference"
    path = copy_of(PUBLIC / "varierr" / "train.jsonl", tmp_path)
    lines = cli("suspects", path, "--model", f"recorded:{reference / 'predictions.jsonl'}", "--by-option").lines
    errors = {(row["case"], row["option"]): row["error"] for row in read(reference / "errors.jsonl")}
    scores = [line["score"] for line in lines]
    assert len(lines) == len(errors) and scores == sorted(scores, reverse=True)
    assert average_precision_score([errors[line["case"], line["option"]] for line in lines], scores) > 0.52


@pytest.mark.parametrize("kind", ["even slips", "one-way slips", "a leaning model", "soft gold"])
def test_planted_errors_are_found_at_least_as_well_as_by_the_labels_own_probability(tmp_path, kind):
    rng, count = np.random.default_rng(0), 1500
    truths = rng.dirichlet([0.15] * 3, count) + 1e-9
    labels = np.array([rng.choice(3, p=p / p.sum()) for p in truths])
    is_wrong = rng.random(count) < (0.3 * (labels == 0) if kind == "one-way slips" else 0.1)
    given = (labels + is_wrong * (1 if kind == "one-way slips" else rng.integers(1, 3, count))) % 3
    predicted = truths * ([8, 1, 1] if kind == "a leaning model" else 1)
    predicted /= predicted.sum(1, keepdims=True)
    rest = 0.05 * (kind == "soft gold")
    rows = [
        nested_row(str(n), f"s{n}", TEAM, {"team": dict.fromkeys(KEYS, rest) | {KEYS[k]: 1 - 2 * rest}})
        for n, k in enumerate(given)
    ]
    audit = kevui.open(write(tmp_path / "train.jsonl", rows)).audit(
        recorded(tmp_path, {str(n): p.tolist() for n, p in enumerate(predicted)})
    )
    ours = average_precision_score(is_wrong, audit.decisions["model.suspicion"])
    plain = average_precision_score(is_wrong, -predicted[np.arange(count), given])
    assert ours > plain + {"even slips": -0.005, "soft gold": -0.02}.get(kind, 0.01)


def test_slips_to_the_next_of_ten_keys_are_found_by_a_classifier_that_was_fitted_to_them(tmp_path):
    pixels, digits = load_digits(return_X_y=True)
    count, keys = len(digits), [f"k{n}" for n in range(10)]
    is_wrong = np.random.default_rng(0).random(count) < 0.1
    given = (digits + is_wrong) % len(keys)
    predicted = cross_val_predict(LogisticRegression(max_iter=500), pixels / 16, given, method="predict_proba")
    questions = {"team": TEAM["team"] | {"criteria": keys}}
    rows = [nested_row(str(n), f"s{n}", questions, {"team": {keys[k]: 1}}) for n, k in enumerate(given)]
    model = recorded(tmp_path, {str(n): p.tolist() for n, p in enumerate(predicted)})
    ours = kevui.open(write(tmp_path / "train.jsonl", rows)).audit(model).decisions["model.suspicion"]
    own = predicted[np.arange(count), given]
    best = max(average_precision_score(is_wrong, its) for its in (-own, predicted.max(1) - own))
    assert average_precision_score(is_wrong, ours) > best


def test_a_habit_of_slipping_is_found_among_many_keys_and_many_decisions():
    rng, count, keys = np.random.default_rng(0), 12_000, 100
    truths = rng.integers(keys, size=count)
    logits = 5 * np.eye(keys)[truths] + rng.normal(size=(count, keys))
    predicted = np.exp(logits) / np.exp(logits).sum(1, keepdims=True)
    given = (truths + (rng.random(count) < 0.1)) % keys
    sure = np.eye(keys) * 0.99 + 0.01 / keys
    predicted[:keys], given[:keys] = sure, np.arange(keys)
    found = calibration.expectation(predicted[None], np.eye(keys)[given], shares_keys=True, is_soft=False)
    assert found.slipped[:keys].argmax(1).tolist() == [*range(1, keys), 0]


def test_twins_and_a_second_model_are_evidence_and_each_reason_says_so(tmp_path):
    path = write(
        tmp_path / "train.jsonl",
        [
            hard("a", "Other words.", "depot"),
            hard("b", LONG, "depot"),
            hard("c", f"{LONG} now", "billing"),
            hard("d", "More.", "depot"),
        ],
    )
    first = recorded(tmp_path, dict.fromkeys("abcd", (0.5, 0.4, 0.1)))
    ranked = list(kevui.open(path).audit(first).suspects())
    assert [line["case"] for line in ranked] == ["b", "c", "a", "d"]
    assert (
        ranked[0]["reason"] == "Gold is “depot”. The model gives it 0.40, and prefers “billing” (0.50)."
        " The near-identical case c has “billing”."
    )
    second = recorded(tmp_path, {"d": (1, 1e-6, 0)}, "second")
    assert next(kevui.open(path).audit(first, second).suspects())["case"] == "d"


def test_a_reason_calls_a_level_by_its_name_and_not_by_its_number(tmp_path):
    row = nested_row("a", "s", {"urgency": QUESTIONS["urgency"]}, {"urgency": {"2": 1}})
    model = write(tmp_path / "models" / "p.jsonl", [{"case": "a", "question": "urgency", "p": [0.1, 0.8, 0.1]}])
    (line,) = kevui.open(write(tmp_path / "train.jsonl", [row])).audit(f"recorded:{model}").suspects()
    assert line["option"] == "2"
    assert line["reason"] == "Gold is “today”. The model gives it 0.10, and prefers “this week” (0.80)."


def test_a_settled_decision_leaves_the_queue_until_its_case_changes(train, start_app):
    app = start_app(train, "--model", "none")

    def queue():
        return {(line["case"], line["question"]) for line in kevui.open(train).audit().suspects()}

    everything = queue()
    cases = app.call("list")["value"]["cases"]
    actions = [
        {"id": f"confirm-{c['id']}", "kind": "confirmation", "ref": c["ref"], "fingerprint": c["fingerprint"]}
        for c in cases[:2]
    ]
    app.call("act", actions=actions)
    kevui.open(train).label("c", "team", "other")
    assert queue() == {("c", "refund"), ("c", "urgency")} and app.call("list")["value"]["news"]["recent"] == [1, 3]
    edit(train, r"\"billing\":0.2", r"\"billing\":0.9"), edit(train, "Parcel b", "Packet b")
    assert everything - queue() == {("a", "refund"), ("a", "urgency"), ("c", "team")}


def test_the_probe_finds_planted_errors_and_a_duplicate_does_not_vouch_for_its_twin(tmp_path, cli, encoder):
    rng = random.Random(0)
    topics = {
        "billing": ["my card was charged twice", "the invoice total is wrong", "refund the payment"],
        "depot": ["the parcel never arrived", "the courier lost my box", "delivery is a week late"],
        "other": ["I forgot my password", "change my user name", "the app crashes at login"],
    }
    texts = [
        (f"{rng.choice(['Hello', 'Help', 'Sorry'])}, {rng.choice(topics[key])}. Ticket {n} {n * 7}", key)
        for n, key in enumerate(KEYS * 20)
    ]
    wrong = [
        hard(f"wrong-{n}", "A zebra ate the parcel, so the courier could not deliver it.", "billing") for n in range(6)
    ]
    path = write(tmp_path / "train.jsonl", [*(hard(str(n), *text) for n, text in enumerate(texts)), *wrong])
    result = cli("suspects", path, "--model", "probe", "--limit", 6)
    assert {line["case"] for line in result.lines} == {
        row["case_id"] for row in wrong
    } and "trained on" not in result.err
    assert all("prefers “depot”" in line["reason"] for line in result.lines)


def test_text_cannot_become_a_formula_in_csv(tmp_path, cli):
    ids = ["=1+1", "+x", "-x", "@SUM(A1)", " \t=x", 'plain, "quoted"\nline']
    path = write(tmp_path / "train.jsonl", [hard(id, f"s{n}", "depot") for n, id in enumerate(ids)])
    result = cli("suspects", path, "--model", recorded(tmp_path, {"+x": (0, 1, 0)}), "--csv")
    cells = {row["case"] for row in csv.DictReader(io.StringIO(result.out))}
    assert cells == {*(f"'{id}" for id in ids[:-1]), ids[-1]} and "trained on" in result.err
