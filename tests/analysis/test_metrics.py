"""Each metric against a plain computation that shares no code with it."""

import csv
import io
import math
import random

import pytest
from scipy.stats import binomtest
from sklearn.metrics import precision_recall_fscore_support

import kevui
from kevui.analysis.figures import keys as key_figures
from kevui.workspace.audit import tables
from tests.support.rows import QUESTIONS, nested_row, write

KEYS = {"refund": ["false", "true"], "team": ["billing", "depot", "other"], "urgency": ["0", "1", "2"]}


def weights(rng, keys, zeros):
    raw = [rng.choice([0, 1, 1, 3]) if zeros else rng.random() ** 3 + 0.01 for _ in keys]
    raw[0] += not any(raw)
    return {key: weight / sum(raw) for key, weight in zip(keys, raw, strict=True)}


@pytest.fixture
def world(tmp_path):
    rng = random.Random(0)
    gold = {f"b{n % 3}-{n}": {q: weights(rng, keys, True) for q, keys in KEYS.items()} for n in range(60)}
    rows = [nested_row(id, f"state {n}", QUESTIONS, its, site=f"s{n % 2}") for n, (id, its) in enumerate(gold.items())]
    write(tmp_path / "data" / "train.jsonl", [*rows[:40], nested_row("bare", gold={})])
    write(tmp_path / "data" / "test.jsonl", [*rows[40:], nested_row("unknown")])
    models = {}
    for name in "ab":
        predicted = {
            id: {
                q: {k: 0.3 * its[q][k] + 0.7 * p for k, p in weights(rng, keys, False).items()}
                for q, keys in KEYS.items()
            }
            for id, its in gold.items()
        }
        lines = [
            {"case": id, "question": q, "probabilities": p} for id, its in predicted.items() for q, p in its.items()
        ]
        models[f"recorded:{write(tmp_path / f'{name}.jsonl', lines)}"] = predicted
    return tmp_path / "data", gold, models


def plain(gold, predicted, wanted=lambda case, question: True):
    pairs = [(q, g, predicted[id][q]) for id, its in gold.items() for q, g in its.items() if wanted(id, q)]
    mean = lambda values: sum(values) / len(values) if values else None  # noqa: E731
    hits = [g[max(p, key=p.get)] == max(g.values()) for _, g, p in pairs]
    bins = [
        [hit - max(p.values()) for hit, (_, _, p) in zip(hits, pairs, strict=True) if int(10 * max(p.values())) == n]
        for n in range(10)
    ]

    def kl(t):
        return mean(
            [
                sum(
                    w * math.log(w * sum(x ** (1 / t) for x in p.values()) / p[k] ** (1 / t)) for k, w in g.items() if w
                )
                for _, g, p in pairs
            ]
        )

    return {
        "decisions": len(pairs),
        "accuracy": mean(hits),
        "brier": mean([sum((g[k] - p[k]) ** 2 for k in g) for _, g, p in pairs]),
        "kl": kl(1),
        "tv": mean([sum(abs(g[k] - p[k]) for k in g) / 2 for _, g, p in pairs]),
        "score_error": mean([abs(sum(int(k) * (g[k] - p[k]) for k in g)) for q, g, p in pairs if q == "urgency"]),
        "ece": sum(abs(sum(its)) for its in bins) / len(pairs),
        "temperature": pytest.approx(min((0.3 * 1.01**n for n in range(300)), key=kl), rel=0.011),
    }


def agree(found, expected):
    assert found["temperature"] == expected.pop("temperature")
    assert {name: found[name] for name in expected} == pytest.approx(expected)


def test_metrics_equal_a_plain_computation_overall_by_slice_and_before_corrections(world, cli):
    path, gold, models = world
    name, predicted = next(iter(models.items()))
    data = kevui.open(path)
    (
        data.label("b0-0", "team", "other"),
        data.save(),
        data.label("b0-0", "team", "depot"),
        data.label("b1-1", "refund", {"true": 1, "false": 9}),
    )
    now = gold | {
        "b0-0": gold["b0-0"] | {"team": {"billing": 0, "depot": 1, "other": 0}},
        "b1-1": gold["b1-1"] | {"refund": {"false": 0.9, "true": 0.1}},
    }
    (result,) = cli("eval", path, "--model", name, "--json").lines
    agree(result["overall"], plain(now, predicted))
    agree(result["before"]["overall"], plain(gold, predicted))
    agree(result["by"]["build"]["b1"], plain(now, predicted, lambda id, _: id.startswith("b1")))
    agree(result["by"]["type"]["noul"], plain(now, predicted, lambda _, q: q == "refund"))
    agree(result["by"]["split"]["test"], plain(now, predicted, lambda id, _: int(id[3:]) >= 40))
    assert result["corrected"] == 2 and list(result["by"]) == ["split", "site", "workflow", "build", "question", "type"]
    assert result["skipped"] == {
        "decisions": 6,
        "reasons": {"no gold": 3, "a.jsonl has no prediction for this decision.": 3},
    }
    assert "before corrections" in cli("eval", path, "--model", name).out


