"""Long work as a generator, which can be run here and now, or a slice at a time in a worker."""

from collections.abc import Callable, Generator
from typing import TypeVar, cast

from kevui.process.child import few_collections

T = TypeVar("T")
Steps = Generator[tuple[int, int], None, T]
"""Yields how much is done, and how much there is."""


def finished(steps: Steps[T], progress: Callable[[int, int], None] = lambda done, total: None) -> T:
    """The same work, here and now."""
    with few_collections():
        while True:
            try:
                progress(*next(steps))
            except StopIteration as stop:
                return cast(T, stop.value)
