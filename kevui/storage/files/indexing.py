"""Reads a whole file once, to make its index."""

import contextlib
import io
from array import array
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import IO

from kevui import formats
from kevui.decision import Case, as_text, digest
from kevui.errors import Finding, Severity, Unreadable
from kevui.formats import repeated_keys
from kevui.formats.base import Format, Row, Trainer
from kevui.formats.values import MAX_QUESTIONS, build_of
from kevui.process.garbage import few_collections
from kevui.process.progress import Progress, ignore
from kevui.storage.durable import Stamp
from kevui.storage.files import names, search_text
from kevui.storage.files.index import FACETS, Index
from kevui.storage.files.index_columns import ColumnBuilder
from kevui.storage.files.records import Record, Span, has_bom, is_spread, records

_SPLITS = (*names.USUAL, "development", "calibration")
"""A file whose rows show no format takes that of these splits beside it. Kev's suites have the last two."""
_DETECTION_ROWS = 5000
_STYLE_ROWS = 200
_START_ROWS = 1000
_LINE_ENDS = "\x85\u2028\u2029"
_BOM = "crashes on a byte order mark. Save the file as UTF-8 without one."


@dataclass(frozen=True)
class Input:
    """What an index is made from."""

    plain: Path
    original: Path
    stamp: Stamp
    named: str | None
    assumed: str | None
    """The format to take if the rows do not show theirs. Else it is that of the splits beside the file."""


def build(given: Input, search_file: Path | None, progress: Progress) -> bytes:
    """The index, packed. `progress` is told how many bytes have been read."""
    with given.plain.open("rb") as file, few_collections():
        with contextlib.suppress(OSError):  # With no room in the cache, a search reads the cases instead.
            if search_file:
                with search_file.open("wb") as out:
                    index = _build(given, file, search_text.Writer(out), progress)
                return replace(index, search_file=search_file.name).packed()
        if search_file:
            with contextlib.suppress(OSError):
                search_file.unlink()
        return _build(given, file, None, progress).packed()


def build_start(given: Input, start: bytes) -> Index:
    """From a file's first bytes, less the last row, which may be torn."""
    rows = list(islice(records(io.BytesIO(start)), _START_ROWS + 1))
    whole = start[: rows[-2].span.offset + rows[-2].span.length] if len(rows) > 1 else b""
    return replace(_build(given, io.BytesIO(whole), None, ignore), is_partial=True)


def _build(given: Input, file: IO[bytes], texts: search_text.Writer | None, progress: Progress) -> Index:
    beside = [its for its in sorted(given.original.parent.glob("*.jsonl")) if names.split_name(its.name) in _SPLITS]
    format = (
        formats.named(given.named)
        if given.named
        else formats.detect(_rows_in(file)) or formats.FORMATS.get(given.assumed or "")
    )
    format = format or next(filter(None, map(formats.detect, map(_rows_of, beside))), formats.named(formats.UNLABELLED))
    builder = _Builder(Index(format.name, given.stamp), format, names.split_name(given.original.name), texts)
    size = file.seek(0, io.SEEK_END)
    for n, record in enumerate(records(file)):
        builder.add(record)
        if n % 2000 == 0:
            progress(record.span.offset, size)
    if has_bom(file):
        builder.quirk("bom", 1, _BOM)
    if is_spread(file):
        builder.quirk("not-lines", 1, "needs one row to a line. Save the file as JSON Lines.")
    index = builder.finish()
    if not (index.trainer and index.trainer.style) and format.styled("any") is not format:
        rows = (row for its in beside if its != given.original for row in islice(_rows_of(its), _STYLE_ROWS))
        trainers = (format.trainer(row) for row in rows if format.claims(row))
        index.trainer = next((trainer for trainer in trainers if trainer.style), index.trainer)
    return index


def facets_of(case: Case, has_id: bool) -> dict[str, str]:
    stated = {name: as_text(case.meta[name]) for name in FACETS if case.meta.get(name) is not None}
    return {"build": build_of(case.id) if has_id else ""} | stated | {"split": case.split}


def _rows_of(path: Path) -> Iterator[Row]:
    with contextlib.suppress(OSError), path.open("rb") as file:
        yield from _rows_in(file)


def _rows_in(file: IO[bytes]) -> Iterator[Row]:
    for record in islice(records(file), _DETECTION_ROWS):
        with contextlib.suppress(Unreadable):
            yield record.row()


