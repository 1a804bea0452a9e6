"""CSV and TSV as bytes, so that a save can change one cell and leave every other byte alone.

The `csv` module gives only the cells' values: neither where a row lies, nor how a cell was quoted.
"""

import re
from collections import deque
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import IO, NamedTuple

from kevui.errors import KevuiError
from kevui.formats.values import MAX_ROW_BYTES, quote

# Before Python 3.11.5, which Debian 12 lacks, a possessive repeat of a group matches wrongly. An atomic group does not.
_QUOTED = rb'"(?>(?:[^"]++|"")*)'


class Line(NamedTuple):
    """One row, without its line end. A quoted cell may take it over several lines of the file."""

    offset: int
    data: bytes
    number: int


class Spelling(NamedTuple):
    """How a row wrote one cell, apart from its value. An undo puts this back."""

    is_quoted: bool
    cells: int
    """How many the row had, if that was fewer than the header. Otherwise 0."""


class Malformed(KevuiError):
    """Where one row ends and the next begins is in doubt, so none can be trusted."""

    def __init__(self, line: int, cause: str) -> None:
        super().__init__(line, cause)

    def __str__(self) -> str:
        return f"at line {self.args[0]}: {self.args[1]}. Mend that row, or export it again."


@dataclass(frozen=True)
class Dialect:
    """How one file writes its rows."""

    separator: str
    encoding: str = "utf-8"
    names: tuple[str, ...] = ()
    """The header's. A column with no name has an empty one."""
    header: tuple[int, int, int] = (0, 0, 0)
    """Its offset, its length and its line."""
    newline: str = "\n"
    is_spaced: bool = False
    """Whether a space follows each separator, and is no part of the cell."""
    quotes_all: bool = False
    missing: tuple[str, ...] = ()
    """The columns for gold that the file lacks. They read as empty, and a save adds them."""
    counts_rows: bool = False
    """Whether a row's number is its place among the rows, as in the sheet that the file is a copy of."""

    def lines(self, file: IO[bytes], offset: int = 0, number: int = 1) -> Iterator[Line]:
        """The rows from an offset on, which is the start of the line with this `number`. Raises `Malformed`."""
        source, given_back = _physical_lines(file, offset), deque[bytes]()

        def take() -> bytes:
            return given_back.popleft() if given_back else next(source, b"")

        while first := take():
            parts = [first]
            if b'"' in first and not self._closed.fullmatch(first):
                size, last = len(first), first
                while self._open.fullmatch(last) and size <= MAX_ROW_BYTES and (more := take()):
                    parts.append(more)
                    size, last = size + len(more), b'"' + more
                is_closed = self._closed.fullmatch(last) is not None
                if self.separator == "\t" and (not is_closed or self._are_whole_rows(parts)):
                    given_back.extendleft(reversed(parts[1:]))  # Many programs write TSV with no quoting at all.
                    parts = [first]
                elif not is_closed and self._open.fullmatch(first):
                    raise Malformed(number, "a cell opens with a quote, and is not closed by one")
            data = b"".join(parts)
            if len(data) > MAX_ROW_BYTES:
                raise Malformed(number, "the row is longer than the limit of 16 MB")
            yield Line(offset, data.rstrip(b"\r\n"), number)
            offset, number = offset + len(data), number + (1 if self.counts_rows else len(parts))

    def cells(self, data: bytes) -> list[bytes]:
        """As they are written, with their quotes."""
        separator = self.separator.encode()
        return self._cell.findall(data + separator) if b'"' in data else data.split(separator)

    def values(self, data: bytes) -> list[str]:
        return list(map(self._value, self.cells(data)))

    def row(self, data: bytes) -> dict[str, str]:
        return self._empty_row | {
            name: value for name, value in zip(self.names, self.values(data), strict=False) if name
        }

    def spelling(self, data: bytes, name: str) -> Spelling:
        cells, n = self.cells(data), (*self.names, *self.missing).index(name)
        is_quoted = n < len(cells) and self._quoted.fullmatch(cells[n]) is not None
        return Spelling(is_quoted, len(cells) if len(cells) < len(self.names) else 0)

    def rewritten(self, data: bytes, row: Mapping[str, str], spellings: Mapping[str, Spelling]) -> bytes:
        """The row with these values. Only the cells that differ are written, in their `spellings` or as they were."""
        cells, before = self.cells(data), self.row(data)
        for n, name in enumerate(self.names):
            if name and (value := row.get(name, "")) != before[name]:
                cells += [b""] * (n + 1 - len(cells))
                is_quoted = spellings[name].is_quoted if name in spellings else self._stays_quoted(cells[n], value)
                lead = cells[n][: len(cells[n]) - len(cells[n].lstrip(b" "))] if self.is_spaced else b""
                cells[n] = lead + self._written(value, is_quoted)
        shortest = min((its.cells for its in spellings.values() if its.cells), default=len(cells))
        while len(cells) > shortest and not cells[-1]:
            cells.pop()
        return self.separator.encode().join(cells)

    def new_row(self, row: Mapping[str, str]) -> bytes:
        cells = (self._written(row.get(name, ""), self.quotes_all) for name in self.names)
        return (self.separator.encode() + self._lead).join(cells)

    def header_with_missing_columns(self, header: bytes) -> bytes:
        return self.separator.encode().join(
            [header, *(self._lead + self._written(name, self.quotes_all) for name in self.missing)]
        )

    def is_well_quoted(self, data: bytes) -> bool:
        return self._closed.fullmatch(data) is not None

    @property
    def _lead(self) -> bytes:
        return b" " if self.is_spaced else b""

    def with_missing_columns(self) -> "Dialect":
        return replace(self, names=(*self.names, *self.missing), missing=())

    def _value(self, cell: bytes) -> str:
        cell = cell.lstrip(b" ") if self.is_spaced else cell
        if cell[:1] == b'"' and self._quoted.fullmatch(cell):
            cell = cell[1:-1].replace(b'""', b'"').replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        return cell.decode(self.encoding)

    def _written(self, value: str, is_quoted: bool) -> bytes:
        if is_quoted or self._needs_quotes(value):
            value = '"' + value.replace('"', '""') + '"'
        try:
            return value.encode(self.encoding)
        except UnicodeEncodeError:
            raise KevuiError(
                f"{quote(value)} has letters that the file's encoding, {self.encoding}, lacks. The file is unchanged,"
                " and the corrections are kept. Save it as CSV UTF-8, and try again."
            ) from None

    def _needs_quotes(self, value: str) -> bool:
        return any(character in value for character in (self.separator, '"', "\r", "\n"))

    def _stays_quoted(self, cell: bytes, value: str) -> bool:
        """Quotes that the old value needed say nothing of the file's habit."""
        if cell.strip() and not self._needs_quotes(self._value(cell)):
            return self._quoted.fullmatch(cell) is not None
        return self.quotes_all and bool(value)

    def _are_whole_rows(self, parts: list[bytes]) -> bool:
        width = len(self.names)
        return width > 1 and all(part.count(b"\t") >= width - 1 for part in parts if part.strip())

    @cached_property
    def _empty_row(self) -> dict[str, str]:
        return dict.fromkeys(filter(None, (*self.names, *self.missing)), "")

    @cached_property
    def _quoted(self) -> re.Pattern[bytes]:
        return self._pattern(rb'LEAD QUOTED"')

    @cached_property
    def _cell(self) -> re.Pattern[bytes]:
        """A cell that is not properly quoted is taken as it stands, as in `"Superb" they said`."""
        return self._pattern(rb'(LEAD QUOTED"|[^SEP]*)SEP')

    @cached_property
    def _closed(self) -> re.Pattern[bytes]:
        return self._pattern(rb"(?>(?:CELL SEP)*)CELL[\r\n]*")

    @cached_property
    def _open(self) -> re.Pattern[bytes]:
        """A line that ends inside a quoted cell."""
        return self._pattern(rb"(?>(?:CELL SEP)*)LEAD QUOTED")

    def _pattern(self, text: bytes) -> re.Pattern[bytes]:
        text = text.replace(b"CELL", rb'(?:LEAD QUOTED"|(?!LEAD")[^SEP\r\n]*+)').replace(b" ", b"")
        text = text.replace(b"QUOTED", _QUOTED).replace(b"LEAD", b" *" if self.is_spaced else b"")
        return re.compile(text.replace(b"SEP", re.escape(self.separator.encode())))


def _physical_lines(file: IO[bytes], offset: int) -> Iterator[bytes]:
    """With their ends, which may be LF, CRLF or a bare CR."""
    file.seek(offset)
    rest = b""
    while chunk := file.read(2**20):
        *whole, rest = (rest + chunk).splitlines(keepends=True)
        yield from whole
        if len(rest) > MAX_ROW_BYTES:
            break
    if rest:
        yield rest
