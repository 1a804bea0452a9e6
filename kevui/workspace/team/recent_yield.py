"""How often someone has lately found gold to correct, which tells them when a search has run dry."""

from kevui.storage.journal.entry import Address
from kevui.workspace.dataset import Dataset

_RECENT, _RECENT_ENTRIES = 50, 2000


def recent_yield(dataset: Dataset, author: str) -> tuple[int, int]:
    """Of the author's last 50 reviewed cases, or fewer: how many they corrected, and how many there are."""
    with dataset.lock:
        ledger, corrected = dataset.ledger, dict[Address, bool]()
        for entry in reversed(ledger.of_author(author)[-_RECENT_ENTRIES:]):
            if (
                entry.kind in ("correction", "confirmation")
                and not ledger.is_undone(entry)
                and not (ledger.is_bulk(entry) or entry.filled)
            ):
                address = ledger.address_of(entry)
                if len(corrected) == _RECENT and address not in corrected:
                    break
                corrected[address] = corrected.get(address, False) or entry.kind == "correction"
        return sum(corrected.values()), len(corrected)
