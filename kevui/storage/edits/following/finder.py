"""Where an entry's case is in the files, now that the trail has given its present name."""

from collections.abc import Callable

from kevui.decision import digest
from kevui.storage.edits.following.trail import Trail
from kevui.storage.edits.history import InForce
from kevui.storage.files import row_names
from kevui.storage.files.anchors import anchor_for, parts_of
from kevui.storage.files.index import Index
from kevui.storage.journal.edits import RowName
from kevui.storage.journal.entry import NOWHERE, Address, Entry


class Finder:
    """Gives each entry its address. That depends on the files too, so `has_moved` tells when to ask again."""

    def __init__(self, trail: Trail, index_of: Callable[[str], Index | None], is_table: Callable[[str], bool]) -> None:
        """`index_of` gives None for a file that is not open, or not indexed yet."""
        self.trail, self._index_of, self._is_table = trail, index_of, is_table
        self._found: dict[object, tuple[Entry, Address, RowName]] = {}
        self._indexes: dict[str, Index | None] = {}

    def address_of(self, entry: Entry) -> Address:
        return self.whereabouts(entry)[0]

    def whereabouts(self, entry: Entry) -> tuple[Address, RowName | None]:
        """With the name that the entry's author would now give the case. An entry of version 1 may have none."""
        if not entry.file:
            return NOWHERE, None
        own, saw = Address(self.trail.home(entry.file), entry.anchor), self.trail.saw(entry)
        if saw is None:
            return own, None
        if saw.edits == self.trail.edits and not (saw.wordings or self.trail.names_cases):
            return own, self.trail.seen(entry)[0]
        key = (own, saw.state, saw.wordings, saw.copies, saw.shares_state, saw.edits)
        if key not in self._found:
            self._found[key] = entry, *self._find(entry, own)
        return self._found[key][1:]

    def has_moved(self) -> bool:
        """Whether a file has changed so that an entry belongs to another address."""
        if all(self._index_of(name) is index for name, index in list(self._indexes.items())):
            return False
        before, self._found, self._indexes = self._found, {}, {}
        moved = [self.address_of(entry) != address for entry, address, _ in before.values()]
        return any(moved)

    def _find(self, entry: Entry, own: Address) -> tuple[Address, RowName]:
        trail = self.trail
        seen, then = trail.seen(entry)
        row, is_dropped = trail.row(seen, then)
        if is_dropped:
            return self._in_older_files(seen, then) or (Address("", digest(row.keys[-1])), row)
        is_where_it_was = row == seen and (index := self._index(own.file)) and own.anchor in index.by_anchor
        found = own if is_where_it_was else self._look_up(row)
        if found and self._has_its_copies(row, found):
            return found, row
        if older := self._in_older_files(seen, then):
            return older
        is_known = not row.number or self._is_table(row.file)
        anchor = (anchor_for(row.id, row.state, row.number) if row.number else row.id) if is_known else own.anchor
        return found or Address(row.file, anchor), row

    def _in_older_files(self, seen: RowName, then: InForce) -> tuple[Address, RowName] | None:
        """The files may lack edits that were saved, as after a checkout. The case is then where it was."""
        for row in self.trail.former_names(seen, then):
            if (found := self._look_up(row)) and self._has_its_copies(row, found):
                return found, row
        return None

    def _has_its_copies(self, row: RowName, address: Address) -> bool:
        """If there are more or fewer, it may be another of them that has its number."""
        index, (id, fingerprint, _) = self._index(address.file), parts_of(address.anchor)
        return not (index and fingerprint) or row_names.count_copies(index, id, fingerprint) == row.copies

    def _look_up(self, row: RowName) -> Address | None:
        index = self._index(row.file)
        if index is None or (position := row_names.position_of(row, index)) is None:
            return None
        return Address(row.file, index.anchors[position])

    def _index(self, name: str) -> Index | None:
        if name not in self._indexes:
            self._indexes[name] = self._index_of(name)
        return self._indexes[name]
