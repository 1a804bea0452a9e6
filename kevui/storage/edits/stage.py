"""A dataset's files after some of its pending edits."""

import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from kevui.storage.files.index import Index
from kevui.storage.files.packing import CHUNK
from kevui.storage.files.snapshot import Draft
from kevui.storage.files.split_file import AsTable, SplitFile
from kevui.storage.tables.table import Table
from kevui.storage.tables.table_questions import TableQuestions


@dataclass(frozen=True)
class Stage:
    folder: Path
    """Where a split lies, unless `paths` has it."""
    paths: Mapping[str, Path]
    format: str | None
    table: Table | None
    settings: bytes | None = None
    """What the table's file of settings holds, if it has one."""
    assumed: Mapping[str, str] = field(default_factory=dict)
    """See `SplitFile.assume`."""
    renamed: Mapping[str, str] = field(default_factory=dict)
    """The present name of each file that the journal knows by another."""
    drafts: Mapping[str, Draft | None] = field(default_factory=dict)
    """The files that edits have changed. None for one that is to go."""

    def path_of(self, name: str) -> Path:
        return self.paths.get(name) or self.folder / name

    def name_of(self, name: str) -> str:
        """The present name of a file that the journal names."""
        return self.renamed.get(name, name)

    def content_of(self, name: str) -> Path:
        return draft.content if (draft := self.drafts.get(name)) else self.path_of(name)

    def exists(self, name: str) -> bool:
        return self.drafts[name] is not None if name in self.drafts else self.path_of(name).exists()

    def on_disk(self) -> "Stage":
        """As it is once it has been saved."""
        return replace(self, drafts={})

    def is_table(self, name: str) -> bool:
        return self.table is not None and name in self.table.files


class Opened(dict[str, SplitFile]):
    """A stage's files by name, each opened when it is first asked for."""

    def __init__(self, stage: Stage, *, is_early: bool = False) -> None:
        self.stage, self._is_early = stage, is_early
        self.table = TableQuestions(stage.table, self._table_indexes) if stage.table else None

    def __missing__(self, name: str) -> SplitFile:
        stage, path, draft = self.stage, self.stage.path_of(name), self.stage.drafts.get(name)
        if stage.table and self.table and stage.is_table(name):
            file = SplitFile(path, None, AsTable(stage.table.columns, self.table.format), draft)
        else:
            file = SplitFile(path, stage.format, None, draft)
        file.assume(stage.assumed.get(name))
        return self.setdefault(name, file)

    def _table_indexes(self) -> list[Index]:
        files = (self[name] for name in (self.stage.table.files if self.stage.table else ()))
        return [(file.early() if self._is_early else file.snapshot()).index for file in files]


def checksum_of(path: Path) -> int:
    checksum = 0
    with path.open("rb") as file:
        while chunk := file.read(CHUNK):
            checksum = zlib.crc32(chunk, checksum)
    return checksum
