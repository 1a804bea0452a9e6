"""Which row of a CSV an old entry is about. The CSV may have been sorted or edited since, and so may its copy."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from kevui.decision import Case, Json, digest
from kevui.storage.files.snapshot import Snapshot, StoredCase
from kevui.storage.journal.entry import Entry
from kevui.storage.migration.labels import Labels
from kevui.storage.migration.old_copy import OldCopy, Saves
from kevui.storage.tables import heads

_NUMBERED = re.compile(r"(.*)@[0-9a-f]{20}#(\d+)", re.DOTALL)
_BATCH = 1000

_Content = tuple[str, str]
"""A row's id, and a hash of its text."""


class Place(NamedTuple):
    anchor: str
    stored: StoredCase | None
    """None if the CSV has no such row."""
    is_as_seen: bool = False
    """Whether the row has the text that the entry's author saw."""


class Pairing:
    def __init__(self, copy: OldCopy, csv: Snapshot) -> None:
        self.copy, self.csv, self.labels = copy, csv, Labels(csv)
        self._heirs = copy.heirs_in(csv.path.parent)
        self.is_first_heir = self._heirs[0] == csv.path
        self._in_csv: defaultdict[_Content, list[int]] = defaultdict(list)
        self._by_id: dict[str, int] = {}
        self._by_fingerprint: defaultdict[tuple[str, str | None], list[int]] = defaultdict(list)
        named = {entry.fingerprint for entry in copy.entries}
        for position, id, case in _cases(csv):
            self._in_csv[id, digest(self._text(case))].append(position)
            self._by_id.setdefault(id, position)
            for fingerprint in named & self._fingerprints(case):
                self._by_fingerprint[id, fingerprint].append(position)
        self.pairs: dict[int, int] = {}
        """For a position in the copy, that in the CSV."""
        self._spare: dict[int, int] = {}
        """For a position in the copy that has no pair: its number among such rows of its content."""
        in_copy: defaultdict[_Content, list[int]] = defaultdict(list)
        for position, id, case in _cases(copy.snapshot):
            in_copy[id, case.state_digest].append(position)
        for content, positions in in_copy.items():
            self._pair(positions, self._in_csv.get(content, []))

    def owns(self, entry: Entry) -> bool:
        """Of files that shared a copy, an entry is for the first that has its text."""
        holding = (file for file, fingerprints in self._texts.items() if entry.fingerprint in fingerprints)
        return next(holding, self._heirs[0]) == self.csv.path

    def place(self, entry: Entry) -> Place:
        id, number = _parts(entry.anchor)
        at = self.copy.snapshot.index.by_anchor.get(entry.anchor)
        seen = None if at is None else read(self.copy.snapshot, at).case
        if seen and entry.fingerprint not in self._fingerprints_in_copy(seen):
            at = seen = None
        if at is not None and at in self.pairs:
            return self.at(self.pairs[at])
        if at is None and number <= len(same := self._by_fingerprint.get((id, entry.fingerprint), [])):
            return self.at(same[number - 1])
        if id and id in self._by_id:
            return self.at(self._by_id[id])._replace(is_as_seen=False)
        if at is None or seen is None or (id and not self.csv.table):
            return Place(entry.anchor, None)
        # The anchor that the row would have, so that its work applies again if it is put back.
        fingerprint = digest(seen.state_digest) if self.csv.table else seen.fingerprint()
        rivals = self._in_csv.get((id, seen.state_digest), [])
        return Place(f"{id}@{fingerprint}#{len(rivals) + self._spare[at]}", None, is_as_seen=True)

    def at(self, position: int) -> Place:
        return Place(self.csv.index.anchors[position], read(self.csv, position), is_as_seen=True)

    def rows_without_a_copy(self) -> list[int]:
        """Their positions in the CSV. The copy had no case for a row that repeats an id."""
        repeated = {finding.case for finding in self.copy.snapshot.index.skipped}
        paired = set(self.pairs.values())
        rows = (at for (id, _), its in self._in_csv.items() if id not in repeated for at in its)
        return sorted(at for at in rows if at not in paired)

    def _pair(self, in_copy: list[int], in_csv: list[int]) -> None:
        """Rows with one id and text are told apart by their other cells, then by their label, and last by order."""
        if len(in_copy) > 1 or len(in_csv) > 1:
            old = dict(zip(in_copy, self.copy.snapshot.read(in_copy), strict=True))
            new = dict(zip(in_csv, self.csv.read(in_csv), strict=True))
            shared = sorted(set(old[in_copy[0]].case.meta).intersection(*(its.case.meta for its in new.values())))
            old_golds = {at: self._own_golds(at, its.case) for at, its in old.items()}

            def cells(stored: StoredCase) -> str:
                asked = None if self.csv.table else stored.case.fingerprint()
                return digest(asked, [stored.case.meta.get(name) for name in shared])

            new_golds = {at: repr(dict(its.case.gold)) for at, its in new.items()}
            self._pair_by(
                old, new, lambda at: cells(old[at]) + old_golds[at], lambda at: cells(new[at]) + new_golds[at]
            )
            self._pair_by(old, new, lambda at: cells(old[at]), lambda at: cells(new[at]))
            self._pair_by(old, new, old_golds.__getitem__, new_golds.__getitem__)
            in_copy, in_csv = list(old), list(new)
        self.pairs.update(zip(in_copy, in_csv, strict=False))
        self._spare.update((at, n + 1) for n, at in enumerate(in_copy[len(in_csv) :]))

    def _pair_by(
        self,
        old: dict[int, StoredCase],
        new: dict[int, StoredCase],
        old_key: Callable[[int], str],
        new_key: Callable[[int], str],
    ) -> None:
        """Takes the rows that it pairs out of `old` and `new`."""
        waiting = defaultdict(list)
        for at in reversed(new):
            waiting[new_key(at)].append(at)
        for at in list(old):
            if partners := waiting.get(old_key(at)):
                self.pairs[at] = partners.pop()
                del old[at], new[self.pairs[at]]

    def _own_golds(self, at: int, case: Case) -> str:
        anchor = self.copy.snapshot.index.anchors[at]
        own = {name: Saves(self.copy.history(anchor, name)).without(case.gold.get(name)) for name in case.questions}
        return repr({name: its for name, gold in own.items() if (its := self.labels.found(gold, name, None))})

    def _text(self, case: Case) -> Json:
        """As the copy had it. Other columns may be the state now, and the encoding may have been guessed otherwise."""
        if not self.csv.table:
            return case.state
        text = case.state.get("text") if isinstance(case.state, dict) else None
        text = text or case.meta.get("text", case.state)
        encoding = self.csv.index.dialect.encoding if self.csv.index.dialect else "utf-8"
        if isinstance(text, str) and self.copy.encoding and encoding != "utf-8":
            return text.encode(encoding, "replace").decode(self.copy.encoding, "replace")
        return text

    def _fingerprints(self, case: Case) -> set[str]:
        return self.copy.fingerprints(self._text(case)) if self.csv.table else _own_fingerprints(case)

    def _fingerprints_in_copy(self, case: Case) -> set[str]:
        return _own_fingerprints(case) | (self.copy.fingerprints(case.state) if self.csv.table else set())

    @cached_property
    def _texts(self) -> dict[Path, set[str]]:
        return {
            file: {its for row in heads.all_rows(file, ["text"]) for its in self.copy.fingerprints(row.get("text"))}
            for file in (self._heirs if len(self._heirs) > 1 else ())
        }


def read(snapshot: Snapshot, position: int) -> StoredCase:
    return next(snapshot.read([position]))


def _own_fingerprints(case: Case) -> set[str]:
    return {case.fingerprint(name) for name in (None, *case.questions)}


def _cases(snapshot: Snapshot) -> Iterator[tuple[int, str, Case]]:
    """With each one's position, and the id that its row has."""
    positions = iter(range(len(snapshot.index.ids)))
    while batch := list(islice(positions, _BATCH)):
        for position, stored in zip(batch, snapshot.read(batch), strict=True):
            yield position, _parts(snapshot.index.anchors[position])[0], stored.case


def _parts(anchor: str) -> tuple[str, int]:
    """The row's id, and its number among those with its content."""
    match = _NUMBERED.fullmatch(anchor)
    return (match[1], int(match[2])) if match else (anchor, 1)
