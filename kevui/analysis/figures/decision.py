"""Figures of one decision."""

from collections.abc import Sequence

from kevui.analysis.figures import figure, label
from kevui.decision import Distribution, Json, Question, option_names

_MOST = 24
_PROBABILITY = {"range": [-0.02, 1.02], "dtick": 0.25}


def prediction_against_gold(
    question: Question, gold: Distribution | None, predicted: Sequence[tuple[str, Distribution | None]]
) -> Json:
    """`predicted` has each model's name and answer."""
    named = dict(zip(("gold", "model", "second"), [("gold", gold), *predicted], strict=False))
    frame, axis = _options(question, {colour: given for colour, (_, given) in named.items() if given})
    common = {
        "type": "bar",
        "x": axis["tickvals"],
        "hovertext": axis["ticktext"],
        "hovertemplate": "%{hovertext}: %{y:.3f}",
    }
    bars = [common | {"name": label(named[colour][0]), "meta": colour, "y": frame[colour].tolist()} for colour in frame]
    return figure(bars, axis, _PROBABILITY, barmode="group", bargap=0.45, showlegend=True)


def order_sensitivity(question: Question, answers: Sequence[Distribution]) -> Json:
    """A dot for each option under each order. The first answer is under the order that the question has."""
    frame, axis = _options(question, dict(enumerate(answers)))
    places, others = axis["tickvals"], range(1, len(answers))
    dots = {"type": "scatter", "mode": "markers", "hovertemplate": "%{y:.3f}"}
    moved = {
        "x": [place + 0.5 * n / len(answers) - 0.2 for n in others for place in places],
        "y": [p for n in others for p in frame[n].tolist()],
    }
    given = {
        "x": [place - 0.25 for place in places],
        "y": frame[0].tolist(),
        "marker": {"symbol": "diamond", "size": 11},
    }
    traces = [
        dots | given | {"name": "as given", "meta": "model"},
        dots | moved | {"name": "other orders", "meta": "second"},
    ]
    return figure(traces, axis | {"zeroline": False, "range": [-0.6, len(places) - 0.4]}, _PROBABILITY, showlegend=True)


def _options(question: Question, series: dict[Json, Distribution]) -> tuple[Json, Json]:
    """A frame with a row for each option, or for the weightiest of many, and the axis that names them."""
    import pandas as pd

    frame = pd.DataFrame({name: [given[key] for key in question.keys] for name, given in series.items()})
    frame = frame.reindex(range(len(question.keys)))
    frame = frame[frame.max(axis="columns").fillna(0).rank(method="first", ascending=False) <= _MOST]
    names = option_names(question)
    return frame, {"tickvals": list(range(len(frame))), "ticktext": [label(names[n]) for n in frame.index]}
