"""From what a user names to the split files that kevui works on."""

import contextlib
import os
import re
import shutil
import stat
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from urllib.parse import quote

from kevui.decision import digest
from kevui.errors import KevuiError, first_line
from kevui.process.progress import Progress
from kevui.storage import copies, migration, split_search
from kevui.storage.copies import Original
from kevui.storage.files import manifest, names
from kevui.storage.folders import assets_folder, data_folder
from kevui.storage.hub import dataset_files, downloading
from kevui.storage.tables import class_labels, class_questions
from kevui.storage.tables.settings import NAME, TableSettings
from kevui.storage.tables.table import ColumnsNeeded, Table, table_of

DEMO = "demo"

_WHY_COPIED = {
    "parquet": "Parquet is opened as JSONL",
    "workbook": "A workbook's sheets are opened as CSV",
    "text": "A text file has no place for labels",
}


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
    originals: Mapping[str, Original] = field(default_factory=dict, compare=False)
    """By the name of each working copy, with those of a table's other splits."""
    home: Path | None = None
    """The folder of the originals, if what is chosen for a table can be kept there."""
    hub_settings: Path | None = None
    """A Hub dataset's own file of settings, which the working copy's may have moved on from."""

    def origin_of(self, name: str) -> Path | None:
        """The user's own file, if a working copy's lines are numbered as its rows are."""
        original = self.originals.get(name)
        is_numbered_alike = original and names.kind(original.path.name) in ("parquet", "workbook")
        return original.path if original and is_numbered_alike and not self.is_from_hub else None

    @property
    def is_from_hub(self) -> bool:
        return (self.copy_of or "").startswith(dataset_files.PREFIX)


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
    found = [folder / "given" / files[0].name] if len(files) == 1 else split_search.among_uploads(folder / "given")
    for file in found:
        copies.check_size(file, most_bytes)
    named = copies.named(found)
    copies.follow({file.name: file for file in (folder / "given").glob(f"*{NAME}")}, folder)
    notes, paths = tuple(copies.follow(named, folder)), tuple(folder / name for name in named)
    return with_table(Source("upload", folder, paths, "an upload", notes, originals=named), chosen)


def with_table(source: Source, chosen: TableSettings | None = None) -> Source:
    """The source with its tables' columns and questions: those `chosen` now, else those kept, else the evident ones."""
    family = _family(source)
    places = settings_places(source, family)
    kept = next((TableSettings.read(place) for place in places if place.exists()), TableSettings())
    present = [file for file in family if file.exists()]
    settings = class_questions.listed(
        (chosen or TableSettings()).over(kept), {its: copies.classes_of(its) for its in present}
    )
    try:
        table, notes = table_of(present, settings)
    except KevuiError as error:
        if not chosen and (rest := _without_unclear_tables(source, settings)):
            return with_table(rest) if any(map(split_search.is_table, rest.files)) else rest
        needed = type(error)(_about_originals(str(error), source), *error.args[1:])
        if not isinstance(needed, ColumnsNeeded):
            raise needed from None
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
    notes = [_about_originals(note, source) for note in notes]
    others = [note for note in source.notes if note not in source.table_notes]
    return replace(source, table=table, notes=tuple(dict.fromkeys([*others, *notes])), table_notes=tuple(notes))


def settings_places(source: Source, family: Sequence[Path]) -> list[Path]:
    """Where a table's settings may be. The first that exists counts, and a new one goes in the last.

    A lone table has a file of its own, since its folder may hold others that have nothing to do with it.
    """
    folder = source.home or family[0].parent
    given = [its.path for its in source.originals.values()] or family
    first, *others = dict.fromkeys(given)
    own, shared = folder / f"{first.name}.{NAME}", folder / NAME
    if source.is_from_hub:
        return [shared]
    if others:  # A lone table keeps its settings when it is split.
        return [shared, *(folder / f"{its.name}.{NAME}" for its in (first, *others)), shared]
    if names.is_usual(first.name):
        return [own, shared]
    is_only_split = source.is_whole or (shared.exists() and _is_only_split(first))
    return [own, shared, own] if is_only_split else [own]


def kept_settings(source: Source) -> Path | None:
    """The file that has what was chosen for a table."""
    return next((place for place in settings_places(source, _family(source)) if place.exists()), None)


