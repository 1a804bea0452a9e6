"""An Excel workbook's sheets as CSV, with a row for each of theirs. The rules for a CSV then find the table in it."""

import contextlib
import csv
import io
import re
import warnings
import zipfile
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime, time
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from kevui.errors import KevuiError, first_line
from kevui.formats.table import evident
from kevui.storage.durable import Stamp
from kevui.storage.files import names
from kevui.storage.files.csv_header import dialect_of
from kevui.storage.files.delimited import Malformed
from kevui.storage.files.packing import MAX_EXPANSION, too_expansive
from kevui.storage.files.table_scan import csv_records
from kevui.storage.tables import sheet_xml
from kevui.storage.tables.heads import Head

ZIP, OLE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
"""How a workbook starts. An old one, and one with a password, are in the second container."""

_HEAD_ROWS = 230
_ERRORS = frozenset(["#NULL!", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#N/A", "#SPILL!", "#CALC!"])
_KNOWN_NAMES = evident.TEXT_NAMES | evident.LABEL_NAMES
_COMPUTE = "Open the workbook in a spreadsheet program, and save it there."


class Sheets(NamedTuple):
    opened: tuple[str, ...]
    head: Head
    """That of the main one."""
    notes: tuple[str, ...]
    """Why each of the others is passed over."""


class Grid(NamedTuple):
    """A sheet's cells as text, with no blank ones at a row's end."""

    rows: list[list[str]]
    margin: int
    """How many blank columns on the left were left out. With them, a title would pass for a header."""

    @classmethod
    def of(cls, rows: Iterable[list[str]]) -> "Grid":
        kept = list(map(_trimmed, rows))
        while kept and not kept[-1]:
            kept.pop()
        margin = min((next(n for n, cell in enumerate(row) if cell) for row in kept if row), default=0)
        return cls([row[margin:] for row in kept], margin)

    def csv(self) -> bytes:
        width, out = max(map(len, self.rows), default=0), io.StringIO()
        csv.writer(out, lineterminator="\n").writerows(row + [""] * (width - len(row)) for row in self.rows)
        return out.getvalue().encode(errors="replace")


class Book:
    def __init__(self, path: Path, reader: Any) -> None:
        self.path, self.archive, self.sheets = path, reader.archive, {its.title: its for its in reader.wb.worksheets}
        self.parts: dict[str, str] = {sheet.name: link.target for sheet, link in reader.parser.find_sheets()}
        """Where each sheet is in the archive."""

    def values(self, sheet: str) -> Iterator[list[Any]]:
        """From row 1 and column A on. A cell that is merged down a column counts for each of its rows."""
        merged = sheet_xml.merged_ranges(self.archive.read(self.parts[sheet]))
        ends = {(its.top, its.left): its.bottom for its in merged}
        lefts, running = {its.top: list[int]() for its in merged}, dict[int, tuple[int, Any]]()
        for top, left in ends:
            lefts[top].append(left)
        self.sheets[sheet].reset_dimensions()  # Some programs state a size that leaves rows out.
        for number, cells in enumerate(self.sheets[sheet].iter_rows(values_only=True), 1):
            row = list(cells)
            running = {column: its for column, its in running.items() if its[0] >= number}
            running |= {at: (ends[number, at], row[at - 1]) for at in lefts.get(number, ()) if at <= len(row)}
            for column, (_, value) in running.items():
                row += [None] * (column - len(row))
                row[column - 1] = value
            yield row

    def texts(self, sheet: str) -> Iterator[list[str]]:
        allowed = MAX_EXPANSION * self.path.stat().st_size
        for row, size in _with_sizes(self.values(sheet)):
            if size > allowed:
                raise too_expansive(self.path)
            yield row


@contextlib.contextmanager
def opened(path: Path) -> Iterator[Book]:
    """Whatever goes wrong while it is read becomes one message."""
    from openpyxl.reader.excel import ExcelReader

    with path.open("rb") as file, warnings.catch_warnings(action="ignore"):  # They are about styles and drawings.
        if file.read(4) == OLE:
            raise KevuiError(
                f"{path} is an old .xls workbook, or has a password. Save it as .xlsx with none, or as CSV."
            )
        try:
            if _zipped_size(path) > MAX_EXPANSION * path.stat().st_size:
                raise too_expansive(path)
            reader = ExcelReader(file, read_only=True, data_only=True, keep_links=False)
            reader.read()
            yield Book(path, reader)
        except (KevuiError, MemoryError):
            raise
        except Exception as error:  # The library has no error class for a damaged file.
            raise KevuiError(
                f"Cannot read {path} as an .xlsx workbook: {first_line(error)}. Save it again as .xlsx, or as CSV."
            ) from None


def sheets_of(path: Path) -> Sheets:
    """Those that are named like splits, and the main table with any that has the same columns."""
    return _sheets_of(path, Stamp.of(path))


def read(path: Path, sheet: str, note: Callable[[str], None]) -> bytes:
    with opened(path) as book:
        grid, xml = Grid.of(book.texts(sheet)), book.archive.read(book.parts[sheet])
    place = f"{path.name}, sheet `{sheet}`"
    if cells := sheet_xml.uncomputed(xml):
        trouble = f"{place}: no value is saved for the formula in {_some(cells)}"
        for column in {sheet_xml.position(cell)[1] - 1 - grid.margin for cell in cells}:
            filled = [row[column] for row in grid.rows if 0 <= column < len(row) and row[column]]
            if not grid.rows or (filled and filled[-1].strip().casefold() in _KNOWN_NAMES):
                raise KevuiError(f"{trouble}. {_COMPUTE}")
        note(f"{trouble}, which is read as blank. {_COMPUTE}")
    if cells := sheet_xml.failed(xml):
        note(f"{place}: an error such as #N/A is in {_some(cells)}, and is read as blank.")
    return grid.csv()


def growing_size(path: Path) -> Iterator[int]:
    """The bytes that it takes unpacked, and then as CSV so far. Stop when they are too many."""
    with contextlib.suppress(zipfile.BadZipFile):  # Reading it says what is wrong.
        yield _zipped_size(path)
    with opened(path) as book:
        before = size = 0
        for sheet in book.sheets:
            before += size
            for _, size in _with_sizes(book.values(sheet)):
                yield before + size


def text_of(value: Any) -> str:
    """As a spreadsheet writes it in a CSV, but with dates in ISO form, and errors left out."""
    if value is None:
        return ""
    if isinstance(value, str):
        return "" if value in _ERRORS else re.sub(r"\r\n?", "\n", sheet_xml.unescaped(value))
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, float):
        return f"{value:.15g}"
    return str(value.date() if isinstance(value, datetime) and value.time() == time() else value)


@lru_cache(maxsize=16)
def _sheets_of(path: Path, _: Stamp) -> Sheets:
    with opened(path) as book:
        heads = {sheet: head for sheet in book.sheets if (head := _head_of(path, sheet, book.texts(sheet)))}
        hidden = {sheet for sheet in heads if book.sheets[sheet].sheet_state != "visible"}
        uncomputed = not heads and any(sheet_xml.uncomputed(book.archive.read(book.parts[its])) for its in book.sheets)
    if uncomputed:
        raise KevuiError(f"{path} has only formulas, and no value is saved for them. {_COMPUTE}")
    if not heads:
        raise KevuiError(f"{path} is empty. Give it a header, and a row for each case.")
    splits = [sheet for sheet in heads if names.is_usual(sheet.strip()) and sheet not in hidden]
    main = max(splits or heads, key=lambda sheet: (sheet not in hidden, *_promise(heads[sheet])))
    same = [sheet for sheet, head in heads.items() if sheet not in hidden and _is_like(head, heads[main])]
    chosen = tuple(sheet for sheet in heads if sheet in (main, *splits, *same))
    notes = tuple(
        f"The sheet `{sheet}` of {path.name} is not opened, because "
        + ("it is hidden." if sheet in hidden else f"its columns are not those of `{main}`.")
        + " To open it, save it as a file of its own."
        for sheet in heads
        if sheet not in chosen
    )
    return Sheets(chosen, heads[main], notes)


def _head_of(path: Path, sheet: str, rows: Iterator[list[str]]) -> Head | None:
    content = Grid.of(islice(filter(any, rows), _HEAD_ROWS)).csv()
    if not content.strip(b' \n\t,"'):
        return None
    found = []
    try:
        dialect = dialect_of(path.with_name(names.of_sheet(path.name, sheet)), content)
    except KevuiError:  # Such as for two columns of one name, which matters only if the sheet is opened.
        return Head((), [])
    with contextlib.suppress(Malformed):
        found += [record.row() for record, _ in csv_records(io.BytesIO(content), dialect, [])]
    return Head(tuple(filter(None, dialect.names)), found)


def _promise(head: Head) -> tuple[bool, bool, int]:
    """Instructions, summaries and lists of labels often come before the sheet with the cases."""
    text = evident.text_column(head.columns, head.rows)
    return bool(head.rows and text and text.casefold() in evident.TEXT_NAMES), len(head.rows) > 1, len(head.rows)


def _is_like(head: Head, main: Head) -> bool:
    """Either may lack columns, as before it is labelled."""
    own, theirs = ({name.casefold() for name in its.columns} for its in (head, main))
    text = evident.text_column(main.columns, main.rows)
    return own == theirs or (text is not None and text.casefold() in own and (own < theirs or own > theirs))


def _with_sizes(rows: Iterable[list[Any]]) -> Iterator[tuple[list[str], int]]:
    """With roughly the size of the CSV so far. One far cell, or one long text in many, can make it vast."""
    letters, width = 0, 1
    for number, row in enumerate(rows, 1):
        texts = _trimmed(list(map(text_of, row)))
        letters, width = letters + sum(map(len, texts)) + len(row) - len(texts), max(width, len(texts))
        yield texts, letters + number * width


def _trimmed(row: list[str]) -> list[str]:
    while row and not row[-1]:
        row.pop()
    return row


def _zipped_size(path: Path) -> int:
    """As its directory states it. The zip reader gives no byte more."""
    with zipfile.ZipFile(path) as archive:
        return sum(member.file_size for member in archive.infolist())


def _some(cells: list[str]) -> str:
    return cells[0] if len(cells) == 1 else f"each of {len(cells):,} cells, from {cells[0]} on"
