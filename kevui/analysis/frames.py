"""The frames behind the audit's charts. Each row's `query` finds exactly the decisions that it counts."""

from collections import Counter
from typing import Any

import numpy as np
import pandas as pd

from kevui.analysis import metrics
from kevui.analysis.decisions import Decisions
from kevui.analysis.metrics import EDGES
from kevui.decision import Json, term

_FEWEST = 5
"""A slice with fewer decisions is not ranked among the worst."""


def exactly(field: str, value: str) -> str:
    """A query term in which letter case counts, because the frames keep `Desk` and `desk` apart."""
    return term(field, value).replace(":", ":=", 1)


def of_decisions(decisions: Decisions) -> Any:
    """A row for each labelled decision. Its columns with a dot are named as a query's fields are."""
    nothing = np.full(len(decisions.gold), np.nan)
    first, second, *_ = *decisions.predictions, nothing, nothing
    earlier = next(iter(decisions.predictions_before), nothing)
    top = decisions.top_of_gold(first)
    frame = decisions.frame.assign(**{"gold.top": decisions.keys[top], "gold.weight": decisions.gold[top]})
    for name, predicted in (("model", first), ("second", second)):
        its_top = decisions.top(predicted)
        frame[f"{name}.top"] = np.where(np.isnan(predicted[top]), None, decisions.keys[its_top])  # type: ignore[call-overload]
        frame[f"{name}.confidence"] = predicted[its_top]
        frame[f"{name}.support"] = predicted[decisions.top_of_gold(predicted)]
    frame = frame.join(metrics.scores(decisions, decisions.gold, first)[list(metrics.MEANS)])
    for name, gold, predicted in (("second-{}", decisions.gold, second), ("{}-before", decisions.before, earlier)):
        accuracy = metrics.scores(decisions, gold, predicted)["accuracy"].reindex(frame.index)
        frame[name.format("scored")], frame[name.format("mispredicted")] = accuracy.notna(), accuracy == 0
    frame["second.gold"] = decisions.keys[decisions.top_of_gold(second)]
    has_both = frame["model.top"].notna() & frame["second.top"].notna()
    return frame.assign(
        scored=frame["accuracy"].notna(),
        mispredicted=frame["accuracy"] == 0,
        unscored=frame["accuracy"].isna(),
        parted=has_both & (frame["model.top"] != frame["second.top"]),
        mended=has_both & (frame["accuracy"] == 0) & ~frame["second-mispredicted"],
        broken=has_both & (frame["accuracy"] == 1) & frame["second-mispredicted"],
    )


def of_keys(frame: Any, decisions: Decisions) -> dict[str, Any]:
    """The frames that have a row for each key of each question, or for each pair of its keys."""
    confusion = _confusion(frame[frame["scored"]])
    balance = _balance(frame, decisions)
    return {"confusion": confusion, "balance": balance, "keys": _keys(balance, confusion)}


def for_charts(frame: Any, by: dict[str, Json]) -> dict[str, Any]:
    scored = frame[frame["scored"]]
    return {
        "predicted_against_gold": _against(scored),
        "reliability": _reliability(scored),
        "coverage": _coverage(scored),
        "slices": _slices(by),
    }


def _against(scored: Any) -> Any:
    """Gold's weight on its top key, against the model's probability for that key, in tenths."""
    columns = {"gold": ("gold.weight", "mean"), "predicted": ("model.support", "mean"), "decisions": ("case", "size")}
    tenths = [np.digitize(scored[name], EDGES) for name in ("gold.weight", "model.support")]
    cells = scored.groupby(tenths).agg(**columns)
    queries = [f"{_within('gold.weight', x)} {_within('model.support', y)}" for x, y in cells.index]
    return cells.assign(query=queries).reset_index(drop=True)


def _reliability(scored: Any) -> Any:
    tenths = scored.groupby(np.digitize(scored["model.confidence"], EDGES))
    bins = tenths.agg(
        confidence=("model.confidence", "mean"), accuracy=("accuracy", "mean"), decisions=("case", "size")
    )
    return bins.assign(query=[f"{_within('model.confidence', n)} is:scored" for n in bins.index]).reset_index(drop=True)


