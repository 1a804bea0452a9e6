"""A worksheet's XML as bytes, so that some cells can change and all else stays.

Saving through openpyxl would drop the value of every formula, and whatever it does not know, such as shapes.
"""

import re
from collections.abc import Iterator, Mapping
from html import escape, unescape
from typing import NamedTuple

Value = str | int | float | bool | None
Position = tuple[int, int]
"""A row and a column, each counted from 1."""


def _element(name: bytes) -> re.Pattern[bytes]:
    """Its groups are the namespace's prefix, the attributes and the content."""
    return re.compile(rb"<(\w+:|)%b(\s[^<>]*?|)(?:/>|>(.*?)</\1%b>)" % (name, name), re.DOTALL)


_DATA, _ROW, _CELL, _FORMULA = map(_element, (b"sheetData", b"row", b"c", b"f"))
_MERGES, _MERGE, _DIMENSION = map(_element, (b"mergeCells", b"mergeCell", b"dimension"))
_UNCOMPUTED = re.compile(rb"<(\w+:|)c(\s[^<>]*)>\s*<\1f\b[^<>]*(?:/>|>[^<]*</\1f>)\s*(<\1v\s*/>|<\1v></\1v>|)\s*</\1c>")
_FAILED = re.compile(rb'<(?:\w+:)?c(\s[^<>]*\bt="e"[^<>]*)>')
_ESCAPE = re.compile(r"_x(00[01][0-9A-F]|005F)_")
_NOT_XML = re.compile(r"[\x00-\x08\x0b-\x1f]")


class Range(NamedTuple):
    left: int
    top: int
    right: int
    bottom: int

    def holds(self, at: Position) -> bool:
        return self.top <= at[0] <= self.bottom and self.left <= at[1] <= self.right


def position(cell: str) -> Position:
    from openpyxl.utils import coordinate_to_tuple

    return coordinate_to_tuple(cell)


def unescaped(text: str) -> str:
    """XML cannot hold control characters, so a workbook spells them as `_x000D_`."""
    return _ESCAPE.sub(lambda match: chr(int(match[1], 16)), text)


def merged_ranges(xml: bytes) -> list[Range]:
    return [_range(match[2]) for match in _MERGE.finditer(xml)] if b"mergeCell" in xml else []


def uncomputed(xml: bytes) -> list[str]:
    """The cells whose formula has no value, as when a script wrote it. An empty text is a value."""
    found = (its for its in _UNCOMPUTED.finditer(xml) if not (its[3] and _attribute(its[2], "t") == "str"))
    return list(filter(None, (_attribute(its[2], "r") for its in found)))


def failed(xml: bytes) -> list[str]:
    return list(filter(None, (_attribute(its[1], "r") for its in _FAILED.finditer(xml))))


def unmerged(xml: bytes, ranges: set[Range]) -> bytes:
    def rest(merges: re.Match[bytes]) -> bytes:
        kept = b"".join(its[0] for its in _MERGE.finditer(merges[3] or b"") if _range(its[2]) not in ranges)
        return _tag(merges[1], b"mergeCells", b"", kept) if kept else b""

    return _MERGES.sub(rest, xml) if ranges else xml


def with_cells(xml: bytes, cells: Mapping[Position, Value]) -> bytes:
    """A cell keeps its style. Text is written as an inline string, which is never a formula."""
    data = _DATA.search(xml)
    assert data is not None
    prefix, rows = data[1], dict(_numbered(_ROW, data[3] or b""))
    changes: dict[int, dict[int, Value]] = {}
    for (row, column), value in cells.items():
        changes.setdefault(row, {})[column] = value
    editor, written = _RowEditor(prefix), []
    for number in sorted(rows.keys() | changes.keys()):
        old = rows.get(number)
        if old and number not in changes and not editor.orphans:
            written.append(old[0])
        else:
            attributes = re.sub(rb'\s(?:spans|r)="[^"]*"', b"", old[2]) if old else b""
            content = editor.edit(number, (old and old[3]) or b"", changes.get(number, {}))
            written.append(_tag(prefix, b"row", b' r="%d"' % number + attributes, content))
    before = _DIMENSION.sub(lambda stated: _widened(stated, cells), xml[: data.start()])
    return before + _tag(prefix, b"sheetData", data[2], b"".join(written)) + xml[data.end() :]


