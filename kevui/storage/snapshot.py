"""One version of a split file. States stay on disk, and are read by the index's byte spans."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from pathlib import Path
from typing import IO

from kevui import formats
from kevui.decision import Case
from kevui.errors import Finding, KevuiError
from kevui.formats.base import Format
from kevui.storage import search_text
from kevui.storage.durable import Stamp
from kevui.storage.entry import Entry
from kevui.storage.index import Index
from kevui.storage.packing import CHUNK, Packing
from kevui.storage.records import Record, Span

NO_FILE = Stamp(0, 0, 0, 0)


class FileChanged(KevuiError):
    """The file is no longer the one that was indexed."""

    def __init__(self, path: Path | str) -> None:
        super().__init__(path)

    def __str__(self) -> str:
        return f"{self.args[0]} keeps changing while kevui reads it. Try again when its writer has finished."


@dataclass(frozen=True)
class StoredCase:
    """A case as its file has it, with no correction applied."""

    case: Case
    format: Format
    rows: Mapping[str, Record]
    """The row that holds each question."""


@dataclass(frozen=True)
class Snapshot:
    """One version of a file. Reading raises `FileChanged` once that version is gone."""

    path: Path
    plain: Path
    """The content as UTF-8: `path` itself, or its unpacked copy."""
    packing: Packing
    index: Index
    cache: Path | None = None

    def search(self, needles: list[bytes]) -> Iterator[list[bytes]]:
        """See `search_text.scan`. Raises `Damaged` where the cases have to be read instead."""
        if not (self.cache and self.index.search_file) or self.index.further_rows:
            raise search_text.Damaged
        return search_text.scan(self.cache / self.index.search_file, self.index.search_blocks, needles)

    @property
    def exists(self) -> bool:
        return self.index.stamp != NO_FILE

    @cached_property
    def format(self) -> Format:
        return formats.named(self.index.format).styled(self.index.trainer.style if self.index.trainer else None)

    def unwritten(self, entry: Entry) -> StoredCase:
        """A new case, as it will read once it is in this file."""
        rows = [Record(Span(-1 - n, len(text), 0), text.encode()) for n, text in enumerate(entry.rows)]
        return self._case(entry.case, entry.split, rows)

    def read(self, positions: Collection[int]) -> Iterator[StoredCase]:
        if not positions:  # There may be no file to open.
            return
        with self._open() as file:
            rows = [[Record(span, _read_span(file, span)) for span in self.index.spans(at)] for at in positions]
            self._check(file)
        for position, its in zip(positions, rows, strict=True):
            yield self._case(self.index.ids[position], self.index.columns["split"][position], its)

    def content(self, rows: Mapping[Span, bytes]) -> Iterator[bytes]:
        """The whole content, with some rows replaced."""
        with self._open() as file:
            for span in sorted(rows):
                while chunk := file.read(min(CHUNK, span.offset - file.tell())):
                    yield chunk
                file.seek(span.offset + span.length)
                yield rows[span]
            while chunk := file.read(CHUNK):
                yield chunk
            self._check(file)

    def locate(self, finding: Finding) -> Finding:
        return replace(finding, file=str(self.path))

    def _open(self) -> IO[bytes]:
        try:
            return self.plain.open("rb")
        except FileNotFoundError:
            raise FileChanged(self.path) from None

    def _check(self, file: IO[bytes]) -> None:
        if self.packing.is_plain and Stamp.of(file.fileno()) != self.index.stamp:
            raise FileChanged(self.path)

    def _case(self, name: str, split: str, rows: list[Record]) -> StoredCase:
        parts = [self.format.read(row.row()) for row in rows]
        findings = [
            replace(finding, file=str(self.path), line=row.span.line or None, case=name)
            for row, part in zip(rows, parts, strict=True)
            for finding in part.findings
        ]
        findings += map(self.locate, self.index.findings_by_case.get(name, ()))
        its = reduce(_joined, parts)
        case = Case(
            name,
            its.state,
            its.questions,
            its.gold,
            its.meta,
            split,
            tuple(findings),
            its.holds_soft_gold,
            its.evidence,
        )
        return StoredCase(
            case, self.format, {q: row for row, part in zip(rows, parts, strict=True) for q in part.questions}
        )


def _read_span(file: IO[bytes], span: Span) -> bytes:
    file.seek(span.offset)
    return file.read(span.length)


def _joined(a: Case, b: Case) -> Case:
    return replace(
        a,
        questions={**a.questions, **b.questions},
        gold={**a.gold, **b.gold},
        meta={**b.meta, **a.meta},
    )
