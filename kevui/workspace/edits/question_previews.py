"""Previews of edits to questions. Cases that ask the same are counted from the index, and only one of them is read."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from kevui.decision import Json, Question
from kevui.errors import KevuiError
from kevui.formats.table import TableFormat
from kevui.formats.values import quote
from kevui.storage.edits import row_edits, table_edits
from kevui.storage.edits.row_edits import QuestionChange, RowEditor
from kevui.storage.files.snapshot import Snapshot, StoredCase
from kevui.storage.journal import edits
from kevui.storage.journal.entry import Address
from kevui.workspace.dataset import Dataset
from kevui.workspace.edits.editing import Preview
from kevui.workspace.edits.scope import EXAMPLES, Scope

_KEYS_NAMED = 20


class _Group(NamedTuple):
    """Cases that ask the same."""

    snapshot: Snapshot
    position: int
    stored: StoredCase
    size: int


def preview(dataset: Dataset, scope: Scope, edit: edits.Edit) -> Preview:
    table, asked = dataset.table, dataset.files.table
    is_table = table is not None and any(name in table.files for name in scope.files)
    of_table: list[QuestionChange] = []
    if table and asked and is_table:
        if scope.is_narrowed:
            raise KevuiError(
                "A table's cases share their questions, so this edit is for all. Leave out --where and --split."
            )
        if isinstance(edit, edits.OfQuestion) and (question := asked.questions().get(edit.question)):
            edit = edit.but(options=question.keys)
        of_table, _ = table_edits.changes_to(table, asked.columns(), edit)
    elif isinstance(edit, edits.AddQuestions) and any(
        "guidelines" in str(key) for its in edit.questions.values() for key in its or ()
    ):
        raise KevuiError("Only a table's questions have guidelines. Leave them out.")
    groups, touched = list(_groups(dataset, scope)), list[tuple[_Group, list[QuestionChange]]]()
    for group in groups:
        try:
            format = group.stored.format
            changes = (
                of_table if isinstance(format, TableFormat) else row_edits.changes_to(group.stored.case, edit, format)
            )
            if changes and len(touched) < 64:
                _try(group, changes)
        except KevuiError as error:
            raise KevuiError(f"{group.snapshot.path.name}, case {group.stored.case.id}: {error}") from None
        touched += [(group, changes)] if changes else []
    if not touched:
        raise KevuiError(
            _why_not(edit, [question for its in groups for question in its.stored.case.questions.values()])
        )
    files = (*table.files, *(n for n in scope.files if n not in table.files)) if table and is_table else scope.files
    if scope.positions is not None:
        scope = scope.only(
            {(its.snapshot.path.name, _wordings(its.snapshot, its.position)) for its, _ in touched}, _wordings
        )
    edit = edit.but(files=files, rows=None if scope.positions is None else scope.names())
    cases, decisions = sum(its.size for its, _ in touched), sum(its.size * len(changes) for its, changes in touched)
    return Preview(
        edit, cases, decisions, list(islice(_examples(dataset, scope, touched), EXAMPLES)), _notes(edit, is_table)
    )


def _wordings(snapshot: Snapshot, position: int) -> int:
    return snapshot.index.wordings[position] if snapshot.index.wordings else 0


def _groups(dataset: Dataset, scope: Scope) -> Iterator[_Group]:
    for snapshot, positions in scope.by_file():
        wordings = [_wordings(snapshot, at) for at in positions]
        counts, firsts = Counter(wordings), dict(zip(reversed(wordings), reversed(positions), strict=True))
        for at, stored in snapshot.each(sorted(firsts.values())):
            yield _Group(snapshot, at, stored, counts[_wordings(snapshot, at)])


def _try(group: _Group, changes: list[QuestionChange]) -> None:
    """Raises if a row's format cannot hold the result."""
    format = group.stored.format
    after = table_edits.format_after(format, changes) if isinstance(format, TableFormat) else format
    for change in changes:
        rows = group.stored.rows
        record = rows.get(change.question.id) or next(iter(rows.values()), None)
        if record and (change.reasking or not format.joins_rows):
            RowEditor(format, after).edited(record, [change])


def _examples(
    dataset: Dataset, scope: Scope, touched: Sequence[tuple[_Group, list[QuestionChange]]]
) -> Iterator[dict[str, Json]]:
    """Among the first cases, those whose gold changes most come first."""
    changes = {(its.snapshot.path.name, _wordings(its.snapshot, its.position)): own for its, own in touched}
    places = (
        (Address(snapshot.path.name, snapshot.index.anchors[at]), own)
        for snapshot, positions in scope.by_file()
        for at in positions
        if (own := changes.get((snapshot.path.name, _wordings(snapshot, at))))
    )
    first, found = dict(islice(places, 300)), []
    for case in dataset.standings(first):
        for change in first[case.address]:
            old = case.case.gold.get(change.question.id)
            new = change.reasking.gold(old) if change.reasking else None
            about = {"case": case.case.id, "split": case.case.split, "question": change.question.id}
            sides = {"old": _side(change.old, old, change.new), "new": _side(change.new, new, change.old)}
            staying = sum(min(weight, new.get(key, 0.0)) for key, weight in old.items() if new) if old else 2
            found.append((staying, about | sides))
    return (example for _, example in sorted(found, key=lambda its: its[0]))


def _side(question: Question | None, gold: Json, other: Question | None) -> Json:
    """The gold, and those of the question's fields that differ."""
    if question is None:
        return None
    theirs = other.typed() if other else {}
    fields = {name: value for name, value in question.typed().items() if repr(theirs.get(name)) != repr(value)}
    if isinstance(own := fields.get("criteria"), dict) and isinstance(others := theirs.get("criteria"), dict):
        fields["criteria"] = {key: text for key, text in own.items() if key not in others or others[key] != text}
    elif question.type == "choice" and other and isinstance(own, list):
        fields["criteria"] = [key for key in question.keys if key not in other.keys]
    return fields | {"gold": row_edits.weights_of(gold)}


def _why_not(edit: edits.Edit, asked: Sequence[Question]) -> str:
    if not asked and not isinstance(edit, edits.AddQuestions):
        return "No case with a question matches. Change the query."
    if not isinstance(edit, edits.OfQuestion):
        return "Every case that matches has those questions already. To change one, reword it."
    own = [question for question in asked if question.id == edit.question]
    if not own:
        return (
            f"No case has the question `{edit.question}`. Choose from {', '.join(dict.fromkeys(q.id for q in asked))}."
        )
    key = (
        getattr(edit, "old", None)
        or getattr(edit, "option", None)
        or (edit.key if isinstance(edit, edits.RemoveOption) else None)
    )
    keys = list(dict.fromkeys(key for question in own for key in question.keys))
    if key is None or any(question.key(key) for question in own):
        return f"`{edit.question}` is like that already, so there is nothing to change."
    named = ", ".join([*keys[:_KEYS_NAMED], *(["…"] if keys[_KEYS_NAMED:] else [])])
    return f"`{edit.question}` has no option {quote(key)}. Choose from {named}."


def _notes(edit: edits.Edit, is_table: bool) -> list[str]:
    if isinstance(edit, edits.RemoveOption):
        return ["A gold that has all its weight on this option becomes unlabelled."]
    if isinstance(edit, edits.AddOption | edits.Reword):
        return ["Labels stay. The search is:outdated then lists those that were given before this change."]
    if isinstance(edit, edits.RemoveQuestion):
        return ["Its column stays in the file, as metadata." if is_table else "Its gold goes with it."]
    return []
