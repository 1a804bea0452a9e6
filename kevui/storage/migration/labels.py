"""The working copy took every distinct cell for an option. A table reads `0.0` as `0`, and `-1` or `a#b` as none."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from kevui.decision import Distribution, Question, same_gold
from kevui.errors import Unreadable
from kevui.formats.table import TableFormat
from kevui.formats.table.cells import unguarded, with_decimal_point
from kevui.formats.table.labels import LabelColumn, Remembered
from kevui.storage.files.index import Index
from kevui.storage.files.snapshot import Snapshot, StoredCase
from kevui.storage.files.split_file import AsTable, SplitFile
from kevui.storage.journal.entry import Entry
from kevui.storage.tables.table import Table


def snapshots(family: Sequence[Path], table: Table | None, entries: Sequence[Entry]) -> dict[Path, Snapshot]:
    """The files, with the options that they will have once these old entries are in their journal."""
    columns: dict[str, LabelColumn] = {}
    as_table = None
    if table:
        bare = table.columns.format(None)
        as_table = AsTable(table.columns, lambda separator: replace(bare, labels=columns, separator=separator))
    found = {
        file: SplitFile(file, None, as_table if table and file.name in table.files else None).snapshot()
        for file in family
    }
    indexes = [snapshot.index for snapshot in found.values() if snapshot.table]
    for name, question in table.questions.items() if table else ():
        columns[name] = _column(question, indexes, [entry for entry in entries if entry.question == name])
    return found


class Labels:
    """Old golds over one CSV's options of now."""

    def __init__(self, csv: Snapshot) -> None:
        self.columns = csv.format.labels if isinstance(csv.format, TableFormat) else {}
        self._has_semicolons = csv.index.dialect is not None and csv.index.dialect.separator == ";"

    def chosen(self, gold: Distribution | None, question: str) -> Distribution | None:
        """What someone chose. A key that is no option stays, and so shows as a conflict."""
        if gold is None or question not in self.columns:
            return gold
        column = self.columns[question]
        weights = dict.fromkeys(column.question.keys, 0.0)
        for key, weight in ((_key(column, old) or old, weight) for old, weight in gold.items() if weight):
            weights[key] = weights.get(key, 0.0) + weight
        return Distribution(weights)

    def found(self, gold: Distribution | None, question: str, row: StoredCase | None) -> Distribution | None:
        """What someone found in the copy, as the CSV would read if it held that."""
        if question not in self.columns:
            return gold
        if row and self.is_on_file(gold, question, row):
            return row.case.gold.get(question)
        return self.columns[question].question.fitted(self.chosen(gold, question))

    def is_on_file(self, gold: Distribution | None, question: str, row: StoredCase) -> bool:
        """Whether a copy that was made from this row would have this gold."""
        if question not in self.columns:
            return same_gold(gold, row.case.gold.get(question))
        cell = row.rows[question].row().get(question, "").strip()
        if gold is None or not gold.is_hard:
            return gold is None and not cell
        return gold.top == (with_decimal_point(cell) if self._has_semicolons else cell)


def _column(question: Question, indexes: Sequence[Index], entries: Sequence[Entry]) -> LabelColumn:
    """Whatever someone has chosen stays an option, though no cell has it any more, or it looks like no label."""
    cells = list(dict.fromkeys(cell for index in indexes for cell in index.labels.get(question.id, ())))
    has_semicolons = any(index.dialect and index.dialect.separator == ";" for index in indexes)
    plain = LabelColumn.of(question, cells, Remembered(), has_semicolons)
    golds = (entry.answer or entry.gold for entry in entries if entry.kind in ("correction", "answer"))
    keys = {key for gold in golds if gold for key, weight in gold.items() if weight}
    if not (others := frozenset(unguarded(key) for key in keys if _key(plain, key) is None)) or not plain.is_open:
        return plain
    in_order = (_key(plain, cell) or unguarded(str(cell)) for cell in cells)
    options = list(dict.fromkeys([*filter({*plain.question.keys, *others}.__contains__, in_order), *sorted(others)]))
    return replace(plain, question=replace(plain.question, criteria=options))


def _key(column: LabelColumn, text: str) -> str | None:
    with suppress(Unreadable):
        return column.key_of(text)
    return None
