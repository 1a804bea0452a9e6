"""Where an entry's case is now, after the edits that its author had not seen, and without those that were undone."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property

from kevui.decision import digest
from kevui.storage.edits.history import History, InForce
from kevui.storage.edits.links import Links
from kevui.storage.edits.routes import Leg, Map, Route
from kevui.storage.files import row_names
from kevui.storage.files.anchors import anchor_for, parts_of
from kevui.storage.files.index import Index
from kevui.storage.journal.edits import Effect, KeepLabels, RowName, Saw
from kevui.storage.journal.entry import NOWHERE, Address, Entry


class Trail:
    """The edits in force for the files as kevui shows them, and what each has done."""

    def __init__(
        self,
        history: History,
        in_force: Sequence[str],
        home: Callable[[str], str],
        drafted: Mapping[str, Effect] | None = None,
        voided: Iterable[str] = (),
    ) -> None:
        """`in_force` is in the order in which they apply. `drafted` has the effects of those that are pending."""
        self.history, self.home, self.now = history, home, frozenset(in_force)
        self.edits = history.short(self.now)
        self.voided = history.voided.union(voided)
        self._order, self._drafted = in_force, drafted or {}
        self._links: dict[str, Links] = {}

    def links(self, id: str) -> Links:
        if id not in self._links:
            effects = [*self.history.effects(id), *filter(None, [self._drafted.get(id)])]
            self._links[id] = Links(self.history.edit(id), effects, self.home)
        return self._links[id]

    def saw(self, entry: Entry) -> Saw | None:
        return entry.saw or (self.history.older.get(entry.subject_key) if self.history.older else None)

    def seen_row(self, entry: Entry, saw: Saw) -> RowName:
        id, _, number = parts_of(entry.anchor)
        return RowName(self.home(entry.file), id, saw.state, number, saw.copies, saw.wordings, saw.shares_state)

    def between(self, then: InForce, now: InForce | None = None) -> Iterator[tuple[Links, bool]]:
        """The edits that lead from the one state to the other, each with True if it is taken forward."""
        now = self.now if now is None else now
        if then != now:
            order = [*self._order, *(id for id in self.history.edits if id not in self.now)]
            yield from ((self.links(id), False) for id in reversed(order) if id in then and id not in now)
            yield from ((self.links(id), True) for id in order if id in now and id not in then)

    def row(self, row: RowName, then: InForce, now: InForce | None = None) -> tuple[RowName, bool]:
        """With True if an edit has dropped it. The name is then its last."""
        for links, is_forward in self.between(then, now):
            if (next_row := links.forward(row) if is_forward else links.back(row)) is None:
                return row, True
            row = next_row
        return row, False

    def expected_route(self, question: str, wording: int | None, file: str, then: InForce) -> Route:
        """With no `wording`, it is a table's question."""
        legs: list[Leg] = []
        for links, is_forward in self.between(then):
            if wording is None:
                found = links.of_column(file, question)
            else:
                found = (links.by_old if is_forward else links.by_new).get((question, wording))
            if found:
                legs.append((found, is_forward))
                wording = wording and (found.new if is_forward else found.old)
        return Route(tuple(legs))

    @cached_property
    def map(self) -> Map:
        history = self.history
        ids = (id for id in history.edits if id in history.wanted or not isinstance(history.edit(id), KeepLabels))
        return Map(its for id in ids for its in self.links(id).rewordings)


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
        if saw.edits == self.trail.edits and not saw.wordings:
            return own, self.trail.seen_row(entry, saw)
        key = (own, saw.state, saw.wordings, saw.copies, saw.shares_state, saw.edits)
        if key not in self._found:
            self._found[key] = entry, *self._find(entry, own, saw)
        return self._found[key][1:]

    def has_moved(self) -> bool:
        """Whether a file has changed so that an entry belongs to another address."""
        if all(self._index_of(name) is index for name, index in list(self._indexes.items())):
            return False
        before, self._found, self._indexes = self._found, {}, {}
        moved = [self.address_of(entry) != address for entry, address, _ in before.values()]
        return any(moved)

    def _find(self, entry: Entry, own: Address, saw: Saw) -> tuple[Address, RowName]:
        """The files may lack an edit that was saved, as after a checkout. The case is then where it was."""
        trail, then = self.trail, self.trail.history.in_force(saw.edits)
        seen = trail.seen_row(entry, saw)
        row, is_dropped = trail.row(seen, then)
        dropped = Address("", digest(row.keys[-1]))
        if is_dropped and any(links.may_have_given(row) for links, is_forward in trail.between(then) if is_forward):
            return dropped, row
        if row == seen and not is_dropped and (index := self._index(own.file)) and own.anchor in index.by_anchor:
            return own, row
        if found := self._look_up(row):
            return found, row
        if is_dropped:
            return dropped, row
        if found := self._look_up(seen):
            return found, seen
        is_known = not row.number or self._is_table(row.file)
        anchor = (anchor_for(row.id, row.state, row.number) if row.number else row.id) if is_known else own.anchor
        return Address(row.file, anchor), row

    def _look_up(self, row: RowName) -> Address | None:
        index = self._index(row.file)
        position = index and row_names.position_of(row, index)
        return None if index is None or position is None else Address(row.file, index.anchors[position])  # type: ignore[index]

    def _index(self, name: str) -> Index | None:
        if name not in self._indexes:
            self._indexes[name] = self._index_of(name)
        return self._indexes[name]
