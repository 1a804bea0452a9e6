"""Which edits are wanted, which of them the files have, and which were in force for an entry's author."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from kevui.storage.journal.edits import AddCases, Edit, Effect, KeepLabels, Move, Saw
from kevui.storage.journal.entry import Entry

InForce = frozenset[str]
"""The ids of some edits."""


class Step(NamedTuple):
    """What a save owes one edit."""

    entry: Entry
    takes_out: bool
    """True for an edit that was saved and then undone."""

    @property
    def edit(self) -> Edit:
        assert self.entry.edit is not None
        return self.entry.edit

    @property
    def targets(self) -> list[str]:
        """The files that its edit adds cases to, and so may make."""
        if isinstance(self.edit, Move):
            return [target.file for target in self.edit.targets]
        return list(self.edit.files[:1]) if isinstance(self.edit, AddCases) else []


class History:
    def __init__(self, entries: Iterable[Entry] = ()) -> None:
        """Of the `entries`, it takes the edits, and their undos, redos and saves."""
        own = {entry.id: entry for entry in entries if entry.is_about_an_edit}
        self.entries = sorted(own.values(), key=lambda entry: entry.order)
        self.edits = {entry.id: entry for entry in self.entries if entry.edit}
        self.saves: defaultdict[str, list[Entry]] = defaultdict(list)
        """By edit."""
        self.older: dict[str, Saw] = {}
        self.voided: set[str] = set()
        """The saves of gold that went out of the files together with an edit."""
        switches: dict[str | None, str] = {}
        for entry in self.entries:
            self.older = (entry.older or {}) | self.older
            switches[entry.undoes] = entry.kind
            if entry.kind == "saved" and entry.saves:
                self.saves[entry.saves[0]].append(entry)
                self.voided.update(entry.saves[1:])
        self.wanted = [id for id, entry in self.edits.items() if switches.get(entry.action) != "undo"]
        last = {id: saves[-1] for id, saves in self.saves.items() if id in self.edits}
        self.on_file = sorted((id for id, save in last.items() if save.holds), key=lambda id: last[id].order)
        self._in_force: dict[tuple[str, ...], InForce] = {}
        for entry in self.edits.values():  # Oldest first, which keeps the recursion shallow.
            self.in_force((entry.id,))

    def edit(self, id: str) -> Edit:
        return Step(self.edits[id], False).edit

    def saved_steps(self) -> list[Step]:
        """Those that have brought the files to where they are."""
        return [Step(self.edits[id], False) for id in self.on_file]

    def steps(self) -> list[Step]:
        """In the order in which they apply."""
        undone = [id for id in reversed(self.on_file) if id not in self.wanted]
        unsaved = [id for id in self.wanted if id not in self.on_file and not isinstance(self.edit(id), KeepLabels)]
        return [Step(self.edits[id], id in undone) for id in (*undone, *unsaved)]

    def effects(self, id: str) -> list[Effect]:
        return [entry.effect for entry in (self.edits[id], *self.saves.get(id, ())) if entry.effect]

    def in_force(self, short: tuple[str, ...]) -> InForce:
        """The reverse of `short`."""
        if short not in self._in_force:
            self._in_force[short] = frozenset()  # A damaged journal may have edits that name each other.
            found = {id for id in short if id in self.edits}
            earlier = (self.in_force(saw.edits) for id in found if (saw := self.edits[id].saw))
            self._in_force[short] = frozenset(found.union(*earlier) - {id[1:] for id in short if id.startswith("-")})
        return self._in_force[short]

    def short(self, ids: Collection[str]) -> tuple[str, ...]:
        """An edit stands for those that were in force for its author too. An id after a minus is left out again."""
        named: list[str] = []
        covered: set[str] = set()
        for id in reversed(self.edits):
            if id in ids and id not in covered:
                named.append(id)
                covered |= self.in_force((id,))
        return (*named, *(f"-{id}" for id in sorted(covered.difference(ids))))


def concerning(steps: Sequence[Step], files: Iterable[str], renamed: Mapping[str, str]) -> list[Step]:
    """A folder's journal may have edits of files that have nothing to do with the open ones."""
    reached, touched = set(files), [{renamed.get(name, name) for name in step.edit.files} for step in steps]
    for _ in steps:
        reached = reached.union(*(its for its in touched if not reached.isdisjoint(its)))
    return [step for step, its in zip(steps, touched, strict=True) if not reached.isdisjoint(its)]
