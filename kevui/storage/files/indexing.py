"""Reads a whole file once, to make its index."""

import contextlib
import io
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import IO

from kevui import formats
from kevui.errors import Finding, KevuiError, Unreadable
from kevui.formats.base import Format, Row
from kevui.process.garbage import few_collections
from kevui.process.progress import Progress, ignore
from kevui.storage.durable import Stamp
from kevui.storage.files import names, search_text
from kevui.storage.files.csv_header import dialect_of
from kevui.storage.files.delimited import Dialect, Malformed
from kevui.storage.files.index import Index
from kevui.storage.files.index_builder import BOM_ADVICE, IndexBuilder
from kevui.storage.files.records import Record, has_bom, is_spread, records
from kevui.storage.files.table_scan import Columns, csv_records, summed_up

_SPLITS = (*names.USUAL, "development", "calibration")
"""A file whose rows show no format takes that of these splits beside it. Kev's suites have the last two."""
_DETECTION_ROWS = 5000
_STYLE_ROWS = 200
_START_ROWS = 1000


@dataclass(frozen=True)
class Input:
    """What an index is made from."""

    plain: Path
    original: Path
    stamp: Stamp
    named: str | None
    assumed: str | None
    """The format to take if the rows do not show theirs. Else it is that of the splits beside the file."""
    columns: Columns | None = None
    """Those of a table."""

    @property
    def is_csv(self) -> bool:
        return names.kind(self.original.name) == "csv"


def build(given: Input, search_file: Path | None, progress: Progress) -> bytes:
    """The index, packed. `progress` is told how many bytes have been read."""
    with given.plain.open("rb") as file, few_collections():
        with contextlib.suppress(OSError):  # With no room in the cache, a search reads the cases instead.
            if search_file:
                with search_file.open("wb") as out:
                    index = _build(given, file, search_text.Writer(out), progress)
                return replace(index, search_file=search_file.name).packed()
        if search_file:
            with contextlib.suppress(OSError):
                search_file.unlink()
        return _build(given, file, None, progress).packed()


def build_start(given: Input, start: bytes) -> Index:
    """From a file's first bytes, less the last row, which may be torn."""
    rows: list[Record] = []
    if given.is_csv:
        start = start[: max(start.rfind(b"\n"), start.rfind(b"\r")) + 1]
        with contextlib.suppress(Malformed):
            for record, _ in islice(csv_records(io.BytesIO(start), _dialect(given, start), []), _START_ROWS + 1):
                rows.append(record)
    else:
        rows += islice(records(io.BytesIO(start)), _START_ROWS + 1)
    if len(rows) < 2:
        return Index(formats.UNLABELLED, given.stamp, is_partial=True)
    whole = start[: rows[-2].span.offset + rows[-2].span.length]
    return replace(_build(given, io.BytesIO(whole), None, ignore), is_partial=True)


def _dialect(given: Input, content: bytes | IO[bytes]) -> Dialect:
    columns = given.columns
    dialect = dialect_of(given.original, content, (*columns.text, *columns.labels) if columns else ())
    labels = columns.written(dialect.names) if columns else ("gold",)
    return replace(dialect, missing=tuple(name for name in labels if name not in dialect.names))


def _build_from_csv(given: Input, file: IO[bytes], texts: search_text.Writer | None, progress: Progress) -> Index:
    dialect, doubts = _dialect(given, file), list[Finding]()
    try:
        if given.columns:
            format: Format = given.columns.format(dialect)
        else:
            rows = (record.row() for record, _ in islice(csv_records(file, dialect, []), _DETECTION_ROWS))
            format = (
                formats.named(given.named) if given.named else formats.detect(rows) or formats.named(formats.UNLABELLED)
            )
        builder = IndexBuilder(
            Index(format.name, given.stamp, dialect=dialect), format, names.split_name(given.original.name), texts
        )
        for n, (record, why_not) in enumerate(csv_records(file, dialect, doubts)):
            builder.add(record, why_not)
            if n % 2000 == 0:
                progress(record.span.offset, given.stamp.size)
    except Malformed as error:
        raise KevuiError(f"Cannot read {given.original} {error}") from None
    index = builder.finish()
    index.quirks += summed_up(doubts)
    return index


def _build(given: Input, file: IO[bytes], texts: search_text.Writer | None, progress: Progress) -> Index:
    if given.is_csv:
        return _build_from_csv(given, file, texts, progress)
    beside = [its for its in sorted(given.original.parent.glob("*.jsonl")) if names.split_name(its.name) in _SPLITS]
    if given.columns:
        format: Format = given.columns.format(None)
    elif given.named:
        format = formats.named(given.named)
    else:
        own = formats.detect(_rows_in(file)) or formats.READ.get(given.assumed or "")
        format = own or next(
            filter(None, map(formats.detect, map(_rows_of, beside))), formats.named(formats.UNLABELLED)
        )
    builder = IndexBuilder(Index(format.name, given.stamp), format, names.split_name(given.original.name), texts)
    size = file.seek(0, io.SEEK_END)
    for n, record in enumerate(records(file)):
        builder.add(record)
        if n % 2000 == 0:
            progress(record.span.offset, size)
    if has_bom(file):
        builder.quirk("bom", 1, BOM_ADVICE)
    if is_spread(file):
        builder.quirk("not-lines", 1, "needs one row to a line. Save the file as JSON Lines.")
    index = builder.finish()
    if not (index.trainer and index.trainer.style) and format.styled("any") is not format:
        rows = (row for its in beside if its != given.original for row in islice(_rows_of(its), _STYLE_ROWS))
        trainers = (format.trainer(row) for row in rows if format.claims(row))
        index.trainer = next((trainer for trainer in trainers if trainer.style), index.trainer)
    return index


def _rows_of(path: Path) -> Iterator[Row]:
    with contextlib.suppress(OSError), path.open("rb") as file:
        yield from _rows_in(file)


def _rows_in(file: IO[bytes]) -> Iterator[Row]:
    for record in islice(records(file), _DETECTION_ROWS):
        with contextlib.suppress(Unreadable):
            yield record.row()
