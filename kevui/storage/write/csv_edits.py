"""Corrected rows as a CSV's bytes. A column that the file lacks is added, and an undo takes it out again."""

import contextlib
import io
import json
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import NamedTuple

from kevui.storage.files.delimited import Dialect, Malformed, Spelling
from kevui.storage.files.packing import CHUNK
from kevui.storage.files.records import Record, Span
from kevui.storage.files.snapshot import Snapshot
from kevui.storage.files.table_scan import is_header_again

_Reshape = Callable[[Span, bytes], bytes]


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
        self.names = after.names
        """The columns that the file is left with."""
        self.new_rows = list(map(after.new_row, new_rows))
        self._reshape: _Reshape | None = self._widened if needs_columns else None
        self._corrected = {
            record.span: after.rewritten(
                self._widened(record.span, record.data) if needs_columns else record.data,
                row,
                changed[record].spellings,
            )
            for record, row in corrected.items()
        }

    def put(self, rows: Mapping[Span, bytes]) -> None:
        """More changed rows, as the file would have them with the columns that it has now."""
        self._corrected |= {span: self._reshape(span, data) if self._reshape else data for span, data in rows.items()}

    def drop_if_empty(self, added: Sequence[tuple[str, ...]], removed: Collection[Span]) -> bool:
        """Take the columns that saves have `added` off the end again, as far as no row needs them."""
        names = self._before.names
        while not (self.added_columns or self.new_rows):
            last = next((its for its in added if names[-len(its) :] == its), None)
            if last is None or not self._is_empty_from(len(names) - len(last), removed):
                break
            names = names[: -len(last)]
        if names == self._before.names:
            return False
        self.names, self._reshape = names, partial(self._narrowed, len(names))
        self._corrected = {span: self._reshape(span, data) for span, data in self._corrected.items()}
        return True

    def rows(self, removed: Collection[Span], spliced: Mapping[Span, bytes]) -> Mapping[Span, bytes]:
        """All the edits, with those that add and remove rows."""
        own = {span: data for span, data in self._corrected.items() if span not in removed} | dict(spliced)
        if self._reshape is None:
            return own
        apart, ends = {*own, *removed}, {span.offset for span in spliced}
        stretches: list[Span] = []
        is_open = False
        for span, _ in self._all_rows():
            end = span.offset + span.length
            if span not in apart:
                first = stretches.pop() if is_open else span
                stretches.append(first._replace(length=end - first.offset))
            is_open = span not in apart and end not in ends and stretches[-1].length < CHUNK
        return _Reshaped(self._snapshot, self._before, self._reshape, own, frozenset(stretches))

    def _is_empty_from(self, column: int, removed: Collection[Span]) -> bool:
        return not any(
            any(cell.strip() for cell in self._before.cells(self._corrected.get(span, data))[column:])
            and span not in removed
            and not self._is_header(span, data)
            for span, data in self._all_rows()
        )

    def _narrowed(self, kept: int, _: Span, data: bytes) -> bytes:
        dialect = self._before
        cells = dialect.cells(data)
        return dialect.separator.encode().join(cells[: max(kept, len(cells) - len(dialect.names) + kept)])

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


@dataclass(frozen=True, eq=False)
class _Reshaped(Mapping[Span, bytes]):
    """A column that comes or goes changes every row. They are read in stretches, so that memory stays small."""

    snapshot: Snapshot
    dialect: Dialect
    reshape: _Reshape
    own: Mapping[Span, bytes]
    stretches: frozenset[Span]

    def __getitem__(self, span: Span) -> bytes:
        if span not in self.stretches:
            return self.own[span]
        with self.snapshot.open() as file:
            file.seek(span.offset)
            content = file.read(span.length)
        parts, done = [], 0
        with contextlib.suppress(
            Malformed, UnicodeDecodeError
        ):  # The file has changed, which its writer finds out at the end.
            for offset, data, number in self.dialect.lines(io.BytesIO(content), 0, span.line):
                row = self.reshape(Span(span.offset + offset, len(data), number), data) if data else b""
                parts += [content[done:offset], row]
                done = offset + len(data)
        return b"".join(parts)

    def __iter__(self) -> Iterator[Span]:
        return chain(self.own, self.stretches)

    def __len__(self) -> int:
        return len(self.own) + len(self.stretches)
