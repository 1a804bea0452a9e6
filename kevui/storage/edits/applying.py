"""Applies one edit to a stage's files. It writes the drafts, and what an undo would need."""

import contextlib
import json
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import astuple, dataclass, field, replace
from pathlib import Path

import msgspec

from kevui.decision import Json
from kevui.errors import KevuiError
from kevui.formats.table import TableFormat
from kevui.storage import gold_text, jsontext
from kevui.storage.edits import kept, renaming, rewriting, row_edits, splicing, table_edits
from kevui.storage.edits.json_changes import changed
from kevui.storage.edits.kept import Before, Cut, Kept, KeptFile, KeptSettings, Piece
from kevui.storage.edits.row_edits import QuestionChange, RowEditor
from kevui.storage.edits.stage import Opened, Stage
from kevui.storage.edits.step import Outcome, Work, named
from kevui.storage.files.records import Record, Span
from kevui.storage.files.snapshot import Snapshot, StoredCase
from kevui.storage.journal import edits
from kevui.storage.journal.edits import Effect, Rewording
from kevui.storage.write import whole_rows

KEPT = "kept.json.gz"
_CHANGED = "It has changed, or gone, since the edit was made."
_NO_SPAN = Span(0, 0, 0)

_Place = tuple[int, int]
"""A case's position, and which of its rows."""


@dataclass
class _File:
    """What becomes of one file. Positions are those from before the edit."""

    rows: splicing.Spool
    changed: list[tuple[_Place, Before]] = field(default_factory=list)
    removed: dict[Span, tuple[str, int] | None] = field(default_factory=dict)
    """For a row that moves: its new file, and its place among those that this gains."""
    added: list[Record] = field(default_factory=list)
    gone: list[int] = field(default_factory=list)
    """The cases that leave, in order."""
    arrivals: list[tuple[str, int] | None] = field(default_factory=list)
    """Where each new case comes from."""
    joined: list[_Place] = field(default_factory=list)
    """Rows that are added to its own cases."""
    renamed: set[int] = field(default_factory=set)
    """The cases whose new names have to be listed."""


def apply(stage: Stage, edit: edits.Edit, folder: Path) -> Outcome:
    if edit.is_purged:
        raise KevuiError("Its text has been purged from the journal. Make the edit anew.")
    work = _Applying(stage, edit, folder)
    with contextlib.ExitStack() as stack:
        for name in work.names:
            work.plans[name] = _File(stack.enter_context(contextlib.closing(splicing.Spool(folder))))
        work.plan()
        work.finish()
    return work.outcome


