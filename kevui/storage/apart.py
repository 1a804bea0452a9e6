"""Runs work over a whole file in a subprocess, so that it cannot slow a key press.

`multiprocessing` is avoided because it runs the caller's main script again in the child.
"""

import contextlib
import os
import pickle
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import IO, ParamSpec, TypeVar, cast

from kevui.errors import KevuiError

P = ParamSpec("P")
T = TypeVar("T")

SMALL = 2 * 2**20
"""Under this many bytes, the work is over before a subprocess has started."""


def start(module: str) -> "subprocess.Popen[bytes]":
    """Run one of kevui's modules with pipes, in its own session so that Ctrl+C reaches only the parent."""
    home = Path(__file__).resolve().parents[2]
    search = [str(home), *filter(None, [os.environ.get("PYTHONPATH")])]
    return subprocess.Popen(
        [sys.executable, "-P", "-c", f"from {module} import serve; serve()"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(search)},
        start_new_session=True,
    )


def reply_channel() -> IO[bytes]:
    """In the child: take standard output for replies, and send whatever libraries print to standard error."""
    channel = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    return channel


def give_way(niceness: int) -> None:
    """In the child: let the browser and the app have the processor first."""
    with contextlib.suppress(AttributeError, OSError):
        os.nice(niceness)
        Path("/proc/self/autogroup").write_text(str(niceness))  # Linux shares time between sessions first.


def run(size: int, function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    """Call a module-level function that works through `size` bytes."""
    if size < SMALL:
        return function(*args, **kwargs)
    reply, _ = start(__name__).communicate(pickle.dumps((function, args, kwargs)))
    if not reply:
        raise KevuiError("Reading the file was stopped, perhaps for lack of memory. Free some and try again.")
    result = pickle.loads(reply)
    if isinstance(result, Exception):
        raise result
    return cast(T, result)


def serve() -> None:
    channel = reply_channel()
    give_way(5)
    function, args, kwargs = pickle.load(sys.stdin.buffer)
    try:
        result = function(*args, **kwargs)
    except (KevuiError, OSError) as error:
        result = error
    with channel:
        pickle.dump(result, channel)
