"""The cases that an edit is about."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from kevui.storage.edits.step import named
from kevui.storage.files.snapshot import Snapshot, StoredCase
from kevui.storage.journal.edits import RowName
from kevui.storage.journal.entry import Address
from kevui.workspace.dataset import Dataset

EXAMPLES = 5


@dataclass(frozen=True)
class Scope:
    snapshots: Mapping[str, Snapshot]
    positions: Mapping[str, Sequence[int]] | None
    """None where it is every case of these files. The edit then need not list them."""
    is_narrowed: bool
    """Whether it leaves out any of the dataset's cases."""

    @classmethod
    def of(cls, dataset: Dataset, addresses: Iterable[Address] | None = None) -> "Scope":
        """With no `addresses`, the whole dataset."""
        snapshots = {snapshot.path.name: snapshot for snapshot in dataset.files.snapshots()}
        if addresses is None:
            return cls(snapshots, None, False)
        positions = defaultdict[str, set[int]](set)
        for file, anchor in addresses:
            if file in snapshots and (position := snapshots[file].index.by_anchor.get(anchor)) is not None:
                positions[file].add(position)
        chosen = {name: its for name, its in snapshots.items() if name in positions}
        is_whole_files = all(len(positions[name]) == len(its.index.ids) for name, its in chosen.items())
        is_narrowed = not is_whole_files or any(its.index.ids for name, its in snapshots.items() if name not in chosen)
        return cls(chosen, None if is_whole_files else {name: sorted(positions[name]) for name in chosen}, is_narrowed)

    @property
    def files(self) -> tuple[str, ...]:
        return tuple(self.snapshots)

    def has(self, address: Address) -> bool:
        snapshot = self.snapshots.get(address.file)
        if snapshot is None or (position := snapshot.index.by_anchor.get(address.anchor)) is None:
            return False
        own = range(position + 1) if self.positions is None else self.positions[address.file]
        return (at := bisect_left(own, position)) < len(own) and own[at] == position

    def by_file(self) -> Iterator[tuple[Snapshot, Sequence[int]]]:
        for name, snapshot in self.snapshots.items():
            yield snapshot, range(len(snapshot.index.ids)) if self.positions is None else self.positions[name]

    def cases(self) -> Iterator[tuple[StoredCase, RowName]]:
        return ((stored, name) for its in self.by_file() for _, stored, name in named(*its))

    def names(self) -> tuple[RowName, ...]:
        return tuple(name for _, name in self.cases())

    def only(self, kinds: Collection[tuple[str, int]], kind_of: Callable[[Snapshot, int], int]) -> "Scope":
        kept = {s.path.name: [at for at in own if (s.path.name, kind_of(s, at)) in kinds] for s, own in self.by_file()}
        return replace(self, positions=kept)
