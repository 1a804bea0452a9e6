"""Puts an edit in the journal, or switches one off and on. Each is tried on the files first."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from kevui.decision import Json, digest
from kevui.errors import KevuiError
from kevui.storage.edits.drafts import Drafted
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
    entry = Entry.new(
        "edit", author, "", "", NOWHERE, edit=edit, note=note or None, saw=Saw("", edits=before.trail.edits)
    )
    if isinstance(edit, edits.KeepLabels):
        entry = entry.but(edit=edit.but(questions=()), effect=Effect(edit.questions))
    else:
        drafted = dataset.edited_with([entry]).drafted
        if trouble := _troubles(drafted).get(entry.id):
            raise KevuiError(f"Nothing was changed. {trouble[0]}")
        entry = entry.but(effect=next(done.outcome.effect for done in drafted.done if done.step.entry.id == entry.id))
    with dataset.lock:
        dataset.refresh()
        if dataset.edited.trail.edits != before.trail.edits:
            raise KevuiError("Someone has made another edit meanwhile, so nothing was changed. Look again.")
        return dataset.record(author, [[entry.but(older=older | _older(dataset, but=older) or None)]])[0]


def switch(dataset: Dataset, author: str, kind: Kind, edit: Entry) -> list[Entry]:
    """Undo or redo it. That is refused if it would spoil another edit."""
    history, entry = dataset.edited.history, Entry.new(kind, author, "", "", NOWHERE, undoes=edit.action)
    on_file = [id for id in history.on_file if concerns(dataset, history.edits[id])]
    if kind == "undo" and edit.id in on_file:
        if later := [id for id in on_file[on_file.index(edit.id) + 1 :] if id in history.wanted]:
            raise KevuiError(
                f"A later edit was saved on top of it. Undo that one first: {_named(history.edits[later[-1]])}"
            )
    elif edit.id in on_file and any(id not in history.wanted for id in on_file[: on_file.index(edit.id)]):
        raise KevuiError("It builds on an earlier edit that is undone. Redo that one first.")
    known = _troubles(dataset.edited.drafted)
    drafted = dataset.edited_with([entry]).drafted
    for id, (reason, count) in _troubles(drafted).items():
        if id == edit.id and kind == "undo" and all(step.entry.id != id for step, _ in drafted.stuck):
            continue  # The cases that were changed outside stay, and the save names them.
        if id == edit.id:
            raise KevuiError(f"That edit cannot be {'undone' if kind == 'undo' else 'made again'}. {reason}")
        if count > known.get(id, ("", 0))[1]:
            raise KevuiError(f"Another edit depends on it. Undo that one first: {_named(history.edits[id])}")
    effects = {done.step.entry.id: done.outcome.effect for done in dataset.edited.drafted.done}
    for done in (its for its in drafted.done if not its.step.takes_out):
        other = done.step.entry
        if _gist(done.outcome.effect) != _gist(effects.get(other.id) or history.effects(other.id)[-1]):
            if other.id == edit.id:
                raise KevuiError("That edit would no longer do what it did. Make it anew.")
            raise KevuiError(f"Another edit depends on it. Undo that one first: {_named(other)}")
    return dataset.record(author, [[entry]])


def concerns(dataset: Dataset, entry: Entry) -> bool:
    """Whether an edit, or its undo, redo or save, is about any of the open files."""
    history = dataset.edited.history
    edit = history.edits.get(entry.undoes or next(iter(entry.saves), entry.id))
    return bool(edit and edit.edit and any(dataset.edited.homes(name) in dataset.files for name in edit.edit.files))


def _gist(effect: Effect) -> set[object]:
    """What an edit does to keys and to the names of cases. Were that to change, labels would follow it astray."""

    def name(row: RowName) -> object:
        return row.file, row.id, row.state, row.number, row.copies

    questions = (repr([its.question, its.keys, its.added, not its.old, not its.new]) for its in effect.questions)
    return {*questions, *((name(old), new and name(new)) for old, new in effect.rows)}


def _named(entry: Entry) -> str:
    assert entry.edit is not None
    return f"{describing.edit(entry.edit)} (entry {entry.id})"


def _troubles(drafted: Drafted) -> dict[str, tuple[str, int]]:
    """By edit: the first reason why it is not made in full, and how many cases that holds for."""
    found = {step.entry.id: (reason, 2**62) for step, reason in drafted.stuck}
    for done in (its for its in drafted.done if its.outcome.missed):
        file, case, reason = done.outcome.missed[0]
        found[done.step.entry.id] = f"{file}{f', case {case}' if case else ''}: {reason}", len(done.outcome.missed)
    return found


def _older(dataset: Dataset, but: Mapping[str, Saw] | None = None) -> dict[str, Saw]:
    """Entries of version 1 have only hashes of whole cases, which an edit changes. So it records their `saw`."""
    with dataset.lock:
        trail, ledger = dataset.edited.trail, dataset.ledger
        lacking = [
            its
            for its in ledger.entries.values()
            if its.file and not trail.saw(its) and its.subject_key not in (but or {})
        ]
        addresses = {ledger.address_of(entry) for entry in lacking}
    cases = {
        case.address: case for case in dataset.standings(sorted(its for its in addresses if its.file in dataset.files))
    }
    found = {}
    for entry in lacking:
        if (case := cases.get(ledger.address_of(entry))) and (saw := case.saw(entry.question)):
            fits = entry.question in (None, *case.case.questions) and entry.fingerprint == case.case.fingerprint(
                entry.question
            )
            state = saw.state if fits or case.address.anchor != case.case.id else ""
            found[entry.subject_key] = (
                saw if fits else Saw(state, {}, saw.wordings, saw.copies, saw.shares_state, saw.edits)
            )
    return found
