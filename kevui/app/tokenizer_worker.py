"""The process that holds the app's tokenizers. It runs the functions of `workspace.tokens.views`."""

import contextlib
import threading

from kevui.layouts import tokenizer as tokenizers
from kevui.process.garbage import few_collections
from kevui.process.worker import Worker, WorkerDied


class TokenizerWorker(Worker):
    def __init__(self) -> None:
        super().__init__(niceness=5)
        threading.Thread(target=self._warm_up, daemon=True, name="tokens").start()

    def _warm_up(self) -> None:
        with contextlib.suppress(WorkerDied):
            self.call(_import_libraries)


@few_collections()
def _import_libraries() -> None:
    tokenizers.import_transformers().AutoTokenizer  # noqa: B018  The attribute is what imports it.
