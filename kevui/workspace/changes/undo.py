"""Undo and redo. Each is an entry of its own, so it works at any depth, and after a restart or a save."""

from collections import Counter
from collections.abc import Callable
from itertools import takewhile

from kevui.decision import same_gold
from kevui.errors import KevuiError
from kevui.storage.gold.in_force import weigh
from kevui.storage.gold.provenance import Subject
from kevui.storage.gold.standing import CaseStanding
from kevui.storage.journal.entry import Change, Entry, Kind
from kevui.workspace.changes import actions, saving
from kevui.workspace.dataset import Dataset
from kevui.workspace.edits import describing, editing

_REVERSIBLE = (
    "correction",
    "confirmation",
    "flag",
    "note",
    "new-case",
    "answer",
    "request",
    "reopening",
    "edit",
    "dismissal",
)

Guard = Callable[[list[Entry]], None]
"""Is shown the entries that are to be undone or redone, and may refuse with a `KevuiError`."""


def undo(
    dataset: Dataset,
    author: str,
    named: str | None = None,
    split: str | None = None,
    *,
    only: bool = False,
    guard: Guard = lambda _: None,
) -> list[Entry]:
    """Take back the author's last action, or the one with a named entry, or `only` that entry.

    Naming an undo redoes what it undid.
    """
    saving.recover(dataset)
    with dataset.lock:
        dataset.refresh()
        ledger = dataset.ledger
        entry = _last_action(dataset, author, split) if named is None else ledger.entries.get(named)
        if entry is None:
            raise KevuiError(f"The journal has no entry `{named}`. `kevui history` lists their ids.")
        if entry.kind not in _REVERSIBLE and not entry.undoes:
            raise KevuiError("A save is not undone by itself. Undo its corrections, and save again.")
        meant = [entry] if only else ledger.of_action(entry.action)
        meant = ledger.reversed_by(meant) if entry.undoes else meant
        guard(meant)
        if not (done := [its for its in meant if ledger.is_undone(its) == (entry.kind == "undo")]):
            raise KevuiError(f"The entry `{named}` is already undone.")
        kind: Kind = "redo" if entry.kind == "undo" else "undo"
        if not done[0].edit:
            return _reverse(dataset, author, kind, done)
    return editing.switch(dataset, author, kind, done[0])  # It may take long, so labelling must not wait for it.


def redo(dataset: Dataset, author: str, split: str | None = None, *, guard: Guard = lambda _: None) -> list[Entry]:
    """Bring back what the author last undid, unless they have done something new since."""
    saving.recover(dataset)
    with dataset.lock:
        dataset.refresh()
        ledger = dataset.ledger
        since = takewhile(lambda entry: entry.kind not in _REVERSIBLE, reversed(_own(dataset, author, split)))
        for action in dict.fromkeys(entry.action for entry in since if entry.kind == "undo"):
            if undone := list(filter(ledger.is_undone, ledger.reversed_by(ledger.of_action(action)))):
                guard(undone)
                break
        else:
            raise KevuiError("There is nothing to redo.")
        if not undone[0].edit:
            return _reverse(dataset, author, "redo", undone)
    return editing.switch(dataset, author, "redo", undone[0])


def _last_action(dataset: Dataset, author: str, split: str | None) -> Entry:
    for entry in reversed(_own(dataset, author, split)):
        if entry.kind in _REVERSIBLE and not dataset.ledger.is_undone(entry):
            return entry
    raise KevuiError(f"There is nothing to undo: {author} has no action left in this journal.")


def _own(dataset: Dataset, author: str, split: str | None) -> list[Entry]:
    ledger = dataset.ledger
    return [entry for entry in ledger.of_author(author) if _is_in_view(dataset, entry, split)]


def _is_in_view(dataset: Dataset, entry: Entry, split: str | None) -> bool:
    if entry.is_about_an_edit:
        return editing.concerns(dataset, entry)
    name = dataset.ledger.address_of(entry).file
    is_moved_here = name != entry.file and name in dataset.files and dataset.files[name].split == split
    return dataset.files.covers(name) and (split in (None, entry.split) or is_moved_here)


