"""Puts an edit in the journal, or switches one off and on. Each is tried on the files first."""

import math
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import NamedTuple

import msgspec

from kevui.decision import Json, digest
from kevui.errors import KevuiError
from kevui.storage.edits.drafts import Drafted
from kevui.storage.gold.standing import CaseStanding
from kevui.storage.journal import edits
from kevui.storage.journal.edits import Effect, RowName, Saw
from kevui.storage.journal.entry import NOWHERE, Entry, Kind
from kevui.workspace.dataset import Dataset
from kevui.workspace.edits import describing


@dataclass(frozen=True)
class Preview:
    """What an edit would do. Nothing has been recorded."""

    edit: edits.Edit
    cases: int
    decisions: int
    examples: list[dict[str, Json]]
    """Each has the `case`, `split` and `question`, and what is `old` and `new` there."""
    notes: list[str] = field(default_factory=list)
    """What its author should know before going ahead."""

    @property
    def digest(self) -> str:
        """Equal for two previews only if they do the same."""
        return digest(repr(self.edit), self.cases, self.decisions, repr(self.examples))

    @property
    def summary(self) -> dict[str, Json]:
        finding = self.edit.finding if isinstance(self.edit, edits.Drop) else None
        action = f"drop-{finding}s" if finding else self.edit.action
        return {"action": action, "cases": self.cases, "decisions": self.decisions, "examples": self.examples}


def record(dataset: Dataset, author: str, edit: edits.Edit, note: str | None = None) -> Entry:
    """It is refused unless all of its rows can hold it. On a large file that takes long, but holds no lock."""
    dataset.refresh()
    if dataset.journal.damage:
        raise KevuiError(str(dataset.journal.damage[0]))
    if any(case.address.file in edit.files for case in dataset.additions()):
        raise KevuiError("New cases are waiting to be saved, and an edit would pass them over. Save first.")
    before, older = dataset.edited, _older(dataset)
    saw = Saw("", edits=before.trail.edits)
    entry = Entry.new("edit", author, "", "", NOWHERE, edit=edit, note=note or None, saw=saw)
    if isinstance(edit, edits.KeepLabels):
        entry = entry.but(edit=edit.but(questions=()), effect=Effect(edit.questions))
    else:
        drafted = dataset.edited_with([entry]).drafted
        if trouble := _troubles(drafted).get(entry.id):
            raise KevuiError(f"Nothing was changed. {trouble.reason}")
        entry = entry.but(effect=next(done.outcome.effect for done in drafted.done if done.step.entry.id == entry.id))
    with dataset.lock:
        dataset.refresh()
        if dataset.edited.trail.edits != before.trail.edits:
            raise KevuiError("Someone has made another edit meanwhile, so nothing was changed. Look again.")
        return dataset.record(author, [[entry.but(older=older | _older(dataset, but=older) or None)]])[0]


def switch(dataset: Dataset, author: str, kind: Kind, edit: Entry) -> list[Entry]:
    """Undo or redo it. That is refused if it would spoil another edit."""
    entry = Entry.new(kind, author, "", "", NOWHERE, undoes=edit.action)
    _check_order(dataset, kind, edit)
    before, after = dataset.edited, dataset.edited_with([entry]).drafted
    is_stuck = any(step.entry.id == edit.id for step, _ in after.stuck)
    known = _troubles(before.drafted)
    for id, trouble in _troubles(after).items():
        # An undo goes ahead without the cases that were changed outside, and the save names them.
        if id == edit.id and (kind == "redo" or is_stuck):
            raise KevuiError(f"That edit cannot be {'undone' if kind == 'undo' else 'made again'}. {trouble.reason}")
        if id != edit.id and trouble.cases > (known[id].cases if id in known else 0):
            raise _depended_on(before.history.edits[id])
    effects = {done.step.entry.id: done.outcome.effect for done in before.drafted.done}
    for (made, takes_out), outcome, _ in after.done:
        was = effects.get(made.id) or before.history.effects(made.id)[-1]
        if not takes_out and _gist(outcome.effect) != _gist(was):
            is_its_own = made.id == edit.id
            raise KevuiError("It would no longer do what it did. Make it anew.") if is_its_own else _depended_on(made)
    return dataset.record(author, [[entry]])


