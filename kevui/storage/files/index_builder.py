"""Takes a file's rows one by one: names each case, and notes what its trainer would object to."""

from array import array
from collections import Counter
from dataclasses import replace

from kevui import formats
from kevui.decision import Case, digest
from kevui.errors import Finding, Severity, Unreadable
from kevui.formats import repeated_keys
from kevui.formats.base import Format, Row, Trainer
from kevui.formats.padding import PaddingWatch
from kevui.formats.table import TableFormat
from kevui.formats.values import ID_FIELDS, MAX_QUESTIONS
from kevui.storage.files import anchors, names, search_text
from kevui.storage.files.index import STATE_BYTES, Index, facets_of
from kevui.storage.files.index_columns import ColumnBuilder
from kevui.storage.files.records import Record, Span
from kevui.storage.files.table_scan import LabelList, summed_up

BOM_ADVICE = "crashes on a byte order mark. Save the file as UTF-8 without one."
_LINE_ENDS = "\x85\u2028\u2029"


class IndexBuilder:
    """Give it each of a file's rows, in order."""

    def __init__(self, index: Index, format: Format, split: str, texts: search_text.Writer | None) -> None:
        self._index, self._format, self._split, self._texts = index, format, split, texts
        self._columns = ColumnBuilder()
        self._positions: dict[str, int] = {}
        """Each case's place in the index, by the name that it is shown under."""
        self._renamed: dict[str, int] = {}
        """The same for the few cases that had to be shown under another name, by their own ids."""
        self._made_up: set[str] = set()
        self._names_can_clash = index.dialect is None or not set(ID_FIELDS).isdisjoint(index.dialect.names)
        """Not in a CSV with no column of ids, which spares keeping a million names."""
        self._repeats: Counter[str | bytes] = Counter()
        self._joinable: dict[str, list[tuple[int, set[str | None]]]] = {}
        self._quirks: list[tuple[str, int, str, str | None]] = []
        self._styles: dict[str, tuple[array[int], list[str]]] = {}
        self._trainers: dict[str | None, Trainer] = {}
        self._table = format if isinstance(format, TableFormat) else None
        self._labels = LabelList(self._table)
        self._fingerprints = bytearray()
        self._states = bytearray()
        self._first_wordings: dict[bytes, int] = {}
        self._contents: set[bytes] = set()
        self._padding = PaddingWatch()
        self._rows = 0

    def add(self, record: Record, why_no_case: str | None = None) -> None:
        line = record.span.line
        self._rows += 1
        if why_no_case:
            self._index.skipped.append(
                Finding("bad-row", "error", f"{why_no_case}, so it is no case. Remove it.", line=line)
            )
            return
        if record.follows_bom and line > 1:
            self.quirk("bom", line, BOM_ADVICE)
        if record.is_comment:
            self.quirk("comment", line, "crashes on a `#` line. Remove it.")
            return
        try:
            row = record.row()
            self._check_format(row)
            case = self._table.read_without_gold(row) if self._table else self._format.read(row)
            trainer = self._format.trainer(row)
            name = self._join(case, record.span) or self._add_case(case, record.span, trainer)
        except Unreadable as error:
            self._index.skipped.append(replace(error.finding(), line=line))
            return
        self._trainers.setdefault(trainer.style, trainer)
        self._labels.add(row, case)
        if record.csv:
            return
        if len(self._table.text if self._table else ()) < 2:  # There, a null is only an empty cell.
            self._padding.add(case, line)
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
        if not self._table:  # No trainer reads a table of JSON, in any form.
            self._quirks.append((code, line, consequence, case))

    def finish(self) -> Index:
        index = self._index
        index.columns, index.fields = self._columns.finish(), list(self._columns.fields)
        if self._table:
            index.labels, index.skipped = self._labels.finish(), summed_up(index.skipped)
            index.answers = self._labels.answers
            for spent in (self._positions, self._made_up, self._contents):  # Room for the sorting.
                spent.clear()
            index.fingerprints = bytes(self._fingerprints)
            index.lookup_table = anchors.Anchors(index.ids, index.fingerprints, index.odd_anchors).lookup_table()
        index.states = bytes(self._states)
        index.quirks += self._padding.findings()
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
                index.wordings[position] += case.wordings
                return index.ids[position]
        cases.append((len(index.ids), asked))
        return None

    def _made_up_name(self, span: Span) -> str:
        """A CSV's rows are counted from the first under its header. A JSON array may have all its rows on one line."""
        name = f"line-{self._rows if self._index.dialect else span.line}"
        if name not in self._made_up:
            return name
        self._repeats[name] += 1
        return f"{name}#{self._repeats[name] + 1}"

    def _number(self, id: str, fingerprint: str) -> int:
        """Counts the row among those with its id and content. Most are alone, and take little memory."""
        content = bytes.fromhex(fingerprint) + id.encode(errors="surrogatepass")
        if content not in self._contents:
            self._contents.add(content)
            return 1
        self._repeats[content] += 1
        return self._repeats[content] + 1

    def _note_name(self, name: str, id: str, position: int, *, is_first: bool) -> None:
        self._positions[name] = position
        if name != id:
            self._made_up.add(name)
            if id and is_first:
                self._renamed[id] = position

    def _note_content(self, case: Case, *, is_named_by_id: bool) -> None:
        """So that a case with no id of its own can be found again when its questions have changed."""
        state, wordings = bytes(STATE_BYTES) if is_named_by_id else bytes.fromhex(case.state_mark), case.wordings
        self._index.wordings.append(wordings)
        self._states += state
        if not is_named_by_id and self._first_wordings.setdefault(state, wordings) != wordings:
            self._index.shared_states.add(state)

    def _add_case(self, case: Case, span: Span, trainer: Trainer) -> str:
        index, name, anchor = self._index, case.id, case.id
        split = names.split_name(case.split) if case.split else self._split
        first = (
            self._renamed.get(case.id)
            if case.id in self._made_up
            else self._positions.get(case.id, self._renamed.get(case.id))
        )
        # A table gets sorted, and then another of the rows that share an id may come first. So its text counts too.
        if not case.id or first is not None or self._table:
            fingerprint = case.fingerprint()
            anchor = anchors.anchor_for(case.id, fingerprint, self._number(case.id, fingerprint))
        if not case.id:
            name = self._made_up_name(span)
        elif first is not None:
            repeat = f"Line {index.lines[first]} has this id too"
            if not trainer.every_row:
                message = f"{repeat}, and only the first row counts. Give this one its own id."
                index.skipped.append(Finding("duplicate-id", "error", message, line=span.line, case=case.id))
                return case.id
            self._repeats[case.id] += 1
            name = f"{case.id}#{self._repeats[case.id] + 1}"
            message = f"{repeat}, so kevui calls this row {name}. Give it its own id."
            if not (self._table and self._table.shape.keeps_answers):  # An export has a row for each annotator.
                index.quirks.append(Finding("duplicate-id", "warning", message, line=span.line, case=name))
        position = len(index.ids)
        while name in self._positions:  # A made-up name can be another row's real id.
            name += "#"
        if self._table:
            self._fingerprints += anchors.packed(fingerprint, bool(case.id))
        if anchor != (anchors.anchor_for(name if case.id else "", fingerprint) if self._table else name):
            index.odd_anchors[position] = anchor
        if not self._table:
            self._note_content(case, is_named_by_id=anchor == case.id)
        if self._names_can_clash:
            self._note_name(name, case.id, position, is_first=first is None)
        index.ids.append(name)
        for column, value in zip(
            (index.offsets, index.lengths, index.lines, index.decisions), (*span, len(case.questions)), strict=True
        ):
            column.append(value)
        self._columns.add(facets_of(case, bool(case.id)) | {"split": split}, case.meta)
        if self._texts:
            self._texts.add(search_text.searched(case, name))
        return name
