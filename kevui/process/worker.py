"""Calls functions in a subprocess, where they can neither slow a key press nor end the app."""

import contextlib
import pickle
import subprocess
import threading
from collections.abc import Callable
from functools import partial
from typing import Any, ParamSpec, TypeVar, cast

from kevui.decision import new_id
from kevui.errors import KevuiError
from kevui.process import child, priority
from kevui.process.progress import ignore

P = ParamSpec("P")
T = TypeVar("T")


class WorkerDied(KevuiError):
    pass


class Worker:
    """Runs one call at a time. What a function keeps in its module stays for the next call.

    The process starts at the first call, and again after it has died.
    """

    def __init__(self, niceness: int) -> None:
        self.is_stopped = False
        self._niceness = niceness
        self._process: subprocess.Popen[bytes] | None = None
        self._calling, self._starting = threading.Lock(), threading.Lock()

    def call(self, function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        """Run a module-level function, and wait for it. Any error is a `KevuiError`, whose cause may be an `OSError`.

        A function among `args`, such as a `Progress`, stays in this process. The child's calls to it come back here.
        """
        callbacks: dict[str, Callable[..., object]] = {}
        sent: list[Any] = list(args)
        for place, arg in enumerate(args):
            if callable(arg):
                callbacks[name := new_id()] = arg
                sent[place] = partial(child.send, name)
        # Pickled twice, so that the thread which listens in the child imports nothing.
        request = pickle.dumps(pickle.dumps(partial(function, *sent, **kwargs)))
        with self._calling:
            process = self._started()
            assert process.stdin
            with contextlib.suppress(OSError):  # A death is noticed at the reply.
                process.stdin.write(request)
                process.stdin.flush()
            while True:
                kind, values = self._receive(process)
                if kind == "result":
                    return cast(T, values[0])
                if kind == "error":
                    raise KevuiError(values[0]) from values[1]
                callbacks.get(kind, ignore)(*values)  # A thread left over from an earlier call may still report.

    def stop(self) -> None:
        """For good. This ends any call, which is how work is cancelled midway, and frees the memory."""
        with self._starting:
            self.is_stopped = True
        if process := self._process:
            process.kill()
            process.wait()

    def _started(self) -> "subprocess.Popen[bytes]":
        with self._starting:
            if self.is_stopped:
                raise WorkerDied("kevui is stopping.")
            if self._process is None:
                self._process = child.start()
                priority.give_way(self._process, self._niceness)
            return self._process

    def _receive(self, process: "subprocess.Popen[bytes]") -> tuple[str, Any]:
        assert process.stdout
        try:
            return cast(tuple[str, Any], pickle.load(process.stdout))
        except (OSError, EOFError, pickle.UnpicklingError):
            self._process = None
            process.kill()
            cause = f"ended with status {process.wait()}, perhaps for lack of memory"
            raise WorkerDied(f"The process that ran it {cause}. Free some, and try again.") from None
