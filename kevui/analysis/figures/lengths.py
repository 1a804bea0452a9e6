"""The histogram of a dataset's lengths."""

from kevui.analysis.figures import figure
from kevui.analysis.lengths import Lengths
from kevui.decision import Json


def histogram(lengths: Lengths) -> Json:
    """A limit far beyond the longest decision is named at the edge, where drawing it would flatten the bars."""
    import pandas as pd

    frame = pd.DataFrame(lengths.bars(), columns=["least", "most", "count"])
    width = int((frame["most"] - frame["least"]).min()) + 1 if len(frame) else 1
    traces = [
        {
            "type": "bar",
            "meta": colour,
            "x": (bars["least"] + (width - 1) / 2).tolist(),
            "y": bars["count"].tolist(),
            "width": 0.9 * width,
            "customdata": [[f"tokens>={a} tokens<={b}", a, b] for a, b in bars[["least", "most"]].to_numpy().tolist()],
            "hovertemplate": "%{y:,} of %{customdata[1]:,} to %{customdata[2]:,} tokens<extra></extra>",
        }
        for colour, bars in (
            ("plain", frame[frame["most"] <= lengths.limit]),
            ("bad", frame[frame["most"] > lengths.limit]),
        )
    ]
    edge = int(frame["least"].max()) + width if len(frame) else 0
    is_near = lengths.limit <= 3 * edge
    at = lengths.limit + 0.5 if is_near else edge
    line = {"type": "line", "x0": at, "x1": at, "yref": "paper", "y0": 0, "y1": 1, "line": {"dash": "dot", "width": 2}}
    note = {
        "x": at,
        "yref": "paper",
        "y": 1,
        "xanchor": "left" if at < edge / 2 else "right",
        "yanchor": "top",
        "showarrow": False,
    }
    return figure(
        traces,
        {"title": {"text": "tokens, with nothing cut from the state", "standoff": 4}, "showgrid": False},
        {"title": {"text": "decisions", "standoff": 4}},
        barmode="overlay",
        shapes=[line] * is_near,
        annotations=[note | {"text": f"limit {lengths.limit:,}{'' if is_near else ' →'}"}],
    )
