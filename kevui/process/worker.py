"""A subprocess that holds a model or tokenizers, so that they can neither slow a key press nor end the app."""

import contextlib
import os
import pickle
import threading
from collections.abc import Callable
from typing import IO, Any, Concatenate, ParamSpec, TypeVar, cast

from kevui.errors import KevuiError, first_line
from kevui.process import child

P = ParamSpec("P")
T = TypeVar("T")
Emit = Callable[[Any], None]


class WorkerDied(KevuiError):
    pass


class Worker:
    """Runs one call at a time. What a function keeps in its module stays for the next call."""

    def __init__(self, niceness: int) -> None:
        self._process = child.start(__name__, niceness)
        self._lock = threading.Lock()

    def call(self, on_event: Emit, function: Callable[Concatenate[Emit, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
        """Run a module-level function. What it passes to its first argument reaches `on_event`."""
        with self._lock:
            with contextlib.suppress(OSError):  # A dead worker is noticed at the reply.
                child.ask(self._process, (function, args, kwargs))
            while (reply := self._receive())[0] == "event":
                on_event(reply[1])
        if reply[0] == "error":
            raise reply[1]
        return cast(T, reply[1])

    def stop(self) -> None:
        """Ends any call, which is how a download is cancelled, and frees the memory."""
        self._process.kill()
        self._process.wait()

    def _receive(self) -> tuple[str, Any]:
        try:
            return cast(tuple[str, Any], pickle.load(cast(IO[bytes], self._process.stdout)))
        except (OSError, EOFError, pickle.UnpicklingError):
            self.stop()
            cause = f"ended with status {self._process.returncode}, perhaps for lack of memory"
            raise WorkerDied(f"The process that ran it {cause}. Free some, and try again.") from None


class Standby:
    """A worker that starts when it is first needed, and again after it has died."""

    def __init__(self, niceness: int) -> None:
        self._niceness, self._is_stopped = niceness, False
        self._worker: Worker | None = None
        self._lock = threading.Lock()

    def call(self, function: Callable[Concatenate[Emit, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
        with self._lock:
            if self._is_stopped:
                raise WorkerDied("kevui is stopping.")
            self._worker = self._worker or Worker(self._niceness)
            try:
                return self._worker.call(lambda _: None, function, *args, **kwargs)
            except WorkerDied:
                self._worker = None
                raise

    def stop(self) -> None:
        self._is_stopped = True
        if worker := self._worker:
            worker.stop()


def serve() -> None:
    parent = child.Parent()
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")  # A thread that spins for another starves the browser.
    while True:
        function, args, kwargs = parent.request()
        try:
            parent.send("result", function(lambda event: parent.send("event", event), *args, **kwargs))
        except KevuiError as error:
            parent.send("error", error)
        except Exception as error:
            parent.send("error", KevuiError(f"{type(error).__name__}: {first_line(error)}."))