def _confusion(scored: Any) -> Any:
    cells = scored.groupby(["question", "gold.top", "model.top"], sort=False).size().reset_index()
    cells.columns = ["question", "gold", "predicted", "decisions"]
    rows = cells.to_numpy().tolist()
    return cells.assign(
        query=[f"{exactly('question', q)} {exactly('gold.top', g)} {exactly('model.top', p)}" for q, g, p, _ in rows]
    )


def _coverage(scored: Any) -> Any:
    """The accuracy if only answers of at least some confidence were used."""
    levels = scored.groupby("model.confidence")["accuracy"].agg(["sum", "size"])[::-1].cumsum()
    every_2_percent = np.searchsorted(levels["size"], np.linspace(0.02, 1, 50) * len(scored))
    levels = levels.iloc[np.unique(every_2_percent)] if len(levels) else levels
    frame = levels.assign(coverage=levels["size"] / len(scored), accuracy=levels["sum"] / levels["size"]).reset_index()
    frame = frame.rename(columns={"model.confidence": "confidence", "size": "decisions"}).drop(columns="sum")
    return frame.assign(query=[f"model.confidence>={least!r} is:scored" for least in frame["confidence"].tolist()])


def _balance(frame: Any, decisions: Decisions) -> Any:
    """How often each key is gold's top one, and the model's."""
    gold, predicted = (Counter(zip(frame["question"], frame[top], strict=True)) for top in ("gold.top", "model.top"))
    rows = [
        (q, key, name, gold[q, key], predicted[q, key], f"{exactly('question', q)} {exactly('gold.top', key)}")
        for (q, key), name in decisions.key_names.items()
    ]
    columns = ["question", "key", "name", "gold", "predicted", "query"]
    return pd.DataFrame(rows, columns=columns, dtype=object).astype({"gold": int, "predicted": int})


def _keys(balance: Any, confusion: Any) -> Any:
    """Precision and recall, over the decisions that have a prediction. The lowest recall comes first."""
    wanted, right = Counter[tuple[str, str]](), Counter[tuple[str, str]]()
    for question, gold, predicted, count, _ in confusion.to_numpy().tolist():
        wanted[question, gold] += count
        right[question, gold] += count if gold == predicted else 0
    places = list(zip(balance["question"], balance["key"], strict=True))
    frame = balance.assign(
        decisions=np.array([wanted[place] for place in places], int),
        right=np.array([right[place] for place in places], int),
        query=[f"{query} is:scored" for query in balance["query"]],
    )
    frame = frame[frame["decisions"] + frame["predicted"] > 0]
    frame = frame.assign(precision=frame["right"] / frame["predicted"], recall=frame["right"] / frame["decisions"])
    columns = ["question", "key", "name", "decisions", "predicted", "precision", "recall", "query"]
    return frame.sort_values("recall", kind="stable")[columns].reset_index(drop=True)


def _slices(by: dict[str, Json]) -> Any:
    """Worst first, with the slices that are too small to judge at the end."""
    rows = [
        {"by": name, "value": value, **its, "query": f"{exactly(name, value)} is:scored"}
        for name, groups in by.items()
        for value, its in groups.items()
    ]
    learnt = ["learnt"] if any(row.get("learnt") for row in rows) else []
    frame = pd.DataFrame(
        rows, columns=["by", "value", "decisions", *metrics.NAMES, "accuracy_before", *learnt, "query"]
    )
    return frame.iloc[np.lexsort([frame["accuracy"], frame["decisions"] < _FEWEST])].reset_index(drop=True)


def _within(field: str, n: int) -> str:
    """The query for the tenth numbered `n`. The last one includes 1."""
    least = f"{field}>={n / 10:g}"
    return f"{least} {field}<{(n + 1) / 10:g}" if n < 9 else least
