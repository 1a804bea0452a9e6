"""`train` and `runs`."""

import time

from kevui.decision import Json
from kevui.errors import KevuiError, RunEnded
from kevui.training.material import Request
from kevui.workspace.selection import Selection
from kevui.workspace.training import listing, starting

_PATIENCE = 10
"""The seconds that a run is given to stop, before the command returns all the same."""


def dry_run(selection: Selection, request: Request) -> dict[str, Json]:
    planned = starting.preflight(starting.Order.of(selection, request), selection.dataset)
    for line in (planned["sentence"], *planned["notes"]):
        selection.feedback.tell(line)
    return planned


def train(selection: Selection, request: Request, *, detach: bool) -> dict[str, Json]:
    order, dataset, feedback = starting.Order.of(selection, request), selection.dataset, selection.feedback
    if detach:
        run = starting.detach(order, feedback)
        feedback.tell(f"Run {run.id} has started, and goes on by itself. `kevui runs` shows how far it is.")
        return listing.described(run, dataset.runs)
    run = starting.train(order, dataset, feedback)
    result = listing.described(run, dataset.runs)
    if run.status != "done":
        raise RunEnded(f"Run {run.id} {'failed' if run.status == 'failed' else 'was stopped'}. {run.reason}", result)
    for line in listing.outcome(run):
        feedback.tell(line)
    return result


def runs(selection: Selection, stop: str | None, delete: str | None) -> list[dict[str, Json]]:
    known, tell = selection.dataset.runs, selection.feedback.tell
    if stop is not None and delete is not None:
        raise KevuiError("Give --stop or --delete, and not both.")
    if delete is not None:
        run = known.delete(delete)
        tell(f"Run {run.id} is deleted.")
        return [listing.described(run, known) | {"status": "deleted", "checkpoint": None}]
    if stop is not None:
        run, deadline = known.request_stop(stop), time.monotonic() + _PATIENCE
        while (run := known.read(run.id)).status == "running" and time.monotonic() < deadline:
            time.sleep(0.05)
        tell(f"Run {run.id} {'will stop at its next step' if run.status == 'running' else f'is {run.status}'}.")
        return [listing.described(run, known)]
    if not (found := known.all()):
        tell("There are no runs yet. Start one with `kevui train`.")
    return [listing.described(run, known) for run in found]
