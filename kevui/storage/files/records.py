"""Finds the rows of a file as byte spans: one to a line, or spread over lines as in a JSON array."""

import codecs
import json
import re
from collections.abc import Iterator
from typing import IO, NamedTuple

from kevui.errors import Unreadable
from kevui.formats.base import Row
from kevui.formats.values import MAX_ROW_BYTES, kind_of, parse
from kevui.storage import jsontext
from kevui.storage.files.delimited import Dialect

_LEADING = re.compile(rb"(?:\s|\xef\xbb\xbf)*")
_OPENING = re.compile(rb"(?>(?:\s|\xef\xbb\xbf|#[^\n]*\n)*)(\[\s*[{\]]|\{)")
_BETWEEN_ROWS = re.compile(rb"(?:[\s,\[\]]++|\xef\xbb\xbf)*")
_REST_OF_LINE = re.compile(rb"[^\n]*")
_STRING_OR_BRACE = re.compile(rb'"(?>(?:[^"\\\n]++|\\.)*)"|[{}]')


class Span(NamedTuple):
    offset: int
    length: int
    line: int


def read_bytes(file: IO[bytes], offset: int, length: int) -> bytes:
    file.seek(offset)
    return file.read(length)


class Record(NamedTuple):
    span: Span
    data: bytes
    """Empty if the row is over the size limit."""
    follows_bom: bool = False
    csv: Dialect | None = None

    @property
    def is_comment(self) -> bool:
        return self.csv is None and self.data.startswith(b"#")

    def text(self) -> str:
        """As JSON. A CSV's row is edited in that form too, and then only its changed cells are written."""
        if self.csv:
            return jsontext.dumps(self.row())
        if self.span.length > MAX_ROW_BYTES:
            raise Unreadable("limit", "The row is longer than the limit of 16 MB. Shorten or remove it.")
        try:
            return self.data.decode()
        except UnicodeDecodeError as error:
            byte = f"byte {error.start + 1} is {self.data[error.start]:#04x}"
            raise Unreadable("not-utf8", f"The row is not UTF-8 ({byte}). Save the file as UTF-8.") from None

    def row(self) -> Row:
        if self.csv:
            return self.csv.row(self.data)
        value = parse(self.text(), "The row")
        if not isinstance(value, dict):
            raise Unreadable("bad-row", f"The row is {kind_of(value)}. Make it an object, or remove it.")
        return value


def is_spread(file: IO[bytes]) -> bool:
    """Whether the file is a JSON array or pretty-printed objects, rather than a row to a line."""
    file.seek(0)
    head = file.read(2**20)
    opening = _OPENING.match(head)
    if opening is None:
        return False
    if opening[1] != b"{":
        return True
    first = head[opening.start(1) : _object_end(head, opening.start(1))]
    if b"\n" not in first.strip():
        return False
    try:
        json.loads(first)
    except (ValueError, RecursionError):
        return first.partition(b"\n")[0].strip() == b"{"  # Otherwise just a broken first line.
    return True


def records(file: IO[bytes]) -> Iterator[Record]:
    """Everything in the file but white space and an array's punctuation."""
    spread = is_spread(file)
    file.seek(0)
    return _spread_records(file.read()) if spread else _line_records(file)


def has_bom(file: IO[bytes]) -> bool:
    file.seek(0)
    return file.read(3) == codecs.BOM_UTF8


def _line_records(file: IO[bytes]) -> Iterator[Record]:
    offset = number = 0
    while line := file.readline(MAX_ROW_BYTES + 3):
        number += 1
        length = len(line)
        if length == MAX_ROW_BYTES + 3:
            while not line.endswith(b"\n") and (line := file.readline(2**20)):
                length += len(line)
            yield Record(Span(offset, length, number), b"")
        else:
            start = _matched_to(_LEADING, line, 0)  # Joined files have a BOM in the middle, too.
            if data := line[start:].rstrip():
                yield Record(Span(offset + start, len(data), number), data, codecs.BOM_UTF8 in line[:start])
        offset += length


def _spread_records(content: bytes) -> Iterator[Record]:
    end = counted = 0
    line = 1
    while (start := _matched_to(_BETWEEN_ROWS, content, end)) < len(content):
        line += content.count(b"\n", counted, start)
        counted = start
        if content[start : start + 1] == b"{":
            end = _object_end(content, start)
        else:
            end = _matched_to(_REST_OF_LINE, content, start)
        data = content[start:end] if end - start <= MAX_ROW_BYTES else b""
        yield Record(Span(start, end - start, line), data)


def _object_end(content: bytes, start: int) -> int:
    """Where the object that opens at `start` closes.

    One that was left open ends before the next line that opens an object at the same indentation.
    """
    indent = content[max(0, start - 64) : start].rpartition(b"\n")[2]
    sibling = b"\n" + indent + b"{" if not indent.strip() else None
    depth = 0
    first_sibling = None
    for token in _STRING_OR_BRACE.finditer(content, start):
        if token[0] == b"{":
            if depth and sibling and first_sibling is None and content.endswith(sibling, 0, token.end()):
                first_sibling = token.end() - len(sibling)
            depth += 1
        elif token[0] == b"}":
            depth -= 1
            if depth == 0:
                return token.end()
    return first_sibling or len(content)


def _matched_to(pattern: re.Pattern[bytes], content: bytes, start: int) -> int:
    match = pattern.match(content, start)
    return match.end() if match else start
