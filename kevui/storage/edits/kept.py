"""What a saved edit has replaced, so that an undo can bring back every byte. `docs/storage.md` describes the files."""

import gzip
import json
import zlib
from pathlib import Path

import msgspec

from kevui.errors import KevuiError
from kevui.storage import durable
from kevui.storage.files.delimited import Dialect
from kevui.storage.gold_text import RawGold
from kevui.storage.journal.edits import Rewording, RowName

VERSION = 1

Row = tuple[RowName, int]
"""A case as the edit left it, and which of its rows."""


class Before(msgspec.Struct, frozen=True):
    """What an edit replaced in a row. Rows that ask the same and have the same gold share one."""

    raws: tuple[RawGold, ...]
    """In a CSV, each text is a cell's bytes."""
    questions: tuple[tuple[Rewording, dict[str, float] | None], ...] = ()
    """Each with the gold that the edit left."""


class Piece(msgspec.Struct, array_like=True):
    lead: str
    """What separated it from the row before."""
    data: str
    moved_to: Row | None = None


class Cut(msgspec.Struct):
    """Rows that stood together, and were taken out."""

    after: Row | None
    """The last row before them that stayed."""
    gap: str
    """What lies between that row, or the start of the rows, and the cut."""
    pieces: list[Piece]
    tail: str


class KeptFile(msgspec.Struct, omit_defaults=True):
    befores: list[Before] = []
    changed: list[tuple[Row, int]] = []
    """Each with its place among the `befores`."""
    cuts: list[Cut] = []
    added: list[Row] = []
    is_new: bool = False
    is_emptied: bool = False
    shows_cuts: bool = False
    """Whether the cases that left can be seen to be gone. They cannot if others have taken their names."""
    dialect: Dialect | None = None


class KeptSettings(msgspec.Struct):
    old: str | None
    new: str
    written: tuple[str, str]
    """The questions before and after."""


class Kept(msgspec.Struct):
    """Bytes are given as text, one character to a byte."""

    version: int = VERSION
    files: dict[str, KeptFile] = {}
    settings: KeptSettings | None = None
    has_states: bool = False

    def write(self, path: Path) -> None:
        with durable.replacing(path) as file:
            file.write(gzip.compress(json.dumps(msgspec.to_builtins(self)).encode(), 3, mtime=0))

    @classmethod
    def read(cls, path: Path) -> "Kept":
        try:
            values = json.loads(gzip.decompress(path.read_bytes()))
            if values["version"] > VERSION:
                raise KevuiError(f"{path} has version {values['version']}, and this kevui reads {VERSION}. Upgrade it.")
            return msgspec.convert(values, cls)
        except (OSError, EOFError, zlib.error, ValueError, KeyError, TypeError):
            raise KevuiError(
                f"{path} is damaged, so its edit cannot be undone. Restore it, or redo the edit."
            ) from None


def as_text(data: bytes) -> str:
    return data.decode("latin-1")


def as_bytes(text: str) -> bytes:
    return text.encode("latin-1")


def place_for(dataset_folder: Path, save: str, *, has_states: bool) -> Path:
    """Old states may be secrets, so they lie in a folder that git passes over."""
    return folder_for(dataset_folder, has_states=has_states) / f"{save}.json.gz"


def folder_for(dataset_folder: Path, *, has_states: bool) -> Path:
    return dataset_folder / ".kevui" / ("old-text" if has_states else "old-questions")
