"""What a save is about to do. After a crash between replacing the split and recording that, it lets kevui finish."""

import json
from pathlib import Path
from typing import NamedTuple

from kevui.errors import KevuiError
from kevui.storage import durable
from kevui.storage.durable import Stamp
from kevui.storage.journal.entry import Entry


class Intent(NamedTuple):
    file: str
    draft: Stamp
    receipts: list[Entry]

    def write(self, path: Path) -> None:
        with path.open("wb") as file:
            file.write(json.dumps([self.file, self.draft, [entry.to_json() for entry in self.receipts]]).encode())
            durable.sync(file)

    @classmethod
    def read(cls, path: Path) -> "Intent | None":
        """None if it is missing or half written. The split is then unchanged, since this is synced first."""
        try:
            file, draft, receipts = json.loads(path.read_bytes())
            return cls(str(file), Stamp(*draft), list(map(Entry.from_json, receipts)))
        except (FileNotFoundError, ValueError, TypeError, AttributeError, KevuiError):
            return None

    def is_published(self, folder: Path) -> bool:
        return (folder / self.file).exists() and Stamp.of(folder / self.file).is_renamed(self.draft)
