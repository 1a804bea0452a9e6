"""`run:ID`: a model that one of the dataset's runs has trained. This is the one place where such a name is resolved."""

from pathlib import Path
from typing import NamedTuple

from kevui.errors import KevuiError
from kevui.storage.runs import PREFIX, Learnt, RunFolder, Runs


class Resolved(NamedTuple):
    name: str
    """What the model is shown and remembered as. `run:latest` has become the run that it means now."""
    place: str
    """A name that finds it with no dataset."""


def is_named(name: str | None) -> bool:
    return name is not None and name.startswith(PREFIX)


def resolve(name: str, runs: Runs | None) -> Resolved:
    """Any other kind of name stays as it is."""
    if not is_named(name):
        return Resolved(name, name)
    if runs is None:
        raise KevuiError(f"`{name}` names a run of a dataset, and there is none here. Name the checkpoint's folder.")
    run = runs.read(name)
    return Resolved(run.name, str(runs.checkpoint(run.id).absolute()))


def learnt_by(checkpoint: Path | None) -> Learnt | None:
    """None unless a run made this checkpoint, since kevui cannot know what any other has seen."""
    run = checkpoint and RunFolder.of_checkpoint(checkpoint)
    return run.learnt() if run else None
