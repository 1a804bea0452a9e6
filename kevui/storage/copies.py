"""Working copies, in the user's data folder, of what cannot be corrected where it lies."""

import contextlib
import hashlib
import json
import shutil
from collections.abc import Callable, Generator, Iterable, Mapping, Sequence
from pathlib import Path

from kevui.decision import digest
from kevui.storage import durable, jsontext
from kevui.storage.durable import Stamp
from kevui.storage.files import names
from kevui.storage.folders import data_folder
from kevui.storage.tables import parquet

_READERS = {"parquet": parquet.read}


def kind_of(file: Path) -> names.Kind:
    with file.open("rb") as content:
        return "parquet" if content.read(4) == b"PAR1" else names.kind(file.name) or "rows"


def name_for(file: Path) -> str:
    return file.name if kind_of(file) in names.IN_PLACE else f"{names.stem(file.name)}.jsonl"


def named(files: Sequence[Path]) -> dict[str, Path]:
    """Each file under the name of its copy. Beside `test.jsonl`, that of `test.parquet` is `test.parquet.jsonl`."""
    found = {file.name: file for file in files if kind_of(file) in names.IN_PLACE}
    for file in files:
        if file not in found.values():
            found[f"{file.name}.jsonl" if name_for(file) in found else name_for(file)] = file
    return {name: found[name] for name in sorted(found, key=names.rank)}


def is_copy(file: Path) -> bool:
    return _record_of(file).exists()


def follow(originals: Mapping[str, Path], folder: Path) -> list[str]:
    """Keep each named copy up to date until it is itself changed. Returns what the user should be told."""
    (folder / ".kevui" / "locks").mkdir(parents=True, exist_ok=True)
    with durable.locked(folder / ".kevui" / "locks" / "save.lock", "copying or saving this dataset", patience=600):
        return [note for name, original in originals.items() for note in _follow(original, folder / name)]


def keep_upload(files: Sequence[Path]) -> Path:
    """Uploading the same files again finds the same working copy, with its corrections."""
    hashes = {}
    for file in files:
        with file.open("rb") as content:
            hashes[file.name] = hashlib.file_digest(content, "sha256").hexdigest()
    folder = data_folder() / "uploads" / digest(sorted(hashes.items())) / "upload"
    for file in files:
        if not (folder / file.name).exists():
            with file.open("rb") as content, durable.replacing(folder / file.name) as copy:
                shutil.copyfileobj(content, copy)
    return folder / files[0].name if len(files) == 1 else folder


def is_upload(path: Path) -> bool:
    return path.resolve().is_relative_to((data_folder() / "uploads").resolve())


def _follow(original: Path, copy: Path) -> list[str]:
    record = _record_of(copy)
    was_original, was_copy, notes = None, None, []
    with contextlib.suppress(FileNotFoundError, ValueError):
        was_original, was_copy, notes = json.loads(record.read_bytes())
    version = _version(original)
    if copy.exists() and version == was_original:
        return notes
    new_notes: list[str] = []
    with contextlib.closing(_content(original, new_notes.append)) as content:
        if not copy.exists() or _version(copy) == was_copy:
            with durable.replacing(copy) as file:
                file.writelines(content)
        elif not _holds(copy, content):  # It does once its saved changes have reached the original, as by a push.
            stale = f"{original.name} has changed, but its working copy has saved changes and stays as it is."
            return [*notes, f"{stale} To take the new version, move {copy} away."]
    with durable.replacing(record) as file:
        file.write(json.dumps([version, _version(copy), new_notes]).encode())
    return new_notes


def _record_of(copy: Path) -> Path:
    return copy.parent / ".kevui" / "copied" / f"{copy.name}.json"


def _content(original: Path, note: Callable[[str], None]) -> Generator[bytes, None, None]:
    """What a fresh copy would hold, in pieces."""
    if read := _READERS.get(kind_of(original)):
        yield from (jsontext.dumps(row).encode() + b"\n" for row in read(original, note))
    else:
        with original.open("rb") as file:
            yield from iter(lambda: file.read(2**20), b"")


def _holds(copy: Path, content: Iterable[bytes]) -> bool:
    with copy.open("rb") as file:
        return all(file.read(len(piece)) == piece for piece in content) and not file.read(1)


def _version(path: Path) -> list[int]:
    stamp = Stamp.settled(path)
    return [stamp.size, stamp.modified]
