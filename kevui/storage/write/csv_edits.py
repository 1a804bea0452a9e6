"""Corrected rows as a CSV's bytes. A column that the file lacks is added, and an undo takes it out again."""

import json
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from kevui.storage.files.delimited import Dialect, Spelling
from kevui.storage.files.records import Record, Span
from kevui.storage.files.snapshot import Snapshot
from kevui.storage.files.table_scan import is_header_again


class Changed(NamedTuple):
    """A corrected row."""

    text: str
    """As JSON."""
    spellings: Mapping[str, Spelling]


class CsvEdits:
    def __init__(
        self, snapshot: Snapshot, dialect: Dialect, changed: Mapping[Record, Changed], new: Sequence[str]
    ) -> None:
        self._snapshot, self._before = snapshot, dialect
        self._header = [value.strip().casefold() for value in dialect.values(next(self._all_rows())[1])]
        corrected, new_rows = (
            {record: json.loads(its.text) for record, its in changed.items()},
            list(map(json.loads, new)),
        )
        needs_columns = any(row.get(name) for row in (*corrected.values(), *new_rows) for name in dialect.missing)
        self.added_columns = dialect.missing if needs_columns else ()
        after = dialect.with_missing_columns() if needs_columns else dialect
        self.new_rows = list(map(after.new_row, new_rows))
        self.rows = {span: self._widened(span, data) for span, data in self._all_rows()} if needs_columns else {}
        for record, row in corrected.items():
            self.rows[record.span] = after.rewritten(
                self.rows.get(record.span, record.data), row, changed[record].spellings
            )

    def drop_if_empty(self, added: Sequence[tuple[str, ...]], removed: Collection[Span]) -> bool:
        """Take the columns that saves have `added` off the end again, as far as no row needs them."""
        names, has_dropped = self._before.names, False
        while not (self.added_columns or self.new_rows):
            last = next((its for its in added if names[-len(its) :] == its), None)
            if last is None or not self._drop(len(names) - len(last), len(last), removed):
                break
            names, has_dropped = names[: -len(last)], True
        return has_dropped

    def _drop(self, kept: int, count: int, removed: Collection[Span]) -> bool:
        dialect = self._before
        narrowed = {}
        for span, data in self._all_rows():
            cells = dialect.cells(self.rows.get(span, data))
            if span not in removed and any(cell.strip() for cell in cells[kept:]) and not self._is_header(span, data):
                return False
            if len(cells) > kept:
                narrowed[span] = dialect.separator.encode().join(cells[: max(kept, len(cells) - count)])
        self.rows |= narrowed
        return True

    def _all_rows(self) -> Iterator[tuple[Span, bytes]]:
        """From the header on."""
        offset, _, number = self._before.header
        with self._snapshot.open() as file:
            for line in self._before.lines(file, offset, number):
                if line.data:
                    yield Span(line.offset, len(line.data), line.number), line.data

    def _is_header(self, span: Span, data: bytes) -> bool:
        names = [value.strip() for value in self._before.values(data)]
        return span.offset == self._before.header[0] or is_header_again(names, self._header)

    def _widened(self, span: Span, data: bytes) -> bytes:
        """A row that already stops short of the header stays so."""
        dialect = self._before
        if self._is_header(span, data):
            return dialect.header_with_missing_columns(data)
        is_short = len(dialect.cells(data)) < len(dialect.names)
        return data if is_short else data + dialect.separator.encode() * len(dialect.missing)
