"""From what a user names to the split files that kevui works on."""

import contextlib
import os
import shutil
import stat
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from pathlib import Path
from urllib.parse import quote

from kevui.decision import digest
from kevui.errors import KevuiError, first_line
from kevui.process.progress import Progress
from kevui.storage import copies, migration, split_search
from kevui.storage.files import manifest, names
from kevui.storage.files.packing import Packing
from kevui.storage.folders import assets_folder, data_folder
from kevui.storage.hub import dataset_files, downloading
from kevui.storage.tables import parquet
from kevui.storage.tables.settings import NAME, TableSettings
from kevui.storage.tables.table import ColumnsNeeded, Table, table_of

DEMO = "demo"


@dataclass(frozen=True)
class Source:
    """Split files that share a folder, and so a journal."""

    name: str
    folder: Path
    files: tuple[Path, ...]
    copy_of: str | None = None
    """What this is a working copy of."""
    notes: tuple[str, ...] = ()
    """What the user should be told about the files."""
    is_writable: bool = True
    is_whole: bool = False
    """Whether these are all the splits of the folder, and not a choice among them."""
    table: Table | None = None
    """How to read those of the files that are tables."""
    table_notes: tuple[str, ...] = ()
    """Those of the `notes` that hold only for these columns and questions."""


class Undecided(ColumnsNeeded):
    """With what the app needs to open the table all the same, and let someone pick."""

    source: Source
    settings: TableSettings


def locate(
    given: str | os.PathLike[str],
    *,
    read_only: bool = False,
    chosen: TableSettings | None = None,
    progress: Progress | None = None,
) -> Source:
    """Find the splits. What cannot be written gets a working copy, unless it will only be read.

    What is `chosen` for a table is kept, so that it need not be said again.
    """
    path = Path(given).expanduser().absolute()
    try:
        if os.fspath(given).startswith("hf://"):
            source = with_table(_from_hub(os.fspath(given), progress), chosen)
            return _with_old_work(source, source.folder)
        path = assets_folder() / DEMO if os.fspath(given) == DEMO and not path.exists() else path
        home = migration.old_home((path if path.is_dir() else path.parent).resolve())
        return _with_old_work(with_table(_from_disk(path, read_only and not home.exists()), chosen), home)
    except OSError as error:
        raise KevuiError(f"Cannot open {error.filename or path}: {first_line(error)}.") from None


def in_sandbox(files: Sequence[Path], folder: Path, most_bytes: int, chosen: TableSettings | None = None) -> Source:
    """Uploaded files, unpacked into a folder of their own. What would grow past `most_bytes` there is refused."""
    (folder / "given").mkdir(parents=True)
    for file in files:
        shutil.copyfile(file, folder / "given" / file.name)
    found = (
        [folder / "given" / files[0].name]
        if len(files) == 1
        else split_search.among_uploads(folder / "given", copies.is_copy)
    )
    for file in found:
        is_parquet = copies.kind_of(file) == "parquet"
        sizes = [parquet.unpacked_size(file)] if is_parquet else accumulate(map(len, Packing.of(file).unpack(file)))
        if any(size > most_bytes for size in sizes):
            raise KevuiError(
                f"{file.name} unpacks to over {most_bytes // 10**6} MB. Upload a part, or run kevui yourself."
            )
    named = copies.named(found)
    notes = tuple(copies.follow(named, folder))
    return with_table(Source("upload", folder, tuple(folder / name for name in named), "an upload", notes), chosen)


def with_table(source: Source, chosen: TableSettings | None = None) -> Source:
    """The source with its tables' columns and questions: those `chosen` now, else those kept, else the evident ones."""
    folder = source.files[0].parent
    family = list(source.files) if source.is_whole or source.copy_of else split_search.family_of(source.files[0])
    places = settings_places(source, family)
    kept = next((TableSettings.read(place) for place in places if place.exists()), TableSettings())
    settings = (chosen or TableSettings()).over(kept)
    try:
        table, notes = table_of([folder / file.name for file in family if (folder / file.name).exists()], settings)
    except ColumnsNeeded as needed:
        undecided = Undecided(*needed.args)
        undecided.source, undecided.settings = source, settings
        raise undecided from None
    if table is None or not any(file.name in table.files for file in source.files):
        if chosen:
            raise KevuiError(
                f"The rows of {source.name} hold their own questions, so there are no columns to choose. Leave out"
                " --text-column, --label-column and --questions."
            )
        return replace(source, table=None)
    if chosen and source.is_writable and table.settings != kept:
        place = next((place for place in places if place.exists()), places[-1])
        table.settings.write(place)
        notes.append(f"The columns and questions are kept in {place}, so they need not be given again.")
    others = [note for note in source.notes if note not in source.table_notes]
    return replace(source, table=table, notes=tuple(dict.fromkeys([*others, *notes])), table_notes=tuple(notes))


def settings_places(source: Source, family: Sequence[Path]) -> list[Path]:
    """Where a table's settings may be. The first that exists counts, and a new one goes in the last.

    A lone table has a file of its own, since its folder may hold others that have nothing to do with it.
    """
    first = family[0]
    own, shared = first.with_name(f"{first.name}.{NAME}"), first.with_name(NAME)
    if len(family) > 1 or names.split_name(first.name) in names.USUAL:
        return [own, shared] if len(family) == 1 else [shared]
    is_only_split = source.is_whole or (shared.exists() and split_search.splits_at(first.parent).files == [first])
    return [own, shared, own] if is_only_split else [own]


