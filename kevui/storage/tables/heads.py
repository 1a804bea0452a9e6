"""A first look at a file: whether it is a table, and if so its columns and first rows."""

import contextlib
import io
from codecs import BOM_UTF8
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from pathlib import Path

from kevui import formats
from kevui.errors import Unreadable
from kevui.formats.base import Row
from kevui.formats.table.shapes import shape_of
from kevui.formats.table.shapes.base import PLAIN, Shape
from kevui.storage.durable import Stamp
from kevui.storage.files import names
from kevui.storage.files.csv_header import HEAD, dialect_of
from kevui.storage.files.delimited import Malformed
from kevui.storage.files.packing import Packing
from kevui.storage.files.records import records
from kevui.storage.files.table_scan import csv_records

_ROWS = 200


@dataclass(frozen=True)
class Head:
    columns: tuple[str, ...]
    rows: list[Row]
    """As plain columns, whatever their shape."""
    encoding: str = "utf-8"
    shape: Shape = PLAIN
    labelled: frozenset[str] = frozenset()
    """The columns that the shape shows to be labels."""


def head_of(path: Path, wanted: Collection[str] = ()) -> Head | None:
    """None if its rows hold their own questions, or it has none. A CSV's header may spell `wanted` in any case."""
    return _head_of(path, Stamp.settled(path), tuple(wanted))


@lru_cache(maxsize=32)  # A running app looks for new splits again and again.
def _head_of(path: Path, _: Stamp, wanted: tuple[str, ...]) -> Head | None:
    content = next(Packing.of(path).unpack(path), b"")
    if len(content) >= HEAD // 4:  # It may end in the middle of a letter.
        content = content[: max(content.rfind(b"\n"), content.rfind(b"\r")) + 1] or content
    rows = list(islice(_rows(path, content, wanted), _ROWS))
    shape = shape_of(rows)
    are_broken_cases = bool(rows) and all(map(formats.has_broken_questions, rows))
    if are_broken_cases or any(_holds_questions(row, shape.of(row)) for row in rows):
        return None
    labelled = frozenset(name for row in rows for name in shape.of(row).names(row))
    rows = [shape.of(row).flat(row) for row in rows]
    columns = tuple(dict.fromkeys(name for row in rows for name in row))
    if names.kind(path.name) == "csv":
        dialect = dialect_of(path, content, wanted)
        return Head(columns or tuple(filter(None, dialect.names)), rows, dialect.encoding, shape, labelled)
    return Head(columns, rows, shape=shape, labelled=labelled) if rows else None


def is_empty(path: Path) -> bool:
    return not next(Packing.of(path).unpack(path), b"").strip(BOM_UTF8 + b"[] \t\r\n")


def all_rows(path: Path, wanted: Collection[str]) -> Iterator[Row]:
    return _rows(path, b"".join(Packing.of(path).unpack(path)), wanted)


def _holds_questions(row: Row, shape: Shape) -> bool:
    """A trainer's row may have an export's fields as metadata. An export's own `options` do not count."""
    return formats.holds_questions({name: row[name] for name in shape.fields(row) if name in row})


def _rows(path: Path, content: bytes, wanted: Collection[str]) -> Iterator[Row]:
    """Those that can be read. Indexing reports the others."""
    if names.kind(path.name) == "csv":
        with contextlib.suppress(Malformed):
            found = csv_records(io.BytesIO(content), dialect_of(path, content, wanted), [])
            yield from (record.row() for record, why_not in found if why_not is None)
        return
    for record in records(io.BytesIO(content)):
        with contextlib.suppress(Unreadable):
            yield record.row()
