"""One version of a split file. States stay on disk, and are read by the index's byte spans."""

import contextlib
import json
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from itertools import islice
from pathlib import Path
from typing import IO, NamedTuple

import msgspec

from kevui import formats
from kevui.decision import Case
from kevui.errors import Finding, KevuiError
from kevui.formats.base import Format
from kevui.storage import gold_text
from kevui.storage.durable import Stamp
from kevui.storage.files import search_text
from kevui.storage.files.index import Index
from kevui.storage.files.packing import CHUNK, Packing
from kevui.storage.files.records import Record, Span, read_bytes
from kevui.storage.gold_text import RawGold
from kevui.storage.journal.entry import Entry

NO_FILE = Stamp(0, 0, 0, 0)


class FileChanged(KevuiError):
    """The file is no longer the one that was indexed."""

    def __init__(self, path: Path | str) -> None:
        super().__init__(path)

    def __str__(self) -> str:
        return f"{self.args[0]} keeps changing while kevui reads it. Try again when its writer has finished."


class Draft(NamedTuple):
    """A split as its pending edits leave it. It lies in the cache until a save."""

    content: Path
    like: Path
    """The file whose packing it is to have: the split itself, or for a new split, the one that it came from."""
    checksum: int


@dataclass(frozen=True)
class StoredCase:
    """A case as its file has it, with no correction applied."""

    case: Case
    format: Format
    rows: Mapping[str, Record]
    """The row that holds each question."""

    def raw_gold(self, name: str) -> tuple[RawGold, ...]:
        """How the row spells a question's gold, for an undo to write back."""
        record = self.rows[name]
        raws = gold_text.capture(record.text(), self.format, self.case.questions[name])
        if record.csv is None:
            return raws
        columns = (*record.csv.names, *record.csv.missing)
        in_columns = (raw for raw in raws if raw.place[0] in columns)
        return tuple(
            msgspec.structs.replace(raw, cell=record.csv.spelling(record.data, raw.place[0])) for raw in in_columns
        )


