"""`probe`: sentence embeddings and a light classifier. Its modules import NumPy and SciPy, and this one does not."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from kevui.decision import Case, Distribution

NAME = "probe"
CONFIG = "probe.json"
"""A folder that has this file is a probe that a run has saved."""


class Example(NamedTuple):
    case: Case
    """With the gold that people gave, and none that was filled."""
    group: int
    """A number that it shares with its twins."""
    before: Mapping[str, Distribution]
    """Its gold before any correction."""


Examples = Callable[[], Sequence[Example]]
"""A dataset's cases."""


def is_named(name: str | None) -> bool:
    return name is not None and name.partition(":")[0] == NAME


def encoder_in(name: str | None) -> str | None:
    """The ID of `probe:ID`."""
    return (name.partition(":")[2] or None) if name and is_named(name) else None
