"""Parquet files as rows."""

import base64
from collections.abc import Callable, Iterator
from datetime import date, time
from decimal import Decimal
from pathlib import Path
from typing import Any

from kevui.decision import Json
from kevui.errors import KevuiError, first_line
from kevui.formats.base import Row
from kevui.storage.packing import MAX_EXPANSION, too_expansive

_BATCH = 64


def read(path: Path, note: Callable[[str], None]) -> Iterator[Row]:
    import pyarrow
    import pyarrow.parquet

    try:
        with pyarrow.parquet.ParquetFile(path) as file:
            allowed, total = MAX_EXPANSION * path.stat().st_size, 0
            if sum(file.metadata.row_group(n).total_byte_size for n in range(file.num_row_groups)) > allowed:
                raise too_expansive(path)
            has_warned = False
            for batch in file.iter_batches(_BATCH):
                total += batch.nbytes  # A dictionary can repeat a value far beyond the stated size.
                if total > allowed:
                    raise too_expansive(path)
                for row in map(_plain, batch.to_pylist(maps_as_pydicts="strict")):
                    if not has_warned and (has_warned := _may_be_padded(row)):
                        note(
                            f"{path.name} stores `criteria` as a struct, which gives each row the options of all, "
                            "in one order. Options with no description may not be a row's own: check them."
                        )
                    yield row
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


def _may_be_padded(row: Row) -> bool:
    questions = row.get("questions")
    asked = [*questions.values()] if isinstance(questions, dict) else [row.get("qdef")]
    choices = (q.get("criteria") for q in asked if isinstance(q, dict) and q.get("type") == "choice")
    return any(isinstance(criteria, dict) and None in criteria.values() for criteria in choices)


def unpacked_size(path: Path) -> int:
    """As its footer states it. A damaged file has none, and reading it says why."""
    import pyarrow.parquet

    try:
        footer = pyarrow.parquet.read_metadata(path)
    except (pyarrow.ArrowException, OSError):
        return 0
    return sum(footer.row_group(n).total_byte_size for n in range(footer.num_row_groups))
