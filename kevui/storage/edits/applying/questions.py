"""Sketches the edits that change questions and states."""

import json
from dataclasses import replace

import msgspec

from kevui.decision import Json, as_text
from kevui.errors import KevuiError
from kevui.formats.base import Format
from kevui.formats.table import TableFormat
from kevui.storage import jsontext
from kevui.storage.edits import rewriting, row_edits, table_edits
from kevui.storage.edits.applying import settings
from kevui.storage.edits.applying.sketch import Sketch, new_row
from kevui.storage.edits.row_edits import QuestionChange, RowEditor
from kevui.storage.files.index import Index
from kevui.storage.files.records import Record
from kevui.storage.files.snapshot import Snapshot, StoredCase
from kevui.storage.journal import edits

_Changes = list[QuestionChange]


class QuestionsAndStates:
    """Throughout, a state of `...` is one that stays as it is."""

    def __init__(self, sketch: Sketch) -> None:
        self._sketch, self._stage, self._edit = sketch, sketch.stage, sketch.edit

    def edit(self) -> None:
        if self._edit.rows is None:
            self._edit_whole_files()
        else:
            self._edit_chosen_cases()

    def _edit_whole_files(self) -> None:
        of_table = self._edit_table()
        for name in filter(self._stage.exists, self._sketch.names):
            snapshot = self._sketch.snapshot(name)
            index, editor = snapshot.index, _editor(snapshot.format, of_table)
            if self._stage.is_table(name):
                is_in_cells = any(its.new and its.rewording.changes_gold for its in of_table)
                touched = dict.fromkeys(range(len(index.ids) if is_in_cells else 0), of_table)
                self._sketch.by_file[name].needs_draft = any(_lists_an_old_key(index, its) for its in of_table)
            else:
                by_wordings = self._changes_by_wordings(snapshot)
                touched = {at: by_wordings[its] for at, its in enumerate(index.wordings) if by_wordings[its]}
            for (at, changes), records in zip(touched.items(), snapshot.records(touched), strict=True):
                self._edit_case(name, at, records, editor, changes, ...)

    def _edit_chosen_cases(self) -> None:
        sketch, edit = self._sketch, self._edit
        editors = {name: _editor(sketch.snapshot(name).format, []) for name in sketch.names}
        for n, name, position, stored in sketch.chosen():
            state: Json = ...
            if isinstance(edit, edits.Replace):
                state = rewriting.spliced(stored.case.state, edit.splices[n])
            elif isinstance(edit, edits.EditCase) and edit.state is not msgspec.UNSET:
                state = edit.state
            (records,) = sketch.snapshot(name).records([position])
            if self._edit_case(name, position, records, editors[name], self._changes(name, stored), state):
                sketch.by_file[name].renamed.add(position)
                sketch.kept.has_states |= state is not ...

    def _edit_table(self) -> _Changes:
        sketch, table, asked, edit = self._sketch, self._stage.table, self._sketch.files.table, self._edit
        if not (table and asked and any(map(self._stage.is_table, sketch.names))):
            return []
        if isinstance(edit, edits.OfQuestion) and edit.question in table.questions:
            asked.count_on(edit.question, edit.options)
        try:
            changes, written = table_edits.changes_to(table, asked.columns(), edit)
        except KevuiError as error:
            sketch.miss(table.files[0], "", str(error))
            return []
        for change in changes:
            sketch.note(change.rewording)
        if json.dumps(written) != table.written:
            settings.write(sketch, table, written)
        return changes

    def _changes_by_wordings(self, snapshot: Snapshot) -> dict[int, _Changes]:
        """Only one of the cases that ask the same is read."""
        wordings = snapshot.index.wordings
        samples = snapshot.each(sorted({its: at for at, its in enumerate(wordings)}.values()))
        return {wordings[at]: self._changes(snapshot.path.name, stored) for at, stored in samples}

    def _changes(self, name: str, stored: StoredCase) -> _Changes:
        try:
            return [] if self._stage.is_table(name) else row_edits.changes_to(stored.case, self._edit, stored.format)
        except KevuiError as error:
            self._sketch.miss(name, stored.case.id, str(error))
            return []

    def _edit_case(
        self, name: str, at: int, records: list[Record], editor: RowEditor, changes: _Changes, state: Json
    ) -> bool:
        """All of a case's rows, or none. Returns whether any has changed."""
        sketch, file, format = self._sketch, self._sketch.by_file[name], editor.format
        staying, removed, added = [(record, changes) for record in records], list[Record](), list[Record]()
        try:
            if format.joins_rows:
                staying, removed = _by_row(records, format, changes)
                added = [_row_for(change, records[0], format, state) for change in changes if change.old is None]
            made = [
                (n, record, *editor.edited(record, own, state))
                for n, (record, own) in enumerate(staying)
                if own or state is not ...
            ]
        except KevuiError as error:
            sketch.miss(name, sketch.snapshot(name).index.ids[at], str(error))
            return False
        for n, record, data, before in made:
            if data != record.data:
                file.rows.put(record.span, data)
            file.changed.append(((at, n), before))
            for rewording, _ in () if isinstance(format, TableFormat) else before.questions:
                sketch.note(rewording)
        if removed or added:
            file.removed |= dict.fromkeys(record.span for record in removed)
            file.added += added
            file.added_to += [(at, len(staying) + n) for n in range(len(added))]
            new = {id: its.wording for record in added for id, its in format.read(record.row()).questions.items()}
            for rewording in (change.rewording for change in changes if not change.reasking):
                sketch.note(msgspec.structs.replace(rewording, new=new.get(rewording.question, 0)))
            sketch.kept.has_states |= bool(removed)
        return bool(made or removed or added)


def _editor(format: Format, of_table: _Changes) -> RowEditor:
    return RowEditor(format, table_edits.format_after(format, of_table) if isinstance(format, TableFormat) else format)


def _lists_an_old_key(index: Index, change: QuestionChange) -> bool:
    """A table's index goes on listing a label that a save has written over. Only a draft's index would not."""
    cells = index.labels.get(change.question.id, ())
    return any(change.question.key(as_text(cell).strip()) in change.rewording.keys for cell in cells)


def _by_row(
    records: list[Record], format: Format, changes: _Changes
) -> tuple[list[tuple[Record, _Changes]], list[Record]]:
    """Where each question has a row of its own: the rows that stay, with their changes, and those that go."""
    staying, removed = [], []
    for record in records:
        own = [change for change in changes if change.old and change.old.id in format.read(record.row()).questions]
        if any(change.new is None for change in own):
            removed.append(record)
        else:
            staying.append((record, own))
    return staying, removed


def _row_for(change: QuestionChange, like: Record, format: Format, state: Json) -> Record:
    """The row of a question that is added to the case which has the row `like`."""
    case = format.read(like.row())
    if not case.id:
        raise KevuiError("Its questions each take a row, and only an id can hold those together. Give it one.")
    asked = replace(case, questions={change.question.id: change.question}, gold={})
    (row,) = format.rows(asked if state is ... else replace(asked, state=state), lambda _: None)
    shared = {name: value for name, value in like.row().items() if name not in ("question", "target")}
    return new_row(jsontext.dumps(shared | {name: row[name] for name in ("state_text", "question")}).encode())