def _reverse(dataset: Dataset, author: str, kind: Kind, done: list[Entry]) -> list[Entry]:
    if any(entry.kind == "new-case" and not entry.rows for entry in done):
        raise KevuiError(
            f"That new case cannot be {'undone' if kind == 'undo' else 'made again'}: its text was purged."
        )
    if not all(dataset.ledger.address_of(entry).file for entry in done):
        done = [entry for entry in done if dataset.ledger.address_of(entry).file]
        if not done:
            raise KevuiError("Its case has been dropped since. Undo that first.")
    cases = dataset.standings(map(dataset.ledger.address_of, done))
    return dataset.record(author, [[_reversal(kind, author, *pair) for pair in zip(cases, done, strict=True)]])


def _reversal(kind: Kind, author: str, case: CaseStanding, done: Entry) -> Entry:
    """The entry that switches `done` off or on. If that changes the gold in force, it also records the new gold."""
    if done.kind != "correction" or done.question is None or done.question not in case.decisions:
        made = actions.entry(kind, author, case, done.question).but(undoes=done.action)
        return made if made.saw else made.but(file=done.file, anchor=done.anchor, saw=done.saw)
    made = actions.about_gold(kind, author, case, done.question).but(undoes=done.action)
    if made.saw is None:  # Its case is gone. Wherever the correction turns up again, so must this.
        made = made.but(file=done.file, anchor=done.anchor, saw=done.saw)
    history = case.history(done.question)
    undone = {entry.id for entry in history} - {entry.id for entry in case.live}
    then = weigh(history, undone ^ {done.id}, case.slot(done.question))
    if same_gold(then.gold, case.decisions[done.question].gold):
        return made
    superseded = {id for entry in history for id in entry.supersedes}
    latest = tuple(entry.id for entry in history if entry.change and entry.id not in superseded)
    origin = then.heads[-1].entry.id if then.is_corrected else None
    return made.changing(Change(then.gold, made.base_gold, latest, origin))


def describe(dataset: Dataset, entries: list[Entry]) -> str:
    """What an undo or a redo did, in a sentence."""
    done = dataset.ledger.reversed_by(entries)
    first, verb = done[0], "Undid" if entries[0].kind == "undo" else "Redid"
    if first.edit:
        return f"{verb} an edit: {describing.edit(first.edit)}"
    if len(done) > 1 and all(entry.filled for entry in done):
        return f"{verb} the fill of {len(done):,} decisions."
    if len(done) > 1:
        counts = Counter(entry.kind.replace("-", " ") for entry in done)
        return f"{verb} {' and '.join(f'{n:,} {kind}' if n == 1 else f'{n:,} {kind}s' for kind, n in counts.items())}."
    if first.kind == "new-case":
        case = dataset.standing(dataset.ledger.address_of(first))
        stays = verb == "Undid" and case.stored is not None and case.addition is None
        return f"{verb} the new case {first.case}." + (
            " Its row stays, because it has been changed since." if stays else ""
        )
    if first.kind == "dismissal":
        return f"{verb} the dismissal of a near-duplicate of {first.case}."
    what = "an answer" if first.kind == "answer" else f"a {first.kind}"
    sentence = f"{verb} {what} of {' in '.join(filter(None, [first.question, first.case]))}."
    if first.change is None or entries[0].change:
        return sentence
    case = dataset.standing(dataset.ledger.address_of(first))
    slot, first = case.slot(first.question or ""), next((its for its in case.entries if its.id == first.id), first)
    assert first.change is not None
    is_as_asked = slot is not None and Subject.of(first).matches(slot.subject)
    if is_as_asked and same_gold(case.case.gold.get(first.question or ""), first.change.gold):
        return f"{sentence} The gold is the same either way."
    return f"{sentence} The gold stays, because it or its case has been changed since."
