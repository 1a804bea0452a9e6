"""A model on ZeroGPU, where a GPU is lent for one call, out of the quota of the visitor who asks.

So the model is loaded into the app's own process at its start, and works only inside a visitor's queued event.
Importing this module imports `spaces`, which must come before torch starts CUDA.
"""

import time
from collections.abc import Iterator, Sequence

import spaces

from kevui.app.models import loaded_model
from kevui.app.models.live_model import PLAYING, LiveModel
from kevui.app.models.loaded_model import Trial
from kevui.app.models.model_tasks import Trying, Wishes
from kevui.errors import KevuiError, first_line
from kevui.models.base import Decision, Prediction
from kevui.workspace.dataset import Dataset

_SECONDS = 20
_REST = 60
"""After a failure, most likely a spent quota, a page waits this long before it asks again."""


@spaces.GPU(duration=_SECONDS)  # type: ignore[untyped-decorator]
def _on_gpu(decisions: list[Decision], experiments: list[Sequence[Trial]]) -> list[list[Prediction]]:
    return [loaded_model.predict(decisions), *map(loaded_model.try_out, experiments)]


class GpuModel(LiveModel):
    works_unasked = False

    def __init__(self, name: str | None, dataset: Dataset | None = None) -> None:
        self._failures: dict[str, tuple[float, str]] = {}
        super().__init__(name, dataset)

    def score(self, title: str, decisions: Iterator[Decision], total: int) -> None:
        raise KevuiError("ZeroGPU predicts only what a visitor looks at. Score a split on other hardware.")

    def answers(self, page: str, wanted: Sequence[Decision]) -> dict[str, Prediction]:
        """To spare the quota, the cases ahead are predicted only along with the case on screen, which is the first."""
        ready = super().answers(page, wanted)
        with self._lock:
            wishes = None if page.endswith(PLAYING) or not wanted else self._tasks.get(page)
            if wishes and all(its.case is not wanted[0].case for its in wishes.left.values()):
                self._tasks.drop(page)
                self._owed.discard(page)
        return ready

    def wants_gpu(self, page: str) -> bool | str:
        """Whether the page should ask for a GPU, or why it just failed."""
        when, why = self._failures.get(page, (-_REST, ""))
        has_work = bool(self._wishes_of(page) or self._experiments_of(page))
        return has_work and (why if time.monotonic() - when < _REST else self.status.phase == "ready")

    def work_for(self, page: str) -> None:
        with self._lock:
            dropped = [self._tasks.drop(wishes.key) for wishes in self._wishes_of(page)]
        decisions = {key: decision for wishes in dropped for key, decision in wishes.left.items()}
        tasks = self._experiments_of(page)
        if decisions or tasks:
            experiments = [task.experiment.trials for task in tasks]
            try:
                answers, *tried = _on_gpu(list(decisions.values()), experiments)
            except Exception as error:  # `spaces` raises Gradio's own error when a quota is spent.
                self._failures[page] = time.monotonic(), f"No GPU was given: {first_line(error)}."
                return
            self._answers.keep(dict(zip(decisions, answers, strict=True)), decisions)
            for task, its in zip(tasks, tried, strict=True):
                task.record(its)

    def _start(self) -> None:
        """In fp32, which serves experiments too: a second copy could not be moved to the GPU later."""
        try:
            info = loaded_model.load(self.asked_for, self.data, self._on_found, self._on_download, exact=True)
            self._become_ready(info)
        except KevuiError as error:
            self._fail(error)

    def _wishes_of(self, page: str) -> list[Wishes]:
        """Those of its Playground too."""
        return [wishes for wishes in self._tasks.tasks(Wishes) if wishes.page.startswith(page)]

    def _experiments_of(self, page: str) -> list[Trying]:
        return [task for task in self._tasks.tasks(Trying) if task.is_due and task.page == page]
