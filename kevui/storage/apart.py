"""Runs work over a whole file in a subprocess, so that it cannot slow a key press.

`multiprocessing` is avoided because it runs the caller's main script again in the child.
"""

import contextlib
import gc
import os
import pickle
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, TypeVar, cast

from kevui.errors import KevuiError

T = TypeVar("T")

_BETWEEN_COLLECTIONS = 200_000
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
    if os.environ.get("KEVUI_FULL_PRIORITY") == "1":
        return
    with contextlib.suppress(AttributeError, OSError):
        os.nice(niceness)
        Path("/proc/self/autogroup").write_text(str(niceness))  # Linux shares time between sessions first.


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


def run(size: int, on_progress: Callable[[int], None], function: Callable[..., T], *args: object) -> T:
    """Call a module-level function that works through `size` bytes. Its last argument is a function to report to."""
    if size < SMALL:
        return function(*args, on_progress)
    with start(__name__) as child:
        assert child.stdin and child.stdout
        try:
            child.stdin.write(pickle.dumps((function, args)))
            child.stdin.flush()
            while (reply := pickle.load(child.stdout))[0] == "progress":
                on_progress(reply[1])
        except (EOFError, OSError, pickle.UnpicklingError):
            raise KevuiError(
                "Reading the file was stopped, perhaps for lack of memory. Free some and try again."
            ) from None
    if isinstance(reply[1], Exception):
        raise reply[1]
    return cast(T, reply[1])


def serve() -> None:
    """If the parent has gone, the next report fails and ends the work."""
    channel = reply_channel()
    give_way(10)

    def send(kind: str, value: object) -> None:
        try:
            pickle.dump((kind, value), channel)
            channel.flush()
        except BrokenPipeError:
            os._exit(0)

    function, args = pickle.load(sys.stdin.buffer)
    try:
        send("result", function(*args, lambda done: send("progress", done)))
    except (KevuiError, OSError) as error:
        send("result", error)
