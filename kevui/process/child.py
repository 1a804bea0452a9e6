"""Runs work over a whole file in a subprocess, so that it cannot slow a key press.

`multiprocessing` is avoided because it runs the caller's main script again in the child.
"""

import contextlib
import gc
import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from queue import SimpleQueue
from typing import IO, Any, TypeVar, cast

from kevui.errors import KevuiError
from kevui.process import priority

T = TypeVar("T")

_BETWEEN_COLLECTIONS = 200_000
SMALL = 2 * 2**20
"""Under this many bytes, the work is over before a subprocess has started."""


def start(module: str, niceness: int) -> "subprocess.Popen[bytes]":
    """Run the `serve` of one of kevui's modules with pipes, so that Ctrl+C reaches only the parent."""
    home = Path(__file__).resolve().parents[2]
    search = [str(home), *filter(None, [os.environ.get("PYTHONPATH")])]
    child = subprocess.Popen(
        [sys.executable, "-P", "-c", f"from {module} import serve; serve()"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(search)},
        start_new_session=True,
        creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),  # What Windows has in place of a session.
    )
    priority.give_way(child, niceness)
    return child


def ask(child: "subprocess.Popen[bytes]", request: object) -> None:
    """Pickled twice, so that the thread which listens in the child imports nothing."""
    assert child.stdin
    child.stdin.write(pickle.dumps(pickle.dumps(request)))
    child.stdin.flush()


class Parent:
    """A child's two pipes. The child ends when its parent closes them or dies, even in the middle of its work."""

    def __init__(self) -> None:
        priority.lower_mildly()
        # Libraries must not print among the replies. On Windows, loading one can hang while standard input is read.
        requests, self._replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
        with Path(os.devnull).open("rb") as nothing:
            os.dup2(nothing.fileno(), 0)
        os.dup2(2, 1)
        self._requests: SimpleQueue[bytes] = SimpleQueue()
        self._sending = threading.Lock()
        threading.Thread(target=self._listen, args=[requests], daemon=True).start()

    def request(self) -> Any:
        return pickle.loads(self._requests.get())

    def send(self, kind: str, value: object) -> None:
        """From any thread: a download reports from its own."""
        reply = pickle.dumps((kind, value))
        with self._sending:
            try:
                self._replies.write(reply)
                self._replies.flush()
            except OSError:
                os._exit(0)

    def _listen(self, requests: IO[bytes]) -> None:
        with contextlib.suppress(EOFError, OSError, pickle.UnpicklingError):
            while True:
                self._requests.put(pickle.load(requests))
        os._exit(0)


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
    with start(__name__, niceness=10) as child:
        assert child.stdout
        try:
            ask(child, (function, args))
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
    parent = Parent()
    function, args = parent.request()
    try:
        parent.send("result", function(*args, lambda done: parent.send("progress", done)))
    except (KevuiError, OSError) as error:
        parent.send("result", error)
