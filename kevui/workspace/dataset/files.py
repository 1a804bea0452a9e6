"""The split files of one dataset, and what their indexes tell."""

from collections.abc import Hashable

from kevui.errors import KevuiError
from kevui.storage.edits.stage import Opened
from kevui.storage.files import names
from kevui.storage.files.index import Index
from kevui.storage.files.names import split_name
from kevui.storage.files.snapshot import Snapshot
from kevui.storage.files.split_file import SplitFile
from kevui.storage.journal.entry import Address
from kevui.workspace.dataset.edited import Edited


class SplitFiles(dict[str, SplitFile]):
    """By file name, as the pending edits leave them."""

    def __init__(self, edited: Edited, is_early: bool) -> None:
        """With `is_early`, as in the app, the first cases of a large file can be read while it is indexed."""
        opened, source = Opened(edited.drafted.stage, is_early=is_early), edited.source
        is_as_given = edited.names == [file.name for file in source.files]
        super().__init__(
            {name: opened[name] for name in (edited.names if is_as_given else sorted(edited.names, key=names.rank))}
        )
        for name, file in self.items():
            file.origin = None if edited.history.edits else source.origin_of(name)
        self.table, self.is_early = opened.table, is_early
        self._source, self._gone = source, edited.homes.gone

    def questions_version(self) -> Hashable:
        """Changes when a table's options do, be it through a file that is not open."""
        return self.table and tuple(question.digest for question in self.table.questions().values())

    def whole_index(self, name: str) -> Index | None:
        """None if the file is not open, or is still being indexed."""
        index = (self[name].early() if self.is_early else self[name].snapshot()).index if name in self else None
        return None if index is None or index.is_partial or not index.ids else index

    def snapshots(self) -> list[Snapshot]:
        return [file.snapshot() for file in self.values()]

    def early_snapshots(self) -> list[Snapshot]:
        """Without waiting for an index, so a large file may show only its start."""
        return [file.early() if self.is_early else file.snapshot() for file in self.values()]

    def indexing(self) -> float | None:
        """The share that is done, while any file is being indexed."""
        snapshots = self.early_snapshots()
        if not any(snapshot.index.is_partial for snapshot in snapshots):
            return None
        sizes = [
            (s.index.stamp.size, (self[s.path.name].progress or (0, 1)) if s.index.is_partial else (1, 1))
            for s in snapshots
        ]
        return sum(size * done / total for size, (done, total) in sizes) / sum(size for size, _ in sizes)

    def splits(self, *, early: bool = False) -> list[str]:
        snapshots = self.early_snapshots() if early else self.snapshots()
        found = (self[s.path.name].split for s in snapshots if not s.index.ids)
        return [*dict.fromkeys(split for s in snapshots for split in s.index.splits) | dict.fromkeys(found)]

    def layout(self) -> str:
        """The layout of the trainer that the files are for."""
        snapshots = self.early_snapshots()
        return next((s for s in snapshots if s.index.ids), snapshots[0]).format.layout

    def split_named(self, name: str) -> str:
        splits = early if name in (early := self.splits(early=True)) else self.splits()
        for split in splits:
            if split == name or (name not in splits and split_name(split) == split_name(name)):
                return split
        raise KevuiError(f"{self._source.name} has no split `{name}`. Choose from {', '.join(splits)}.")

    def count_cases(self) -> int:
        """New cases count only once they are saved."""
        return sum(len(snapshot.index.ids) for snapshot in self.snapshots())

    def last_file_of(self, split: str) -> Snapshot:
        snapshots = self.snapshots()
        holding = [s for s in snapshots if split in s.index.splits]
        return (holding or [s for s in snapshots if self[s.path.name].split == split])[-1]

    def covers(self, name: str) -> bool:
        """A split that has left an open folder still counts, so that its corrections show as conflicts."""
        return name in self or (self._source.is_whole and name in self._gone)

    def snapshot_with(self, name: str, addresses: list[Address]) -> Snapshot:
        """Waits for the whole index only if some of these cases are not in the part that is done."""
        early = self[name].early() if self.is_early else self[name].snapshot()
        is_enough = not early.index.is_partial or all(address.anchor in early.index.by_anchor for address in addresses)
        return early if is_enough else self[name].snapshot()
