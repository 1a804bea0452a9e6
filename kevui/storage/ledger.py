"""The journal replayed. The result is the same whatever order the entries come in, and however often."""

from collections import defaultdict
from collections.abc import Callable, Iterable

from kevui.storage.entry import Address, Entry


class Ledger:
    def __init__(self, address_of: Callable[[Entry], Address]) -> None:
        self.address_of = address_of
        self.entries: dict[str, Entry] = {}
        self.new_cases: dict[Address, Entry] = {}
        self.noted: set[Address] = set()
        self.seq = 0
        self.directions = 0
        """How many requests and reopenings there are."""
        self._blind: Entry | None = None
        self._by_case: defaultdict[Address, list[Entry]] = defaultdict(list)
        self._by_action: defaultdict[str, list[Entry]] = defaultdict(list)
        self._by_author: defaultdict[str, list[Entry]] = defaultdict(list)
        self._unsorted: set[str] = set()
        self._reversals: dict[str, Entry] = {}
        self._saved: set[str] = set()

    def add(self, entries: Iterable[Entry]) -> set[Address]:
        """Returns the cases that gained an entry."""
        touched = set()
        for entry in entries:
            if entry.id in self.entries:
                continue
            self.entries[entry.id] = entry
            self.seq = max(self.seq, entry.seq)
            if entry.kind == "blind":  # It is about the dataset, and names no case.
                self._blind = max(entry, self._blind or entry, key=lambda its: its.order)
                continue
            address = self.address_of(entry)
            self._by_case[address].append(entry)
            self._by_action[entry.action].append(entry)
            own = self._by_author[entry.by or entry.author]
            if own and entry.seq <= own[-1].seq:
                self._unsorted.add(entry.by or entry.author)
            own.append(entry)
            self.directions += entry.kind in ("request", "reopening")
            self._saved.update(entry.saves)
            if entry.undoes and entry.order >= self._reversals.get(entry.undoes, entry).order:
                self._reversals[entry.undoes] = entry
            if entry.note:
                self.noted.add(address)
            if entry.rows and entry.order >= self.new_cases.get(address, entry).order:
                self.new_cases[address] = entry
            touched.add(address)
        return touched

    @property
    def is_blind(self) -> bool:
        return bool(self._blind and self._blind.flagged)

    def addresses(self) -> list[Address]:
        return list(self._by_case)

    def of_case(self, address: Address) -> list[Entry]:
        return sorted(self._by_case.get(address, ()), key=lambda entry: entry.order)

    def of_action(self, action: str) -> list[Entry]:
        return sorted(self._by_action.get(action, ()), key=lambda entry: entry.order)

    def of_author(self, author: str) -> list[Entry]:
        """Oldest first. The list is the ledger's own."""
        entries = self._by_author.get(author, [])
        if author in self._unsorted:
            entries.sort(key=lambda entry: entry.order)
            self._unsorted.discard(author)
        return entries

    def is_bulk(self, entry: Entry) -> bool:
        return len(self._by_action.get(entry.action, ())) > 1

    def in_order(self) -> list[Entry]:
        return sorted(self.entries.values(), key=lambda entry: entry.order)

    def last_word(self, entry: Entry) -> Entry:
        """The entry, or the latest undo or redo of its action."""
        return self._reversals.get(entry.action, entry)

    def is_undone(self, entry: Entry) -> bool:
        reversal = self._reversals.get(entry.action)
        return reversal is not None and reversal.kind == "undo"

    def is_saved(self, entry: Entry) -> bool:
        return entry.id in self._saved
