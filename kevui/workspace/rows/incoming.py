"""Reads the file that is to be added, in whatever format, and leaves none of its text in kevui's folders."""

import contextlib
import os
import shutil
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from kevui.errors import KevuiError
from kevui.formats.table.evident import LABEL_NAMES, TEXT_NAMES
from kevui.storage import sources
from kevui.storage.folders import data_folder
from kevui.storage.sources import Source, Undecided
from kevui.storage.tables import heads
from kevui.storage.tables.settings import TableSettings
from kevui.workspace.dataset import Dataset


@contextlib.contextmanager
def opened(file: str | os.PathLike[str], text: Sequence[str], questions: Collection[str]) -> Iterator[Dataset]:
    """In a table, the columns that are named like the dataset's `text` and `questions` are taken for them."""
    copies = data_folder() / "copies"
    known = set(copies.glob("*"))
    made: list[Path] = []
    try:
        try:
            source = sources.locate(file, read_only=True)
            own = source.table.settings if source.table else None
        except Undecided as doubt:
            source, own = doubt.source, TableSettings(doubt.text, {})
        if source.folder.parent == copies and source.folder not in known:
            made.append(source.folder)
        dataset = Dataset(source if own is None else _with_columns(source, own, text, questions))
        made += [its.cache for its in dataset.files.snapshots() if its.cache]
        yield dataset
    finally:
        for folder in made:
            shutil.rmtree(folder, ignore_errors=True)


def guesses(other: Dataset, text: Sequence[str]) -> Iterator[str]:
    """What had to be guessed in order to read it."""
    if other.table and other.table.text != tuple(text) and other.table.text[0].casefold() not in TEXT_NAMES:
        yield f"The file's first row is taken for its header, and `{other.table.text[0]}` for its text."
    for snapshot in other.files.snapshots():
        if (dialect := snapshot.index.dialect) and dialect.encoding != "utf-8":
            yield f"{snapshot.path.name} was read as {dialect.encoding}. If letters look wrong, save it as CSV UTF-8."


def _with_columns(source: Source, own: TableSettings, text: Sequence[str], questions: Collection[str]) -> Source:
    head = heads.head_of(source.files[0], (*text, *questions))
    columns = head.columns if head else ()
    chosen = tuple(text) if text and set(text) <= set(columns) else own.text
    if not chosen or (chosen != tuple(text) and chosen[0].casefold() in (*LABEL_NAMES, *questions)):
        wanted = "` and `".join(text or ["text"])
        raise KevuiError(f"{source.files[0].name} does not show which column holds the text. Call it `{wanted}`.")
    asked = dict.fromkeys(name for name in questions if name in columns) | dict(own.questions or {})
    settings = TableSettings(chosen, {name: its for name, its in asked.items() if name not in chosen})
    return sources.with_table(replace(source, is_writable=False), settings)  # Nothing is kept beside the file.