def settings_place(source: Source) -> Path:
    """The same, or else where one would go."""
    return kept_settings(source) or settings_places(source, _family(source))[-1]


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
        grown = with_table(replace(source, files=found)) if set(found) - set(source.files) else source
        return grown if set(grown.files) - set(source.files) else source  # The new file may have been passed over.
    return source


def absolute(given: str) -> str:
    """A name for the same source that does not depend on the working folder."""
    path = Path(given).expanduser()
    return str(path.absolute()) if path.exists() else given


def _family(source: Source) -> list[Path]:
    """The files that share their questions with the open ones."""
    if source.originals:
        return [source.files[0].with_name(name) for name in source.originals]
    return list(source.files) if source.is_whole or source.copy_of else split_search.family_of(source.files[0])


def _without_unclear_tables(source: Source, settings: TableSettings) -> Source | None:
    """Rows that hold their own questions open, whatever lies beside them. None if there is nothing to pass over."""
    cases = [file for file in source.files if split_search.holds_questions(file)]
    if cases and len(cases) == len(source.files):
        return replace(source, table=None)
    unclear = [file for file in source.files if cases and not settings.text and _needs_columns(file, settings)]
    if not unclear:
        return None
    why = "is not opened, because it does not show which columns hold its text and labels. Open it alone."
    notes = (*source.notes, *(_about_originals(f"{file.name} {why}", source) for file in unclear))
    files = tuple(file for file in source.files if file not in unclear)
    originals = {name: its for name, its in source.originals.items() if all(name != file.name for file in unclear)}
    return replace(source, files=files, notes=tuple(dict.fromkeys(notes)), originals=originals, table=None)


def _needs_columns(file: Path, settings: TableSettings) -> bool:
    try:
        table_of([file], settings)
    except KevuiError as error:
        return isinstance(error, ColumnsNeeded)
    return False


def _is_only_split(file: Path) -> bool:
    with contextlib.suppress(KevuiError):
        return split_search.splits_at(file.parent).files == [file]
    return False


def _about_originals(message: str, source: Source) -> str:
    """With the user's own files named in place of their working copies."""
    for name, original in source.originals.items():
        if origin := source.origin_of(name):
            sheet = f" (sheet `{original.sheet}`)" if original.sheet else ""
            message = message.replace(str(source.files[0].with_name(name)), f"{origin}{sheet}")
            message = re.sub(rf"(?<![\w./-]){re.escape(name)}", (origin.name + sheet).replace("\\", r"\\"), message)
    return message


def _with_old_work(source: Source, home: Path) -> Source:
    if any(names.kind(its.path.name) in ("workbook", "text") for its in source.originals.values()):
        return source  # Their copies are CSVs, but not the user's own.
    notes = migration.carry(home, source.files, source.table, is_whole=source.is_whole)
    return replace(source, notes=(*source.notes, *notes))


def _from_disk(path: Path, read_only: bool) -> Source:
    is_upload = path.is_dir() and copies.is_upload(path)
    found, passed_over = (split_search.among_uploads(path), ()) if is_upload else split_search.splits_at(path)
    folder, kind = found[0].parent.resolve(), copies.kind_of(found[0])
    kind = "rows" if kind in names.IN_PLACE else kind
    paths = tuple(folder / file.name for file in found)
    source = Source(folder.name, folder, paths, notes=passed_over, is_whole=path.is_dir())
    is_demo = folder == assets_folder() / DEMO
    copy = data_folder() / (DEMO if is_demo else f"copies/{folder.name}-{digest(str(folder), kind)[:8]}")
    if kind != "rows":
        home = folder if _takes_files(folder) else None
        source = _working_copy(replace(source, home=home), _originals(source), copy, _WHY_COPIED[kind])
        return replace(source, copy_of="an upload") if copies.is_upload(folder) else source
    if copies.is_upload(folder):
        files, note = copies.named(paths), f"This is an upload, so corrections go to a working copy in {folder}."
        notes = (note, *copies.follow({name: its for name, its in files.items() if name != its.path.name}, folder))
        paths = tuple(folder / name for name in files)
        return replace(source, files=paths, copy_of="an upload", notes=notes, originals=files)
    if any(copies.kind_of(file) not in names.IN_PLACE for file in paths):
        raise KevuiError(f"A file in {folder} is Parquet or a workbook, though its name does not say so. Rename it.")
    if not is_demo and _takes_files(folder) and any(map(can_replace, source.files)):
        stranded = (f"Corrections made while this was read-only are in the working copy {copy}.",)
        return replace(source, notes=(*source.notes, *(stranded if copy.exists() else ())))
    if read_only and not copy.exists():
        return replace(source, is_writable=False)
    beside = {f".kevui/journal/source-{journal.name}": journal for journal in folder.glob(".kevui/journal/*.jsonl")}
    copies.follow(beside | {file.name: file for file in folder.glob(manifest.NAME)}, copy)
    why = "The demo ships with kevui" if is_demo else f"{path} cannot be written"
    return _working_copy(source, _originals(source), copy, why)


