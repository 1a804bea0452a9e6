"""Plotly figures. Colours are left to the page, which knows its theme."""

import html
from collections.abc import Sequence

from kevui.decision import NOUL_NAMES, Distribution, Json, Question, as_text

_MOST = 24


def prediction_against_gold(
    question: Question, gold: Distribution | None, predicted: Sequence[tuple[str, Distribution | None]]
) -> Json:
    """`predicted` has each model's name and answer. A trace's `meta` names its colour."""
    import pandas as pd
    import plotly.graph_objects as go

    named = dict(zip(("gold", "model", "second"), [("gold", gold), *predicted], strict=False))
    series = {colour: dict(given) for colour, (_, given) in named.items() if given}
    frame = pd.DataFrame(series, index=pd.Index(question.keys, dtype=object))
    frame["option"] = [_label(question, n) for n in range(len(question.keys))]
    if len(frame) > _MOST:
        weight = frame[list(series)].max(axis="columns").fillna(0)
        frame = frame[weight.rank(method="first", ascending=False) <= _MOST]
    places, labels = list(range(len(frame))), frame["option"].tolist()
    hover = "%{customdata}: %{y:.3f}"
    figure = go.Figure(
        [
            go.Bar(
                name=html.escape(named[c][0]),
                meta=c,
                x=places,
                y=frame[c].tolist(),
                customdata=labels,
                hovertemplate=hover,
            )
            for c in series
        ],
        {
            "template": "none",
            "barmode": "group",
            "bargap": 0.45,
            "showlegend": True,
            "legend": {"orientation": "h", "x": 1, "xanchor": "right", "y": 1, "yanchor": "bottom"},
            "margin": {"l": 36, "r": 8, "t": 8, "b": 28},
            "xaxis": {"tickvals": places, "ticktext": labels, "fixedrange": True, "automargin": True},
            "yaxis": {"range": [0, 1.02], "dtick": 0.25, "fixedrange": True},
        },
    )
    return figure.to_plotly_json()


def _label(question: Question, n: int) -> str:
    """Plotly reads tags and links in any text, so users' text is escaped."""
    option = question.options[n]
    text = NOUL_NAMES[option.key] if question.type == "noul" else option.key
    if option.description is not None and question.type != "noul" and (question.type == "score" or question.text_only):
        text = as_text(option.description)
    return html.escape(text if len(text) <= 32 else text[:31] + "…", quote=False)
