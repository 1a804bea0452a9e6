"""Work that must be able to pause is a generator, which yields its progress where other work would report it."""

from collections.abc import Generator
from typing import TypeVar, cast

from kevui.process.garbage import few_collections
from kevui.process.progress import Progress, ignore

T = TypeVar("T")
Steps = Generator[tuple[int, int], None, T]


def finished(steps: Steps[T], progress: Progress = ignore) -> T:
    """Run it to its end, in this process."""
    with few_collections():
        while True:
            try:
                progress(*next(steps))
            except StopIteration as stop:
                return cast(T, stop.value)
