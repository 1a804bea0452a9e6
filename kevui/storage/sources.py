"""From what a user names to the split files that kevui works on."""

import hashlib
import json
import os
import re
import shutil
import stat
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from kevui.decision import digest
from kevui.errors import KevuiError, first_line
from kevui.storage import durable
from kevui.storage.durable import Stamp
from kevui.storage.folders import assets_folder, data_folder

DEMO = "demo"

_SUFFIX = re.compile(r"\.(jsonl|ndjson|json)(\.gz)?$|\.gz$", re.IGNORECASE)
_SHARD = re.compile(r"[-_.]\d+-of-\d+(-[0-9a-f]+)?$|(?<=train|.test|ation)[-_.]\d+$|(?<=val|dev)[-_.]\d+$")
_ALIASES = {"val": "validation", "valid": "validation", "dev": "validation"}
_UPLOADS = "uploads"
_USUAL = ("train", "validation", "test")


@dataclass(frozen=True)
class Source:
    """Split files that share a folder, and so a journal."""

    name: str
    folder: Path
    files: tuple[Path, ...]
    copy_of: str | None = None
    """What this is a working copy of."""
    notes: tuple[str, ...] = ()
    """What the user should be told about where the files are."""
    is_writable: bool = True


def split_name(name: str) -> str:
    """The split that a file's name, or a user's word, stands for."""
    stem = _SUFFIX.sub("", name)
    usual = _SHARD.sub("", stem.lower())
    usual = _ALIASES.get(usual, usual)
    return usual if usual in _USUAL else _SHARD.sub("", stem)


def locate(given: str | os.PathLike[str], *, read_only: bool = False) -> Source:
    """Find the splits. What cannot be written gets a working copy, unless it will only be read."""
    path = Path(given).expanduser().absolute()
    demo = assets_folder() / DEMO
    if os.fspath(given) == DEMO and not path.exists():
        path = demo
    try:
        files = _split_files(path)
        folder = files[0].parent.resolve()
        source = Source(folder.name, folder, tuple(folder / file.name for file in files))
        copy = data_folder() / (DEMO if folder == demo else f"copies/{folder.name}-{digest(str(folder))[:8]}")
        targets = [file.resolve() for file in files]  # A save follows a symlink.
        if is_upload(folder):
            note = f"This is an upload, so corrections go to a working copy in {folder}."
            return replace(source, copy_of="an upload", notes=(note,))
        if folder != demo and all(map(_is_writable, {folder, *targets, *(file.parent for file in targets)})):
            stranded = (f"Corrections made while this was read-only are in the working copy {copy}.",)
            return Source(source.name, folder, source.files, notes=stranded if copy.exists() else ())
        if read_only and not copy.exists():
            return replace(source, is_writable=False)
        return _working_copy(source, copy)
    except OSError as error:
        raise KevuiError(f"Cannot open {error.filename or path}: {first_line(error)}.") from None


def absolute(given: str) -> str:
    """A name for the same source that does not depend on the working folder."""
    path = Path(given).expanduser()
    return str(path.absolute()) if path.exists() else given


def keep_upload(files: Sequence[Path]) -> Path:
    """Uploading the same files again finds the same working copy, with its corrections."""
    hashes = {}
    for file in files:
        with file.open("rb") as content:
            hashes[file.name] = hashlib.file_digest(content, "sha256").hexdigest()
    folder = data_folder() / _UPLOADS / digest(sorted(hashes.items())) / "upload"
    for file in files:
        if not (folder / file.name).exists():
            with file.open("rb") as content, durable.replacing(folder / file.name) as copy:
                shutil.copyfileobj(content, copy)
    return folder / files[0].name if len(files) == 1 else folder


def is_upload(path: Path) -> bool:
    return path.resolve().is_relative_to((data_folder() / _UPLOADS).resolve())


def _split_files(path: Path) -> list[Path]:
    if path.is_file():
        return [path]
    if not path.is_dir():
        raise KevuiError(f"There is no file or folder {path}. Name a split file, or a folder of them.")
    files = [file for file in sorted(path.iterdir()) if _is_split_file(file)]
    if not files:
        raise KevuiError(f"{path} has no split files, such as train.jsonl. Name the file, or its own folder.")
    rank = {name: place for place, name in enumerate(_USUAL)}
    return sorted(files, key=lambda file: rank.get(split_name(file.name), len(rank)))


def _is_split_file(file: Path) -> bool:
    suffix = _SUFFIX.search(file.name)
    if suffix is None or file.name.startswith(".") or not file.is_file():
        return False
    if split_name(file.name) in _USUAL or (suffix[1] or "").lower() in ("jsonl", "ndjson"):
        return True
    with file.open("rb") as content:  # Manifests and settings are `.json` too.
        return re.search(rb'"(questions|question|qdef)"\s*:', head := content.read(2**16)) is not None and (
            re.search(rb'"(state|state_text|options)"\s*:', head) is not None
        )


def _is_writable(path: Path) -> bool:
    """The mode counts as well, so that root respects a read-only file too."""
    return os.access(path, os.W_OK) and bool(path.stat().st_mode & (stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH))


def _working_copy(source: Source, copy: Path) -> Source:
    notes = [f"{source.name} cannot be written, so corrections go to a working copy in {copy}."]
    for file in source.files:
        if not _follow(file, copy / file.name):
            notes.append(f"{file} has changed, but its working copy has saved changes and stays as it is.")
    for journal in source.folder.glob(".kevui/journal/*.jsonl"):
        _follow(journal, copy / ".kevui" / "journal" / f"source-{journal.name}")
    files = tuple(copy / file.name for file in source.files)
    return Source(source.name, copy, files, str(source.folder), tuple(notes))


def _follow(original: Path, copy: Path) -> bool:
    """Keep a copy up to date until it is itself changed. False if both have changed."""
    record = copy.parent / ".kevui" / "copied" / f"{copy.name}.json"
    if copy.exists():
        was_original, was_copy = json.loads(record.read_bytes()) if record.exists() else (None, None)
        if _version(original) == was_original:
            return True
        if _version(copy) != was_copy:
            return False
    version = _version(original)
    with original.open("rb") as content, durable.replacing(copy) as file:
        shutil.copyfileobj(content, file)
    with durable.replacing(record) as file:
        file.write(json.dumps([version, _version(copy)]).encode())
    return True


def _version(path: Path) -> list[int]:
    stamp = Stamp.of(path)
    return [stamp.size, stamp.modified]
