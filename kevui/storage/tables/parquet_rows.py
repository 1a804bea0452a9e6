"""Corrected rows as Parquet again, in the schema of the file that they came from."""

import json
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from kevui.decision import Json
from kevui.errors import KevuiError
from kevui.formats.base import Row
from kevui.storage.tables import class_labels, parquet
from kevui.storage.tables.class_labels import Classes


class DoesNotFit(KevuiError):
    """The original's type of file cannot hold the corrections. The caller adds the remedy."""


def rebuild(
    rows_file: Path,
    original: Path,
    out: Path,
    card: Classes,
    options: Classes | None = None,
    lost: Classes | None = None,
) -> None:
    """The result is read back, because Arrow silently drops a key that the schema lacks.

    A table, which has `options` by column, may gain columns, and classes at the end of their list. Where edits have
    made a class one of the `lost`, the classes are its options, numbered anew.
    """
    import pyarrow.parquet

    before, classes = list(parquet.read(original, lambda _: None, card)), dict(parquet.classes_of(original, card))
    renumbered = set()
    for name, names in classes.items():
        own = (options or {}).get(name, ())
        if own and any(its in (lost or {}).get(name, ()) and its not in own for its in names):
            renumbered.add(name)
        classes[name] = list(own if name in renumbered else dict.fromkeys([*names, *own]))
    table = pyarrow.parquet.read_table(original)
    try:
        rows = rows_in(rows_file.read_bytes())
        added = dict.fromkeys(name for row in rows for name in row if options and name not in table.column_names)
        fields, columns = [], []
        for field in [*table.schema, *(pyarrow.field(name, pyarrow.null()) for name in added)]:
            natives = [] if field.name in (*added, *renumbered) else table[field.name].to_pylist()
            values = _natives(field.name, rows, before, natives, classes.get(field.name))
            is_untyped = options and pyarrow.types.is_null(field.type)
            columns.append(pyarrow.array(values, None if is_untyped else field.type))
            fields.append(field.with_type(columns[-1].type) if is_untyped else field)
        lists = [field.name for field in fields if pyarrow.types.is_nested(field.type)]
        schema = pyarrow.schema(fields, class_labels.stated(table.schema.metadata, classes, lists) or None)
        pyarrow.parquet.write_table(pyarrow.Table.from_arrays(columns, schema=schema), out)
        fits = is_same(rows, list(parquet.read(out, lambda _: None)))
    except (pyarrow.ArrowException, ValueError, TypeError, AttributeError, IndexError):
        fits = False
    if not fits:
        raise DoesNotFit(
            f"The columns of {original.name} cannot hold the corrected rows, as when a gold needs a key that its "
            "struct lacks, or words go into a column of numbers."
        )


def rows_in(content: bytes) -> list[Row]:
    return [json.loads(line) for line in content.splitlines() if line.strip()]


def is_same(a: Json, b: Json) -> bool:
    """A struct pads with nulls, and a float column may have single precision."""
    if isinstance(a, dict) and isinstance(b, dict):
        return all(is_same(a.get(key), b.get(key)) for key in a.keys() | b.keys())
    if isinstance(a, list) and isinstance(b, list):
        return len(a) == len(b) and all(map(is_same, a, b))
    if isinstance(a, float) and isinstance(b, float):
        return math.isclose(a, b, rel_tol=1e-6) or (math.isnan(a) and math.isnan(b))
    return bool(a == b)


def _natives(
    name: str, rows: list[Row], before: list[Row], natives: list[Any], classes: Sequence[str] | None
) -> list[Any]:
    """In the working copy, times, decimals, bytes and classes are text or floats. Map them back to the originals."""
    old = [json.dumps(row.get(name)) for row in before[: len(natives)]]
    native, values = dict(zip(old, natives, strict=True)), []
    for n, row in enumerate(rows):
        value, text = row.get(name), json.dumps(row.get(name))
        if old[n : n + 1] == [text]:  # Its own comes first, since both -1 and null are read as no label.
            values.append(natives[n])
        else:
            values.append(
                native.get(text, value) if text in native or not classes else class_labels.numbered(value, classes)
            )
    return values
