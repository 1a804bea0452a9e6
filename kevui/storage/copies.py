"""Working copies, in the user's data folder, of what cannot be corrected where it lies."""

import contextlib
import hashlib
import json
import shutil
from collections.abc import Callable, Generator, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from pathlib import Path

from kevui.decision import Json, digest
from kevui.errors import KevuiError
from kevui.storage import durable, jsontext
from kevui.storage.durable import Stamp
from kevui.storage.files import names
from kevui.storage.files.packing import Packing
from kevui.storage.folders import data_folder
from kevui.storage.tables import parquet, parquet_rows, text_lines, workbook, workbook_cells
from kevui.storage.tables.class_labels import Classes

_FACTS_VERSION = 1


@dataclass(frozen=True)
class Original:
    """What one working copy is made from."""

    path: Path
    sheet: str = ""
    card: Classes = field(default_factory=dict)
    """The class names that a Hub dataset's card gives. Those that Parquet itself states come first."""


def kind_of(file: Path) -> names.Kind:
    """Its first bytes count for more than its name."""
    with file.open("rb") as content:
        start = content.read(4)
    if start in (b"PAR1", workbook.ZIP, workbook.OLE):
        return "parquet" if start == b"PAR1" else "workbook"
    kind = names.kind(file.name) or "rows"
    return "rows" if kind == "text" and text_lines.is_json(file) else kind


def named(files: Sequence[Path]) -> dict[str, Original]:
    """Each file or sheet under the name of its copy. Beside `test.jsonl`, `test.parquet` has `test.parquet.jsonl`."""
    found = {file.name: Original(file) for file in files if kind_of(file) in names.IN_PLACE}
    for file in files:
        if (kind := kind_of(file)) == "workbook":
            found |= {names.of_sheet(file.name, its): Original(file, its) for its in workbook.sheets_of(file).opened}
        elif kind not in names.IN_PLACE:
            suffix = ".csv" if kind == "text" else ".jsonl"
            name = names.stem(file.name) + suffix
            found[file.name + suffix if name in found else name] = Original(file)
    return {name: found[name] for name in sorted(found, key=names.rank)}


def is_copy(file: Path) -> bool:
    return _record_of(file).exists()


def follow(originals: Mapping[str, Path | Original], folder: Path) -> list[str]:
    """Keep each named copy up to date until it is itself changed. Returns what the user should be told."""
    (folder / ".kevui" / "locks").mkdir(parents=True, exist_ok=True)
    given = {name: its if isinstance(its, Original) else Original(its) for name, its in originals.items()}
    with durable.locked(folder / ".kevui" / "locks" / "save.lock", "copying or saving this dataset", patience=600):
        notes = [note for name, original in given.items() for note in _follow(original, folder / name)]
    for book in dict.fromkeys(its.path for its in given.values() if its.sheet):
        sheets = workbook.sheets_of(book)
        current = {names.of_sheet(book.name, sheet) for sheet in sheets.opened}
        left = [its for its in folder.iterdir() if names.book_of(its.name) == book.name and its.name not in current]
        notes += sheets.notes
        notes += [
            f"The sheet of {its} is no longer opened. If it was renamed, give it its old name to see its corrections."
            for its in sorted(left)
        ]
    return notes


def classes_of(copy: Path) -> Classes:
    """The class names that came with its original. They are known even when that is out of reach."""
    return dict(_facts(copy).get("classes", {}))


def was_made_from(copy: Path, original: Original) -> bool:
    """Whether the original still holds what it did when the copy last followed it."""
    return bool(_facts(copy).get("content") == _hash(_content(original, lambda _: None)))


def check_size(file: Path, most_bytes: int) -> None:
    """Before anything is unpacked for good."""
    kind = kind_of(file)
    sizes: Iterable[int] = accumulate(map(len, Packing.of(file).unpack(file)))
    if kind in ("parquet", "workbook"):
        sizes = parquet.growing_size(file) if kind == "parquet" else workbook.growing_size(file)
    if any(size > most_bytes for size in sizes):
        raise KevuiError(f"{file.name} unpacks to over {most_bytes // 10**6} MB. Upload a part, or run kevui yourself.")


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


