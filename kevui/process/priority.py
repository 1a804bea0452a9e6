"""How a subprocess shares the processor: keys come first, and yet other busy programs cannot starve it.

Without privileges, a process can lower its own priority but never raise it again, so it is lowered only mildly. But
Linux shares time between sessions first, and a session's niceness (its `autogroup`) can go both ways.
"""

import contextlib
import os
import subprocess
import sys
import threading
import time
from pathlib import Path

MILD = 3
"""Beside a busy program, this leaves a third of a core, against a half at the usual priority."""
BACKGROUND = 15
"""The session niceness of models, the probe, jobs and runs. It is the same for all, so that none crowds out another."""
_TICK, _RELIEF = 0.25, 3.0
_STARVED = 3
"""A child is starved if it waits for a core this many times as long as all the children run.

By its own time alone, two busy children would starve each other in turn, and both would stay as urgent as the keys.
"""
_HELD_BACK = 1.0
_held_until = _relieved_until = 0.0
_ran: dict[int, float] = {}
"""By process id, each child's seconds on a core in its last tick."""


def lower_mildly() -> None:
    """In the child. Windows has no such step, and favours the window with the keyboard by itself."""
    if sys.platform != "win32":
        os.nice(MILD)


def give_way(child: "subprocess.Popen[bytes]", niceness: int) -> None:
    """In the parent, since a starved child would be slow to notice."""
    if Path(f"/proc/{child.pid}/autogroup").exists():
        threading.Thread(target=_watch, args=[child, niceness], daemon=True, name="priority").start()


def hold_back() -> None:
    """Someone is pressing keys and not waiting for answers, so for a moment even a starved child gives way."""
    global _held_until
    _held_until = time.monotonic() + _HELD_BACK


def _watch(child: "subprocess.Popen[bytes]", niceness: int) -> None:
    """The session has this `niceness`, except for a few seconds after each time that any child starves."""
    global _relieved_until
    process, in_force, before = Path(f"/proc/{child.pid}"), 0, (0.0, 0.0)
    while child.poll() is None:
        # A thread may just have ended, and Linux allows only ten changes a second. The next tick tries again.
        with contextlib.suppress(OSError):
            now = _seconds_run_and_waited(process)
            _ran[child.pid], waited, before = now[0] - before[0], now[1] - before[1], now
            if in_force and waited > max(_STARVED * sum(_ran.copy().values()), _TICK / 2):
                _relieved_until = time.monotonic() + _RELIEF
            wanted = 0 if _held_until <= time.monotonic() < _relieved_until else niceness
            if wanted != in_force:
                (process / "autogroup").write_text(str(wanted))
                in_force = wanted
        time.sleep(_TICK)
    _ran.pop(child.pid, None)


def _seconds_run_and_waited(process: Path) -> tuple[float, float]:
    """Waiting counts only while a thread is ready to run, so an idle worker or a slow download is not starved."""
    threads = [(thread / "schedstat").read_text().split() for thread in (process / "task").iterdir()]
    return sum(int(its[0]) for its in threads) / 1e9, sum(int(its[1]) for its in threads) / 1e9
