"""A model on ZeroGPU, where a GPU is lent for one call, out of the quota of the visitor who asks.

So the model is loaded into the app's own process at its start, and works only inside a visitor's queued event.
Importing this module imports `spaces`, which must come before torch starts CUDA.
"""

import time
from collections.abc import Sequence

import spaces

from kevui.app import live_model, loaded_model
from kevui.app.live_model import LiveModel, Scoring
from kevui.app.loaded_model import Trial
from kevui.errors import KevuiError, first_line
from kevui.models.base import Decision, Prediction
from kevui.workspace.dataset import Dataset

_SECONDS = 20
_REST = 60
"""After a failure, most likely a spent quota, a page waits this long before it asks again."""


@spaces.GPU(duration=_SECONDS)  # type: ignore[untyped-decorator]
def _on_gpu(name: str, decisions: list[Decision], experiments: list[Sequence[Trial]]) -> list[list[Prediction]]:
    def ignore(_: object) -> None:
        pass

    return [
        loaded_model.predict(ignore, decisions),
        *(loaded_model.try_out(ignore, name, trials) for trials in experiments),
    ]


class GpuModel(LiveModel):
    works_unasked = False

    def __init__(self, name: str | None, dataset: Dataset | None = None) -> None:
        self._failures: dict[str, tuple[float, str]] = {}
        super().__init__(name, dataset)

    def score(self, scoring: Scoring | None) -> None:
        if scoring:
            raise KevuiError("ZeroGPU predicts only what a visitor looks at. Score a split on other hardware.")

    def answers(self, page: str, wanted: Sequence[Decision]) -> dict[str, Prediction]:
        """The cases ahead wait for a call that the case on screen needs, so that one call serves several."""
        ready = super().answers(page, wanted)
        with self._changed:
            if all(job.case is not wanted[0].case for job in self._wanted.get(page, {}).values()) and self._is_browsing(
                page
            ):
                self._wanted.pop(page, None)
                self._owed.discard(page)
        return ready

    def wants_gpu(self, page: str) -> bool | str:
        """Whether the page should ask for a GPU, or why it just failed."""
        when, why = self._failures.get(page, (-_REST, ""))
        with self._changed:
            has_work = any(name.startswith(page) for name in self._wanted) or bool(self._experiments_of(page))
        return has_work and (why if time.monotonic() - when < _REST else self.status.phase == "ready")

    def work_for(self, page: str) -> None:
        with self._changed:
            jobs = {
                key: job
                for name in list(self._wanted)
                if name.startswith(page)
                for key, job in self._wanted.pop(name).items()
            }
            experiments = self._experiments_of(page)
        if jobs or experiments:
            try:
                answers, *tried = _on_gpu(self.status.name, list(jobs.values()), [its.trials for its in experiments])
            except Exception as error:  # `spaces` raises Gradio's own error when a quota is spent.
                self._failures[page] = time.monotonic(), f"No GPU was given: {first_line(error)}."
                return
            self._keep(jobs, dict(zip(jobs, answers, strict=True)))
            for experiment, its in zip(experiments, tried, strict=True):
                experiment.answers = its

    def _start(self) -> None:
        """In fp32, which serves experiments too: a second copy could not be moved to the GPU later."""
        try:
            self._become_ready(loaded_model.load(self._on_event, self.asked_for, self.data, exact=True))
        except KevuiError as error:
            self._update(phase="failed", error=str(error))

    def _experiments_of(self, page: str) -> list[live_model.Experiment]:
        return [its for its in self._experiments.values() if its.is_wanted and its.asked_by == page]

    def _is_browsing(self, page: str) -> bool:
        return not page.endswith(live_model.PLAYING)
