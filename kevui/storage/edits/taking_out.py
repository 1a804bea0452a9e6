"""Takes a saved edit out of a stage's files again. A case that someone has changed since in the same place stays."""

import contextlib
import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from kevui.decision import Case, same_gold
from kevui.errors import KevuiError, Unreadable
from kevui.formats.reasking import rekeyed
from kevui.formats.table import TableFormat
from kevui.storage import gold_text
from kevui.storage.edits import kept, rewriting, row_edits, splicing, table_edits
from kevui.storage.edits.following.routes import Leg
from kevui.storage.edits.kept import Before, Cut, Kept, KeptFile, KeptSettings
from kevui.storage.edits.stage import Stage
from kevui.storage.edits.step import Outcome, Work
from kevui.storage.files.delimited import Dialect
from kevui.storage.files.records import Record, Span
from kevui.storage.files.snapshot import Snapshot
from kevui.storage.journal.edits import Edit, Rewording, RowName
from kevui.storage.write import whole_rows
from kevui.storage.write.csv_edits import CsvEdits

_CHANGED = "It has been changed outside kevui since the edit was saved."

Weights = Mapping[str, float] | None


class LaterSave(NamedTuple):
    """A gold that kevui wrote while the file had the edit. It goes out with the edit, and is then pending again."""

    id: str
    row: RowName
    question: str
    found: Weights
    wrote: Weights


class Since(NamedTuple):
    """What the journal knows of the files."""

    saves: Sequence[LaterSave]
    columns: Mapping[str, Sequence[tuple[str, ...]]]
    """See `Ledger.added_columns`."""


def take_out(stage: Stage, edit: Edit, folder: Path, old: Path, since: Since) -> Outcome:
    work, record = _TakingOut(stage, edit, folder, since), Kept.read(old)
    for name, its in record.files.items():
        name = stage.name_of(name)
        if its.cuts and not stage.exists(name):  # Rows that were moved from it would be in no file.
            raise KevuiError(f"{name} is gone, and rows have to go back into it. Put it back.")
        # A checkout may have brought back the cases that the edit took out. They must not come twice.
        if stage.exists(name) and not (its.shows_cuts and work.has_the_chosen(work.snapshot(name))):
            with contextlib.closing(splicing.Spool(folder)) as rows:
                work.restore(name, its, rows)
    if record.settings:
        work.restore_settings(record.settings)
    return work.outcome


