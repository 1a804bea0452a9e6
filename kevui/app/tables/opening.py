"""Opens a table even if nobody has said which columns to read, so that the app can ask."""

import contextlib
from collections.abc import Callable, Hashable
from dataclasses import replace

from kevui.decision import as_text, digest
from kevui.errors import KevuiError
from kevui.storage import sources
from kevui.storage.durable import Stamp
from kevui.storage.journal import edits
from kevui.storage.sources import Source, Undecided
from kevui.storage.tables.settings import NAME, TableSettings
from kevui.workspace.dataset import Dataset

_OF_QUESTIONS = edits.OfQuestion | edits.AddQuestions


class Provisional(Dataset):
    """It has a guess at the text and no questions, so nothing can be labelled. The guess is written nowhere."""

    def __init__(self, undecided: Undecided, format: str | None, *, is_early: bool) -> None:
        self.undecided, (columns, rows) = undecided, (undecided.head.columns, undecided.head.rows)
        longest = max(columns, key=lambda name: sum(len(as_text(row.get(name) or "")) for row in rows), default="")
        try:
            source = unwritten(undecided.source, TableSettings(undecided.text or (longest,), {}))
        except KevuiError:
            raise undecided from None
        super().__init__(replace(source, notes=undecided.source.notes), format, is_early=is_early)


def located(locate: Callable[[], Source], named: TableSettings | None = None) -> Source | Undecided:
    """A column that was `named` and is not there is a mistake, and no matter of choice."""
    try:
        return locate()
    except Undecided as undecided:
        if named and not {*named.text, *named.label_columns} <= set(undecided.head.columns):
            raise
        return undecided


def opened(found: Source | Undecided, format: str | None = None, *, is_early: bool = False) -> Dataset:
    if isinstance(found, Undecided):
        return Provisional(found, format, is_early=is_early)
    return Dataset(found, format, is_early=is_early)


def unwritten(source: Source, chosen: TableSettings) -> Source:
    """The source as it would be with these settings, which are not kept."""
    return replace(sources.with_table(replace(source, is_writable=False), chosen), is_writable=source.is_writable)


def settings_of(dataset: Dataset) -> TableSettings:
    if (table := dataset.table) is None:
        raise KevuiError(f"The rows of {dataset.source.name} hold their own questions. Try others in the Playground.")
    if isinstance(dataset, Provisional):
        return TableSettings(table.text, dataset.undecided.settings.questions or {})
    return table.settings


def version_of(dataset: Dataset) -> str:
    """Changes with a table's settings, and with an edit of its questions, which may change only their cells."""
    table, trail = dataset.table, dataset.edited.trail
    edited = sorted(id for id in trail.now if isinstance(trail.history.edit(id), _OF_QUESTIONS))
    return digest(table and [table.text, table.written], isinstance(dataset, Provisional), edited)


def why_locked(dataset: Dataset) -> str | None:
    """The form writes the settings at once, and a pending edit of a question builds on them as they are."""
    drafted = dataset.edited.drafted
    steps = [*(done.step for done in drafted.done), *(step for step, _ in drafted.stuck)]
    if not any(isinstance(step.edit, _OF_QUESTIONS) for step in steps):
        return None
    return (
        "An edit of a question is not in the file yet, so this form cannot be saved until that is written or undone."
        " Meanwhile, use “Rename, merge or remove” under a question. It rewords and adds too."
    )


def settings_stamp(source: Source) -> Hashable:
    """Changes when a table's settings file comes, goes or is edited."""
    stamps = []
    for name in (NAME, *(f"{file}.{NAME}" for file in source.table.files)) if source.table else ():
        with contextlib.suppress(OSError):
            stamps.append(Stamp.of(source.files[0].with_name(name)))
    with contextlib.suppress(OSError):  # Those of a working copy are beside its original.
        stamps += map(Stamp.of, sorted(source.home.glob(f"*{NAME}")) if source.home else ())
    return tuple(stamps)
