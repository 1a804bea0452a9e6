"""Runs, as commands print them."""

from collections.abc import Iterator

import msgspec

from kevui.decision import Json
from kevui.storage.runs import Run, Runs, seconds_left


def described(run: Run, runs: Runs) -> dict[str, Json]:
    folder, fields = runs.at(run.id), msgspec.to_builtins(run)
    has_one = run.status == "running" or (run.status == "done" and folder.checkpoint.is_dir())
    first = {"run": run.id, "status": run.status, "base": run.base, "decisions": run.counts.decisions}
    first["checkpoint"] = str(folder.checkpoint) if has_one else None
    first["metrics"] = run.metrics
    if run.status == "running":
        losses = folder.losses()
        first |= {"step": len(losses), "seconds_left": round(seconds_left(run, losses) or 0)}
    return first | {name: value for name, value in fields.items() if name not in ("id", "version", "files")}


def outcome(run: Run) -> Iterator[str]:
    """Of one that has just finished."""
    for split, its in run.metrics.items():
        low, high = its["intervals"]["accuracy"]
        yield f"Accuracy on {its['decisions']:,} {split} decisions: {its['accuracy']:.1%} ({low:.1%} to {high:.1%})."
    if run.corrections:
        yield run.corrections["sentence"]
    elif run.before and run.metrics:
        yield "To see what the corrections bought, train again in the same way without --before."
    yield f"Run {run.id} is done. Use it with `--model {run.name}`."
