"""The audit's figures for all questions together, each from one of `analysis.frames`."""

from typing import Any

from kevui.analysis.figures import SMALL, figure, label, titled
from kevui.decision import Json

_WORST = 10
_DIAGONAL = {"type": "line", "x0": 0, "y0": 0, "x1": 1, "y1": 1, "line": {"dash": "dot", "width": 1}, "layer": "below"}


def overall(frames: dict[str, Any], model: str | None) -> list[tuple[str, Json]]:
    if frames["reliability"].empty:
        return []
    return [
        (f"Predicted against gold · {model}", _against(frames["predicted_against_gold"])),
        (f"Reliability · {model}", _reliability(frames["reliability"])),
        (f"Accuracy against coverage · {model}", _coverage(frames["coverage"])),
        (f"The worst slices · {model}", _worst(frames["slices"])),
    ]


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
    hover = "%{x:.3f} of %{customdata[1]:,}<extra></extra>"
    bars = _points(places, "wrong", "place", type="bar", orientation="h", hovertemplate=hover)
    side = {"tickvals": list(range(len(frame))), "ticktext": names, "showgrid": False}
    return figure([bars], _unit("share mispredicted"), side)


def _points(frame: Any, x: str, y: str, **look: Json) -> Json:
    return {
        "type": "scatter",
        "meta": "model",
        "x": frame[x].tolist(),
        "y": frame[y].tolist(),
        "customdata": frame[["query", "decisions"]].to_numpy().tolist(),
        "hovertemplate": "%{x:.2f}, %{y:.2f}: %{customdata[1]:,} decisions<extra></extra>",
    } | look


def _unit(title: str) -> Json:
    """An axis from 0 to 1."""
    return titled(title, font=SMALL) | {"range": [-0.05, 1.06], "dtick": 0.25}
