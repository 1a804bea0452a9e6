"""A table's questions as they are now: from its settings, the labels in all of its splits, and the journal."""

import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import compress

from kevui.decision import Question
from kevui.errors import Finding
from kevui.formats.table import TableFormat
from kevui.formats.table.labels import LabelColumn, Remembered
from kevui.formats.table.shapes import SHAPES
from kevui.storage.files.index import Index
from kevui.storage.journal.entry import Entry
from kevui.storage.tables.table import Table


class TableQuestions:
    def __init__(self, table: Table, indexes: Callable[[], Sequence[Index]]) -> None:
        """`indexes` gives those of the table's files, the train split's first."""
        self._table, self._indexes, self._lock = table, indexes, threading.Lock()
        self._remembered = dict.fromkeys(table.questions, Remembered())
        self._first: dict[str, tuple[int, str]] = {}
        self._made_from: object = None
        self._formats: dict[str | None, TableFormat] = {}
        self._columns: dict[str, LabelColumn] = {}

    def remember(self, entries: Iterable[Entry]) -> None:
        for entry in entries:
            if entry.question not in self._remembered or entry.file not in self._table.files:
                continue
            known, given = self._remembered[entry.question], entry.answer or entry.gold or None
            used = {key for gold in (given, entry.base) if gold for key in compress(gold, gold.values())}
            if not used <= known.used:
                known = known._replace(used=known.used | used)
            # An entry with no `copies` was made while the file was being indexed, so it may lack options.
            if given and entry.copies and entry.order < self._first.setdefault(entry.question, (entry.seq + 1, "")):
                known, self._first[entry.question] = known._replace(order=tuple(given)), entry.order
            self._remembered[entry.question] = known

    def count_on(self, name: str, options: Sequence[str]) -> None:
        """For work that has no journal at hand: take a question to have had these options."""
        self._remembered[name] = Remembered(tuple(options), frozenset(options))

    def format(self, separator: str | None) -> TableFormat:
        columns = self.columns()
        known = self._formats.get(separator)
        if known is None or known.labels is not columns:
            known = self._formats[separator] = TableFormat(
                self._table.text, columns, separator, SHAPES[self._table.shape]
            )
        return known

    def columns(self) -> dict[str, LabelColumn]:
        indexes = self._indexes()
        with self._lock:
            remembered = dict(self._remembered)
            if self._made_from != (made_from := ([(index.labels, index.answers) for index in indexes], remembered)):
                has_semicolons = any(index.dialect and index.dialect.separator == ";" for index in indexes)
                self._made_from, self._columns = made_from, {}
                for name, question in self._table.questions.items():
                    cells = {repr(cell): cell for index in indexes for cell in index.labels.get(name, ())}
                    column = LabelColumn.of(question, list(cells.values()), remembered[name], has_semicolons)
                    self._columns[name] = replace(column, answers=[index.answers.get(name, {}) for index in indexes])
            return self._columns

    def questions(self) -> dict[str, Question]:
        return {name: column.question for name, column in self.columns().items()}

    @property
    def awaits_scan(self) -> bool:
        """Whether more options may turn up, in the part of a file that is still to be indexed."""
        return any(its.is_open for its in self.columns().values()) and any(its.is_partial for its in self._indexes())

    def findings(self) -> Iterator[Finding]:
        return (finding for column in self.columns().values() for finding in column.findings())
