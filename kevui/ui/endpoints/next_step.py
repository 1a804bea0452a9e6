"""The top bar's next step, which gives way to a run while one is training."""

from kevui.app import next_step, training
from kevui.storage.runs import seconds_left
from kevui.ui.endpoints.base import Ask, endpoint
from kevui.ui.message import Context, Message


class Standing(Message):
    step: next_step.Step | None
    running: str | None = None
    """A run's id."""
    seconds_left: float | None = None


@endpoint("next_step", "owner")
def standing(ask: Ask, request: Context) -> Standing:
    if not ask.viewer.is_trusted:  # They may not train, nor see runs.
        step = next_step.of(ask.dataset, [])
        return Standing(None if step and step.name == "train" else step)
    runs = ask.dataset.runs
    listed = runs.all()
    if run := next((run for run in listed if run.status == "running"), None):
        return Standing(None, run.id, seconds_left(run, runs.at(run.id).losses()))
    step = next_step.of(ask.dataset, listed)
    return Standing(None if step and step.name == "train" and training.why_not(ask.app) else step)
