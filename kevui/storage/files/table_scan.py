"""What indexing does for a table alone: passing over rows that are no cases, and listing the labels."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, pairwise
from typing import IO, NamedTuple

from kevui.decision import Case, Json, Question
from kevui.errors import Finding
from kevui.formats.base import Row
from kevui.formats.table import TableFormat
from kevui.formats.table.labels import LabelColumn, distinct_label
from kevui.formats.table.shapes import SHAPES
from kevui.formats.table.shapes.base import PLAIN
from kevui.formats.values import MAX_OPTIONS
from kevui.storage.files.delimited import Dialect, Line, Malformed
from kevui.storage.files.records import Record, Span

_TOTAL = re.compile(r"(grand |sub)?(totals?|sum|summe|gesamt|totale|итого|合计|合計):?", re.IGNORECASE)
_FIGURE = re.compile(r"\W*\d[\d\s.,']*\W*")
_UNIT = re.compile(r"\([^()]{1,20}\)|\[[^\[\]]{1,20}\]")
_LISTED = 3


class Columns(NamedTuple):
    """What a table's index depends on. Its options are no part of that, so they can change for nothing."""

    text: tuple[str, ...]
    labels: tuple[str, ...]
    shape: str = PLAIN.name

    def written(self, header: Iterable[str]) -> tuple[str, ...]:
        """The columns of a CSV that corrections go to."""
        row = dict.fromkeys(header, "")
        return tuple(SHAPES[self.shape].of(row).column_for(row, name) for name in self.labels)

    def format(self, dialect: Dialect | None) -> TableFormat:
        asked = {name: LabelColumn(Question(name, "choice", None, [], is_column=True)) for name in self.labels}
        return TableFormat(self.text, asked, dialect.separator if dialect else None, SHAPES[self.shape])


class LabelList:
    """Each column's distinct labels, in order of first appearance, and what each annotator said."""

    def __init__(self, table: TableFormat | None) -> None:
        self._shape = table.shape if table else PLAIN
        self._found: dict[str, dict[str, Json]] = {name: {} for name in (table.labels if table else ())}
        self.answers: dict[str, dict[str, dict[str, Json]]] = {name: {} for name in self._found}

    def add(self, row: Row, case: Case) -> None:
        shape = self._shape.of(row)
        for name, found in self._found.items():
            for cell in shape.labels(row, name):
                if (label := distinct_label(cell)) is not None and len(found) <= MAX_OPTIONS:
                    found.setdefault(repr(label), label)
            for who, cell in shape.answers(row, name).items() if shape.keeps_answers else ():
                if (label := distinct_label(cell)) is not None:
                    self.answers[name].setdefault(case.state_digest, {})[who] = label

    def finish(self) -> dict[str, list[Json]]:
        return {name: list(found.values()) for name, found in self._found.items()}


def csv_records(file: IO[bytes], dialect: Dialect, doubts: list[Finding]) -> Iterator[tuple[Record, str | None]]:
    """Each row under the header, with the reason if it is no case. Raises `Malformed`."""
    offset, _, number = dialect.header
    lines = dialect.lines(file, offset, number)
    header = [name.strip().casefold() for name in _values(dialect, next(lines))]
    rows = ((line, _values(dialect, line)) for line in lines)
    filled = ((line, cells) for line, cells in rows if any(cells) and not is_header_again(cells, header))
    for n, (this, following) in enumerate(pairwise(chain(filled, [None]))):
        assert this is not None
        line, cells = this
        if any(cells[len(header) :]):
            raise Malformed(
                line.number, f"it has more cells than the header, as when a `{dialect.separator}` is not in quotes"
            )
        if b'"' in line.data and dialect.separator != "\t":
            doubts.extend(_doubts_about_quotes(dialect, line))
        is_last = following is None or following[0].data.startswith(b"```")
        yield (
            Record(Span(line.offset, len(line.data), line.number), line.data, csv=dialect),
            _no_case(cells, n == 0, is_last),
        )


def summed_up(findings: list[Finding]) -> list[Finding]:
    """A fault of many rows is told once for the file, with its first lines."""
    by_kind: defaultdict[str, list[Finding]] = defaultdict(list)
    for finding in findings:
        by_kind[finding.code].append(finding)
    told = []
    for first, *rest in by_kind.values():
        lines = ", ".join(str(its.line) for its in rest[:_LISTED])
        summary = replace(
            first, message=f"{first.message} The same goes for {len(rest):,} more rows, from lines {lines}."
        )
        told += [first, *rest] if len(rest) < _LISTED else [summary]
    return told


def _values(dialect: Dialect, line: Line) -> list[str]:
    try:
        return [value.strip() for value in dialect.values(line.data)]
    except UnicodeDecodeError:
        raise Malformed(line.number, f"it is not in {dialect.encoding}, as the rest is") from None


def is_header_again(cells: list[str], header: list[str]) -> bool:
    """Joined exports repeat their header, and perhaps their byte order mark."""
    first = cells[0].lstrip('\ufeff"').rstrip('"').casefold()
    return first == header[0] and [cell.casefold() for cell in cells[1:]] == header[1:] and len(header) > 1


def _no_case(cells: list[str], is_first: bool, is_last: bool) -> str | None:
    if not (is_first or is_last or cells[0].startswith("```")):
        return None
    first, *rest = filter(None, cells)
    if re.fullmatch(r"```\w*", first) and not rest:
        return "The row is a Markdown fence"
    if is_last and _TOTAL.fullmatch(first) and all(map(_FIGURE.fullmatch, rest)):
        return "The row is a total"
    return "The row gives units" if is_first and all(map(_UNIT.fullmatch, [first, *rest])) else None


def _doubts_about_quotes(dialect: Dialect, line: Line) -> Iterator[Finding]:
    parts = [part.split(dialect.separator.encode()) for part in line.data.splitlines()]
    if not dialect.is_well_quoted(line.data):
        message = "A cell starts with a quote and goes on after it, so it is read as it stands, quotes and all."
        yield Finding("stray-quote", "warning", f"{message} Laya would drop them. Export it again.", line=line.number)
    elif len(parts) > 1 and all(len(its) == len(dialect.names) > 1 and re.fullmatch(rb"\S+", its[-1]) for its in parts):
        message = f"Quotes join {len(parts)} lines into one case, and each looks like a row of its own."
        yield Finding("stray-quote", "warning", f"{message} If they are, take the quotes out.", line=line.number)
