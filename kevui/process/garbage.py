"""Python's garbage collector, during heavy work."""

import contextlib
import gc
from collections.abc import Iterator

_BETWEEN_COLLECTIONS = 200_000


@contextlib.contextmanager
def few_collections() -> Iterator[None]:
    """Making millions of small objects, Python would spend a third of its time looking for cycles among them."""
    usual = gc.get_threshold()
    gc.set_threshold(_BETWEEN_COLLECTIONS, *usual[1:])
    try:
        yield
    finally:
        if usual[0] != _BETWEEN_COLLECTIONS:  # Otherwise another thread is in here, and will put it back.
            gc.set_threshold(*usual)