class _TakingOut(Work):
    def __init__(self, stage: Stage, edit: Edit, folder: Path, since: Since) -> None:
        super().__init__(stage, edit, folder)
        self._columns = since.columns
        self._saves: defaultdict[object, dict[str, LaterSave]] = defaultdict(dict)
        for save in since.saves:
            for key in save.row.keys:
                self._saves[key][save.id] = save

    def restore_settings(self, settings: KeptSettings) -> None:
        if (table := self.stage.table) is None:
            return
        if self.stage.settings == kept.as_bytes(settings.new):
            self.outcome.written, self.outcome.settings = settings.written[0], settings.old
            return
        (old, new), now = map(json.loads, settings.written), json.loads(table.written)
        for name in (name for name in old | new if old.get(name, ...) != new.get(name, ...)):
            if now.get(name, ...) != new.get(name, ...):
                self.miss(table.files[0], "", f"The question `{name}` has been written anew since the edit was saved.")
            else:
                now = now | {name: old[name]} if name in old else {k: v for k, v in now.items() if k != name}
        self.outcome.written = written = json.dumps(now)
        content = table_edits.settings_with(self.stage.settings, replace(table, written=written))
        self.outcome.settings = kept.as_text(content)

    def restore(self, name: str, old: KeptFile, rows: splicing.Spool) -> None:
        snapshot = self.snapshot(name)
        for (row, n), place in old.changed:
            if found := self._row(row, n):
                if (data := self._restored(snapshot, row, found, old.befores[place])) != found.data:
                    rows.put(found.span, data)
            elif row.state and not old.befores[place].questions:
                self.miss(name, row.id, _CHANGED)
        removed = {found.span for row, n in old.added if (found := self._row(row, n))}
        if len(removed) < len(old.added):
            self.miss(name, "", "Some rows that the edit brought here have been changed or removed outside kevui.")
        if old.is_new and not (splicing.Rows(snapshot, but=removed) or snapshot.index.skipped):
            self.outcome.drafts[name] = None
        elif rows or removed or old.cuts:
            self.write(name, snapshot.content(self._splices(snapshot, old, rows, removed)))

    def _row(self, row: RowName, n: int) -> Record | None:
        if (found := self.position_of(row)) is None:
            return None
        snapshot = self.snapshot(found[0])
        (records,) = snapshot.records([found[1]])
        if n >= len(records):
            return None
        is_same = row.number or not row.state or snapshot.format.read(records[n].row()).state_mark == row.state
        return records[n] if is_same else None

    def _restored(self, snapshot: Snapshot, row: RowName, record: Record, before: Before) -> bytes:
        format = snapshot.format
        now, keys = format.read(record.row()), row.but(file=snapshot.path.name).keys
        saves = [its for key in keys for its in self._saves.get(key, {}).values()]
        is_table, voided, outside = isinstance(format, TableFormat), list[str](), list[Rewording]()
        for change, gold in before.questions:
            asked, own = now.questions.get(change.question), [its for its in saves if its.question == change.question]
            if not is_table and (asked.wording if asked else 0) != change.new:
                self.miss(row.file, row.id, _CHANGED)
                return record.data
            if change.changes_gold and _leads_to(gold, now.gold.get(change.question), own):
                voided += [its.id for its in own]
            elif change.changes_gold:
                outside.append(change)
        data = row_edits.put_back(record, before.raws)
        try:
            for change in outside:
                data = _with_gold_of(now, change, record._replace(data=data), snapshot) or record.data
        except (KevuiError, Unreadable):
            self.miss(row.file, row.id, _CHANGED)
            return record.data
        self.outcome.voided += dict.fromkeys(voided)
        return data

    def _splices(
        self, snapshot: Snapshot, old: KeptFile, rows: splicing.Spool, removed: set[Span]
    ) -> Mapping[Span, bytes]:
        dialect, name = snapshot.index.dialect, snapshot.path.name
        returning = [[(piece.lead, self._returning(piece, old)) for piece in cut.pieces] for cut in old.cuts]
        back = [its for cut in returning for _, its in cut if its]
        csv = dialect and self._csv(snapshot, dialect, back, rows, removed)
        if dialect and csv and csv.added_columns:
            self.outcome.columns[name], dialect = csv.added_columns, dialect.with_missing_columns()
        elif dialect and csv:
            dialect = replace(dialect, names=csv.names)
        spliced: dict[Span, bytes] = {}
        homeless: list[bytes] = []
        is_emptied = bool(old.cuts) and not splicing.Rows(snapshot, but=removed)
        for n, (cut, pieces) in enumerate(zip(old.cuts, returning, strict=True)):
            texts = [(kept.as_bytes(lead), its.fitted(dialect)) for lead, its in pieces if its]
            is_as_left = len(texts) == len(pieces) and is_emptied == old.is_emptied
            offset = self._offset_of(cut, snapshot) if is_as_left else None
            if offset is None:
                homeless += [text for _, text in texts]
            else:
                order = n - len(old.cuts)  # In place of a line's number, it keeps cuts at one offset in their order.
                spliced[Span(offset, 0, order)] = b"".join(map(b"".join, texts)) + kept.as_bytes(cut.tail)
        spliced |= whole_rows.splices(snapshot, homeless, removed)
        return csv.rows(removed, spliced) if csv else splicing.Both(rows, spliced)

    def _csv(
        self, snapshot: Snapshot, dialect: Dialect, back: list["_Returning"], rows: splicing.Spool, removed: set[Span]
    ) -> CsvEdits:
        """A column that a save has added goes again if no row needs it, not even one that comes `back`."""
        added = self._columns.get(snapshot.path.name, [])
        optional = {*dialect.missing, *(name for names in added for name in names)}
        texts = [text for text in (its.text() for its in back) if any(map(json.loads(text).get, optional))]
        csv = CsvEdits(snapshot, dialect, {}, texts)
        csv.put(rows)
        csv.drop_if_empty(added, removed)
        return csv

    def _offset_of(self, cut: Cut, snapshot: Snapshot) -> int | None:
        """Where the rows go back in, if what stood before them is still there."""
        start, gap = splicing.start_of_rows(snapshot), kept.as_bytes(cut.gap)
        if cut.after:
            if (row := self._row(*cut.after)) is None:
                return None
            start = row.span.offset + row.span.length
        return start + len(gap) if splicing.read(snapshot, start, len(gap)) == gap else None

    def _returning(self, piece: kept.Piece, old: KeptFile) -> "_Returning | None":
        """A row that was moved comes back as it is now. One that has left its new file stays away."""
        data = kept.as_bytes(piece.data)
        was = Record(Span(0, len(data), 0), data, csv=old.dialect)
        now = self._row(*piece.moved_to) if piece.moved_to else was
        return now and _Returning(was, now)


class _Returning(NamedTuple):
    was: Record
    now: Record

    def text(self) -> str:
        return json.dumps(self.was.row() | self.now.row())

    def fitted(self, dialect: Dialect | None) -> bytes:
        was, old = self.was, self.was.csv
        if not (dialect and old):
            text = gold_text.put_back(self.now.text(), [gold_text.raw_at(was.text(), ("split",))])
            return was.data if repr(json.loads(text)) == repr(was.row()) and b"\n" in was.data else text.encode()
        row, width = json.loads(self.text()), min(len(old.names), len(dialect.names))
        spellings = {splicing.spelling_of(replace(its, names=its.names[:width])) for its in (old, dialect)}
        if len(spellings) > 1:
            return dialect.new_row(row)
        cells = dialect.cells(was.data)
        if old.names != dialect.names and len(cells) >= len(old.names):  # A column for labels has come or gone.
            cells = (cells + [b""] * len(dialect.names))[: len(dialect.names)]
        return dialect.rewritten(dialect.separator.encode().join(cells), row, {})


def _leads_to(first: Weights, last: Weights, saves: Sequence[LaterSave]) -> bool:
    """Whether kevui's own saves can have made the one gold into the other."""
    reached, waiting = [first], list(saves)
    while next_saves := [its for its in waiting if any(same_gold(its.found, gold) for gold in reached)]:
        reached += [its.wrote for its in next_saves]
        waiting = [its for its in waiting if its not in next_saves]
    return any(same_gold(last, gold) for gold in reached)


def _with_gold_of(now: Case, change: Rewording, restored: Record, snapshot: Snapshot) -> bytes | None:
    """Someone has changed the gold outside, so it stays, under the old keys. None if the row can stay as it is."""
    format, gold = snapshot.format, now.gold.get(change.question)
    if isinstance(format, TableFormat):
        if gold and gold.top in change.back:
            raise KevuiError(_CHANGED)
        return None
    back = Leg(change, is_forward=False).keys
    question = format.read(restored.row()).questions.get(change.question)
    fitted = question.fitted(rekeyed(gold, back)) if question else None
    if gold and not fitted:
        raise KevuiError(_CHANGED)
    return rewriting.with_gold(restored.text(), format, question, fitted).encode() if question else restored.data
