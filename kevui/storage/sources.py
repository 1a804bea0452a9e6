"""From what a user names to the split files that kevui works on."""

import contextlib
import os
import re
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
from kevui.storage import copies
from kevui.storage.files import manifest, names
from kevui.storage.files.packing import Packing
from kevui.storage.folders import assets_folder, data_folder
from kevui.storage.hub import dataset_files, downloading
from kevui.storage.tables import parquet

DEMO = "demo"

_CASE_FIELDS = re.compile(rb'"(questions|qdef|state_text|options)"\s*:\s*["{[]')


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


def locate(given: str | os.PathLike[str], *, read_only: bool = False, progress: Progress | None = None) -> Source:
    """Find the splits. What cannot be written gets a working copy, unless it will only be read."""
    path = Path(given).expanduser().absolute()
    try:
        if os.fspath(given).startswith("hf://"):
            return _from_hub(os.fspath(given), progress)
        return _from_disk(assets_folder() / DEMO if os.fspath(given) == DEMO and not path.exists() else path, read_only)
    except OSError as error:
        raise KevuiError(f"Cannot open {error.filename or path}: {first_line(error)}.") from None


def in_sandbox(files: Sequence[Path], folder: Path, most_bytes: int) -> Source:
    """Uploaded files, unpacked into a folder of their own. What would grow past `most_bytes` there is refused."""
    (folder / "given").mkdir(parents=True)
    for file in files:
        shutil.copyfile(file, folder / "given" / file.name)
    found = [folder / "given" / files[0].name] if len(files) == 1 else _uploaded_files(folder / "given")
    for file in found:
        is_parquet = copies.kind_of(file) == "parquet"
        sizes = [parquet.unpacked_size(file)] if is_parquet else accumulate(map(len, Packing.of(file).unpack(file)))
        if any(size > most_bytes for size in sizes):
            raise KevuiError(
                f"{file.name} unpacks to over {most_bytes // 10**6} MB. Upload a part, or run kevui yourself."
            )
    named = copies.named(found)
    notes = tuple(copies.follow(named, folder))
    return Source("upload", folder, tuple(folder / name for name in named), "an upload", notes)


def can_replace(file: Path) -> bool:
    """A save follows a symlink, and puts a new file where it leads."""
    return os.access(file, os.W_OK) and _takes_files(file.resolve().parent)


def with_new_files(source: Source) -> Source:
    """The source with any split that has appeared in its folder since."""
    if not source.is_whole or source.copy_of:
        return source
    with contextlib.suppress(KevuiError, OSError):
        found = tuple(file for file in _split_files(source.folder) if copies.kind_of(file) == "rows")
        return replace(source, files=found) if set(found) - set(source.files) else source
    return source


def absolute(given: str) -> str:
    """A name for the same source that does not depend on the working folder."""
    path = Path(given).expanduser()
    return str(path.absolute()) if path.exists() else given


def _from_disk(path: Path, read_only: bool) -> Source:
    found = _uploaded_files(path) if path.is_dir() and copies.is_upload(path) else _split_files(path)
    folder, kind = found[0].parent.resolve(), copies.kind_of(found[0])
    files = copies.named([folder / file.name for file in found])
    source = Source(folder.name, folder, tuple(files.values()), is_whole=path.is_dir())
    is_demo = folder == assets_folder() / DEMO
    copy = data_folder() / (DEMO if is_demo else f"copies/{folder.name}-{digest(str(folder), kind)[:8]}")
    if kind != "rows":
        return _working_copy(source, files, copy, f"{'Parquet' if kind == 'parquet' else 'CSV'} is opened as JSONL")
    if copies.is_upload(folder):
        note = f"This is an upload, so corrections go to a working copy in {folder}."
        notes = copies.follow({name: file for name, file in files.items() if name != file.name}, folder)
        return replace(source, files=tuple(folder / name for name in files), copy_of="an upload", notes=(note, *notes))
    if not is_demo and _takes_files(folder) and any(map(can_replace, source.files)):
        stranded = (f"Corrections made while this was read-only are in the working copy {copy}.",)
        return replace(source, notes=stranded if copy.exists() else ())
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
        return Source(address.id, earlier[0], tuple(_split_files(earlier[0])), given, (note,))
    copy = home / quote(config, safe="")
    for file in sorted(beside)[:1]:
        copies.follow({manifest.NAME: folder / file}, copy)
    source = Source(address.id if config == dataset_files.DEFAULT else f"{address.id}/{config}", folder, ())
    files = {name: folder / wanted[name] for name in sorted(wanted, key=names.rank)}
    source = replace(_working_copy(source, files, copy, "A Hub dataset is not written to"), copy_of=given)
    if address.part in ("", config) and (gone := [f.name for f in _split_files(copy) if f.name not in files]):
        return replace(
            source, notes=(*source.notes, f"The Hub no longer has {', '.join(gone)}. Its copy is kept there.")
        )
    return source


def _working_copy(source: Source, files: Mapping[str, Path], copy: Path, why: str) -> Source:
    notes = (f"{why}, so corrections go to a working copy in {copy}.", *copies.follow(files, copy))
    return replace(
        source, folder=copy, files=tuple(copy / name for name in files), copy_of=str(source.folder), notes=notes
    )


def _split_files(path: Path) -> list[Path]:
    if path.is_file():
        return [path]
    if not path.is_dir():
        raise KevuiError(f"There is no file or folder {path}. Name a split file, or a folder of them.")
    files = sorted(
        (f for f in path.iterdir() if f.is_file() and f.name != manifest.NAME), key=lambda f: names.rank(f.name)
    )
    for kind in names.KINDS:
        own = [file for file in files if names.kind(file.name) == kind]
        usual = [file for file in own if names.split_name(file.name) in names.USUAL]
        if kind == "rows":
            own = [file for file in own if _is_split(file)]
        if found := (usual or own) if kind == "csv" else own:
            return found
    raise KevuiError(f"{path} has no split files, such as train.jsonl. Name the file, or its own folder.")


def _uploaded_files(folder: Path) -> list[Path]:
    """Each was chosen, so every kind counts. The first file's kind decides where the corrections go."""
    files = [file for file in folder.iterdir() if file.is_file() and file.name != manifest.NAME]
    found = [
        file
        for kind in names.KINDS
        for file in sorted(files, key=lambda file: names.rank(file.name))
        if names.kind(file.name) == kind and not copies.is_copy(file) and (kind != "rows" or _is_split(file))
    ]
    if not found:
        raise KevuiError("None of these files holds cases. Upload splits as JSONL, JSON, Parquet or CSV.")
    return found


def _is_split(file: Path) -> bool:
    return names.split_name(file.name) in names.USUAL or _holds_cases(file)


def _holds_cases(file: Path) -> bool:
    """Predictions, settings and logs lie beside splits, and are JSON too."""
    with contextlib.suppress(KevuiError):
        head = next(Packing.of(file).unpack(file), b"")
        return _CASE_FIELDS.search(head) is not None or (len(head) > 2**19 and b"\n" not in head)
    return True  # Opening it will say how it is damaged.


def _takes_files(folder: Path) -> bool:
    """The mode counts as well, so that root leaves nothing in a read-only folder either."""
    return os.access(folder, os.W_OK) and bool(folder.stat().st_mode & (stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH))
