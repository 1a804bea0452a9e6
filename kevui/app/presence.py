"""Where each labeler is, as far as their pages have lately said."""

import time
from typing import NamedTuple

_LATELY = 15
"""Seconds for which a page that has stopped asking still counts."""


class Place(NamedTuple):
    data: str
    """The dataset's handle."""
    split: str
    case: str


class Presence:
    def __init__(self) -> None:
        self._seen: dict[str, tuple[Place, float]] = {}

    def note(self, author: str, place: Place) -> None:
        self._seen[author] = place, time.monotonic()

    def places(self) -> dict[str, Place]:
        now = time.monotonic()
        return {author: place for author, (place, at) in sorted(self._seen.items()) if now - at < _LATELY}
