"""Plotly figures, as plain values.

Colours are left to the page, which knows its theme: a trace's `meta` names one. Where a point stands for some
cases, the first item of its `customdata` is the query that finds them.
"""

import html
from collections.abc import Sequence

from kevui.decision import Json, shortened

SMALL = {"size": 12}
_LEGEND = {"orientation": "h", "x": 1, "xanchor": "right", "y": 1, "yanchor": "bottom"}


def figure(traces: Sequence[Json], x: Json, y: Json, **layout: Json) -> Json:
    """Passing through Plotly's own classes checks every name and value."""
    import plotly.graph_objects as go

    axis = {"fixedrange": True, "automargin": True}
    usual = {"template": "none", "showlegend": False, "legend": _LEGEND, "margin": {"l": 8, "r": 8, "t": 8, "b": 8}}
    return go.Figure(list(traces), usual | {"xaxis": axis | x, "yaxis": axis | y} | layout).to_plotly_json()


def titled(text: str, **look: Json) -> Json:
    """The part of an axis that gives it a title."""
    return {"title": {"text": text, "standoff": 4, **look}}


def label(text: str, length: int = 32) -> str:
    """Plotly reads tags, links and `%{fields}` in any text, so users' text is escaped."""
    short = shortened(text, length)
    return html.escape(short, quote=False).replace("%", "&#37;").replace("$", "&#36;")