def can_replace(file: Path) -> bool:
    """A save follows a symlink, and puts a new file where it leads."""
    return os.access(file, os.W_OK) and _takes_files(file.resolve().parent)


def with_new_files(source: Source) -> Source:
    """The source with any split that has appeared in its folder since."""
    if not source.is_whole or source.copy_of:
        return source
    with contextlib.suppress(KevuiError, OSError):
        found = tuple(
            file for file in split_search.splits_at(source.folder).files if copies.kind_of(file) in names.IN_PLACE
        )
        return with_table(replace(source, files=found)) if set(found) - set(source.files) else source
    return source


def absolute(given: str) -> str:
    """A name for the same source that does not depend on the working folder."""
    path = Path(given).expanduser()
    return str(path.absolute()) if path.exists() else given


def _with_old_work(source: Source, home: Path) -> Source:
    notes = migration.carry(home, source.files, source.table, is_whole=source.is_whole)
    return replace(source, notes=(*source.notes, *notes))


def _from_disk(path: Path, read_only: bool) -> Source:
    is_upload = path.is_dir() and copies.is_upload(path)
    found, passed_over = (
        (split_search.among_uploads(path, copies.is_copy), ()) if is_upload else split_search.splits_at(path)
    )
    folder, kind = found[0].parent.resolve(), copies.kind_of(found[0])
    kind = "rows" if kind in names.IN_PLACE else kind
    files = copies.named([folder / file.name for file in found])
    source = Source(folder.name, folder, tuple(files.values()), notes=passed_over, is_whole=path.is_dir())
    is_demo = folder == assets_folder() / DEMO
    copy = data_folder() / (DEMO if is_demo else f"copies/{folder.name}-{digest(str(folder), kind)[:8]}")
    if kind != "rows":
        return _working_copy(source, files, copy, "Parquet is opened as JSONL")
    if copies.is_upload(folder):
        note = f"This is an upload, so corrections go to a working copy in {folder}."
        notes = copies.follow({name: file for name, file in files.items() if name != file.name}, folder)
        return replace(source, files=tuple(folder / name for name in files), copy_of="an upload", notes=(note, *notes))
    if not is_demo and _takes_files(folder) and any(map(can_replace, source.files)):
        stranded = (f"Corrections made while this was read-only are in the working copy {copy}.",)
        return replace(source, notes=(*source.notes, *(stranded if copy.exists() else ())))
    if read_only and not copy.exists():
        return replace(source, is_writable=False)
    beside = {f".kevui/journal/source-{journal.name}": journal for journal in folder.glob(".kevui/journal/*.jsonl")}
    copies.follow(beside | {file.name: file for file in folder.glob(manifest.NAME)}, copy)
    return _working_copy(source, files, copy, "The demo ships with kevui" if is_demo else f"{path} cannot be written")


def _from_hub(given: str, progress: Progress | None) -> Source:
    address = dataset_files.HubAddress.parse(given)
    home = data_folder() / "hub" / quote(address.repo.replace("/", "--"), safe="@")
    try:
        repo = downloading.open_repo(address.repo, "dataset")
        config, splits = dataset_files.choose(repo, address.part)
        wanted = dataset_files.copy_names(splits)
        beside = {str(Path(file).with_name(manifest.NAME).as_posix()) for file in wanted.values()} & set(repo.files)
        folder = repo.fetch([*wanted.values(), *beside], progress)
    except downloading.Unavailable as error:
        earlier = [home / quote(address.part, safe="")] if address.part else list(home.glob("*"))
        if len(earlier) != 1 or not earlier[0].is_dir():
            raise
        note = f"{given} cannot be fetched: {error.cause}. This is its working copy in {earlier[0]}."
        return Source(address.id, earlier[0], tuple(split_search.splits_at(earlier[0]).files), given, (note,))
    copy = home / quote(config, safe="")
    for file in sorted(beside)[:1]:
        copies.follow({manifest.NAME: folder / file}, copy)
    source = Source(address.id if config == dataset_files.DEFAULT else f"{address.id}/{config}", folder, ())
    files = {name: folder / wanted[name] for name in sorted(wanted, key=names.rank)}
    source = replace(_working_copy(source, files, copy, "A Hub dataset is not written to"), copy_of=given)
    if address.part in ("", config) and (
        gone := [f.name for f in split_search.splits_at(copy).files if f.name not in files]
    ):
        return replace(
            source, notes=(*source.notes, f"The Hub no longer has {', '.join(gone)}. Its copy is kept there.")
        )
    return source


def _working_copy(source: Source, files: Mapping[str, Path], copy: Path, why: str) -> Source:
    copies.follow({file.name: file for file in source.folder.glob(f"*{NAME}")}, copy)
    notes = (*source.notes, f"{why}, so corrections go to a working copy in {copy}.", *copies.follow(files, copy))
    return replace(
        source, folder=copy, files=tuple(copy / name for name in files), copy_of=str(source.folder), notes=notes
    )


def _takes_files(folder: Path) -> bool:
    """The mode counts as well, so that root leaves nothing in a read-only folder either."""
    return os.access(folder, os.W_OK) and bool(folder.stat().st_mode & (stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH))
