"""Waiting for another thread or process."""

import time

_PATIENCE = 180


def eventually(get, every=0.02):
    """The first true value that `get` gives. The seconds allowed are many, so that only a hang fails."""
    deadline = time.monotonic() + _PATIENCE
    while not (value := get()):
        assert time.monotonic() < deadline, f"still waiting after {_PATIENCE} s"
        time.sleep(every)
    return value
