"""The cases of the splits that lie beside a file which was opened alone. A twin there is a leak all the same."""

from collections.abc import Iterator
from pathlib import Path

from kevui.decision import Case
from kevui.storage.edits.stage import Opened
from kevui.storage.files import names
from kevui.workspace.dataset import Dataset


def cases(dataset: Dataset, but: Path | None = None) -> Iterator[Case]:
    stage = dataset.edited.drafted.stage
    files = Opened(stage)
    for name in file_names(dataset):
        if stage.path_of(name).resolve() != but:
            snapshot = files[name].snapshot()
            yield from (stored.case for _, stored in snapshot.each(range(len(snapshot.index.ids))))


def file_names(dataset: Dataset) -> Iterator[str]:
    """With those that a pending edit is to make."""
    stage, own = dataset.edited.drafted.stage, next(iter(dataset.files))
    for name in sorted({*stage.drafts, *(its.name for its in stage.folder.iterdir() if its.is_file())}):
        is_alike = names.kind(name) == names.kind(own) and stage.is_table(name) == stage.is_table(own)
        if is_alike and names.is_usual(name) and stage.exists(name) and name not in dataset.files:
            yield name
