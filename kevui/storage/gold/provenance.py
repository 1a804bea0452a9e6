"""Who put a decision's gold in its file: one of kevui's saves, or someone else.

Every entry about a gold says what its author found in the file (`base`), and which saves they knew of (`after`). If
that is not what those saves wrote, the file was edited outside in between.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from kevui.decision import Distribution, same_gold
from kevui.storage.gold_text import RawGold
from kevui.storage.journal.entry import Change, Entry

AsHeld = Callable[[Change], Distribution | None]
"""Gives what the row can keep of a change's gold."""


class Subject(NamedTuple):
    """What a gold is about. An id does not tell, since a regenerated file can give it to another case."""

    fingerprint: str | None
    copies: str | None
    """See `copies_mark`. None where it is not known."""

    @classmethod
    def of(cls, entry: Entry) -> "Subject":
        return cls(entry.fingerprint, entry.copies)

    def matches(self, other: "Subject") -> bool:
        is_same_copy = self.copies == other.copies or None in (self.copies, other.copies)
        return self.fingerprint == other.fingerprint and is_same_copy


@dataclass(frozen=True, eq=False)
class Version:
    """A gold that the file has held."""

    gold: Distribution | None
    subject: Subject
    save: Entry | None = None
    """The save that left it there. None if it was only seen."""
    corrections: frozenset[str] = frozenset()
    """The ids of the corrections that the save wrote."""
    replaced: tuple["Version", ...] = field(default=(), repr=False)
    """What the save found in the file. There are several where two people had saved the same gold apart."""

    @property
    def is_the_files_own(self) -> bool:
        """True of what kevui did not write, and of what it only put back."""
        return not self.replaced or not self.corrections

    def holds(self, gold: Distribution | None, subject: Subject) -> bool:
        return self.subject.matches(subject) and same_gold(self.gold, gold)


Versions = tuple[Version, ...]
"""One gold on file. It has several versions if people saved it apart and then merged, and otherwise one."""


def lineage(versions: Versions) -> set[Version]:
    """These, and all that led to them with no outside edit in between."""
    found, waiting = set(), list(versions)
    while waiting:
        if (version := waiting.pop()) not in found:
            found.add(version)
            waiting += version.replaced
    return found


def without(versions: Versions, undone: Collection[str]) -> Versions:
    """The file as it would be, had the undone corrections never been saved."""
    while not any(its.is_the_files_own or any(id not in undone for id in its.corrections) for its in versions):
        versions = versions[0].replaced
    return versions


class Provenance:
    def __init__(self, history: Sequence[Entry], as_held: AsHeld) -> None:
        """`history` is one decision's corrections, undos, redos and saves, oldest first."""
        self.saves: dict[str, Version] = {}
        self.latest: dict[str, Version] = {}
        """The saves that nobody has since written over, or found to be gone."""
        self.seen_by: dict[str, Versions] = {}
        """For each entry, what its author found in the file."""
        self._history, self._as_held = history, as_held
        entries = {entry.id: entry for entry in history}
        for entry in history:
            named = [entries[id] for id in entry.saves if id in entries and entries[id].change]
            if entry.after is not None:
                self._add(entry, entry.base_gold, entry.after, named)
            elif named or entry.change:
                # Older entries have no `after`. Take them to know of the saves that wrote the gold which they found.
                # An older save has no `base` either, so that of the correction it wrote stands in.
                base = (named[-1] if named else entry).base_gold
                after = [its.save.id for its in self.versions_of(base, Subject.of(entry)) if its.save]
                self._add(entry, base, after, named)

    def versions_of(self, gold: Distribution | None, subject: Subject) -> Versions:
        """The latest saves that wrote this gold, or else the gold as the file's own."""
        return _versions_of(self.latest, gold, subject)

    def text_of(self, versions: Versions) -> tuple[RawGold, ...]:
        """How the file spelled this gold, as the last correction that was made on it recorded."""
        own = [its for its in versions if its.is_the_files_own]
        for entry in reversed(self._history):
            for seen in self.seen_by.get(entry.id, ()) if entry.old else ():
                if seen in versions or (seen.is_the_files_own and any(seen.holds(v.gold, v.subject) for v in own)):
                    return entry.old
        return ()

    @property
    def written_over(self) -> set[Version]:
        return {version for save in self.saves.values() for version in save.replaced if version.save}

    def _add(self, entry: Entry, base: Distribution | None, after: Sequence[str], named: list[Entry]) -> None:
        known = {id: self.saves[id] for id in after if id in self.saves}
        self.seen_by[entry.id] = seen = _versions_of(known, base, Subject.of(entry))
        for id, version in known.items():
            if entry.kind == "saved" or version not in seen:
                self.latest.pop(id, None)
        if entry.kind == "saved":
            self.saves[entry.id] = self.latest[entry.id] = self._saved(entry, seen, named)

    def _saved(self, save: Entry, seen: Versions, named: list[Entry]) -> Version:
        changes = [entry.change for entry in named if entry.change]
        gold = self._as_held(changes[-1]) if changes else _own_gold(seen)
        was_there = seen[0].save is None and same_gold(seen[0].gold, gold)
        corrections = frozenset(change.origin for change in changes if change.origin)
        return Version(gold, Subject.of(save), save, corrections, () if was_there else seen)


def _own_gold(versions: Versions) -> Distribution | None:
    """The gold that the file had before kevui wrote to it."""
    while not any(its.is_the_files_own for its in versions):
        versions = versions[0].replaced
    return next(its.gold for its in versions if its.is_the_files_own)


def _versions_of(saves: Mapping[str, Version], gold: Distribution | None, subject: Subject) -> Versions:
    """In the order of their authors' names, so that every clone has the same first."""
    holding = sorted((its for its in saves.values() if its.holds(gold, subject)), key=_author)
    return tuple(holding) or (Version(gold, subject),)


def _author(version: Version) -> str:
    return version.save.author if version.save else ""
