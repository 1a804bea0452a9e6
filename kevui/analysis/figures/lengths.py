"""The histogram of a dataset's lengths."""

from kevui.analysis.figures import figure, titled
from kevui.analysis.lengths import Lengths
from kevui.decision import Json


def histogram(lengths: Lengths) -> Json:
    """A limit far beyond the longest decision is only named at the edge. Drawing it would squeeze the bars."""
    import pandas as pd

    frame = pd.DataFrame(lengths.bars(), columns=["least", "most", "count"])
    width = int((frame["most"] - frame["least"]).min()) + 1 if len(frame) else 1
    is_over = frame["most"] > lengths.limit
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
        for colour, bars in (("plain", frame[~is_over]), ("bad", frame[is_over]))
    ]
    edge = int(frame["least"].max()) + width if len(frame) else 0
    is_near = lengths.limit <= 3 * edge
    at = lengths.limit + 0.5 if is_near else edge
    line = {"type": "line", "x0": at, "x1": at, "yref": "paper", "y0": 0, "y1": 1, "line": {"dash": "dot", "width": 2}}
    side = "left" if at < edge / 2 else "right"
    note = {"x": at, "xanchor": side, "yref": "paper", "y": 1, "yanchor": "top", "showarrow": False}
    return figure(
        traces,
        titled("tokens, with nothing cut from the state") | {"showgrid": False},
        titled("decisions"),
        barmode="overlay",
        shapes=[line] if is_near else [],
        annotations=[note | {"text": f"limit {lengths.limit:,}{'' if is_near else ' →'}"}],
    )
