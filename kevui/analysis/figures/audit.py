"""The audit's figures, each from one of `analysis.frames`."""

from typing import Any

from kevui.analysis.figures import figure, label
from kevui.analysis.frames import exactly
from kevui.decision import Json

_MOST_KEYS = 24
_WORST = 10
_DIAGONAL = {"type": "line", "x0": 0, "y0": 0, "x1": 1, "y1": 1, "line": {"dash": "dot", "width": 1}, "layer": "below"}


def overall(frames: dict[str, Any]) -> list[tuple[str, Json]]:
    if frames["reliability"].empty:
        return []
    return [
        ("Predicted against gold", _against(frames["predicted_against_gold"])),
        ("Reliability", _reliability(frames["reliability"])),
        ("Accuracy against coverage", _coverage(frames["coverage"])),
        ("The worst slices", _worst(frames["slices"])),
    ]


def of_question(frames: dict[str, Any], question: str) -> list[tuple[str, Json]]:
    balance, confusion = (frames[name][frames[name]["question"] == question] for name in ("balance", "confusion"))
    balance = balance[(balance["gold"] + balance["predicted"]).rank(method="first", ascending=False) <= _MOST_KEYS]
    figures = [("Label balance", _balance(balance, question))]
    return figures + ([] if confusion.empty else [("Confusion", _confusion(confusion, balance["key"].tolist()))])


def _against(frame: Any) -> Json:
    sizes = (7 + 25 * (frame["decisions"] / frame["decisions"].max()) ** 0.5).tolist()
    dots = _points(frame, "gold", "predicted", mode="markers", marker={"size": sizes, "opacity": 0.65})
    return figure([dots], _unit("gold's weight on its top key"), _unit("predicted for that key"), shapes=[_DIAGONAL])


def _reliability(frame: Any) -> Json:
    line = _points(frame, "confidence", "accuracy", mode="lines+markers", marker={"size": 9})
    return figure([line], _unit("confidence"), _unit("accuracy"), shapes=[_DIAGONAL])


def _coverage(frame: Any) -> Json:
    line = _points(frame, "coverage", "accuracy", mode="lines+markers", marker={"size": 4})
    return figure([line], _unit("share answered, most confident first"), _unit("accuracy"))


def _worst(frame: Any) -> Json:
    frame = frame[frame.groupby("by")["value"].transform("size") > 1].head(_WORST)[::-1]
    if frame.empty:
        note = {"text": "All decisions are in the same slices,<br>so there are none to compare.", "showarrow": False}
        return figure([], {"visible": False}, {"visible": False}, annotations=[note])
    names = [label(f"{by}: {value}", 24) for by, value in frame[["by", "value"]].to_numpy()]
    places = frame.assign(place=range(len(frame)), wrong=1 - frame["accuracy"])
    bars = _points(
        places,
        "wrong",
        "place",
        type="bar",
        orientation="h",
        hovertemplate="%{x:.3f} of %{customdata[1]:,}<extra></extra>",
    )
    return figure(
        [bars], _unit("share mispredicted"), {"tickvals": list(range(len(frame))), "ticktext": names, "showgrid": False}
    )


def _balance(frame: Any, question: str) -> Json:
    common = {"type": "bar", "x": list(range(len(frame))), "hovertemplate": "%{y:,}"}
    bars = [
        common
        | {"name": name, "meta": colour, "y": frame[name].tolist()}
        | {"customdata": [[f"{exactly('question', question)} {exactly(field, key)}"] for key in frame["key"]]}
        for name, colour, field in (("gold", "gold", "gold.top"), ("predicted", "model", "model.top"))
        if frame[name].any()
    ]
    return figure(bars, _keys(frame["key"].tolist()), _titled("decisions with this top key"), showlegend=True)


def _confusion(frame: Any, keys: list[str]) -> Json:
    cells = {(gold, predicted): (count, query) for _, gold, predicted, count, query in frame.to_numpy().tolist()}
    grid = [[cells.get((gold, predicted), (None, None)) for predicted in keys] for gold in keys]
    heat = {
        "type": "heatmap",
        "meta": "heat",
        "z": [[count for count, _ in row] for row in grid],
        "customdata": [[[query] for _, query in row] for row in grid],
        "zmin": 0,
        "zmax": int(frame["decisions"].max()),
        "xgap": 2,
        "ygap": 2,
        "showscale": False,
        "hoverongaps": False,
        "texttemplate": "%{z:,}",
        "hovertemplate": "%{z:,}<extra></extra>",
    }
    return figure([heat], _keys(keys) | _titled("predicted"), _keys(keys) | _titled("gold") | {"autorange": "reversed"})


def _points(frame: Any, x: str, y: str, **look: Json) -> Json:
    return {
        "type": "scatter",
        "meta": "model",
        "x": frame[x].tolist(),
        "y": frame[y].tolist(),
        "customdata": frame[["query", "decisions"]].to_numpy().tolist(),
        "hovertemplate": "%{x:.2f}, %{y:.2f}: %{customdata[1]:,} decisions<extra></extra>",
    } | look


def _keys(keys: list[str]) -> Json:
    return {
        "tickvals": list(range(len(keys))),
        "ticktext": [label(key, 20) for key in keys],
        "showgrid": False,
        "zeroline": False,
    }


def _titled(title: str) -> Json:
    return {"title": {"text": title, "standoff": 4, "font": {"size": 12}}}


def _unit(title: str) -> Json:
    return _titled(title) | {"range": [-0.05, 1.06], "dtick": 0.25}