def test_two_models_give_a_paired_difference_and_where_they_part(world):
    path, gold, models = world
    first, second = models.values()
    result = kevui.open(path).audit(*models).metrics
    difference = plain(gold, second)["brier"] - plain(gold, first)["brier"]
    low, high = result["paired"]["intervals"]["brier"]
    assert result["paired"]["brier"] == pytest.approx(difference) and low < difference < high
    top = lambda p: max(p, key=p.get)  # noqa: E731
    assert [(its["case"], its["question"]) for its in result["parted"]] == [
        (id, q) for id in gold for q in KEYS if top(first[id][q]) != top(second[id][q])
    ]


def test_keys_and_their_confusion_count_tied_gold_as_accuracy_does_and_go_by_their_names(world):
    path, gold, models = world
    name, predicted = next(iter(models.items()))
    audit = kevui.open(path, where="-id:unknown").audit(name)
    overall, keys = audit.metrics["overall"], {(its["question"], its["key"]): its for its in audit.metrics["keys"]}
    misses = round(overall["decisions"] * (1 - overall["accuracy"]))
    assert sum(pair["decisions"] for pair in audit.metrics["confused"]) == misses
    for question, own in KEYS.items():
        said = [max(its[question], key=its[question].get) for its in predicted.values()]
        tops = [[key for key in own if its[question][key] == max(its[question].values())] for its in gold.values()]
        assert any(len(its) > 1 for its in tops)
        wanted = [key if key in its else its[0] for key, its in zip(said, tops, strict=True)]
        precision, recall, *_ = precision_recall_fscore_support(wanted, said, labels=own)
        assert [keys[question, key]["precision"] for key in own] == pytest.approx(precision)
        assert [keys[question, key]["recall"] for key in own] == pytest.approx(recall)
    for question, names in (("refund", ["no", "yes"]), ("urgency", QUESTIONS["urgency"]["criteria"])):
        figures = key_figures.of_question(audit.frames, question, "a")
        assert [figure["layout"]["yaxis"]["ticktext"] for _, figure in figures] == [names, names]


def test_metrics_are_numbers_under_their_models_names(world, cli):
    path, _, (first, second) = world
    audit = kevui.open(path).audit(first, second)
    sheets = {sheet.name: sheet for sheet in tables.of(audit, None)}
    head, *rows = csv.reader(io.StringIO(sheets["metrics"].csv()), quoting=csv.QUOTE_NONNUMERIC)
    brier = dict(zip(head, next(row for row in rows if row[0] == "brier"), strict=True))
    ends = [brier[f"b.jsonl less a.jsonl: 95% {end}"] for end in ("low", "high")]
    assert len(brier) == len(head) and ends == audit.metrics["paired"]["intervals"]["brier"]
    assert sheets["parted"].columns[-2:] == ("a.jsonl", "b.jsonl")

    useless = f"recorded:{write(path.parent / 'useless.jsonl', [{'case': 'x', 'question': 'q', 'p': [1]}])}"
    result = cli("eval", path, "--model", useless, "--model", second)
    assert "useless.jsonl failed" in result.err and "has no prediction" in result.err
    assert f"{audit.metrics['second']['overall']['accuracy']:.3f}" in result.out


def test_intervals_resample_cases_and_not_decisions(tmp_path):
    questions = {f"q{n}": QUESTIONS["refund"] for n in range(25)}
    rows = [
        nested_row(str(n), f"s{n}", questions, {q: {"true": n % 2, "false": 1 - n % 2} for q in questions})
        for n in range(100)
    ]
    lines = [{"case": str(n), "question": q, "p": [0.1, 0.9]} for n in range(100) for q in questions]
    audit = kevui.open(write(tmp_path / "train.jsonl", rows)).audit(
        f"recorded:{write(tmp_path / 'p' / 'p.jsonl', lines)}"
    )
    assert audit.metrics["overall"]["intervals"]["accuracy"] == pytest.approx([0.4, 0.6], abs=0.015)


@pytest.mark.parametrize("right", [0, 19, 20])
def test_a_small_sample_leaves_room_for_what_it_lacks(tmp_path, right):
    rows = [nested_row(str(n), f"s{n}", {"q": QUESTIONS["refund"]}, {"q": {"true": 1, "false": 0}}) for n in range(20)]
    lines = [{"case": str(n), "question": "q", "p": [0.1, 0.9] if n < right else [0.9, 0.1]} for n in range(20)]
    model = f"recorded:{write(tmp_path / 'p' / 'p.jsonl', lines)}"
    low, high = kevui.open(write(tmp_path / "train.jsonl", rows)).eval(model)["overall"]["intervals"]["accuracy"]
    wilson = binomtest(right, 20).proportion_ci(method="wilson")
    assert low == pytest.approx(wilson.low, abs=1e-5) and wilson.high - 1e-5 <= high <= 1


def test_with_nothing_to_measure_the_audit_says_so(train, tmp_path, cli):
    name = f"recorded:{write(tmp_path / 'p.jsonl', [{'case': 'x', 'question': 'q', 'p': [1]}])}"
    for where in ("", "nothing-matches"):
        assert cli("eval", train, "--model", name, "--json", "--where", where).lines[0]["overall"]["decisions"] == 0
        assert cli("report", train, "--model", name, "--where", where, "-o", tmp_path / "a.html").code == 0
