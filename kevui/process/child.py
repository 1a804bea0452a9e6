"""A worker's process: how it starts, and what it does. It answers each request with one "result" or "error".

`multiprocessing` is avoided because it runs the caller's main script again in the child.
"""

import contextlib
import os
import pickle
import subprocess
import sys
import threading
from pathlib import Path
from queue import SimpleQueue
from typing import IO

from kevui.errors import KevuiError, first_line
from kevui.process import priority

_replies: IO[bytes]
_sending = threading.Lock()


def start(module: str = __name__, stderr: int | None = None) -> "subprocess.Popen[bytes]":
    """In the parent. The child runs the module's `serve` in a session of its own, which Ctrl+C does not reach."""
    home = Path(__file__).resolve().parents[2]
    search = [str(home), *filter(None, [os.environ.get("PYTHONPATH")])]
    # Windows has no sessions. Either flag keeps Ctrl+C away; without a console to share, the child must not open one.
    windows_flag = "CREATE_NEW_PROCESS_GROUP" if os.isatty(2) else "CREATE_NO_WINDOW"
    return subprocess.Popen(
        [sys.executable, "-P", "-c", f"from {module} import serve; serve()"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=stderr,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(search)},
        start_new_session=True,
        creationflags=getattr(subprocess, windows_flag, 0),
    )


def serve() -> None:
    priority.lower_mildly()
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")  # Torch's idle threads would spin, and starve the browser.
    requests = _take_pipes()
    while True:
        try:
            send("result", pickle.loads(requests.get())())
        except MemoryError:
            os._exit(1)  # The parent reports a lack of memory, as it does when the system kills the child.
        except Exception as error:  # Sent as text, since many errors cannot be unpickled.
            message = str(error) if isinstance(error, KevuiError) else f"{type(error).__name__}: {first_line(error)}."
            send("error", message, OSError(error.errno, first_line(error)) if isinstance(error, OSError) else None)


def send(kind: str, *values: object) -> None:
    """From any thread, since a download reports from its own."""
    reply = pickle.dumps((kind, values))
    with _sending:
        try:
            _replies.write(reply)
            _replies.flush()
        except OSError:
            os._exit(0)


def _take_pipes() -> SimpleQueue[bytes]:
    """Move them off standard input and output.

    A library that prints would corrupt the replies. On Windows, loading one can hang while standard input is read.
    """
    global _replies
    pipe, _replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    with Path(os.devnull).open("rb") as nothing:
        os.dup2(nothing.fileno(), 0)
    os.dup2(2, 1)
    requests: SimpleQueue[bytes] = SimpleQueue()
    threading.Thread(target=_listen, args=[pipe, requests], daemon=True).start()
    return requests


def _listen(pipe: IO[bytes], requests: SimpleQueue[bytes]) -> None:
    """The pipe closes when the parent dies, on every system. The child then ends, even in the middle of its work."""
    with contextlib.suppress(EOFError, OSError, pickle.UnpicklingError):
        while True:
            requests.put(pickle.load(pipe))
    os._exit(0)
