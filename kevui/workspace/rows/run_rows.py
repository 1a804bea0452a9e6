"""The files of runs that a purge erases."""

from pathlib import Path

from kevui.errors import KevuiError
from kevui.storage.runs import Learnt, RunFolder
from kevui.workspace import query
from kevui.workspace.dataset import Dataset


def old_text_in_runs(dataset: Dataset) -> list[Path]:
    """The training rows of each run that learnt from a state which the dataset no longer has."""
    runs = dataset.runs
    if not (with_rows := [run for run in runs.all() if runs.at(run.id).rows.exists()]):
        return []
    cases = (standing.case for standing in dataset.standings(query.select(dataset)))
    present = {Learnt.mark(case, name) for case in cases for name in case.questions}
    stale = [run for run in with_rows if not _has_only(runs.at(run.id), present)]
    for run in (its for its in stale if its.status == "running"):
        raise KevuiError(f"Run {run.id} is training on old text. Wait, or stop it with `kevui runs --stop {run.id}`.")
    return [runs.at(run.id).rows for run in stale]


def _has_only(folder: RunFolder, present: set[str]) -> bool:
    try:
        return folder.learnt().states.keys() <= present
    except KevuiError:
        return False
