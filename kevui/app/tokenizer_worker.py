"""The process that holds the app's tokenizers."""

import contextlib
import threading
from collections.abc import Callable
from functools import partial
from typing import ParamSpec, TypeVar

from kevui.layouts import tokenizer as tokenizers
from kevui.process.child import few_collections
from kevui.process.worker import Emit, Standby, WorkerDied

P = ParamSpec("P")
T = TypeVar("T")


class TokenizerWorker:
    def __init__(self) -> None:
        self._worker = Standby(niceness=5)
        threading.Thread(target=self._warm_up, daemon=True, name="tokens").start()

    def call(self, function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        """Run a function of `workspace.tokens.views`."""
        return self._worker.call(_apply, partial(function, *args, **kwargs))

    def stop(self) -> None:
        self._worker.stop()

    def _warm_up(self) -> None:
        with contextlib.suppress(WorkerDied):
            self.call(_import_libraries)


def _apply(_: Emit, function: Callable[[], T]) -> T:
    return function()


@few_collections()
def _import_libraries() -> None:
    tokenizers.import_transformers().AutoTokenizer  # noqa: B018  The attribute is what imports it.
