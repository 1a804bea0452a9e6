"""Parquet files as rows."""

import base64
from collections.abc import Callable, Iterator
from datetime import date, time
from decimal import Decimal
from itertools import takewhile
from pathlib import Path
from typing import Any

from kevui.decision import Json
from kevui.errors import KevuiError, first_line
from kevui.formats.base import Row
from kevui.formats.values import quote
from kevui.storage.files.packing import MAX_EXPANSION, too_expansive
from kevui.storage.tables.struct_padding import Padding

_BATCH = 64


def read(path: Path, note: Callable[[str], None]) -> Iterator[Row]:
    padding = Padding(takewhile(_nests_questions, _rows(path)))
    for row in _rows(path):
        padding.remove(row)
        yield row
    if padding.unvouched:
        note(
            f"{path.name} stores `criteria` as a struct, and does not record which rows have the options "
            f"{quote(sorted(padding.unvouched))}. If not all do, export it with `questions` as JSON strings."
        )


def _nests_questions(row: Row) -> bool:
    """A column has one type, so the first row with text there ends the search for structs."""
    return not isinstance(row.get("questions"), str)


def _rows(path: Path) -> Iterator[Row]:
    import pyarrow
    import pyarrow.parquet

    try:
        with pyarrow.parquet.ParquetFile(path) as file:
            allowed, total = MAX_EXPANSION * path.stat().st_size, 0
            if sum(file.metadata.row_group(n).total_byte_size for n in range(file.num_row_groups)) > allowed:
                raise too_expansive(path)
            for batch in file.iter_batches(_BATCH):
                total += batch.nbytes  # A dictionary can repeat a value far beyond the stated size.
                if total > allowed:
                    raise too_expansive(path)
                yield from map(_plain, batch.to_pylist(maps_as_pydicts="strict"))
    except (pyarrow.ArrowException, OSError, KeyError) as error:
        raise KevuiError(f"Cannot read {path} as Parquet: {first_line(error)}. Copy or export it again.") from None


def _plain(value: Any) -> Json:
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, bytes):
        try:
            return value.decode()
        except UnicodeDecodeError:
            return base64.b64encode(value).decode()
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, Decimal):
        return float(value)
    return value if isinstance(value, str | int | float | None) else str(value)


def unpacked_size(path: Path) -> int:
    """As its footer states it. A damaged file has none, and reading it says why."""
    import pyarrow.parquet

    try:
        footer = pyarrow.parquet.read_metadata(path)
    except (pyarrow.ArrowException, OSError):
        return 0
    return sum(footer.row_group(n).total_byte_size for n in range(footer.num_row_groups))
