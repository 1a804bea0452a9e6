"""The index of a split file: where each case lies, and what the common filters ask about it."""

import contextlib
import json
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from itertools import accumulate, islice
from pathlib import Path
from typing import IO

from kevui import formats
from kevui.decision import Case, as_text
from kevui.errors import Finding, Severity, Unreadable
from kevui.formats.base import Format, Row, Trainer
from kevui.formats.values import build_of
from kevui.storage.durable import Stamp
from kevui.storage.records import Record, Span, has_bom, is_spread, records

VERSION = 1
FACETS = ("split", "site", "workflow", "build")
_DETECTION_ROWS = 5000


@dataclass
class Index:
    """Columns with one item for each case, in file order."""

    format: str
    stamp: Stamp
    trainer: Trainer | None = None
    ids: list[str] = field(default_factory=list)
    anchors: list[str] = field(default_factory=list)
    """How the journal names each case: by its id if that is enough, else by its content. Never by its line."""
    spans: list[list[Span]] = field(default_factory=list)
    decisions: list[int] = field(default_factory=list)
    facets: dict[str, list[str]] = field(default_factory=lambda: {name: [] for name in FACETS})
    skipped: list[Finding] = field(default_factory=list)
    """The rows that gave no case."""
    quirks: list[Finding] = field(default_factory=list)
    """Forms that kevui reads and the trainer does not."""

    @cached_property
    def by_anchor(self) -> dict[str, int]:
        return {anchor: position for position, anchor in enumerate(self.anchors)}

    @cached_property
    def by_id(self) -> dict[str, int]:
        return {name: position for position, name in enumerate(self.ids)}

    def shifted(self, growth: Mapping[int, int], stamp: Stamp) -> "Index":
        """The index after the rows at some offsets grew by some bytes."""
        offsets = sorted(growth)
        shifts = [0, *accumulate(growth[offset] for offset in offsets)]

        def moved(span: Span) -> Span:
            shift = shifts[bisect_left(offsets, span.offset)]
            return Span(span.offset + shift, span.length + growth.get(span.offset, 0), span.line)

        return replace(self, stamp=stamp, spans=[[moved(span) for span in spans] for spans in self.spans])

    def store(self, path: Path) -> None:
        """A cache that cannot be written costs time, and nothing else."""
        columns = {name: getattr(self, name) for name in self.__dataclass_fields__}
        with contextlib.suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(json.dumps([VERSION, columns], default=asdict))

    @classmethod
    def load(cls, path: Path, stamp: Stamp) -> "Index | None":
        """The stored index, unless it is missing, damaged or out of date."""
        try:
            version, columns = json.loads(path.read_bytes())
            index = cls(**columns)
            if version != VERSION or Stamp(*index.stamp) != stamp:
                return None
            return replace(
                index,
                stamp=stamp,
                trainer=columns["trainer"] and Trainer(**columns["trainer"]),
                spans=[[Span(*span) for span in spans] for spans in columns["spans"]],
                skipped=[Finding(**finding) for finding in columns["skipped"]],
                quirks=[Finding(**finding) for finding in columns["quirks"]],
            )
        except (OSError, ValueError, TypeError, KeyError):
            return None


def build(plain: Path, stamp: Stamp, split: str, format_name: str | None) -> Index:
    with plain.open("rb") as file:
        format = formats.named(format_name) if format_name else formats.detect(_readable_rows(file))
        builder = _Builder(Index(format.name, stamp), format, split)
        for record in records(file):
            builder.add(record)
        if has_bom(file):
            builder.quirk("bom", 1, "crashes on a byte order mark. Save the file as UTF-8 without one.")
        if is_spread(file):
            builder.quirk("not-lines", 1, "needs one row to a line. Save the file as JSON Lines.")
    return builder.finish()


def facets_of(case: Case, has_id: bool) -> dict[str, str]:
    stated = {name: as_text(case.meta[name]) for name in FACETS if case.meta.get(name) is not None}
    return {"build": build_of(case.id) if has_id else ""} | stated


def _readable_rows(file: IO[bytes]) -> Iterator[Row]:
    for record in islice(records(file), _DETECTION_ROWS):
        with contextlib.suppress(Unreadable):
            yield record.row()


class _Builder:
    def __init__(self, index: Index, format: Format, split: str) -> None:
        self._index, self._format, self._split = index, format, split
        self._first_lines: dict[str, int] = {}
        self._seen: Counter[str] = Counter()
        self._texts: dict[str, str] = {}
        self._quirks: list[tuple[str, int, str]] = []

    def add(self, record: Record) -> None:
        line = record.span.line
        if record.is_comment:
            self.quirk("comment", line, "crashes on a `#` line. Remove it.")
            return
        try:
            row = record.row()
            case = self._format.read(row)
        except Unreadable as error:
            self._index.skipped.append(replace(error.finding(), line=line))
            return
        self._index.trainer = self._index.trainer or self._format.trainer(row)
        if not record.data.isascii() and any(end.encode() in record.data for end in "\u0085\u2028\u2029"):
            advice = "may end the line at a raw U+2028, U+2029 or U+0085. Write it as a \\u escape."
            self.quirk("line-separator", line, advice)
        self._add_case(case, record.span, self._format.trainer(row))

    def quirk(self, code: str, line: int, consequence: str) -> None:
        self._quirks.append((code, line, consequence))

    def finish(self) -> Index:
        if trainer := self._index.trainer:
            for code, line, consequence in self._quirks:
                severity: Severity = "warning" if code == "line-separator" else "error"
                if code != "comment" or not trainer.comments:
                    self._index.quirks.append(Finding(code, severity, f"{trainer.name} {consequence}", line=line))
        return self._index

    def _add_case(self, case: Case, span: Span, trainer: Trainer) -> None:
        index, name, anchor = self._index, case.id, case.id
        first = self._first_lines.setdefault(case.id, span.line) if case.id else None
        self._seen[case.id] += 1
        if not case.id or self._seen[case.id] > 1:
            repeat = f"Line {first} has this id too"
            if case.id and not trainer.every_row:
                message = f"{repeat}, and only the first row counts. Give this one its own id."
                index.skipped.append(Finding("duplicate-id", "error", message, line=span.line, case=case.id))
                return
            name = f"{case.id}#{self._seen[case.id]}" if case.id else f"line-{span.line}"
            content = f"{case.id}@{case.fingerprint()}"
            self._seen[content] += 1
            anchor = f"{content}#{self._seen[content]}"
            if case.id:
                message = f"{repeat}, so kevui calls this row {name}. Give it its own id."
                index.quirks.append(Finding("duplicate-id", "warning", message, line=span.line, case=name))
        index.ids.append(name)
        index.anchors.append(anchor)
        index.spans.append([span])
        index.decisions.append(len(case.questions))
        facets = facets_of(case, bool(case.id)) | {"split": case.split or self._split}
        for facet, values in index.facets.items():
            text = facets.get(facet, "")
            values.append(self._texts.setdefault(text, text))
