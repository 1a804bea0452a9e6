"""The corrected files for someone to take away, in the type that they came in."""

import shutil
import tempfile
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

from kevui.errors import KevuiError
from kevui.storage import copies, durable
from kevui.storage.copies import Original
from kevui.storage.files import names
from kevui.storage.journal import edits
from kevui.storage.tables import parquet_rows, workbook_cells
from kevui.storage.tables.class_labels import Classes
from kevui.storage.tables.parquet_rows import DoesNotFit
from kevui.workspace.changes import saving
from kevui.workspace.changes.saving import SaveReport
from kevui.workspace.dataset import Dataset
from kevui.workspace.edits import saving_edits


@dataclass(frozen=True)
class Exported:
    files: list[Path] = field(default_factory=list)
    report: SaveReport = field(default_factory=SaveReport)
    """That of the save which would have written the same."""
    notes: list[str] = field(default_factory=list)


def name_of(dataset: Dataset, name: str) -> str:
    """What an open file is called once it is downloaded. A workbook's sheets all have the same."""
    if (original := original_of(dataset, name)) is None or _why_not_a_workbook(dataset, name):
        return name
    return original.path.name if name in dataset.source.originals else f"{names.stem(name)}.parquet"


def original_of(dataset: Dataset, name: str) -> Original | None:
    """The workbook, or the table in Parquet, that an open file is the working copy of.

    A split that an edit has made beside those in Parquet has the first of them, for its schema.
    """
    originals, table = dataset.source.originals, dataset.table
    original = originals.get(name) or next((its for its in originals.values() if not its.sheet), None)
    is_table = table is not None and name in table.files
    return (
        original
        if original and (original.sheet or (is_table and names.kind(original.path.name) == "parquet"))
        else None
    )


def write(dataset: Dataset, name: str, folder: Path, *, as_copy: bool = False) -> tuple[Path, SaveReport]:
    """What a save would make of one open file, into an empty folder. Raises `DoesNotFit`, unless `as_copy`.

    A workbook comes whole, with the sheets that are not open too.
    """
    original = None if as_copy else original_of(dataset, name)
    if original is None:
        with (folder / name).open("wb") as file:
            report = saving.export(dataset, name, file)
        report.conflicts.extend(saving_edits.troubles(dataset.edited.drafted))
        return folder / name, report
    if not original.path.exists():
        raise DoesNotFit(f"{original.path.name} is no longer where it was.")
    if reason := _why_not_a_workbook(dataset, name):
        raise DoesNotFit(reason)
    report, out = SaveReport(), folder / name_of(dataset, name)
    parts = {its: original_of(dataset, its) or original for its in dataset.files if name_of(dataset, its) == out.name}
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        for part in parts:
            report.extend(write(dataset, part, Path(scratch), as_copy=True)[1])
        if not original.sheet:
            options = options_of(dataset), lost_options(dataset)
            parquet_rows.rebuild(Path(scratch, name), original.path, out, original.card, *options)
        elif all(copies.was_made_from(dataset.files[part].path, its) for part, its in parts.items()):
            sheets = {its.sheet: Path(scratch, part).read_bytes() for part, its in parts.items()}
            workbook_cells.rebuild(sheets, original.path, out)
        else:
            raise DoesNotFit(f"{original.path.name} has changed since its working copy was made.")
    return out, report


def export(dataset: Dataset, chosen: Collection[str], out: Path, *, force: bool) -> Exported:
    """Some of the open files, to a folder or, if they make one, to a file. None is written unless all can be."""
    is_file = not out.is_dir() and names.kind(out.name) is not None
    as_copy = is_file and all(names.kind(name) == names.kind(out.name) for name in chosen)
    reasons = {name: why for name in chosen if not as_copy and (why := _why_not_a_workbook(dataset, name))}
    if is_file and reasons:
        raise KevuiError(f"{next(iter(reasons.values()))} Name a folder, and each split is written there as CSV.")
    wanted = {name if as_copy else name_of(dataset, name): name for name in chosen}
    if is_file and len(wanted) > 1:
        raise KevuiError(f"There are several files: {', '.join(wanted)}. Name a folder for them, or give --split.")
    if is_file and not out.name.lower().endswith(suffix := Path(next(iter(wanted))).suffix.lower()):
        raise KevuiError(f"An export keeps the file's type. End the name in {suffix}, or use `kevui convert`.")
    targets = {name: out if is_file else out / file for file, name in wanted.items()}
    for target in targets.values():
        if target.resolve() in {
            file.resolve() for file in (*dataset.source.files, *(its.path for its in dataset.files.values()))
        }:
            raise KevuiError(f"{target} is open, so it cannot be the output too. `kevui save` corrects it in place.")
        if (target.exists() or target.is_symlink()) and not force:
            raise KevuiError(f"{target} exists. Name another, or replace it with --force.")
    notes = [f"{reason} So these are its working copies, as CSV." for reason in dict.fromkeys(reasons.values())]
    exported, made = Exported(list(targets.values()), notes=notes), []
    with tempfile.TemporaryDirectory(prefix="kevui-export-") as scratch:
        for name in targets:
            try:
                path, report = write(dataset, name, Path(scratch), as_copy=as_copy or name in reasons)
            except DoesNotFit as error:
                raise KevuiError(f"{error} Export each split to a file that ends in {Path(name).suffix}.") from None
            made.append(path)
            exported.report.extend(report)
        exported.report.conflicts[:] = dict.fromkeys(exported.report.conflicts)  # An edit's come with each file.
        for path, target in zip(made, exported.files, strict=True):
            with path.open("rb") as content, durable.replacing(target.resolve()) as file:
                shutil.copyfileobj(content, file)
    return exported


def options_of(dataset: Dataset) -> Classes:
    """Each of a table's questions, with its options if it is a choice."""
    questions = dataset.files.table.questions() if dataset.files.table else {}
    return {name: question.keys if question.type == "choice" else () for name, question in questions.items()}


def lost_options(dataset: Dataset) -> Classes:
    """By question, those that edits have renamed, merged or removed."""
    trail, lost = dataset.edited.trail, defaultdict[str, list[str]](list)
    for rewording in (its for id in trail.now for its in trail.links(id).rewordings):
        lost[rewording.question] += rewording.keys
    return lost


def _why_not_a_workbook(dataset: Dataset, name: str) -> str | None:
    """A workbook is rewritten cell by cell. Its list of strings would keep old text, and styles their old rows."""
    edited, book = dataset.edited, names.book_of(name)
    for edit in map(edited.history.edit, edited.trail.now if book else ()):
        is_of_rows = isinstance(edit, edits.Replace | edits.EditCase | edits.Drop | edits.Move)
        if is_of_rows and book in map(names.book_of, edit.files):
            return f"Rows of {book} were edited, dropped or moved, and the workbook would keep what they held."
    return None
