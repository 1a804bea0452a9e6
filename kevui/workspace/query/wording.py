"""Instructions and options that many cases share. A search for a word ignores them, or it would match every case."""

from collections import Counter

from kevui.storage.files.search_text import wording_of
from kevui.storage.files.snapshot import Snapshot
from kevui.storage.journal.entry import Address
from kevui.workspace.dataset import Dataset

_SAMPLE = 256
_SHARERS = 3
"""How many cases must share a text. Two could be duplicates with no state, which only their question can find."""


def shared(dataset: Dataset) -> frozenset[bytes]:
    return frozenset().union(*(_in_file(dataset, snapshot) for snapshot in dataset.files.early_snapshots()))


def _in_file(dataset: Dataset, snapshot: Snapshot) -> frozenset[bytes]:
    """Judged by cases from all through the file, so that a search need not read the whole of it first."""
    index = snapshot.index
    if index.shared_wording is None:
        count = min(len(index.ids), _SAMPLE)
        sample = (Address(snapshot.path.name, index.anchors[n * len(index.ids) // count]) for n in range(count))
        sharers: Counter[bytes] = Counter()
        for standing in dataset.standings(sample):
            sharers.update({text for question in standing.case.questions.values() for text in wording_of(question)})
        enough = min(_SHARERS, max(count, 2))
        index.shared_wording = frozenset(text for text, cases in sharers.items() if cases >= enough)
    return index.shared_wording
