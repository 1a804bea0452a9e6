"""What a page or a model holds may be from before an edit, which changes the addresses of cases and what they ask."""

from dataclasses import replace

from kevui.decision import digest
from kevui.storage.journal import edits
from kevui.storage.journal.entry import Address, Entry
from kevui.storage.sources import Source
from kevui.workspace.changes.actions import Seen
from kevui.workspace.dataset import Dataset


def edits_in(dataset: Dataset) -> str:
    """Names the edits in force. A save leaves it as it is."""
    in_force = dataset.edited.trail.edits
    return digest(*in_force) if in_force else ""


def count_pending_edits(dataset: Dataset) -> int:
    """With those that were saved and then undone, since a save owes them something too."""
    drafted = dataset.edited.drafted
    return len(drafted.done) + len(drafted.stuck)


def address_now(dataset: Dataset, address: Address, token: str) -> Address:
    """Where the case is that a page was sent with this token. One that was dropped is in no file."""
    seen = Seen.of(token, (), None)
    if seen.saw is None or seen.saw.edits == dataset.edited.trail.edits:
        return address
    dataset.files.snapshots()  # A case with no id is found only in a whole index.
    with dataset.lock:
        return dataset.ledger.address_of(Entry.new("note", "", "", "", address, saw=seen.saw))


def splits_out_of_view(dataset: Dataset, edit: edits.Edit) -> list[str]:
    """Where only some of a folder's files are open, a new split is not among them."""
    if dataset.source.is_whole or dataset.source.copy_of or not isinstance(edit, edits.Move):
        return []
    return [target.split for target in edit.targets if target.file not in dataset.files]


def without_unmade_splits(dataset: Dataset) -> Source:
    """The source less any file that a move made, once its undo has been saved. It would show as an empty split."""
    source, history = dataset.source, dataset.edited.history
    undone = (history.edit(id) for id in history.edits if id not in history.wanted)
    made = {target.file for edit in undone if isinstance(edit, edits.Move) for target in edit.targets}
    files = tuple(file for file in source.files if file.name not in made or file.exists())
    return replace(source, files=files) if files and files != source.files else source