class _RowEditor:
    """Give it the rows in order. A formula that was filled down is stored only in the first of its cells."""

    def __init__(self, prefix: bytes) -> None:
        self._prefix = prefix
        self.orphans: dict[str, tuple[str, str]] = {}
        """Each shared formula whose first cell has been replaced, with that cell. The others need it written out."""

    def edit(self, row: int, content: bytes, changes: Mapping[int, Value]) -> bytes:
        old = dict(_numbered(_CELL, content))
        cells = {column: self._kept(cell, _name(row, column)) for column, cell in old.items() if column not in changes}
        for column, value in changes.items():
            cell = old.get(column)
            formula = cell and _FORMULA.search(cell[3] or b"")
            if formula and formula[3] and (id := _attribute(formula[2], "si")):
                self.orphans[id] = unescape(formula[3].decode()), _name(row, column)
            # A new cell of text looks like its neighbour. A number might show as a date that way.
            like = cell or (old.get(column - 1) if isinstance(value, str) else None)
            cells[column] = self._new(_name(row, column), _attribute(like[2], "s") if like else "", value)
        return b"".join(cells[column] for column in sorted(cells))

    def _kept(self, cell: re.Match[bytes], name: str) -> bytes:
        from openpyxl.formula.translate import Translator

        formula = _FORMULA.search(cell[0]) if self.orphans else None
        if formula is None or (id := _attribute(formula[2], "si")) not in self.orphans:
            return cell[0]
        text, first = self.orphans[id]
        own = Translator(f"={text}", first).translate_formula(name).removeprefix("=")
        return cell[0].replace(formula[0], _tag(self._prefix, b"f", b"", escape(own, quote=False).encode()))

    def _new(self, name: str, style: str, value: Value) -> bytes:
        attributes, content = (f' r="{name}" s="{style}"' if style else f' r="{name}"').encode(), b""
        if isinstance(value, str):
            text = _NOT_XML.sub(lambda match: f"_x{ord(match[0]):04X}_", escape(value, quote=False))
            inner = _tag(self._prefix, b"t", b' xml:space="preserve"', text.encode())
            attributes, content = attributes + b' t="inlineStr"', _tag(self._prefix, b"is", b"", inner)
        elif isinstance(value, bool):
            attributes, content = attributes + b' t="b"', _tag(self._prefix, b"v", b"", b"%d" % value)
        elif value is not None:
            content = _tag(self._prefix, b"v", b"", repr(value).encode())
        return _tag(self._prefix, b"c", attributes, content)


def _numbered(element: re.Pattern[bytes], xml: bytes) -> Iterator[tuple[int, re.Match[bytes]]]:
    """Rows by their number, or cells by their column. One that does not state it follows the one before."""
    number = 0
    for match in element.finditer(xml):
        stated = _attribute(match[2], "r")
        number = number + 1 if not stated else int(stated) if stated.isdecimal() else position(stated)[1]
        yield number, match


def _widened(dimension: re.Match[bytes], cells: Mapping[Position, Value]) -> bytes:
    """Some readers stop at the size that the sheet states."""
    stated = _range(dimension[2])
    last = _name(max([stated.bottom, *(at[0] for at in cells)]), max([stated.right, *(at[1] for at in cells)]))
    return b'<%bdimension ref="%b:%b"/>' % (dimension[1], _name(stated.top, stated.left).encode(), last.encode())


def _range(attributes: bytes) -> Range:
    from openpyxl.utils import range_boundaries

    return Range(*(edge or 1 for edge in range_boundaries(_attribute(attributes, "ref"))))


def _name(row: int, column: int) -> str:
    from openpyxl.utils import get_column_letter

    return f"{get_column_letter(column)}{row}"


def _attribute(attributes: bytes, name: str) -> str:
    match = re.search(rb"""\s%b=["']([^"']*)""" % name.encode(), attributes)
    return match[1].decode() if match else ""


def _tag(prefix: bytes, name: bytes, attributes: bytes, content: bytes) -> bytes:
    return b"<%b%b%b>%b</%b%b>" % (prefix, name, attributes, content, prefix, name)
