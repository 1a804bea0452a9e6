"""Corrected rows as Parquet again, in the schema of the file that they came from."""

import json
import math
from pathlib import Path

from kevui.decision import Json
from kevui.errors import KevuiError
from kevui.storage.tables import parquet


def rebuild(rows_file: Path, original: Path, out: Path) -> None:
    """The result is read back, because Arrow silently drops a key that the schema lacks."""
    import pyarrow.parquet

    table, before = pyarrow.parquet.read_table(original), list(parquet.read(original, lambda _: None))
    try:
        rows = [json.loads(line) for line in rows_file.read_bytes().splitlines() if line.strip()]
        columns = []
        for field in table.schema:
            # In the working copy, times, decimals and bytes are text or floats. Map them back to the originals.
            natives = table[field.name].to_pylist()
            native = {json.dumps(row[field.name]): value for row, value in zip(before, natives, strict=True)}
            values = [row.get(field.name) for row in rows]
            columns.append(pyarrow.array([native.get(json.dumps(value), value) for value in values], field.type))
        pyarrow.parquet.write_table(pyarrow.Table.from_arrays(columns, schema=table.schema), out)
        fits = _is_same(rows, list(parquet.read(out, lambda _: None)))
    except (pyarrow.ArrowException, ValueError, TypeError, AttributeError):
        fits = False
    if not fits:
        raise KevuiError(
            f"The columns of {original.name} cannot hold the corrected rows, as when a gold needs a key that its "
            "struct lacks. Push to a new dataset, which gets JSONL."
        )


def _is_same(a: Json, b: Json) -> bool:
    """A struct pads with nulls, and a float column may have single precision."""
    if isinstance(a, dict) and isinstance(b, dict):
        return all(_is_same(a.get(key), b.get(key)) for key in a.keys() | b.keys())
    if isinstance(a, list) and isinstance(b, list):
        return len(a) == len(b) and all(map(_is_same, a, b))
    if isinstance(a, float) and isinstance(b, float):
        return math.isclose(a, b, rel_tol=1e-6) or (math.isnan(a) and math.isnan(b))
    return bool(a == b)
