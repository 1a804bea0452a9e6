"""What applying an edit and taking one out have in common: from one stage's files to the drafts of the next."""

import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from kevui.storage.edits.stage import Opened, Stage
from kevui.storage.files import names, row_names
from kevui.storage.files.snapshot import Draft, Snapshot, StoredCase
from kevui.storage.files.split_file import SplitFile
from kevui.storage.journal.edits import Edit, Effect, RowName
from kevui.storage.tables.table import Table


@dataclass
class Outcome:
    """It is cached beside the drafts."""

    drafts: dict[str, tuple[str, int] | None] = field(default_factory=dict)
    """By file: the `like` and the `checksum` of its `Draft`."""
    written: str | None = None
    """A table's questions, if they change. Its `settings` then change too."""
    settings: str | None = None
    columns: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """Those that a CSV gains."""
    effect: Effect = field(default_factory=Effect)
    missed: list[tuple[str, str, str]] = field(default_factory=list)
    """The cases that stay as they were: the file, the id and the reason."""
    voided: list[str] = field(default_factory=list)
    """See `History.voided`."""
    has_states: bool = False
    versions: dict[str, tuple[int, int] | None] = field(default_factory=dict)
    """The size and time of each draft. If they change, it has been damaged."""

    def after(self, stage: Stage, folder: Path, edit: Edit) -> Stage:
        drafts = {name: its and Draft(folder / name, Path(its[0]), its[1]) for name, its in self.drafts.items()}
        stage = replace(stage, drafts={**stage.drafts, **drafts})
        if stage.table and any(stage.is_table(stage.name_of(name)) for name in edit.files):
            stage = replace(stage, table=with_files(stage.table, drafts, [n for n, its in drafts.items() if not its]))
        if stage.table and self.written is not None:
            settings = None if self.settings is None else self.settings.encode("latin-1")
            stage = replace(stage, table=replace(stage.table, written=self.written), settings=settings)
        return stage


def with_files(table: Table, more: Iterable[str], gone: Sequence[str] = ()) -> Table:
    files = [name for name in dict.fromkeys([*table.files, *more]) if name not in gone]
    return table if tuple(files) == table.files else replace(table, files=tuple(sorted(files, key=names.rank)))


class Work:
    def __init__(self, stage: Stage, edit: Edit, folder: Path) -> None:
        self.stage, self.edit, self.folder, self.outcome = stage, edit, folder, Outcome()
        self.files = Opened(stage)
        self.names = list(map(stage.name_of, edit.files))

    def after(self) -> Stage:
        return self.outcome.after(self.stage, self.folder, self.edit)

    def snapshot(self, name: str) -> Snapshot:
        """A file that an earlier step has taken away is still on disk, and must read as empty."""
        return (self.files[name] if self.stage.exists(name) else SplitFile(self.folder / "none" / name)).snapshot()

    def write(self, name: str, chunks: Iterable[bytes], like: str | None = None) -> None:
        checksum, model = 0, self.stage.drafts.get(like or name)
        with (self.folder / name).open("wb") as file:
            for chunk in chunks:
                checksum = zlib.crc32(chunk, checksum)
                file.write(chunk)
        self.outcome.drafts[name] = str(model.like if model else self.stage.path_of(like or name)), checksum

    def position_of(self, row: RowName) -> tuple[str, int] | None:
        name = self.stage.name_of(row.file)
        position = row_names.position_of(row, self.snapshot(name).index) if self.stage.exists(name) else None
        return None if position is None else (name, position)

    def miss(self, file: str, case: str, reason: str) -> None:
        self.outcome.missed.append((file, case, reason))


def named(snapshot: Snapshot, positions: Iterable[int]) -> Iterator[tuple[int, StoredCase, RowName]]:
    index, file = snapshot.index, snapshot.path.name
    for position, stored in snapshot.each(positions):
        yield position, stored, row_names.name_of(file, index.anchors[position], stored.case, index)