@dataclass(frozen=True)
class Snapshot:
    """One version of a file. Reading raises `FileChanged` once that version is gone."""

    path: Path
    plain: Path
    """The content as UTF-8: `path` itself, or its unpacked copy."""
    packing: Packing
    index: Index
    cache: Path | None = None
    table: Callable[[str | None], Format] | None = None
    """Gives a table's format for a separator. It changes with the options, which come from other files too."""
    origin: Path | None = None
    """For a working copy whose rows are numbered alike: the user's own file, which findings name."""
    draft: Draft | None = None
    _sound: set[Stamp] = field(default_factory=set, compare=False)
    """The versions of the unpacked copy that are known to be right. Any process may write it again."""

    def __post_init__(self) -> None:
        if not self.packing.is_plain:
            with contextlib.suppress(FileNotFoundError):
                self._sound.add(Stamp.of(self.plain))

    def search(self, needles: list[bytes]) -> Iterator[list[bytes]]:
        """See `search_text.scan`. Raises `Damaged` where the cases have to be read instead."""
        if not (self.cache and self.index.search_file) or self.index.further_rows:
            raise search_text.Damaged
        return search_text.scan(self.cache / self.index.search_file, self.index.search_blocks, needles)

    @property
    def exists(self) -> bool:
        return self.index.stamp != NO_FILE

    @property
    def is_readable(self) -> bool:
        """False once its unpacked copy has gone, or has proved damaged."""
        return self.packing.is_plain or (bool(self._sound) and self.plain.exists())

    @property
    def format(self) -> Format:
        if self.table:
            return self.table(self.index.dialect.separator if self.index.dialect else None)
        return self._own_format

    @cached_property
    def _own_format(self) -> Format:
        return formats.named(self.index.format).styled(self.index.trainer.style if self.index.trainer else None)

    def unwritten(self, entry: Entry) -> StoredCase:
        """A new case, as it will read once it is in this file."""
        csv = self.index.dialect and self.index.dialect.with_missing_columns()
        texts = [csv.new_row(json.loads(text)) if csv else text.encode() for text in entry.rows]
        rows = [Record(Span(-1 - n, len(text), 0), text, csv=csv) for n, text in enumerate(texts)]
        return self._case(self.format, entry.case, entry.split, rows)

    def read(self, positions: Collection[int]) -> Iterator[StoredCase]:
        if not positions:  # There may be no file to open.
            return
        index, format, rows = self.index, self.format, list(self.records(positions))
        for position, its in zip(positions, rows, strict=True):
            yield self._case(format, index.ids[position], index.columns["split"][position], its)

    def each(self, positions: Iterable[int]) -> Iterator[tuple[int, StoredCase]]:
        """Like `read`, for any number of cases."""
        waiting = iter(positions)
        while batch := list(islice(waiting, 256)):
            yield from zip(batch, self.read(batch), strict=True)

    def content(self, rows: Mapping[Span, bytes]) -> Iterator[bytes]:
        """The whole content, with some rows replaced."""
        with self.open() as file:
            for span in sorted(rows):
                while chunk := file.read(min(CHUNK, span.offset - file.tell())):
                    yield chunk
                file.seek(span.offset + span.length)
                yield rows[span]
            while chunk := file.read(CHUNK):
                yield chunk
            # A disk fault can damage the unpacked copy and leave its size and times alone. A save would spread that.
            self._check(file, in_full=True)

    def write(self, rows: Mapping[Span, bytes], out: IO[bytes]) -> None:
        """Like `content`, but packed as the file itself is."""
        like = self.draft.like if self.draft else self.path
        try:
            with like.open("rb") as file:
                head, stamp = file.read(4096), Stamp.of(file.fileno())
            packing = Packing.of(like) if self.draft else self.packing
        except FileNotFoundError:
            raise FileChanged(self.path) from None
        if not self.draft and stamp != self.index.stamp:
            raise FileChanged(self.path)
        packing.pack(self.content(rows), out, like=head)

    def records(self, positions: Iterable[int]) -> Iterator[list[Record]]:
        """The rows of each case, for work that need not read them all as cases."""
        with self.open() as file:
            for at in positions:
                yield [
                    Record(its, read_bytes(file, its.offset, its.length), csv=self.index.dialect)
                    for its in self.index.spans(at)
                ]
            self._check(file)

    def locate(self, finding: Finding) -> Finding:
        return replace(finding, file=str(self.origin or self.path))

    def open(self) -> IO[bytes]:
        try:
            return self.plain.open("rb")
        except FileNotFoundError:
            raise FileChanged(self.path) from None

    def _check(self, file: IO[bytes], *, in_full: bool = False) -> None:
        stamp = Stamp.of(file.fileno())
        if self.packing.is_plain:
            if stamp != self.index.stamp:
                raise FileChanged(self.path)
        elif (in_full or stamp not in self._sound) and not self.index.is_partial:
            if not is_true_copy(file, self.path, self.packing):
                self._sound.clear()  # So the next snapshot unpacks it again.
                raise FileChanged(self.path)
            self._sound.add(stamp)

    def _case(self, format: Format, name: str, split: str, rows: list[Record]) -> StoredCase:
        parts = [format.read(row.row()) for row in rows]
        findings = [
            replace(finding, file=str(self.origin or self.path), line=row.span.line or None, case=name)
            for row, part in zip(rows, parts, strict=True)
            for finding in part.findings
        ]
        findings += map(self.locate, self.index.findings_by_case.get(name, ()))
        its = reduce(_joined, parts)
        rows_by_question = {q: row for row, part in zip(rows, parts, strict=True) for q in part.questions}
        return StoredCase(replace(its, id=name, split=split, findings=tuple(findings)), format, rows_by_question)


def is_true_copy(copy: IO[bytes], packed: Path, packing: Packing) -> bool:
    copy.seek(0)
    try:
        return all(copy.read(len(chunk)) == chunk for chunk in packing.unpack(packed)) and not copy.read(1)
    except (FileNotFoundError, KevuiError):
        return False


def _joined(a: Case, b: Case) -> Case:
    return replace(a, questions={**a.questions, **b.questions}, gold={**a.gold, **b.gold}, meta={**b.meta, **a.meta})
