"""Where corrections are kept, as the status line tells it."""

from typing import Literal, NamedTuple


class JournalStatus(NamedTuple):
    kind: Literal["disk", "sandbox", "hub", "fleeting"]
    """`fleeting` is a disk that a restart wipes, with nowhere else to write."""
    is_current: bool = True
    """For `hub`: whether all that is on this disk is there too."""
    error: str | None = None
