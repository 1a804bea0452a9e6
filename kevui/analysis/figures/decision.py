"""Figures of one decision."""

from collections.abc import Sequence

from kevui.analysis.figures import figure, label, titled
from kevui.decision import Distribution, Json, Question, option_names

_MOST = 8
"""How many options are drawn. No more names fit in the panel's height."""
_LONGEST_NAME = 40
_PROBABILITY = {"range": [-0.02, 1.02], "dtick": 0.25}


def prediction_against_gold(
    question: Question, gold: Distribution | None, predicted: Sequence[tuple[str, Distribution | None]]
) -> Json:
    """`predicted` has each model's name and answer."""
    named = dict(zip(("gold", "model", "second"), [("gold", gold), *predicted], strict=False))
    frame, axis = _options(question, {colour: given for colour, (_, given) in named.items() if given})
    common = {"type": "bar", "orientation": "h", "y": axis["tickvals"]}
    common |= {"hovertext": axis["ticktext"], "hovertemplate": "%{hovertext}: %{x:.3f}"}
    bars = [
        common | {"name": label(named[colour][0], _LONGEST_NAME), "meta": colour, "x": frame[colour].tolist()}
        for colour in frame
    ]
    return _figure(bars, axis, question, barmode="group", bargap=0.25)


def order_sensitivity(question: Question, answers: Sequence[Distribution]) -> Json:
    """A dot for each option under each order. The first answer is under the order that the question has."""
    frame, axis = _options(question, dict(enumerate(answers)))
    places, others = axis["tickvals"], range(1, len(answers))
    dots: Json = {"type": "scatter", "mode": "markers", "hovertemplate": "%{x:.3f}"}
    given = dots | {"name": "as given", "meta": "model", "marker": {"symbol": "diamond", "size": 11}}
    given |= {"x": frame[0].tolist(), "y": [place - 0.25 for place in places]}
    moved = dots | {"name": "other orders", "meta": "second", "x": [p for n in others for p in frame[n].tolist()]}
    moved["y"] = [place + 0.5 * n / len(answers) - 0.2 for n in others for place in places]
    return _figure([given, moved], axis, question)


def _figure(traces: Sequence[Json], axis: Json, question: Question, **layout: Json) -> Json:
    """Options run down the side, where a long name takes nothing from the height."""
    shown, count = len(axis["tickvals"]), len(question.keys)
    title = titled(f"{shown} likeliest of {count:,}") if shown < count else {}
    side = axis | {"zeroline": False, "showgrid": False, "range": [shown - 0.5, -0.5]}
    return figure(traces, _PROBABILITY | title, side, showlegend=True, **layout)


def _options(question: Question, series: dict[Json, Distribution]) -> tuple[Json, Json]:
    """A frame with a row for each option, or for the weightiest of many, and the axis that names them."""
    import pandas as pd

    frame = pd.DataFrame({name: [given[key] for key in question.keys] for name, given in series.items()})
    frame = frame.reindex(range(len(question.keys)))
    if len(frame) > _MOST:
        frame = frame.loc[frame.max(axis="columns").fillna(0).nlargest(_MOST).index]
    names = option_names(question)
    ticks = [label(names[n], _LONGEST_NAME) for n in frame.index]
    return frame, {"tickvals": list(range(len(frame))), "ticktext": ticks}
