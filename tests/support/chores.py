"""Functions for a worker to call."""

import os
import sys
import time
from pathlib import Path


def session_niceness():
    return int(Path("/proc/self/autogroup").read_text().split()[-1])


def spin_until(core, niceness):
    """Work on one core until the session has this niceness. Returns the process's own, or None if it never comes."""
    os.sched_setaffinity(0, {core})
    end = time.monotonic() + 30
    while session_niceness() != niceness:
        if time.monotonic() > end:
            return None
    return os.nice(0)


def nicenesses(seconds):
    """Those that the session has while this works."""
    end, seen = time.monotonic() + seconds, {session_niceness()}
    while time.monotonic() < end:
        seen.add(session_niceness())
    return seen


def linger(emit):
    """Says so when it has started. Its standard input must not be the pipe that brings its work."""
    emit(f"started{sys.stdin.read()}")
    time.sleep(600)


def stall_halfway(progress):
    progress(1, 2)
    time.sleep(600)
