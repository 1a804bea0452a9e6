"""Parquet files as rows."""

import base64
import contextlib
from collections.abc import Callable, Iterator
from datetime import date, time
from decimal import Decimal
from itertools import accumulate, islice, takewhile
from pathlib import Path
from typing import Any

from kevui import formats
from kevui.decision import Json
from kevui.errors import KevuiError, first_line
from kevui.formats.base import Row
from kevui.formats.values import quote
from kevui.storage.files.packing import MAX_EXPANSION, too_expansive
from kevui.storage.tables import class_labels
from kevui.storage.tables.class_labels import Classes
from kevui.storage.tables.struct_padding import Padding

_BATCH = 64


def read(path: Path, note: Callable[[str], None], card: Classes | None = None) -> Iterator[Row]:
    """A table's class numbers become their names."""
    if is_table(path):
        classes = classes_of(path, card or {})
        for row in _rows(path):
            yield row | {name: class_labels.named(row[name], names) for name, names in classes.items()}
        return
    padding = Padding(takewhile(_nests_questions, _rows(path)))
    for row in _rows(path):
        padding.remove(row)
        yield row
    if padding.unvouched:
        note(
            f"{path.name} stores `criteria` as a struct, and does not record which rows have the options "
            f"{quote(sorted(padding.unvouched))}. If not all do, export it with `questions` as JSON strings."
        )


def first_rows(path: Path) -> list[Row]:
    return list(islice(_rows(path), _BATCH))


def is_table(path: Path) -> bool:
    return not any(map(formats.holds_questions, first_rows(path)))


def classes_of(path: Path, card: Classes) -> Classes:
    """The names that the file states, else those of its dataset's card. Only a table has any."""
    import pyarrow.parquet

    if not is_table(path):
        return {}
    schema = pyarrow.parquet.read_schema(path)
    kinds = {field.name: getattr(field.type, "value_type", field.type) for field in schema}
    classes = {**card, **class_labels.in_schema(schema.metadata)}
    return {name: classes[name] for name, kind in kinds.items() if name in classes and pyarrow.types.is_integer(kind)}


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


def growing_size(path: Path) -> Iterator[int]:
    """The bytes that its footer states, and then those of its rows so far. Stop when they are too many."""
    import pyarrow.parquet

    with contextlib.suppress(pyarrow.ArrowException, OSError):  # A damaged file has no footer, and reading it says so.
        footer = pyarrow.parquet.read_metadata(path)
        yield sum(footer.row_group(n).total_byte_size for n in range(footer.num_row_groups))
    yield from accumulate(len(str(row)) for row in _rows(path))
