"""Holds a file against its draft, to find what an edit has done to the names of its cases."""

from bisect import bisect_left
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

from kevui.errors import KevuiError
from kevui.storage.edits.applying.sketch import FileSketch
from kevui.storage.edits.step import named
from kevui.storage.files import row_names
from kevui.storage.files.anchors import anchor_for, parts_of
from kevui.storage.files.index import Index
from kevui.storage.files.snapshot import Snapshot
from kevui.storage.journal.edits import RowName


class Renumbering:
    """Cases keep their order, and new ones come last. The position -1 stands for the first new one, and so on."""

    def __init__(self, before: Snapshot, after: Snapshot, gone: Sequence[int], arrivals: int) -> None:
        self.before, self.after, self.gone, self._arrivals = before, after, sorted(gone), arrivals
        self._staying = len(before.index.ids) - len(gone)
        self._names: dict[int, RowName] = {}
        if len(self.after.index.ids) != self._staying + self._arrivals:
            lines = {finding.message for finding in self.before.index.skipped}
            cause = next((its.message for its in self.after.index.skipped if its.message not in lines), "")
            raise KevuiError(
                f"After that edit, {self.after.path.name} would not have the cases that it should."
                f" {cause or 'Some of its rows share an id. `kevui check` lists them.'}"
            )

    def position(self, old: int) -> int:
        if old < 0:
            return self._staying - old - 1
        if old in self.before.index.further_rows and not (self.gone or self._arrivals):  # Its first row may have gone.
            return self.after.index.by_id.get(self.before.index.ids[old], old)
        return old - bisect_left(self.gone, old)

    def name(self, old: int, *, in_full: bool = False) -> RowName:
        """As it is afterwards. Unless `in_full`, one that goes by its id lacks its state, which spares reading it."""
        file, at, index = self.after.path.name, self.position(old), self.after.index
        if found := self._names.get(at) or row_names.name_at(file, at, index):
            return found
        if not in_full:
            return RowName(file, index.anchors[at], "")
        return self._names.setdefault(at, next(named(self.after, [at]))[2])

    def repeated(self) -> set[int]:
        """The cases that stay, and that have copies or share an id, before or after."""
        later, gone = _repeated(self.after.index), set(self.gone)
        staying = (at for at in range(len(self.before.index.ids) if later else 0) if at not in gone)
        return (_repeated(self.before.index) - gone) | {at for n, at in enumerate(staying) if n in later}


def new_names(
    files: Mapping[str, Renumbering], sketches: Mapping[str, FileSketch]
) -> tuple[tuple[RowName, RowName | None], ...]:
    """Of the cases that leave, that are edited one by one, or whose copies come or go. None for one that is dropped."""
    moved = {
        origin: files[name].name(-n, in_full=True)
        for name, sketch in sketches.items()
        for n, origin in enumerate(sketch.arrivals, 1)
        if origin
    }
    return tuple(pair for name, file in files.items() for pair in _new_names(file, sketches[name].renamed, moved))


def new_wordings(files: Iterable[Renumbering]) -> tuple[tuple[int, int], ...]:
    """Only cases that have no id of their own are found by these."""
    pairs = (
        (file.before.index.wordings[at], file.after.index.wordings[file.position(at)])
        for file in files
        if file.before.index.wordings and not file.gone
        for at in file.before.index.odd_anchors
    )
    return tuple(dict.fromkeys(pair for pair in pairs if pair[0] != pair[1]))


def _new_names(
    file: Renumbering, renamed: Collection[int], moved: Mapping[tuple[str, int], RowName]
) -> Iterator[tuple[RowName, RowName | None]]:
    gone = set(file.gone)
    for at, _, old in named(file.before, sorted({*renamed, *gone, *file.repeated()})):
        if at in gone:
            yield old, moved.get((old.file, at))
            continue
        new = file.name(at, in_full=True)
        if new != old and (at in renamed or (new.number, new.copies) != (old.number, old.copies)):
            yield old, new


def _repeated(index: Index) -> set[int]:
    found: set[int | None] = set()
    for position, anchor in index.odd_anchors.items():
        id, fingerprint, number = parts_of(anchor)
        if number > 1 or (number and id):
            found |= {position, index.by_anchor.get(anchor_for(id, fingerprint)), index.by_anchor.get(id)}
    return {position for position in found if position is not None}
