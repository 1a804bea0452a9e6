"""The random sample on which the probe's accuracy is estimated.

Cases that were chosen for being hard would give too low a figure, and cases that were learnt from too high a one. So
the first cases of a task's random order are set aside, and are asked for one at a time among the others.
"""

import numpy as np

from kevui.workspace.learning.corpus import Places, Task

_ONE_IN = 10
_MOST = 300


def set_aside(task: Task) -> Places:
    """Neither the order nor the hints learn from these."""
    teaching = task.teaching
    return teaching[: min(len(teaching) // _ONE_IN, _MOST)]


def answered(task: Task) -> Places:
    """The longest start of the sample that has labels, but for one in ten that a labeler may have passed over."""
    aside = set_aside(task)
    has_label = task.among(task.labels)[aside]
    is_enough = has_label & (10 * np.cumsum(has_label) >= 9 * np.arange(1, len(aside) + 1))
    end = np.flatnonzero(is_enough).max(initial=-1) + 1
    return aside[:end][has_label[:end]]


def dealt_into(order: Places, task: Task, wanted: Places) -> Places:
    """Puts the `wanted` part of the sample into an order. If it is behind, it has every second place."""
    numbers = np.searchsorted(set_aside(task), wanted)
    due = _ONE_IN * numbers + _ONE_IN // 2 - len(task.labelled())
    earlier = np.arange(len(wanted))
    return np.insert(order, np.clip(due - earlier, earlier + 1, None).clip(None, len(order)), wanted)
