"""Runs, as the Train tab shows them. Only owners are sent any of this."""

import re
from statistics import fmean

from kevui.decision import Json
from kevui.models import probe
from kevui.models.names import short_name
from kevui.storage.runs import Kind, Loss, Run, Runs, Status, seconds_left
from kevui.ui.message import Message

_POINTS = 300
_ON_SCREEN = {
    r"Leave out --before": "Untick `Without the corrections`",
    r"so --before only": "so `Without the corrections` only",
    r"`--model probe`": "the probe",
    r" with --model\b": "",
    r"--(epochs|seed)\b": r"\1",
    r"Run `kevui split` first": "Make those splits, and label them",
    r"`kevui next` lists the most useful": "Review lists the most useful first",
    r"`kevui check` lists": "Audit lists",
}
"""The trainer's remedies name options of the command line, which have their own controls here."""


class Accuracy(Message):
    split: str
    decisions: int
    share: float
    interval: tuple[float, float] | None


class RunView(Message):
    id: str
    status: Status
    reason: str | None
    base: str
    kind: Kind
    before: bool
    decisions: int
    accuracies: list[Accuracy | None]
    """On validation and on test, as they were when it ended."""
    has_changed: bool | None
    """Whether it would learn anything else today. None if that is not known."""
    has_weights: bool


class RunDetails(Message):
    id: str
    author: str
    started: str
    notes: list[str]
    step: int
    steps: int
    losses: list[tuple[int, float]]
    seconds_left: float | None
    is_stopping: bool
    twin: str | None
    """The run to hold it against, to see what the corrections bought."""
    can_start_twin: bool


def run_view(run: Run, runs: Runs, has_changed: bool | None) -> RunView:
    return RunView(
        id=run.id,
        status=run.status,
        reason=run.reason and for_the_screen(run.reason),
        base=probe.NAME if run.kind == "probe" else short_name(run.base),
        kind=run.kind,
        before=run.before,
        decisions=run.counts.decisions,
        accuracies=[_accuracy(split, run.metrics.get(split)) for split in ("validation", "test")],
        has_changed=has_changed,
        has_weights=run.status == "done" and runs.at(run.id).checkpoint.is_dir(),
    )


def run_details(run: Run, runs: Runs, twin: Run | None) -> RunDetails:
    folder = runs.at(run.id)
    losses = folder.losses()
    return RunDetails(
        id=run.id,
        author=run.author,
        started=run.started,
        notes=list(map(for_the_screen, run.notes)),
        step=len(losses),
        steps=run.steps,
        losses=_thinned(losses),
        seconds_left=seconds_left(run, losses),
        is_stopping=run.status == "running" and folder.stop.exists(),
        twin=twin.id if twin else None,
        can_start_twin=run.status == "done"
        and bool(run.counts.corrected and run.metrics)
        and not (run.before or run.where),
    )


def for_the_screen(message: str) -> str:
    for option, control in _ON_SCREEN.items():
        message = re.sub(option, control, message)
    return message


def verdict(names: tuple[str, ...], split: str, paired: dict[str, Json], *, is_of_corrections: bool) -> str:
    """`paired` has the second run's figures less the first's."""
    gap, (low, high) = paired["accuracy"], paired["intervals"]["accuracy"]
    first, second = ("without them", "With the corrections, the model") if is_of_corrections else names
    size = f"{abs(100 * gap):.1f} points {'more' if gap > 0 else 'less'} accurate than" if gap else "as accurate as"
    interval = f"95% interval {100 * low:+.1f} to {100 * high:+.1f}"
    chance = " That could be chance." if gap and low <= 0 <= high else ""
    return f"{second} is {size} {first}, on {paired['decisions']:,} decisions of {split} ({interval}).{chance}"


def _accuracy(split: str, metrics: Json) -> Accuracy | None:
    if not metrics:
        return None
    return Accuracy(split, metrics["decisions"], metrics["accuracy"], metrics["intervals"].get("accuracy"))


def _thinned(losses: list[Loss]) -> list[tuple[int, float]]:
    """A long run's are sent as the means of stretches."""
    known = [(its.step, its.loss) for its in losses if its.loss is not None]
    size = len(known) // _POINTS + 1
    stretches = (known[start : start + size] for start in range(0, len(known), size))
    return [(its[-1][0], round(fmean(loss for _, loss in its), 4)) for its in stretches]