def _originals(source: Source) -> dict[str, Original]:
    """A table that is opened alone needs copies of its other splits too, for their labels."""
    is_lone_table = not source.is_whole and split_search.is_table(source.files[0])
    return copies.named(split_search.family_of(source.files[0]) if is_lone_table else source.files)


def _from_hub(given: str, progress: Progress | None) -> Source:
    address = dataset_files.HubAddress.parse(given)
    home = data_folder() / "hub" / quote(address.repo.replace("/", "--"), safe="@")
    try:
        repo = downloading.open_repo(address.repo, "dataset")
        config, splits = dataset_files.choose(repo, address.part)
        wanted = dataset_files.copy_names(splits)
        manifests = {str(Path(file).with_name(manifest.NAME).as_posix()) for file in wanted.values()} & set(repo.files)
        beside = {manifest.NAME: min(manifests, default=""), NAME: dataset_files.settings_path(repo, address.part)}
        beside = {name: path for name, path in beside.items() if path in repo.files}
        card = class_labels.in_card(dataset_files.features_of(repo, config))
        folder = repo.fetch([*wanted.values(), *beside.values()], progress)
    except downloading.Unavailable as error:
        earlier = [home / quote(address.part, safe="")] if address.part else list(home.glob("*"))
        if len(earlier) != 1 or not earlier[0].is_dir() or not (found := _hub_copies(earlier[0])):
            raise
        note = f"{given} cannot be fetched: {error.cause}. This is its working copy in {earlier[0]}."
        return Source(address.id, earlier[0], tuple(found), given, (note,))
    copy = home / quote(config, safe="")
    told = tuple(copies.follow({name: folder / path for name, path in beside.items()}, copy))
    files = {name: Original(folder / wanted[name], card=card) for name in sorted(wanted, key=names.rank)}
    notes: tuple[str, ...] = (f"A Hub dataset is not written to, so corrections go to a working copy in {copy}.",)
    notes += (*(note for note in told if NAME in note), *copies.follow(files, copy))
    if address.part in ("", config) and (gone := [f.name for f in _hub_copies(copy) if f.name not in files]):
        notes += (f"The Hub no longer has {', '.join(gone)}. Its copy is kept there.",)
    name = address.id if config == dataset_files.DEFAULT else f"{address.id}/{config}"
    paths, settings = tuple(copy / its for its in files), folder / beside[NAME] if NAME in beside else None
    return Source(name, copy, paths, given, notes, originals=files, hub_settings=settings)


def _hub_copies(folder: Path) -> list[Path]:
    """Beside a CSV there may be the JSONL that an earlier kevui made of it, whose work has been carried over."""
    found = [file for file in folder.iterdir() if dataset_files.is_data(file.name) and file.is_file()]
    csvs = {names.stem(file.name) for file in found if names.kind(file.name) == "csv"}
    current = (file for file in found if names.kind(file.name) == "csv" or names.stem(file.name) not in csvs)
    return sorted(current, key=lambda file: names.rank(file.name))


def _working_copy(source: Source, originals: Mapping[str, Original], copy: Path, why: str) -> Source:
    if source.home is None:
        copies.follow({file.name: file for file in source.folder.glob(f"*{NAME}")}, copy)
    notes = (*source.notes, f"{why}, so corrections go to a working copy in {copy}.", *copies.follow(originals, copy))
    files = tuple(copy / name for name, original in originals.items() if original.path in source.files)
    return replace(source, folder=copy, files=files, copy_of=str(source.folder), notes=notes, originals=originals)


def _takes_files(folder: Path) -> bool:
    """The mode counts as well, so that root leaves nothing in a read-only folder either."""
    return os.access(folder, os.W_OK) and bool(folder.stat().st_mode & (stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH))
