"""One file of cases. States stay on disk, and an outside edit is noticed at the next read."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from pathlib import Path
from typing import IO

from kevui import formats
from kevui.decision import Case, digest
from kevui.errors import Finding, KevuiError, first_line
from kevui.formats.base import Format
from kevui.storage import apart, durable
from kevui.storage.durable import Stamp
from kevui.storage.entry import Entry
from kevui.storage.folders import cache_folder
from kevui.storage.index import Index
from kevui.storage.indexing import build
from kevui.storage.names import split_name
from kevui.storage.packing import CHUNK, Packing
from kevui.storage.records import Record, Span

_NO_FILE = Stamp(0, 0, 0, 0)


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

    @property
    def exists(self) -> bool:
        return self.index.stamp != _NO_FILE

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
            rows = [[Record(span, _read_span(file, span)) for span in self.index.spans[at]] for at in positions]
            self._check(file)
        for position, its in zip(positions, rows, strict=True):
            yield self._case(self.index.ids[position], self.index.facets["split"][position], its)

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


class SplitFile:
    def __init__(self, path: Path, format: str | None = None) -> None:
        self.path, self.name, self.split, self._format = path, path.name, split_name(path.name), format
        self._assumed: str | None = None
        self._snapshot: Snapshot | None = None

    @property
    def _cache(self) -> Path:
        return cache_folder() / "index" / digest(str(self.path.resolve()), self.split, self._format, self._assumed)

    def assume(self, format: str | None) -> None:
        """Name the format to take if the rows do not show theirs."""
        if self._format is None and format != self._assumed:
            self._assumed, self._snapshot = format, None

    def snapshot(self) -> Snapshot:
        """The file as it is now. A deleted file has no cases, so that its corrections show as conflicts."""
        try:
            stamp = Stamp.of(self.path)
            current = self._snapshot
            if current is None or current.index.stamp != stamp or not current.plain.exists():
                current = self._snapshot = self._load(stamp)
        except FileNotFoundError:
            gone = Finding("missing-file", "error", "The file is gone. Put it back; its corrections are kept.")
            return Snapshot(self.path, self.path, Packing(), Index("laya", _NO_FILE, skipped=[gone]))
        except OSError as error:
            raise KevuiError(f"Cannot read {self.path}: {first_line(error)}.") from None
        return current

    def adopt(self, old: Snapshot, rows: Mapping[Span, bytes], stamp: Stamp) -> None:
        """Take note of kevui's own save, which spares reading the whole file again."""
        if old.packing.is_plain:
            index = old.index.shifted({span.offset: len(data) - span.length for span, data in rows.items()}, stamp)
            self._snapshot = replace(old, index=index)
            index.store(self._cache / "index.json")

    def _load(self, stamp: Stamp) -> Snapshot:
        packing = Packing.of(self.path)
        plain = self.path if packing.is_plain else self._unpacked(packing, stamp)
        index = Index.load(self._cache / "index.json", stamp)
        if index is None:
            index = apart.run(plain.stat().st_size, build, plain, self.path, stamp, self._format, self._assumed)
            index.quirks += _packing_quirks(self.path, packing, index)
            index.store(self._cache / "index.json")
        return Snapshot(self.path, plain, packing, index)

    def _unpacked(self, packing: Packing, stamp: Stamp) -> Path:
        """Unpacked afresh by each process: a save copies from it, so it cannot be taken on trust."""
        plain = self._cache / f"{digest(*stamp)}.plain"
        for stale in self._cache.glob("*.plain"):
            if stale != plain:
                stale.unlink(missing_ok=True)
        with durable.replacing(plain) as file:
            file.writelines(packing.unpack(self.path))
        return plain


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


def _packing_quirks(path: Path, packing: Packing, index: Index) -> Iterator[Finding]:
    if trainer := index.trainer:
        if packing.encoding != "utf-8":
            message = f"{trainer.name} cannot read {packing.encoding.upper()}. Save the file as UTF-8."
            yield Finding("encoding", "error", message, line=1)
        if packing.gzip and not trainer.gzip:
            yield Finding("gzip", "error", f"{trainer.name} cannot read gzip. Unpack the file for it.", line=1)
        elif trainer.gzip and packing.gzip != (path.suffix == ".gz"):
            message = f"{trainer.name} takes a file for gzip if, and only if, its name ends in `.gz`. Rename it."
            yield Finding("gzip", "error", message, line=1)
