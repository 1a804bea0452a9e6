"""Corrected working copies as a workbook again: the original, with only the cells that differ written anew."""

import io
import re
import zipfile
from collections.abc import Iterator, Mapping
from itertools import zip_longest
from pathlib import Path

from kevui.formats.table.cells import unguarded
from kevui.storage.files.delimited import Dialect
from kevui.storage.tables import sheet_xml, workbook
from kevui.storage.tables.parquet_rows import DoesNotFit
from kevui.storage.tables.sheet_xml import Position, Value
from kevui.storage.tables.workbook import Book, Grid

_CHAIN = re.compile(rb"<[^<>]*calcChain\.xml[^<>]*/>")
_CALCULATION = re.compile(rb"(<(?:\w+:)?calcPr)(?![^<>]*fullCalcOnLoad)")
_PLAIN_NUMBER = re.compile(r"-?(0|[1-9]\d{0,14})(\.\d*[1-9])?")


def rebuild(copies: Mapping[str, bytes], original: Path, out: Path) -> None:
    """`copies` has each sheet's corrected CSV. The result is read back."""
    with workbook.opened(original) as book:
        parts = {book.parts[sheet]: xml for sheet, copy in copies.items() if (xml := _corrected(book, sheet, copy))}
        members = [(member, book.archive.read(member)) for member in book.archive.infolist()]
    with zipfile.ZipFile(out, "w") as archive:
        for member, content in members:
            if not parts:
                archive.writestr(member, content)
            elif not member.filename.endswith("calcChain.xml"):
                archive.writestr(member, parts.get(member.filename) or _to_be_recalculated(member.filename, content))
    with workbook.opened(out) as book:
        if not all(is_same(Grid.of(book.texts(sheet)).csv(), copy) for sheet, copy in copies.items()):
            raise DoesNotFit(f"{original.name} would not read back as corrected.")


def is_same(sheet: bytes, copy: bytes) -> bool:
    """Whether a sheet, as CSV, has the cells of a working copy."""
    return next(_differences(_rows(sheet), _rows(copy)), None) is None


def _corrected(book: Book, sheet: str, copy: bytes) -> bytes | None:
    values, rows = list(book.values(sheet)), _rows(copy)
    grid = Grid.of(list(map(workbook.text_of, row)) for row in values)
    changed = {(row, column + grid.margin): text for (row, column), text in _differences(grid.rows, rows)}
    if not changed:
        return None
    xml = book.archive.read(book.parts[sheet])
    # A label that is merged over several rows can no longer be, once one of them has another.
    merged = {its for its in sheet_xml.merged_ranges(xml) if any(map(its.holds, changed))}
    cells: dict[Position, Value] = {
        (row, its.left): workbook.text_of(value)
        for its in merged
        for row in range(its.top + 1, min(its.bottom, len(values)) + 1)
        for value in values[row - 1][its.left - 1 : its.left]
        if value is not None
    }
    kinds = {at: {type(row[at - 1]) for row in values if at <= len(row)} for at in {at for _, at in (*changed, *cells)}}
    cells = {at: _typed(str(text), kinds[at[1]]) for at, text in (cells | changed).items()}
    return sheet_xml.with_cells(sheet_xml.unmerged(xml, merged), cells)


def _differences(before: list[list[str]], after: list[list[str]]) -> Iterator[tuple[Position, str]]:
    """A CSV needs an apostrophe before text that looks like a formula, and a workbook does not."""
    for row, (old_row, new_row) in enumerate(zip_longest(before, after, fillvalue=list[str]()), 1):
        for column, (old, new) in enumerate(zip_longest(old_row, new_row, fillvalue=""), 1):
            if old != new and old != unguarded(new):
                yield (row, column), unguarded(new)


def _rows(content: bytes) -> list[list[str]]:
    dialect = Dialect(",")
    return [dialect.values(line.data) for line in dialect.lines(io.BytesIO(content))]


def _typed(text: str, kinds: set[type]) -> Value:
    """As a number or a boolean where the column has such."""
    if bool in kinds and text in ("TRUE", "FALSE"):
        return text == "TRUE"
    if kinds & {int, float} and _PLAIN_NUMBER.fullmatch(text) and workbook.text_of(float(text)) == text:
        return float(text) if "." in text else int(text)
    return text or None


def _to_be_recalculated(name: str, content: bytes) -> bytes:
    """Formulas may count the labels. And Excel takes a workbook for damaged if its list of formulas, which it can do
    without, names a cell that no longer has one."""
    if name.endswith(("[Content_Types].xml", "workbook.xml.rels")):
        return _CHAIN.sub(b"", content)
    return _CALCULATION.sub(rb'\1 fullCalcOnLoad="1"', content) if name.endswith("/workbook.xml") else content