class _Applying(Work):
    def __init__(self, stage: Stage, edit: edits.Edit, folder: Path) -> None:
        super().__init__(stage, edit, folder)
        self.edit, self.kept = edit, Kept()
        self.plans: dict[str, _File] = {}
        self._rewordings: dict[tuple[str, int], Rewording] = {}

    def plan(self) -> None:
        edit = self.edit
        if isinstance(edit, edits.AddCases):
            self._add(edit)
        elif isinstance(edit, edits.Drop | edits.Move):
            self._remove(edit)
        elif isinstance(edit, edits.Replace | edits.EditCase) or edit.rows is not None:
            self._edit_cases()
        else:
            self._edit_questions()

    def _chosen(self) -> Iterator[tuple[int, str, int, StoredCase]]:
        """Each of the edit's rows that is still as it was: its place in the edit, its file, its position and itself."""
        rows, wanted = self.edit.rows or (), defaultdict[str, dict[int, int]](dict)
        for n, row in enumerate(rows):
            if (found := self.position_of(row)) and found[0] in self.plans:
                wanted[found[0]][found[1]] = n
            else:
                self.miss(row.file, row.id, _CHANGED)
        for name, places in wanted.items():
            for position, stored, now in named(self.snapshot(name), sorted(places)):
                if (now.state, now.copies) == (rows[places[position]].state, rows[places[position]].copies):
                    yield places[position], name, position, stored
                else:
                    self.miss(name, stored.case.id, _CHANGED)

    # Questions and states.

    def _edit_questions(self) -> None:
        of_table = self._table_changes()
        for name in filter(self.stage.exists, self.names):
            snapshot = self.snapshot(name)
            index, editor = snapshot.index, self._editor(snapshot, of_table)
            if self.stage.is_table(name):
                is_in_cells = any(its.new and its.rewording.changes_gold for its in of_table)
                touched = dict.fromkeys(range(len(index.ids) if is_in_cells else 0), of_table)
            else:
                by_wordings = self._changes_by_wordings(snapshot)
                touched = {at: by_wordings[its] for at, its in enumerate(index.wordings) if by_wordings[its]}
            for (at, changes), records in zip(touched.items(), snapshot.records(touched), strict=True):
                self._edit_case(name, at, records, editor, changes)

    def _changes_by_wordings(self, snapshot: Snapshot) -> dict[int, list[QuestionChange]]:
        wordings, found = snapshot.index.wordings, {}
        for at, stored in snapshot.each(sorted({its: at for at, its in enumerate(wordings)}.values())):
            found[wordings[at]] = self._changes(snapshot.path.name, stored)
        return found

    def _changes(self, name: str, stored: StoredCase) -> list[QuestionChange]:
        try:
            return [] if self.stage.is_table(name) else row_edits.changes_to(stored.case, self.edit, stored.format)
        except KevuiError as error:
            self.miss(name, stored.case.id, str(error))
            return []

    def _table_changes(self) -> list[QuestionChange]:
        table, asked, edit = self.stage.table, self.files.table, self.edit
        if not (table and asked and any(map(self.stage.is_table, self.names))):
            return []
        if isinstance(edit, edits.OfQuestion) and edit.question in table.questions:
            asked.count_on(edit.question, edit.options)
        try:
            changes, written = table_edits.changes_to(table, asked.columns(), edit)
        except KevuiError as error:
            self.miss(table.files[0], "", str(error))
            return []
        self._rewordings |= {(its.question.id, its.rewording.old): its.rewording for its in changes}
        if (text := json.dumps(written)) != table.written:
            old, new = self.stage.settings, table_edits.settings_with(self.stage.settings, replace(table, written=text))
            self.outcome.written, self.outcome.settings = text, kept.as_text(new)
            self.kept.settings = KeptSettings(old and kept.as_text(old), kept.as_text(new), (table.written, text))  # type: ignore[arg-type]
        return changes

    def _editor(self, snapshot: Snapshot, of_table: list[QuestionChange]) -> RowEditor:
        format = snapshot.format
        return RowEditor(
            format, table_edits.format_after(format, of_table) if isinstance(format, TableFormat) else format
        )

    def _edit_cases(self) -> None:
        edit, editors = self.edit, {name: self._editor(self.snapshot(name), []) for name in self.names}
        for n, name, position, stored in self._chosen():
            state: Json = ...
            if isinstance(edit, edits.Replace):
                state = rewriting.spliced(stored.case.state, edit.splices[n])
            elif isinstance(edit, edits.EditCase) and edit.state is not msgspec.UNSET:
                state = edit.state
            (records,) = self.snapshot(name).records([position])
            if self._edit_case(name, position, records, editors[name], self._changes(name, stored), state):
                self.plans[name].renamed.add(position)
                self.kept.has_states |= state is not ...

    def _edit_case(
        self,
        name: str,
        at: int,
        records: list[Record],
        editor: RowEditor,
        changes: list[QuestionChange],
        state: Json = ...,
    ) -> bool:
        """All of a case's rows, or none."""
        plan, format = self.plans[name], editor.format
        own, removed, added = [(record, changes) for record in records], list[Record](), list[Record]()
        try:
            if format.joins_rows:
                own, removed, added = _by_row(records, editor, changes, state)
            made = [
                (n, record, *editor.edited(record, its, state))
                for n, (record, its) in enumerate(own)
                if its or state is not ...
            ]
        except KevuiError as error:
            self.miss(name, self.snapshot(name).index.ids[at], str(error))
            return False
        for n, record, data, before in made:
            if data != record.data:
                plan.rows.put(record.span, data)
            plan.changed.append(((at, n), before))
            if not isinstance(format, TableFormat):
                self._rewordings |= {(its.question, its.old): its for its, _ in before.questions}
        if removed or added:
            plan.removed |= dict.fromkeys(record.span for record in removed)
            plan.added += added
            plan.joined += [(at, len(own) + n) for n in range(len(added))]
            new = {name: its.wording for record in added for name, its in format.read(record.row()).questions.items()}
            for its in (change.rewording for change in changes if not change.reasking):
                self._rewordings[its.question, its.old] = msgspec.structs.replace(its, new=new.get(its.question, 0))
            self.kept.has_states |= bool(removed)
        return bool(made or removed or added)

    # Rows.

    def _remove(self, edit: edits.Drop | edits.Move) -> None:
        targets = [its for its in edit.targets for _ in range(its.count)] if isinstance(edit, edits.Move) else []
        self.kept.has_states = True
        for n, name, position, stored in self._chosen():
            plan, (records,) = self.plans[name], self.snapshot(name).records([position])
            if not targets:
                plan.removed |= dict.fromkeys(record.span for record in records)
                plan.gone.append(position)
                continue
            to = self.stage.renamed.get(targets[n].file, targets[n].file)
            moved = [_in_split(record, stored, targets[n].split) for record in records]
            if to == name:  # Its rows say which split they are in.
                for k, (record, new) in enumerate(zip(records, moved, strict=True)):
                    plan.rows.put(record.span, new.data)
                    plan.changed.append(((position, k), Before((gold_text.raw_at(record.text(), ("split",)),))))
                continue
            target = self.plans[to]
            plan.removed |= {record.span: (to, len(target.added) + k) for k, record in enumerate(records)}
            plan.gone.append(position)
            target.joined += [(-len(target.arrivals) - 1, k) for k in range(len(records))]
            target.added += moved
            target.arrivals.append((name, position))

    def _add(self, edit: edits.AddCases) -> None:
        plan, like = self.plans[self.names[0]], self.snapshot(self.names[0 if self.stage.exists(self.names[0]) else -1])
        format, last = like.format, None
        for text in edit.texts:
            case = format.read(json.loads(text)) if format.joins_rows else None
            follows = case is not None and bool(case.id) and (case.id, case.state) == last
            plan.arrivals += [] if follows else [None]
            plan.joined.append((-len(plan.arrivals), plan.joined[-1][1] + 1 if follows else 0))
            plan.added.append(Record(_NO_SPAN._replace(length=len(text)), text.encode()))
            last = case and (case.id, case.state)

    # The drafts, and what is known only once they have been indexed.

    def finish(self) -> None:
        cuts = {name: self._write(name, plan) for name, plan in self.plans.items()}
        after = Opened(self.outcome.after(self.stage, self.folder, self.edit))
        files = {
            name: renaming.Renumbering(self.snapshot(name), after[name].snapshot(), plan.gone, len(plan.arrivals))
            for name, plan in self.plans.items()
            if after.stage.exists(name)
        }
        self.kept.files = {name: self._kept(name, cuts[name], files) for name in files}
        moves = {
            origin: (name, -n - 1)
            for name, plan in self.plans.items()
            for n, origin in enumerate(plan.arrivals)
            if origin
        }
        rows = renaming.new_names(files, {name: plan.renamed for name, plan in self.plans.items()}, moves)
        wordings = () if self.edit.rows is not None else renaming.new_wordings(files.values())
        self.outcome.effect = Effect(tuple(self._rewordings.values()), wordings, rows)
        self.outcome.has_states = self.kept.has_states
        self.kept.write(self.folder / KEPT)

    def _write(self, name: str, plan: _File) -> list[Span]:
        """Returns the stretches that are cut out."""
        if not self.stage.exists(name):
            if plan.added:
                like = next((origin[0] for origin in plan.arrivals if origin), self.names[-1])
                self.write(name, [splicing.new_file(self.snapshot(like), plan.added)], like)
            return []
        snapshot = self.snapshot(name)
        cuts = whole_rows.splices(snapshot, [], plan.removed)
        more, columns = splicing.appending(snapshot, plan.added, plan.removed) if plan.added else (cuts, ())
        if columns:
            self.outcome.columns[name] = columns
        if plan.rows or more:
            self.write(name, snapshot.content(splicing.Both(plan.rows, more)))
        return sorted(cuts)

    def _kept(self, name: str, cuts: Sequence[Span], files: dict[str, renaming.Renumbering]) -> KeptFile:
        plan, file, places = self.plans[name], files[name], dict[int, int]()
        made = KeptFile(is_new=not self.stage.exists(name))
        for (at, n), before in plan.changed:
            if (place := places.setdefault(id(before), len(places))) == len(made.befores):
                made.befores.append(before)
            made.changed.append(((file.name(at, in_full=at in plan.renamed), n), place))
        made.added = [(file.name(at, in_full=True), n) for at, n in plan.joined]
        if cuts:
            staying = splicing.Rows(file.before, but=plan.removed)
            made.cuts, made.is_emptied = list(self._cuts(name, cuts, staying, files)), not staying
        made.dialect = list(astuple(dialect)) if (dialect := file.before.index.dialect) else None
        return made

    def _cuts(
        self, name: str, cuts: Sequence[Span], staying: splicing.Rows, files: dict[str, renaming.Renumbering]
    ) -> Iterator[Cut]:
        plan, before, removed = self.plans[name], files[name].before, sorted(self.plans[name].removed)

        def text(start: int, end: int) -> str:
            content.seek(start)
            return kept.as_text(content.read(end - start))

        def moved_to(span: Span) -> kept.Row | None:
            if (target := plan.removed[span]) is None:
                return None
            at, n = self.plans[target[0]].joined[target[1]]
            return files[target[0]].name(at, in_full=True), n

        with before.open() as content:
            last_end, gap = 0, ""
            for cut in cuts:
                row, start = None, splicing.start_of_rows(before)
                if last := staying.last_before(cut.offset):
                    spans = before.index.spans(last[0])
                    row = files[name].name(last[0]), sum(its not in plan.removed for its in spans[: last[1]])
                    start = sum(spans[last[1]][:2])
                gap = gap + text(last_end, cut.offset) if last_end > start else text(start, cut.offset)
                pieces, cursor, last_end = [], cut.offset, cut.offset + cut.length
                for span in removed[bisect_left(removed, (cut.offset,)) : bisect_left(removed, (last_end,))]:
                    pieces.append(Piece(text(cursor, span.offset), text(span.offset, sum(span[:2])), moved_to(span)))
                    cursor = sum(span[:2])
                yield Cut(row, gap, pieces, text(cursor, last_end))


