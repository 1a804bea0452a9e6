"""All long work says how far it is with two numbers: how much is done, and how much there is."""

import time
from collections import deque
from collections.abc import Callable

Progress = Callable[[int, int], None]

_RECENT = 200


def ignore(*_: object) -> None:
    """For when nobody is watching."""


class Pace:
    """Estimates the time left. Only the latest stretch counts, since work that was cached takes no time."""

    def __init__(self) -> None:
        self._recent = deque([(time.monotonic(), 0)], maxlen=_RECENT)

    def note(self, done: int, *, was_cached: bool = False) -> None:
        if was_cached:
            skipped = done - self._recent[-1][1]
            self._recent = deque(((when, then + skipped) for when, then in self._recent), maxlen=_RECENT)
        else:
            self._recent.append((time.monotonic(), done))

    def seconds_left(self, total: int) -> float | None:
        (start, before), (end, done) = self._recent[0], self._recent[-1]
        return max(total - done, 0) * (end - start) / (done - before) if done > before else None
