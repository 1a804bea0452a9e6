"""The frames behind the audit's charts. Each row's `query` finds exactly the decisions that it counts."""

from typing import Any

import numpy as np

from kevui.analysis import metrics
from kevui.analysis.decisions import Decisions
from kevui.analysis.metrics import EDGES
from kevui.decision import Json, term

_FEWEST = 5
"""A slice with fewer decisions is not ranked among the worst."""


def exactly(field: str, value: str) -> str:
    """A term that tells `Desk` from `desk`, as the frames do."""
    return term(field, value).replace(":", ":=", 1)


def of_decisions(decisions: Decisions) -> Any:
    """A row for each labelled decision. Its columns with a dot are also fields of a query."""
    top = decisions.top(decisions.gold)
    frame = decisions.frame.assign(**{"gold.top": decisions.keys[top], "gold.weight": decisions.gold[top]})
    nothing = np.full(len(decisions.gold), np.nan)
    for name, predicted in zip(("model", "second"), [*decisions.predictions, nothing, nothing], strict=False):
        its_top = decisions.top(predicted)
        frame[f"{name}.top"] = np.where(np.isnan(predicted[top]), None, decisions.keys[its_top])  # type: ignore[call-overload]
        frame[f"{name}.confidence"], frame[f"{name}.support"] = predicted[its_top], predicted[top]
    first, second, *_ = [*decisions.predictions, nothing, nothing]
    frame = frame.join(metrics.scores(decisions, decisions.gold, first)[list(metrics.MEANS)])
    for name, gold, predicted in (("second-{}", decisions.gold, second), ("{}-before", decisions.before, first)):
        accuracy = metrics.scores(decisions, gold, predicted)["accuracy"].reindex(frame.index)
        frame[name.format("scored")], frame[name.format("mispredicted")] = accuracy.notna(), accuracy == 0
    has_both = frame["model.top"].notna() & frame["second.top"].notna()
    return frame.assign(
        scored=frame["accuracy"].notna(),
        mispredicted=frame["accuracy"] == 0,
        unscored=frame["accuracy"].isna(),
        parted=has_both & (frame["model.top"] != frame["second.top"]),
    )


def for_charts(frame: Any, decisions: Decisions, by: dict[str, Json]) -> dict[str, Any]:
    scored = frame[frame["accuracy"].notna()]
    return {
        "predicted_against_gold": _against(scored),
        "reliability": _reliability(scored),
        "confusion": _confusion(scored),
        "coverage": _coverage(scored),
        "balance": _balance(decisions),
        "slices": _slices(by),
    }


def _against(scored: Any) -> Any:
    """Gold's weight on its top key, against the model's probability for that key, in tenths."""
    columns = {"gold": ("gold.weight", "mean"), "predicted": ("model.support", "mean"), "decisions": ("case", "size")}
    cells = scored.groupby([np.digitize(scored[name], EDGES) for name in ("gold.weight", "model.support")]).agg(
        **columns
    )
    queries = [f"{_within('gold.weight', x)} {_within('model.support', y)}" for x, y in cells.index]
    return cells.assign(query=queries).reset_index(drop=True)


def _reliability(scored: Any) -> Any:
    columns = {
        "confidence": ("model.confidence", "mean"),
        "accuracy": ("accuracy", "mean"),
        "decisions": ("case", "size"),
    }
    bins = scored.groupby(np.digitize(scored["model.confidence"], EDGES)).agg(**columns)
    return bins.assign(query=[_within("model.confidence", n) for n in bins.index]).reset_index(drop=True)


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
    levels = levels.iloc[
        np.unique(np.searchsorted(levels["size"], np.linspace(0.02, 1, 50) * len(scored))[: 50 * len(levels)])
    ]
    frame = levels.assign(coverage=levels["size"] / len(scored), accuracy=levels["sum"] / levels["size"]).reset_index()
    frame = frame.rename(columns={"model.confidence": "confidence", "size": "decisions"}).drop(columns="sum")
    return frame.assign(query=[f"model.confidence>={least!r}" for least in frame["confidence"].tolist()])


def _balance(decisions: Decisions) -> Any:
    """How often each key is the top one. Where there is a model, of the decisions that it answered."""
    import pandas as pd

    predicted = decisions.predictions[0] if decisions.predictions else decisions.gold * np.nan
    counts = np.zeros((2, len(decisions.gold)), int)
    counts[0, decisions.top(decisions.gold)] = 1
    counts[1, decisions.top(predicted)] = ~np.isnan(predicted[decisions.starts])
    asked = decisions.frame["question"].to_numpy()[decisions.owner]
    options = pd.DataFrame({"question": asked, "key": decisions.keys}, dtype=object).assign(
        gold=counts[0], predicted=counts[1]
    )
    frame = options.groupby(["question", "key"], sort=False).sum().reset_index()
    return frame.assign(
        query=[f"{exactly('question', q)} {exactly('gold.top', k)}" for q, k in frame[["question", "key"]].to_numpy()]
    )


def _slices(by: dict[str, Json]) -> Any:
    """Worst first, with the slices that are too small to judge at the end."""
    import pandas as pd

    rows = [
        {"by": name, "value": value, **its, "query": f"{exactly(name, value)} is:scored"}
        for name, groups in by.items()
        for value, its in groups.items()
    ]
    frame = pd.DataFrame(
        rows, columns=["by", "value", "decisions", *metrics.MEANS, "ece", "temperature", "accuracy_before", "query"]
    )
    return frame.iloc[np.lexsort([frame["accuracy"], frame["decisions"] < _FEWEST])].reset_index(drop=True)


def _within(field: str, n: int) -> str:
    return " ".join([f"{field}>={n / 10:g}", *[f"{field}<{(n + 1) / 10:g}"] * bool(n < 9)])
