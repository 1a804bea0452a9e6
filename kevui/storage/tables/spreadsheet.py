"""CSV files, as spreadsheets save them, as rows: Laya's `text` and `label`, or a split file's own columns."""

import csv
import io
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path

from kevui.errors import KevuiError
from kevui.formats.base import Row
from kevui.formats.values import ID_FIELDS, quote
from kevui.storage.files.packing import Packing
from kevui.storage.files.records import MAX_ROW_BYTES

INSTRUCTIONS = "Classify the input into the correct category."
"""Laya's own words for a CSV's question, and so part of its tokens."""

_HEADERS = ({"text", "label"}, {"state", "questions"})
_KNOWN = {"text", "label", "state", "questions", "gold", "expected", "site", "workflow", *ID_FIELDS}
_TITLE_ROWS = 30
_DECIMAL_COMMA = re.compile(r"[-+]?\d+,\d+")


def read(path: Path, note: Callable[[str], None]) -> Iterator[Row]:
    records = list(_records(path, _text(path, note), note))
    if not records or "questions" in records[0]:
        return iter(records)
    labels = list(dict.fromkeys(filter(None, (record["label"] for record in records))))
    if len(labels) < 2:
        raise KevuiError(f"{path} has fewer than two distinct labels, so its question has no options. Label more rows.")
    plain = [unicodedata.normalize("NFKC", label).casefold().rstrip(".") for label in labels]
    counts = Counter(plain)
    if alike := [label for label, form in zip(labels, plain, strict=True) if counts[form] > 1]:
        note(f"{path.name} has labels that look alike, and each is an option of its own: {quote(alike)}.")
    questions = {"label": {"type": "choice", "instructions": INSTRUCTIONS, "criteria": labels}}
    return (
        {name: value for name, value in record.items() if name not in ("text", "label", "gold", "expected")}
        | {
            "state": record["text"],
            "questions": questions,
            "expected": {"label": record["label"]} if record["label"] else {},
        }
        for record in records
    )


def _text(path: Path, note: Callable[[str], None]) -> str:
    import chardet

    content = b"".join(Packing.of(path).unpack(path))
    era = chardet.EncodingEra.MODERN_WEB
    guess = chardet.detect(content, encoding_era=era, max_bytes=len(content) + 1, prefer_superset=True)
    try:
        text = content.decode(encoding := guess["encoding"] or "utf-8")
    except UnicodeDecodeError:
        raise KevuiError(f"{path} is in no encoding that kevui knows. Save it as CSV UTF-8.") from None
    if not (content.isascii() or encoding.lower().startswith("utf")):
        note(f"{path.name} is not UTF-8, and was read as {encoding}. If letters look wrong, save it as CSV UTF-8.")
    return text


def _records(path: Path, text: str, note: Callable[[str], None]) -> Iterator[dict[str, str]]:
    csv.field_size_limit(MAX_ROW_BYTES)
    delimiter, above, header = _header(path, text)
    names, is_spaced = _names(header), all(cell.startswith(" ") for cell in header[1:])
    if delimiter != "," or above:
        note(f"Laya itself reads {path.name} only with commas, and with its header on the first line.")
    rows = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, strict=True, skipinitialspace=is_spaced)
    try:
        for cells in islice(rows, above + 1, None):
            if not any(map(str.strip, cells)) or _names(cells) == names:  # Joined exports repeat their header.
                continue
            if any(cell.strip() for n, cell in enumerate(cells) if n >= len(names)):
                raise csv.Error(f"it has more cells than the header, as when a `{delimiter}` is not in quotes")
            record = dict.fromkeys(filter(None, names), "") | {
                n: cell for n, cell in zip(names, cells, strict=False) if n
            }
            yield {
                name: cell if name in ("text", "state") else _tidied(name, cell, delimiter)
                for name, cell in record.items()
            }
    except csv.Error as error:
        cause = "a cell is longer than the limit of 16 MB" if "field limit" in str(error) else error
        raise KevuiError(
            f"Cannot read {path} at line {rows.line_num}: {cause}. Mend that row, or export it again."
        ) from None


def _header(path: Path, text: str) -> tuple[str, int, list[str]]:
    """The delimiter, how many rows stand above the header, and its cells."""
    for delimiter in ",;\t|":
        for above, cells in enumerate(
            islice(csv.reader(io.StringIO(text[: 2**20], newline=None), delimiter=delimiter), _TITLE_ROWS)
        ):
            names = _names(cells)
            if any(header <= set(names) for header in _HEADERS):
                if repeated := next((name for name in names if name and names.count(name) > 1), None):
                    raise KevuiError(f"{path} has two columns named `{repeated}`. Rename one.")
                return delimiter, above, cells
    raise KevuiError(f"{path} has no header with the columns `text` and `label`. Add one, or rename its columns.")


def _names(cells: list[str]) -> list[str]:
    return [name.lower() if name.lower() in _KNOWN else name for name in map(str.strip, cells)]


def _tidied(name: str, cell: str, delimiter: str) -> str:
    """Spreadsheets use semicolons where the comma is the decimal sign."""
    cell = cell.strip()
    return (
        cell.replace(",", ".")
        if delimiter == ";" and name not in ID_FIELDS and _DECIMAL_COMMA.fullmatch(cell)
        else cell
    )
