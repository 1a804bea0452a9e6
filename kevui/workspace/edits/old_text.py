"""Text that has left the files, and that the journal still has. A purge erases it, and a deploy leaves it out."""

from collections.abc import Iterable, Iterator

import msgspec

from kevui.errors import KevuiError
from kevui.storage.journal import edits
from kevui.storage.journal.entry import Entry
from kevui.workspace.dataset import Dataset
from kevui.workspace.edits import saving_edits


def takes_text_away(edit: edits.Edit) -> bool:
    return isinstance(edit, edits.Replace | edits.Drop) or (
        isinstance(edit, edits.EditCase) and (edit.state is not msgspec.UNSET or edit.is_purged)
    )


def without_text(entry: Entry) -> Entry:
    """An edit keeps its effect, so that labels still follow it. Only a redo needs what goes."""
    match edit := entry.edit:
        case edits.Replace():
            return entry.but(edit=edit.but(splices=(), is_purged=True))
        case edits.EditCase() if edit.state is not msgspec.UNSET:
            return entry.but(edit=edit.but(state=msgspec.UNSET, is_purged=True))
        case edits.AddCases():
            return entry.but(edit=edit.but(texts=(), cases=edit.cases or len(edit.texts), is_purged=True))
    return entry.but(rows=())


def stale_new_cases(dataset: Dataset) -> Iterator[Entry]:
    """Those whose text is neither in a file nor on its way there. A conflict keeps its text until it is settled."""
    ledger = dataset.ledger
    for entry in (its for its in ledger.in_order() if its.rows and dataset.files.covers(_last_file(dataset, its))):
        address = ledger.address_of(entry)
        if address.file not in dataset.files:
            yield from [] if address.file else [entry]
            continue
        case = dataset.standing(address)
        if case.addition and ledger.new_cases.get(address) is entry:
            continue
        if ledger.is_undone(entry):
            yield entry
        elif case.stored and all(its.id != entry.id for its in case.displaced):
            was = dataset.files[address.file].snapshot().unwritten(entry).case
            yield from [entry] if was.state_mark != case.case.state_mark else []


def noted_before(dataset: Dataset, entries: Iterable[Entry]) -> Iterator[Entry]:
    """Those with a note that may quote old text: it is on such an edit, or on a case as it was before one."""
    history = dataset.edited.history
    taking = [id for id in history.edits if takes_text_away(history.edit(id))]
    old_states = {row.state for id in taking for row in history.edit(id).rows or ()}
    for entry in (its for its in entries if its.note):
        if entry.id in taking or ((saw := dataset.edited.trail.saw(entry)) and saw.state in old_states):
            yield entry


def require_whole_edits(dataset: Dataset) -> None:
    """A case that a pending redaction passes over still has its secret."""
    if trouble := next(saving_edits.troubles(dataset.edited.drafted), None):
        raise KevuiError(
            f"Nothing was sent, because an edit cannot be made in full. Undo it, and make it again. {trouble}"
        )


def _last_file(dataset: Dataset, entry: Entry) -> str:
    return dataset.ledger.address_of(entry).file or dataset.edited.homes(entry.file)