def _follow(original: Original, copy: Path) -> list[str]:
    record, facts = _record_of(copy), _facts(copy)
    was_original, was_copy, notes = None, None, []
    with contextlib.suppress(FileNotFoundError, ValueError):
        was_original, was_copy, notes = json.loads(record.read_bytes())
    version = _version(original.path)
    if copy.exists() and version == was_original and facts.get("card") == original.card:
        return notes
    new_notes: list[str] = []
    copy_version, is_in_step = was_copy, True
    if not copy.exists() or _version(copy) == was_copy:
        with durable.replacing(copy) as file:
            content = _hash(_content(original, new_notes.append), file.write)
    else:
        content = _hash(_content(original, new_notes.append))
        is_in_step = _holds(copy, original)  # It does once its saved changes have reached the original, as by a push.
        # A workbook's other sheets may change, and a file may be saved again as it was.
        if not is_in_step and content != facts.get("content") and (facts or version != was_original):
            stale = f"{original.path.name} has changed, but its working copy has saved changes and stays as it is."
            return [*notes, f"{stale} To take the new version, move {copy} away."]
    classes = parquet.classes_of(original.path, original.card) if kind_of(original.path) == "parquet" else original.card
    facts = {"version": _FACTS_VERSION, "content": content, "card": original.card, "classes": classes}
    with durable.replacing(_facts_of(copy)) as file:
        file.write(json.dumps(facts).encode())
    with durable.replacing(record) as file:
        file.write(json.dumps([version, _version(copy) if is_in_step else copy_version, new_notes]).encode())
    return new_notes


def _record_of(copy: Path) -> Path:
    """It has the versions of the original and of the copy when they were last the same, and the notes of then."""
    return copy.parent / ".kevui" / "copied" / f"{copy.name}.json"


def _facts_of(copy: Path) -> Path:
    return _record_of(copy).with_suffix(".facts")


def _facts(copy: Path) -> dict[str, Json]:
    with contextlib.suppress(FileNotFoundError, ValueError):
        if (facts := dict(json.loads(_facts_of(copy).read_bytes()))).get("version") == _FACTS_VERSION:
            return facts
    return {}


def _content(original: Original, note: Callable[[str], None]) -> Generator[bytes, None, None]:
    """What a fresh copy would hold, in pieces."""
    path, kind = original.path, kind_of(original.path)
    if kind == "parquet":
        yield from (jsontext.dumps(row).encode() + b"\n" for row in parquet.read(path, note, original.card))
    elif kind in ("workbook", "text"):
        yield workbook.read(path, original.sheet, note) if kind == "workbook" else text_lines.read(path, note)
    else:
        with path.open("rb") as file:
            yield from iter(lambda: file.read(2**20), b"")


def _hash(content: Iterable[bytes], write: Callable[[bytes], object] = len) -> str:
    hash = hashlib.sha256()
    for piece in content:
        hash.update(piece)
        write(piece)
    return hash.hexdigest()


def _holds(copy: Path, original: Original) -> bool:
    """A column that a save has added is spelled otherwise once it has been through Parquet or a workbook."""
    kind = kind_of(original.path)
    content = _content(original, lambda _: None)
    # The copy may have been edited by hand, into something that cannot be read.
    with contextlib.closing(content), copy.open("rb") as file, contextlib.suppress(ValueError, KevuiError):
        if kind == "workbook":
            return workbook_cells.is_same(b"".join(content), file.read())
        if kind == "parquet":
            return parquet_rows.is_same(*map(parquet_rows.rows_in, (b"".join(content), file.read())))
        return all(file.read(len(piece)) == piece for piece in content) and not file.read(1)
    return False


def _version(path: Path) -> list[int]:
    stamp = Stamp.settled(path)
    return [stamp.size, stamp.modified]
