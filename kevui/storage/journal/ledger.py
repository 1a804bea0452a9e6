"""The journal replayed. The result is the same whatever order the entries come in, and however often."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Protocol

from kevui.decision import Case
from kevui.storage.journal.edits import RowName
from kevui.storage.journal.entry import Address, Entry


class Follower(Protocol):
    """Knows what edits have done to a case since its entries were made."""

    edits: tuple[str, ...]
    """For `Saw.edits`."""

    def fitted(self, entries: Sequence[Entry], case: Case, copies: str | None) -> list[Entry]: ...

    def is_outdated(self, entries: Sequence[Entry], case: Case, row: RowName, question: str) -> bool: ...


class Ledger:
    def __init__(self, address_of: Callable[[Entry], Address], follower: Follower | None = None) -> None:
        self.address_of, self.follower = address_of, follower
        self.entries: dict[str, Entry] = {}
        self.new_cases: dict[Address, Entry] = {}
        self.noted: set[Address] = set()
        self.added_columns: dict[str, list[tuple[str, ...]]] = {}
        """By file: the columns that each save has added to it."""
        self.seq = 0
        self.directions = 0
        """How many requests and reopenings there are."""
        self.fills: dict[str, list[Entry]] = {}
        """By spot check: the corrections that were filled under it."""
        self.fill_changes = 0
        """Rises when one of those is made, undone or redone."""
        self._blind: Entry | None = None
        self._by_case: defaultdict[Address, list[Entry]] = defaultdict(list)
        self._by_action: defaultdict[str, list[Entry]] = defaultdict(list)
        self._by_author: defaultdict[str, list[Entry]] = defaultdict(list)
        self._unsorted: set[str] = set()
        self._reversals: dict[str, dict[tuple[Address, str | None], Entry]] = {}
        """By action, and then by case and question: the latest undo or redo."""
        self._saved: set[str] = set()
        self._dismissals: dict[frozenset[str], list[Entry]] = {}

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
            if entry.filled:
                self.fills.setdefault(entry.filled, []).append(entry)
            self.fill_changes += bool(entry.filled or (entry.undoes and self.fills))
            if entry.undoes:
                latest = self._reversals.setdefault(entry.undoes, {})
                if entry.order >= latest.get((address, entry.question), entry).order:
                    latest[address, entry.question] = entry
            if entry.columns:
                file = self.address_of(entry.but(saw=None, fingerprint="")).file  # Its case may have moved since.
                self.added_columns.setdefault(file, []).append(entry.columns)
            for file, columns in (entry.gained or {}).items():
                self.added_columns.setdefault(file, []).append(columns)
            if entry.kind == "dismissal":
                self._dismissals.setdefault(frozenset(entry.states), []).append(entry)
            if entry.note:
                self.noted.add(address)
            if entry.rows and address.file:
                self.new_cases[address] = entry
            touched.add(address)
        for address in touched & self.new_cases.keys():
            self.new_cases[address] = self._new_case_at(address)
        return touched

    def _new_case_at(self, address: Address) -> Entry:
        """Several new cases can have one id. The latest counts, until it is undone and a save has removed its row."""
        made = [entry for entry in self.of_case(address) if entry.rows]
        kept = [entry for entry in made if not self.is_undone(entry)]
        is_leaving = self.is_saved(made[-1]) and not self.is_saved(self.latest_reversal(made[-1]))
        return made[-1] if is_leaving or not kept else kept[-1]

    @property
    def is_blind(self) -> bool:
        return bool(self._blind and self._blind.flagged)

    def addresses(self) -> list[Address]:
        return [address for address in self._by_case if address.file]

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
        """A confirmation of one case is not, though it brings a correction for each filled gold."""
        action = self._by_action.get(entry.action, ())
        return len(action) > 1 and (action[0].kind, action[0].question) != ("confirmation", None)

    def in_order(self) -> list[Entry]:
        return sorted(self.entries.values(), key=lambda entry: entry.order)

    def latest_reversal(self, entry: Entry) -> Entry:
        """The entry's latest undo or redo, or the entry itself if it has had none."""
        reversals = self._reversals.get(entry.action)
        return reversals.get((self.address_of(entry), entry.question), entry) if reversals else entry

    def is_undone(self, entry: Entry) -> bool:
        latest_reversal = self.latest_reversal(entry)
        return latest_reversal is not entry and latest_reversal.kind == "undo"

    def reversed_by(self, reversals: Sequence[Entry]) -> list[Entry]:
        """The entries that one undo or redo was about."""
        places = {(self.address_of(entry), entry.question) for entry in reversals}
        return [
            its for its in self.of_action(reversals[0].undoes or "") if (self.address_of(its), its.question) in places
        ]

    def is_dismissed(self, states: frozenset[str]) -> bool:
        """Whether someone has said that two states, by their marks, are rightly so alike."""
        return not all(map(self.is_undone, self._dismissals.get(states, ())))

    def is_saved(self, entry: Entry) -> bool:
        return entry.id in self._saved
