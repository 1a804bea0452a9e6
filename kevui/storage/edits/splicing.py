"""Rows on their way into a draft: changed, taken out, or added in the form of another file."""

import json
import re
import tempfile
from bisect import bisect_left
from codecs import BOM_UTF8
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import chain
from pathlib import Path

from kevui.decision import as_text
from kevui.errors import KevuiError
from kevui.formats.table.cells import is_blank
from kevui.storage import jsontext
from kevui.storage.files.delimited import Dialect
from kevui.storage.files.records import Record, Span, is_spread, read_bytes
from kevui.storage.files.snapshot import Snapshot
from kevui.storage.write import whole_rows
from kevui.storage.write.csv_edits import CsvEdits


class Spool(Mapping[Span, bytes]):
    """New text for stretches of a file. An edit may change every row, so the texts wait on disk."""

    def __init__(self, folder: Path) -> None:
        self._file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
        self._places: dict[Span, tuple[int, int]] = {}
        self._size = 0

    def put(self, span: Span, data: bytes) -> None:
        self._places[span] = self._size, len(data)
        self._size += self._file.write(data)

    def close(self) -> None:
        self._file.close()

    def __getitem__(self, span: Span) -> bytes:
        start, length = self._places[span]
        self._file.seek(start)
        return self._file.read(length)

    def __iter__(self) -> Iterator[Span]:
        return iter(self._places)

    def __len__(self) -> int:
        return len(self._places)


class Both(Mapping[Span, bytes]):
    """Neither is read until it is needed."""

    def __init__(self, spool: Spool, rest: Mapping[Span, bytes]) -> None:
        self._spooled, self._spool, self._rest = frozenset(spool), spool, rest

    def __getitem__(self, span: Span) -> bytes:
        return (self._spool if span in self._spooled else self._rest)[span]

    def __iter__(self) -> Iterator[Span]:
        return chain(self._spool, self._rest)

    def __len__(self) -> int:
        return len(self._spool) + len(self._rest)


def appending(
    snapshot: Snapshot, records: Sequence[Record], removed: Collection[Span] = ()
) -> tuple[Mapping[Span, bytes], tuple[str, ...]]:
    """With the columns that a CSV gains for them."""
    if (dialect := snapshot.index.dialect) is None:
        with snapshot.open() as file:
            spread = is_spread(file)
        return whole_rows.splices(snapshot, [_as_json(record, spread) for record in records], removed), ()
    csv = CsvEdits(snapshot, dialect, {}, [_cells(record, dialect, snapshot.path.name) for record in records])
    rows = _as_csv(records, csv.new_rows, None if csv.added_columns else dialect)
    return csv.rows(removed, whole_rows.splices(snapshot, rows, removed)), csv.added_columns


def new_file(like: Snapshot, records: Sequence[Record]) -> bytes:
    with like.open() as file:
        head, spread = file.read(2**20), is_spread(file)
        if dialect := like.index.dialect:
            texts = [_cells(record, dialect, like.path.name) for record in records]
            csv, header = (
                CsvEdits(like, dialect, {}, texts),
                read_bytes(file, *dialect.header[:2]).removeprefix(BOM_UTF8),
            )
            header = dialect.header_with_missing_columns(header) if csv.added_columns else header
            rows = [header, *_as_csv(records, csv.new_rows, None if csv.added_columns else dialect)]
            return (BOM_UTF8 if head.startswith(BOM_UTF8) else b"") + dialect.newline.encode().join([*rows, b""])
    newline, rows = b"\r\n" if b"\r\n" in head else b"\n", [_as_json(record, spread) for record in records]
    if re.match(rb"(?:\s|\xef\xbb\xbf)*\[", head):
        return b"[" + newline + (b"," + newline).join(rows) + newline + b"]" + newline
    return newline.join([*rows, b""])


class Rows:
    """Where each row of a file's cases lies."""

    def __init__(self, snapshot: Snapshot, but: Collection[Span]) -> None:
        index = snapshot.index
        firsts = ((offset, at, 0) for at, offset in enumerate(index.offsets))
        further = ((its.offset, at, n) for at, spans in index.further_rows.items() for n, its in enumerate(spans, 1))
        gone = {span.offset for span in but}
        self._rows = sorted(row for row in chain(firsts, further) if row[0] not in gone)

    def __bool__(self) -> bool:
        return bool(self._rows)

    def last_before(self, offset: int) -> tuple[int, int] | None:
        """Its case's position, and which of that case's rows it is."""
        place = bisect_left(self._rows, (offset,))
        return self._rows[place - 1][1:] if place else None


def start_of_rows(snapshot: Snapshot) -> int:
    return sum(snapshot.index.dialect.header[:2]) if snapshot.index.dialect else 0


def read(snapshot: Snapshot, start: int, length: int) -> bytes:
    with snapshot.open() as file:
        return read_bytes(file, start, length)


def _as_json(record: Record, may_spread: bool) -> bytes:
    return (
        record.data
        if record.csv is None and (may_spread or b"\n" not in record.data)
        else jsontext.dumps(record.row()).encode()
    )


def _cells(record: Record, dialect: Dialect, file: str) -> str:
    row = {
        name: as_text(value) for name, value in record.row().items() if not is_blank(value) or isinstance(value, str)
    }
    if lost := [
        name for name, value in row.items() if value.strip() and name not in (*dialect.names, *dialect.missing)
    ]:
        raise KevuiError(f"{file} has no column `{lost[0]}`, so those cells would be lost. Add the column to it first.")
    return json.dumps(row)


def _as_csv(records: Sequence[Record], written: Sequence[bytes], dialect: Dialect | None) -> list[bytes]:
    """A row keeps its bytes if its new file reads them as its old one did."""
    return [
        record.data if dialect and record.csv and spelling_of(record.csv) == spelling_of(dialect) else data
        for record, data in zip(records, written, strict=True)
    ]


def spelling_of(dialect: Dialect) -> tuple[str, str, bool, tuple[str, ...]]:
    return dialect.separator, dialect.encoding, dialect.is_spaced, dialect.names