def _by_row(
    records: list[Record], editor: RowEditor, changes: list[QuestionChange], state: Json
) -> tuple[list[tuple[Record, list[QuestionChange]]], list[Record], list[Record]]:
    """Where each question has a row of its own: the rows that stay with their changes, those that go, and new ones."""
    format, own, removed = editor.format, [], []
    for record in records:
        its = [change for change in changes if change.old and change.old.id in format.read(record.row()).questions]
        if any(change.new is None for change in its):
            removed.append(record)
        else:
            own.append((record, its))
    added, case = [], format.read(records[0].row())
    for change in (its for its in changes if its.old is None):
        if not case.id:
            raise KevuiError("Its questions each take a row, and only an id can hold those together. Give it one.")
        asked = replace(case, questions={change.question.id: change.question}, gold={})
        (row,) = format.rows(asked if state is ... else replace(asked, state=state), lambda _: None)
        named_as = {name: value for name, value in records[0].row().items() if name not in ("question", "target")}
        data = jsontext.dumps(named_as | {name: row[name] for name in ("state_text", "question")}).encode()
        added.append(Record(_NO_SPAN._replace(length=len(data)), data))
    return own, removed, added


def _in_split(record: Record, stored: StoredCase, split: str) -> Record:
    if record.csv or not stored.format.read(record.row()).split:
        return record
    return record._replace(data=changed(record.text(), ("split",), split).encode())
