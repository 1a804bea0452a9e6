"""Work that outlives its caller, who follows it only until it says that it is under way."""

import contextlib
import os
import pickle
import subprocess
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

from kevui.errors import KevuiError, first_line
from kevui.process import child, priority

Send = Callable[[str, Any], None]
"""Takes a kind of message and its value. The kind `STARTED` lets the caller go, and nothing is heard after it."""

STARTED = "started"


def start(work: Callable[[Send], object], hear: Send) -> Any:
    """Returns the value that `work` sends as `STARTED`. An error before that is raised here."""
    process = child.start(__name__, stderr=subprocess.DEVNULL)  # The caller's own streams must be free to close.
    assert process.stdin and process.stdout
    threading.Thread(target=process.wait, daemon=True, name="detached").start()
    try:
        with process.stdout, contextlib.suppress(EOFError, BrokenPipeError, pickle.UnpicklingError):
            with process.stdin:
                pickle.dump(work, process.stdin)
            while True:
                kind, value = pickle.load(process.stdout)
                if kind == STARTED:
                    priority.give_way(process, priority.BACKGROUND)
                    return value
                if kind == "error":
                    raise KevuiError(value)
                hear(kind, value)
        raise KevuiError("The process ended before its work began, as when memory runs out. Free some, and try again.")
    except BaseException:
        process.kill()
        raise


def serve() -> None:
    priority.lower_mildly()
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    with os.fdopen(os.dup(0), "rb") as request:
        pickled, replies = request.read(), os.fdopen(os.dup(1), "wb")
    with Path(os.devnull).open("r+b") as nothing:
        for stream in (0, 1):
            os.dup2(nothing.fileno(), stream)

    def send(kind: str, value: Any) -> None:
        if not replies.closed:
            with contextlib.suppress(OSError):  # The caller may have gone already.
                replies.write(pickle.dumps((kind, value)))
                replies.close() if kind == STARTED else replies.flush()

    try:
        pickle.loads(pickled)(send)
    except Exception as error:
        send("error", str(error) if isinstance(error, KevuiError) else f"{type(error).__name__}: {first_line(error)}.")
