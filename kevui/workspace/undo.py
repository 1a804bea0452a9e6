"""Undo and redo. Each is an entry of its own, so it works at any depth, and after a restart or a save."""

from collections.abc import Iterator
from dataclasses import replace

from kevui.decision import same_gold
from kevui.errors import KevuiError
from kevui.storage.entry import Change, Entry, Kind, new_id
from kevui.storage.ledger import Ledger
from kevui.storage.standing import CaseStanding
from kevui.workspace import actions, saving
from kevui.workspace.dataset import Dataset

_REVERSIBLE = ("correction", "confirmation", "flag", "note", "new-case", "answer", "request", "reopening")


def undo(
    dataset: Dataset, author: str, named: str | None = None, split: str | None = None, *, own_only: bool = False
) -> list[Entry]:
    """Take back the author's last action, or a named one. Naming an undo redoes what it undid."""
    saving.recover(dataset)
    with dataset.lock:
        dataset.refresh()
        ledger = dataset.ledger
        if named is None:
            done = [e for e in _own(dataset, author, split) if e.kind in _REVERSIBLE and not ledger.is_undone(e)]
            if not done:
                raise KevuiError(f"There is nothing to undo: {author} has no action left in this journal.")
            return _reverse(dataset, author, "undo", done[-1].action)
        entry = ledger.entries.get(named)
        if entry is None:
            raise KevuiError(f"The journal has no entry `{named}`. `kevui history` lists their ids.")
        if own_only and any((its.by or its.author) != author for its in ledger.of_action(entry.undoes or entry.action)):
            raise KevuiError("Only an owner can undo what someone else did.")
        if entry.kind not in _REVERSIBLE and not entry.undoes:
            raise KevuiError("A save is not undone by itself. Undo its corrections, and save again.")
        action = entry.undoes or entry.action
        if any(map(ledger.is_undone, ledger.of_action(action))) != (entry.kind == "undo"):
            raise KevuiError(f"The entry `{named}` is already undone.")
        return _reverse(dataset, author, "redo" if entry.kind == "undo" else "undo", action)


def redo(dataset: Dataset, author: str, split: str | None = None) -> list[Entry]:
    """Bring back the author's last undone action, unless they have done something new since."""
    saving.recover(dataset)
    with dataset.lock:
        dataset.refresh()
        for entry in reversed(_own(dataset, author, split)):
            if entry.kind in _REVERSIBLE:
                break
            undone = dataset.ledger.of_action(entry.undoes or "")
            if entry.kind == "undo" and undone and dataset.ledger.is_undone(undone[0]):
                return _reverse(dataset, author, "redo", undone[0].action)
        raise KevuiError("There is nothing to redo.")


def _own(dataset: Dataset, author: str, split: str | None) -> list[Entry]:
    ledger = dataset.ledger
    mine = (entry for entry in ledger.of_author(author) if split in (None, entry.split))
    return [entry for entry in mine if dataset.covers(ledger.address_of(entry).file)]


def _reverse(dataset: Dataset, author: str, kind: Kind, action: str) -> list[Entry]:
    entries = []
    for done in dataset.ledger.of_action(action):
        case = dataset.standing(dataset.ledger.address_of(done))
        made = actions.entry(kind, author, case, done.question).but(undoes=action)
        changes = (_undone if kind == "undo" else _redone)(dataset.ledger, case, done)
        entries += [made.but(id=new_id(), fingerprint=seen).changing(change) for seen, change in changes] or [made]
    return dataset.record(author, [entries])


def _undone(ledger: Ledger, case: CaseStanding, done: Entry) -> Iterator[tuple[str | None, Change]]:
    """The changes that take a correction back, each with its fingerprint. None, if another has replaced it."""
    if done.change is None or done.question is None:
        return
    standing = case.decisions[done.question]
    heads = [head for head in standing.heads if head.change.origin == done.id]
    if not heads:
        return
    head, ids = heads[-1], tuple(head.entry.id for head in heads)
    on_file = case.stored.case.gold.get(done.question) if case.stored else None
    if standing.status == "outside":  # The file has won already.
        yield head.entry.fingerprint, Change(on_file, on_file, ids)
    elif done.change.settles and done.change.prior and same_gold(on_file, done.change.base):
        for entry in filter(None, map(ledger.entries.get, done.change.prior)):  # The conflict comes back.
            if entry.change:
                yield entry.fingerprint, replace(entry.change, supersedes=ids, old=(), prior=(), settles=False)
    else:
        is_written = ledger.is_saved(head.entry)
        base = on_file if is_written or standing.status != "conflict" else head.change.base
        fingerprint = head.entry.fingerprint
        if standing.status == "saved":  # A state that was reworded since is no reason to keep the gold.
            fingerprint = case.case.fingerprint(done.question)
        yield fingerprint, replace(_before(ledger, done.change), base=base, supersedes=ids)


def _redone(ledger: Ledger, case: CaseStanding, done: Entry) -> Iterator[tuple[str | None, Change]]:
    """A correction that someone has made since the undo is not superseded, and so shows as a conflict."""
    if done.change is None or done.question is None:
        return
    standing = case.decisions[done.question]
    heads = [head for head in standing.heads if head.entry.kind != "correction" or head.entry.order < done.order]
    on_file = case.stored.case.gold.get(done.question) if case.stored else None
    written = [change.gold for entry, change in heads if ledger.is_saved(entry)]
    expected = [done.change.base, *written, *(change.base for _, change in heads if standing.status == "pending")]
    base = on_file if any(same_gold(gold, on_file) for gold in expected) else done.change.base
    yield done.fingerprint, Change(done.change.gold, base, tuple(head.entry.id for head in heads), origin=done.id)


def _before(ledger: Ledger, change: Change) -> Change:
    """The gold that a correction replaced, passing over any correction that is itself undone by now."""
    entry = ledger.entries.get(change.prior[-1]) if change.prior and not change.settles else None
    if entry is None or entry.change is None:
        return Change(change.base, None, restore=change.old)
    prior, origin = entry.change, ledger.entries.get(entry.change.origin or "")
    if origin and origin.change and ledger.is_undone(origin):
        return _before(ledger, origin.change)
    was_on_file = same_gold(prior.gold, change.base) and (not prior.restore or ledger.is_saved(entry))
    return Change(prior.gold, None, origin=prior.origin, restore=change.old if was_on_file else prior.restore)


def describe(dataset: Dataset, entries: list[Entry]) -> str:
    """What an undo or a redo did, in a sentence."""
    done = dataset.ledger.of_action(entries[0].undoes or "")
    first, verb = done[0], "Undid" if entries[0].kind == "undo" else "Redid"
    if len(done) > 1:
        return f"{verb} {len(done):,} {first.kind.replace('-', ' ')}s."
    if first.kind == "new-case":
        return f"{verb} the new case {first.case}."
    what = "an answer" if first.kind == "answer" else f"a {first.kind}"
    sentence = f"{verb} {what} of {' in '.join(filter(None, [first.question, first.case]))}."
    change = entries[0].change
    has_file_won = change is not None and change.origin is None and not change.restore
    if first.change and (change is None or has_file_won):
        return f"{sentence} The gold stays, because it has been changed again since."
    return sentence
