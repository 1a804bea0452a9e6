"""One question's accuracy against coverage on validation and test, with its threshold marked."""

import numpy as np

from kevui.analysis.figures import SMALL, figure, titled
from kevui.analysis.thresholds import Answers
from kevui.decision import Json

_POINTS = 100
_COLOURS = {"validation": "quiet", "test": "model"}


def coverage(splits: dict[str, Answers], accuracy: float, threshold: float | None) -> Json:
    traces, lowest = [], accuracy
    for split, answers in splits.items():
        if not len(answers.sizes):
            continue
        places = np.searchsorted(answers.sizes, np.linspace(0.02, 1, _POINTS) * answers.sizes[-1])
        marked, look = answers.at(threshold), {"type": "scatter", "meta": _COLOURS[split], "name": split}
        sizes = np.unique([*answers.sizes[places], *filter(None, [marked.handled])])
        shares = 1 - answers.misses(sizes) / sizes
        look["hovertemplate"] = f"{split}: %{{x:.0%}} handled, %{{y:.1%}} right<extra></extra>"
        traces.append(look | {"mode": "lines", "x": (sizes / answers.decisions).tolist(), "y": shares.tolist()})
        if marked.handled:
            dot = {"mode": "markers", "marker": {"size": 11}, "showlegend": False}
            traces.append(look | dot | {"x": [marked.coverage], "y": [marked.accuracy]})
        lowest = min(lowest, float(shares.min()))
    wanted = {"type": "line", "x0": 0, "x1": 1, "y0": accuracy, "y1": accuracy, "line": {"dash": "dot", "width": 1}}
    room = (1 - lowest) / 12
    x = titled("share handled, most confident first", font=SMALL) | {"range": [0, 1.03], "tickformat": ".0%"}
    y = titled("accuracy", font=SMALL) | {"range": [lowest - room, 1 + room], "tickformat": ".1~%"}
    return figure(traces, x, y, shapes=[wanted], showlegend=True)
