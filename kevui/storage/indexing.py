"""Reads a whole file once, to make its index."""

import contextlib
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path

from kevui import formats
from kevui.decision import Case, as_text, digest
from kevui.errors import Finding, Severity, Unreadable
from kevui.formats.base import Format, Row, Trainer
from kevui.formats.values import MAX_QUESTIONS, build_of
from kevui.storage import names
from kevui.storage.durable import Stamp
from kevui.storage.index import FACETS, Index
from kevui.storage.records import Record, Span, has_bom, is_spread, records

_DETECTION_ROWS = 5000
_STYLE_ROWS = 200
_BOM = "crashes on a byte order mark. Save the file as UTF-8 without one."


def build(plain: Path, original: Path, stamp: Stamp, named: str | None, assumed: str | None) -> Index:
    """A split with no labels yet takes the `assumed` format, else the format and style of the splits beside it."""
    beside = [file for file in sorted(original.parent.glob("*.jsonl")) if names.split_name(file.name) in names.USUAL]
    format = (
        formats.named(named) if named else _detect([plain]) or (formats.FORMATS.get(assumed or "")) or _detect(beside)
    )
    format = format or formats.named(formats.UNLABELLED)
    builder = _Builder(Index(format.name, stamp), format, names.split_name(original.name))
    with plain.open("rb") as file:
        for record in records(file):
            builder.add(record)
        if has_bom(file):
            builder.quirk("bom", 1, _BOM)
        if is_spread(file):
            builder.quirk("not-lines", 1, "needs one row to a line. Save the file as JSON Lines.")
    index = builder.finish()
    if index.trainer and index.trainer.style is None:
        rows = (row for file in beside if file != original for row in islice(_readable_rows(file), _STYLE_ROWS))
        styles = (format.trainer(row).style for row in rows if format.claims(row))
        index.trainer = replace(index.trainer, style=next(filter(None, styles), None))
    return index


def facets_of(case: Case, has_id: bool) -> dict[str, str]:
    stated = {name: as_text(case.meta[name]) for name in FACETS if case.meta.get(name) is not None}
    return {"build": build_of(case.id) if has_id else ""} | stated | {"split": case.split}


def _detect(files: list[Path]) -> Format | None:
    return next(filter(None, (formats.detect(_readable_rows(file)) for file in files)), None)


def _readable_rows(path: Path) -> Iterator[Row]:
    with contextlib.suppress(OSError), path.open("rb") as file:
        for record in islice(records(file), _DETECTION_ROWS):
            with contextlib.suppress(Unreadable):
                yield record.row()


class _Builder:
    def __init__(self, index: Index, format: Format, split: str) -> None:
        self._index, self._format, self._split = index, format, split
        self._first_lines: dict[str, int] = {}
        self._seen: Counter[str] = Counter()
        self._names: set[str] = set()
        self._fields: dict[str, None] = {}
        self._texts: dict[str, str] = {}
        self._joinable: dict[str, list[tuple[int, set[str | None]]]] = {}
        self._quirks: list[tuple[str, int, str, str | None]] = []
        self._styles: dict[str, list[tuple[int, str]]] = {}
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
        self._fields |= dict.fromkeys(case.meta)
        self._trainers.setdefault(trainer.style, trainer)
        if trainer.style:
            self._styles.setdefault(trainer.style, []).append((line, name))
        if not record.data.isascii() and any(end.encode() in record.data for end in "\u0085\u2028\u2029"):
            advice = "may end the line at a raw U+2028, U+2029 or U+0085. Write it as a \\u escape."
            self.quirk("line-separator", line, advice, name)

    def quirk(self, code: str, line: int, consequence: str, case: str | None = None) -> None:
        self._quirks.append((code, line, consequence, case))

    def finish(self) -> Index:
        index = self._index
        index.fields = list(self._fields)
        usual = max(self._styles, key=lambda style: len(self._styles[style]), default=None)
        for style, rows in self._styles.items():
            for line, name in rows if style != usual else ():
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
        """Read in the file's format, a row of another would lose its gold without a word."""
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
                index.spans[position].append(span)
                index.decisions[position] += len(case.questions)
                return index.ids[position]
        cases.append((len(index.ids), asked))
        return None

    def _add_case(self, case: Case, span: Span, trainer: Trainer) -> str:
        index, name, anchor = self._index, case.id, case.id
        split = names.split_name(case.split) if case.split else self._split
        first = self._first_lines.setdefault(case.id, span.line) if case.id else None
        self._seen[case.id] += 1
        if not case.id or self._seen[case.id] > 1:
            repeat = f"Line {first} has this id too"
            if case.id and not trainer.every_row:
                message = f"{repeat}, and only the first row counts. Give this one its own id."
                index.skipped.append(Finding("duplicate-id", "error", message, line=span.line, case=case.id))
                return case.id
            name = f"{case.id}#{self._seen[case.id]}" if case.id else f"line-{span.line}"
            content = f"{case.id}@{case.fingerprint()}"
            self._seen[content] += 1
            anchor = f"{content}#{self._seen[content]}"
            if case.id:
                message = f"{repeat}, so kevui calls this row {name}. Give it its own id."
                index.quirks.append(Finding("duplicate-id", "warning", message, line=span.line, case=name))
        while name in self._names:  # A made-up name can be another row's real id.
            name += "#"
        self._names.add(name)
        index.ids.append(name)
        index.anchors.append(anchor)
        index.spans.append([span])
        index.decisions.append(len(case.questions))
        facets = facets_of(case, bool(case.id)) | {"split": split}
        for facet, values in index.facets.items():
            text = facets.get(facet, "")
            values.append(self._texts.setdefault(text, text))
        return name
