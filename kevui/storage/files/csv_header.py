"""Finds a CSV's encoding, its separator and its header, which may stand under a title."""

import codecs
import contextlib
import io
import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import islice, pairwise, zip_longest
from pathlib import Path
from typing import IO

from kevui.errors import KevuiError
from kevui.formats.table.evident import LABEL_NAMES, TEXT_NAMES
from kevui.formats.values import ID_FIELDS
from kevui.storage.files.delimited import Dialect, Line, Malformed
from kevui.storage.files.names import book_of
from kevui.storage.files.packing import encoding_of

_LOWER_CASE = ("text", "label", "state", "questions", "gold", "expected", "site", "workflow", *ID_FIELDS)
"""Names that mean something to kevui or to a trainer, in whatever letter case the header has them."""
_PREAMBLE_ROWS, _TITLE_ROWS, _SAMPLE_ROWS = 8, 30, 200
_DATE = re.compile(r"\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}")
HEAD = 2**20

_Sample = list[tuple[Line, list[str]]]


def dialect_of(path: Path, content: bytes | IO[bytes], wanted: Collection[str] = ()) -> Dialect:
    """`content` is the file's, or whole lines from its start. `wanted` are the columns that have been named."""
    file = io.BytesIO(content) if isinstance(content, bytes) else content
    file.seek(0)
    head = file.read(HEAD)
    file.seek(0)
    encoding = encoding_of(file)
    separators = "\t,;|" if ".tsv" in path.name.lower() else ",;\t|"
    is_sheet = book_of(path.name) is not None
    samples = {its: _sample(Dialect(its, encoding, is_spaced=True), head) for its in ("," if is_sheet else separators)}
    if not any(samples.values()):
        raise KevuiError(f"{path} is empty. Give it a header, and a row for each case.")
    separator, (line, cells) = _by_names(samples, wanted) or _by_shape(samples)
    dialect = Dialect(separator, encoding)
    raw, end = dialect.cells(line.data), line.offset + len(line.data)
    spelled = {name.casefold(): name for name in (*_LOWER_CASE, *wanted)}
    names = [cell if cell in wanted else spelled.get(cell.casefold(), cell) for cell in cells]
    return replace(
        dialect,
        names=_distinct(path, names, ("text", "label", *wanted)),
        header=(line.offset, len(line.data), line.number),
        newline=next((its for its in ("\r\n", "\r") if head.startswith(its.encode(), end)), "\n"),
        is_spaced=len(raw) > 1 and all(cell.startswith(b" ") for cell in raw[1:]),
        counts_rows=is_sheet,
        quotes_all=all(cell.lstrip().startswith(b'"') for cell in raw),
    )


@lru_cache(maxsize=16)  # Opening a folder looks at each file's head several times.
def _sample(dialect: Dialect, head: bytes) -> _Sample:
    """The first rows that are not blank, as far as they can be read with this separator."""
    found = []
    start = len(codecs.BOM_UTF8) if head.startswith(codecs.BOM_UTF8) else 0
    with contextlib.suppress(Malformed, UnicodeDecodeError):
        for line in islice(dialect.lines(io.BytesIO(head), start), _SAMPLE_ROWS):
            cells = [value.strip() for value in dialect.values(line.data)]
            if any(cells) and not line.data.startswith((b"sep=", b'"sep=', b"```")):
                found.append((line, cells))
    return found


def _by_names(samples: dict[str, _Sample], wanted: Collection[str]) -> tuple[str, tuple[Line, list[str]]] | None:
    """A row that names both a text and a label is the header, whatever stands above it."""
    named = {name.casefold() for name in wanted}
    for separator, sample in samples.items():
        for line, cells in sample[:_TITLE_ROWS]:
            names = {cell.casefold() for cell in cells}
            is_usual = {"text", "label"} <= names or {"state", "questions"} <= names
            if is_usual or len(names & named) > 1:
                return separator, (line, cells)
    return None


def _by_shape(samples: dict[str, _Sample]) -> tuple[str, tuple[Line, list[str]]]:
    """The separator that gives most rows one width, and the first row that is as wide and has names."""
    shapes = {}
    for separator, sample in samples.items():
        if sample:
            width, count = Counter(len(cells) for _, cells in sample).most_common(1)[0]
            shapes[separator] = (width, count / len(sample))
    for separator in sorted(shapes, key=lambda its: (shapes[its][1], shapes[its][0]), reverse=True):
        (width, share), sample = shapes[separator], samples[separator]
        is_lone_column = len(sample[0][1]) == 1 and sample[0][1][0].casefold() in TEXT_NAMES
        if width > 1 and share >= 0.5 and not is_lone_column:
            wide = [its for its in sample[:_TITLE_ROWS] if len(its[1]) >= width] or sample
            first = next((its for its in wide if _is_header(its[1], wide)), wide[0])
            return separator, first if _has_usual_name(first[1]) else _under_a_preamble(wide) or first
    # Rows may stop short of the header, and so have no usual width.
    for separator, sample in samples.items():
        for n, (line, cells) in enumerate(sample[:_TITLE_ROWS]):
            if len(cells) == 1 and cells[0].casefold() in TEXT_NAMES:
                break
            if len(cells) > 1 and (n == 0 or any(cell.casefold() in TEXT_NAMES for cell in cells)):
                return separator, (line, cells)
    # One column. The separator is for the labels that a save will add, so it must be one that splits no row.
    separator = max(shapes, key=lambda its: all(len(cells) == 1 for _, cells in samples[its]))
    sample = samples[separator]
    return separator, next((its for its in sample[:_TITLE_ROWS] if its[1][0].casefold() in TEXT_NAMES), sample[0])


def _is_header(cells: list[str], rows: _Sample) -> bool:
    """A title fills fewer cells than rows do. pandas leaves the first name empty. Remarks may stand off to the side."""
    is_used = [any(column) for column in zip_longest(*(its for _, its in rows))]
    gap = next((n for n in range(2, len(is_used)) if not is_used[n] and sum(is_used[:n]) > 1), None)
    filled = max(sum(map(bool, its[:gap])) for _, its in rows)
    named = sum(map(bool, cells[:gap])) + (not cells[0])
    return named >= filled or (named > 1 and _has_usual_name(cells))


def _under_a_preamble(rows: _Sample) -> tuple[Line, list[str]] | None:
    """Lines such as `Exported on,2026-01-02` look like a header, but a blank row parts them from the real one."""
    for (above, told), (line, cells) in islice(pairwise(rows), _PREAMBLE_ROWS):
        if line.number > above.number + len(above.data.splitlines()):
            is_new = not any(name and name in its for other, its in rows if other != line for name in cells)
            is_told = told[0].endswith(":") or any(map(_DATE.match, told))
            is_named = is_told or any(cell.casefold() in TEXT_NAMES for cell in cells)
            has_figures = any(cell[:1].isdigit() for cell in cells)
            return (line, cells) if is_new and is_named and not has_figures and _is_header(cells, rows) else None
    return None


def _has_usual_name(cells: list[str]) -> bool:
    return any(cell.casefold() in TEXT_NAMES | LABEL_NAMES for cell in cells)


def _distinct(path: Path, names: list[str], needed: Sequence[str]) -> tuple[str, ...]:
    seen: Counter[str] = Counter()
    distinct = []
    for name in names:
        seen[name] += 1
        if seen[name] > 1 and name in needed:
            raise KevuiError(f"{path} has two columns named `{name}`. Rename one.")
        distinct.append(f"{name}.{seen[name]}" if name and seen[name] > 1 else name)
    return tuple(distinct)
