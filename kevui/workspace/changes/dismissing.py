"""Says that two states which are nearly the same are both wanted."""

from collections.abc import Iterable

from kevui.errors import KevuiError
from kevui.storage.journal.entry import Address, Entry
from kevui.workspace.changes import actions
from kevui.workspace.dataset import Dataset


def dismiss(dataset: Dataset, author: str, pairs: Iterable[tuple[Address, Address]], note: str | None) -> list[Entry]:
    """As one action. It goes by the two states, so it holds in any split and under any questions."""
    with dataset.lock:
        dataset.refresh()
        entries = []
        for case, twin in map(dataset.standings, pairs):
            if not (case.stored and twin.stored):
                raise KevuiError("One of the two cases has gone, so there is nothing to dismiss.")
            states = case.case.state_mark, twin.case.state_mark
            if states[0] == states[1]:
                raise KevuiError("Only a near-duplicate can be dismissed, and these states are the same. Drop one.")
            if not dataset.ledger.is_dismissed(frozenset(states)):
                entries.append(actions.entry("dismissal", author, case, note=note).but(states=states))
        return dataset.record(author, [entries]) if entries else []