class _Builder:
    def __init__(self, index: Index, format: Format, split: str, texts: search_text.Writer | None) -> None:
        self._index, self._format, self._split, self._texts = index, format, split, texts
        self._columns = ColumnBuilder()
        self._positions: dict[str, int] = {}
        """Each case's place in the index, by the name that it is shown under."""
        self._renamed: dict[str, int] = {}
        """The same for the few cases that had to be shown under another name, by their own ids."""
        self._made_up: set[str] = set()
        self._repeats: Counter[str] = Counter()
        self._joinable: dict[str, list[tuple[int, set[str | None]]]] = {}
        self._quirks: list[tuple[str, int, str, str | None]] = []
        self._styles: dict[str, tuple[array[int], list[str]]] = {}
        self._trainers: dict[str | None, Trainer] = {}

    def add(self, record: Record) -> None:
        line = record.span.line
        if record.follows_bom and line > 1:
            self.quirk("bom", line, _BOM)
        if record.is_comment:
            self.quirk("comment", line, "crashes on a `#` line. Remove it.")
            return
        try:
            row = record.row()
            self._check_format(row)
            case, trainer = self._format.read(row), self._format.trainer(row)
            name = self._join(case, record.span) or self._add_case(case, record.span, trainer)
        except Unreadable as error:
            self._index.skipped.append(replace(error.finding(), line=line))
            return
        self._trainers.setdefault(trainer.style, trainer)
        for finding in repeated_keys.findings(record.data, row):
            self._index.quirks.append(replace(finding, line=line, case=name))
        if trainer.style:
            lines, cases = self._styles.get(trainer.style) or self._styles.setdefault(trainer.style, (array("q"), []))
            lines.append(line)
            cases.append(name)
        if not record.data.isascii() and any(map(record.text().__contains__, _LINE_ENDS)):
            advice = "may end the line at a raw U+2028, U+2029 or U+0085. Write it as a \\u escape."
            self.quirk("line-separator", line, advice, name)

    def quirk(self, code: str, line: int, consequence: str, case: str | None = None) -> None:
        """Something that kevui reads but a trainer may not. `consequence` follows the trainer's name in a sentence."""
        self._quirks.append((code, line, consequence, case))

    def finish(self) -> Index:
        index = self._index
        index.columns, index.fields = self._columns.finish(), list(self._columns.fields)
        if self._texts:
            self._texts.flush()
            index.search_blocks = self._texts.blocks
        sizes: Counter[str | None] = Counter({style: len(lines) for style, (lines, _) in self._styles.items()})
        usual = max(
            self._styles, key=lambda style: sizes[style] + sizes[self._trainers[style].also_reads], default=None
        )
        for style, rows in self._styles.items():
            for line, name in zip(*rows, strict=True) if style not in (usual, self._trainers[usual].also_reads) else ():
                self.quirk(
                    "mixed-style",
                    line,
                    f"reads one style: this row has {style}, and most have {usual}. Match them.",
                    name,
                )
        if trainer := self._trainers.get(usual):
            index.trainer = trainer
            for code, line, consequence, case in self._quirks:
                severity: Severity = "warning" if code == "line-separator" else "error"
                if code != "comment" or not trainer.comments:
                    index.quirks.append(Finding(code, severity, f"{trainer.name} {consequence}", line=line, case=case))
        return index

    def _check_format(self, row: Row) -> None:
        """Refuse a row in another format, since reading it in the file's would silently lose its gold."""
        if not self._format.claims(row) and (other := formats.claimant(row)) and other.read(row).gold:
            message = f"The row is in the {other.name} format, and the file is read as {self._format.name}."
            raise Unreadable("other-format", f"{message} Move it, or convert it.")

    def _join(self, case: Case, span: Span) -> str | None:
        """Add the row to a case that has its id and state, and lacks its question."""
        if not self._format.joins_rows or not case.id:
            return None
        index, asked = self._index, {*case.questions, *(finding.question for finding in case.findings)}
        cases = self._joinable.setdefault(digest(case.id, case.state), [])
        for position, questions in cases[-64:]:
            if questions.isdisjoint(asked):
                if len(questions) >= MAX_QUESTIONS:
                    raise Unreadable(
                        "limit", f"The case has more questions than the limit of {MAX_QUESTIONS}. Split it."
                    )
                questions |= asked
                index.further_rows.setdefault(position, []).append(span)
                index.decisions[position] += len(case.questions)
                return index.ids[position]
        cases.append((len(index.ids), asked))
        return None

    def _add_case(self, case: Case, span: Span, trainer: Trainer) -> str:
        index, name, anchor = self._index, case.id, case.id
        split = names.split_name(case.split) if case.split else self._split
        first = (
            self._renamed.get(case.id)
            if case.id in self._made_up
            else self._positions.get(case.id, self._renamed.get(case.id))
        )
        if not case.id or first is not None:
            repeat = f"Line {first is not None and index.lines[first]} has this id too"
            if case.id and not trainer.every_row:
                message = f"{repeat}, and only the first row counts. Give this one its own id."
                index.skipped.append(Finding("duplicate-id", "error", message, line=span.line, case=case.id))
                return case.id
            content = f"{case.id}@{case.fingerprint()}"
            self._repeats.update([case.id, content])
            name = f"{case.id}#{self._repeats[case.id] + 1}" if case.id else f"line-{span.line}"
            anchor = f"{content}#{self._repeats[content]}"
            if case.id:
                message = f"{repeat}, so kevui calls this row {name}. Give it its own id."
                index.quirks.append(Finding("duplicate-id", "warning", message, line=span.line, case=name))
        position = len(index.ids)
        while name in self._positions:  # A made-up name can be another row's real id.
            name += "#"
        if name != case.id:
            self._made_up.add(name)
            index.odd_anchors[position] = anchor
            if anchor == case.id:
                self._renamed[case.id] = position
        self._positions[name] = position
        index.ids.append(name)
        for column, value in zip(
            (index.offsets, index.lengths, index.lines, index.decisions), (*span, len(case.questions)), strict=True
        ):
            column.append(value)
        self._columns.add(facets_of(case, bool(case.id)) | {"split": split}, case.meta)
        if self._texts:
            self._texts.add(search_text.searched(case, name))
        return name