def concerns(dataset: Dataset, entry: Entry) -> bool:
    """Whether an edit, or its undo, redo or save, is about any of the open files."""
    history = dataset.edited.history
    edit = history.edits.get(entry.undoes or next(iter(entry.saves), entry.id))
    return bool(edit and edit.edit and any(dataset.edited.homes(name) in dataset.files for name in edit.edit.files))


def _check_order(dataset: Dataset, kind: Kind, edit: Entry) -> None:
    """Saved edits come out of the files last first."""
    history = dataset.edited.history
    on_file = [id for id in history.on_file if concerns(dataset, history.edits[id])]
    if edit.id not in on_file:
        return
    earlier, later = on_file[: on_file.index(edit.id)], on_file[on_file.index(edit.id) + 1 :]
    if kind == "undo" and (wanted := [id for id in later if id in history.wanted]):
        last = _named(history.edits[wanted[-1]])
        raise KevuiError(f"A later edit was saved on top of it. Undo that one first: {last}")
    if kind == "redo" and any(id not in history.wanted for id in earlier):
        raise KevuiError("It builds on an earlier edit that is undone. Redo that one first.")


def _depended_on(by: Entry) -> KevuiError:
    return KevuiError(f"Another edit depends on it. Undo that one first: {_named(by)}")


def _gist(effect: Effect) -> set[object]:
    """What an edit does to keys and to the names of cases. Were that to change, labels would follow it astray."""

    def name(row: RowName) -> object:
        return row.file, row.id, row.state, row.number, row.copies

    questions = (repr([its.question, its.keys, its.added, not its.old, not its.new]) for its in effect.questions)
    return {*questions, *((name(old), new and name(new)) for old, new in effect.rows)}


def _named(entry: Entry) -> str:
    assert entry.edit is not None
    return f"{describing.edit(entry.edit)} (entry {entry.id})"


class _Trouble(NamedTuple):
    reason: str
    """The first."""
    cases: float


def _troubles(drafted: Drafted) -> dict[str, _Trouble]:
    """By edit: why it is not made in full."""
    found = {step.entry.id: _Trouble(reason, math.inf) for step, reason in drafted.stuck}
    for step, outcome, _ in drafted.done:
        for file, case, reason in outcome.missed[:1]:
            place = f"{file}, case {case}" if case else file
            found[step.entry.id] = _Trouble(f"{place}: {reason}", len(outcome.missed))
    return found


def _older(dataset: Dataset, but: Collection[str] = ()) -> dict[str, Saw]:
    """Entries of version 1 have only hashes of whole cases, which an edit changes. So it records their `saw`."""
    with dataset.lock:
        trail, ledger = dataset.edited.trail, dataset.ledger
        lacking = (its for its in ledger.entries.values() if its.file and not trail.saw(its))
        addresses = [(its, ledger.address_of(its)) for its in lacking if its.subject_key not in but]
    open_ones = sorted({address for _, address in addresses if address.file in dataset.files})
    cases = {case.address: case for case in dataset.standings(open_ones)}
    found = ((entry, _saw_of(entry, cases[address])) for entry, address in addresses if address in cases)
    return {entry.subject_key: saw for entry, saw in found if saw}


def _saw_of(entry: Entry, case: CaseStanding) -> Saw | None:
    """If the case has changed since the entry, only as much as finds it, so that the conflict stays."""
    saw, is_asked = case.saw(entry.question), entry.question in (None, *case.case.questions)
    if saw is None or (is_asked and entry.fingerprint == case.case.fingerprint(entry.question)):
        return saw
    return msgspec.structs.replace(saw, asked={}, state="" if case.address.anchor == case.case.id else saw.state)
