"""The figures of one question's keys. Their size depends on the keys, so `layout.meta` gives it, in pixels."""

from typing import Any

from kevui.analysis.figures import SMALL, figure, label, titled
from kevui.analysis.frames import exactly
from kevui.decision import Json

_MOST = 300
"""How many keys are drawn. If every case has options of its own, a question can have as many keys as cases."""
_FEW = 10
"""With more keys, the matrix's columns are numbered. Names written vertically would leave little room for cells."""
_LETTERS = 32
_LETTER, _LINE, _CELL = 7, 22, 16
"""In pixels: a letter's width, a line's height, and the side of a cell in a large matrix."""


def of_question(frames: dict[str, Any], question: str, model: str | None) -> list[tuple[str, Json]]:
    balance, confusion = (frames[name][frames[name]["question"] == question] for name in ("balance", "confusion"))
    part = f", for the {_MOST} most frequent of {len(balance):,} keys" if len(balance) > _MOST else ""
    balance = balance[(balance["gold"] + balance["predicted"]).rank(method="first", ascending=False) <= _MOST]
    if confusion.empty:
        return [(f"Label balance{part}", _balance(balance, question, model))]
    return [
        (f"Label balance{part} · {model}", _balance(balance, question, model)),
        (f"Confusion{part} · {model}", _confusion(confusion, balance)),
    ]


def _balance(frame: Any, question: str, model: str | None) -> Json:
    common = {"type": "bar", "orientation": "h", "y": list(range(len(frame))), "hovertemplate": "%{y}: %{x:,}"}
    sides = (("gold", "gold", "gold", "gold.top", ""), ("predicted", model or "", "model", "model.top", " is:scored"))
    bars = [
        common
        | {"name": label(name), "meta": colour, "x": frame[column].tolist()}
        | {"customdata": [[f"{exactly('question', question)} {exactly(field, key)}{scope}"] for key in frame["key"]]}
        for column, name, colour, field, scope in sides
        if frame[column].any()
    ]
    names = _names(frame)
    size = {"width": _room(names) + 90, "height": 80 + max(len(names) * _LINE, 140)}
    counts = {"side": "top"} | titled("decisions with this top key", font=SMALL)
    legend = {"orientation": "h", "x": 0, "xref": "container", "y": 1, "yref": "container", "yanchor": "top"}
    return figure(bars, counts, _axis(names, is_downward=True), showlegend=True, legend=legend, meta=size)


def _confusion(frame: Any, balance: Any) -> Json:
    keys, names, most = balance["key"].tolist(), _names(balance), int(frame["decisions"].max())
    heat = {
        "type": "heatmap",
        "meta": "heat",
        "zmin": 0,
        "zmax": most,
        "xgap": 1,
        "ygap": 1,
        "showscale": False,
        "hoverongaps": False,
        "textfont": {"size": 12 if len(keys) <= _FEW else 10},
        "texttemplate": "%{z:,}",
        "hovertemplate": "gold: %{customdata[1]}<br>predicted: %{customdata[2]}<br>%{z:,}<extra></extra>",
    }
    rows, columns, title, line = names, names, "predicted", _LINE
    if len(keys) > _FEW:
        columns = [str(n + 1) for n in range(len(keys))]
        rows = [f"{name} · {number}" for name, number in zip(names, columns, strict=True)]
        title, line = "predicted, by the number of its row", _CELL
    is_level = len(keys) * _room(columns) <= 260 and len(keys) <= _FEW
    column = max(_room(columns) if is_level else line, len(f"{most:,}") * _LETTER)
    top = 40 + (_LINE if is_level else _room(columns))
    drawn = figure(
        [heat],
        _axis(columns) | {"side": "top", "tickangle": 0 if is_level else -90} | titled(title, font=SMALL),
        _axis(rows, is_downward=True) | titled("gold", font=SMALL),
        meta={"width": _room(rows) + 40 + len(keys) * column, "height": top + max(len(keys) * line, 160)},
    )
    labels = {key: label(name, 100) for key, name in zip(keys, balance["name"], strict=True)}
    cells = {
        (gold, predicted): (count, [query, labels.get(gold), labels.get(predicted)])
        for _, gold, predicted, count, query in frame.to_numpy().tolist()
    }
    grid = [[cells.get((gold, predicted), (None, None)) for predicted in keys] for gold in keys]
    # Added afterwards, because Plotly's classes would check and copy each of many thousand cells.
    drawn["data"][0]["z"] = [[count for count, _ in row] for row in grid]
    drawn["data"][0]["customdata"] = [[about for _, about in row] for row in grid]
    return drawn


def _names(balance: Any) -> list[str]:
    """A long name loses its middle, because names that are alike mostly differ at the end."""
    half = _LETTERS // 2
    return [name if len(name) <= _LETTERS else f"{name[: half - 1]}…{name[-half:]}" for name in balance["name"]]


def _room(names: list[str]) -> int:
    return round(max(map(len, names), default=0) * _LETTER) + 12


def _axis(names: list[str], *, is_downward: bool = False) -> Json:
    ends = [-0.5, len(names) - 0.5]
    return {
        "tickvals": list(range(len(names))),
        "ticktext": [label(name, len(name)) for name in names],
        "range": ends[::-1] if is_downward else ends,
        "ticklabeloverflow": "allow",
        "ticks": "outside",
        "showgrid": False,
        "zeroline": False,
    }
