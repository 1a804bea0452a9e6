"""Which files a save of edits replaces. It is stored as `edits.intent`, so that anyone can carry it out."""

import contextlib
import json
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from kevui.decision import Json, new_id
from kevui.errors import KevuiError
from kevui.storage import durable
from kevui.storage.durable import Stamp
from kevui.storage.files import manifest
from kevui.storage.journal.entry import Entry

VERSION = 1

Version = tuple[int, int]
"""A file's size and time, which outlast a rename."""


def version_of(path: Path) -> Version | None:
    with contextlib.suppress(FileNotFoundError):
        return (stamp := Stamp.of(path)).size, stamp.modified
    return None


class Swap(NamedTuple):
    path: Path
    old: Version | None
    """None if there is no such file yet."""
    temporary: Path | None
    """It has the new content. None if the file is to go."""
    new: Version | None

    @property
    def growth(self) -> int:
        return (self.new[0] if self.new else 0) - (self.old[0] if self.old else 0)

    @property
    def is_waiting(self) -> bool:
        return version_of(self.temporary) == self.new if self.temporary else self.path.exists()

    def make(self) -> Path | None:
        """It does no harm to repeat this. A file that was changed outside meanwhile is set aside, and returned."""
        target, aside = self.path.resolve(), None
        if self.is_waiting:
            if version_of(target) not in (self.old, None):
                aside = target.rename(target.with_name(f"{target.name}.{new_id()[:8]}.outside"))
            durable.patiently(partial(self.temporary.replace, target) if self.temporary else partial(_remove, target))
        durable.sync_folder(target.parent)
        if self.temporary:
            durable.discard(self.temporary)  # After an exchange, it is the old file.
            manifest.update(self.path)
        return aside


class Plan(NamedTuple):
    swaps: Sequence[Swap]
    receipts: Sequence[Entry]

    @property
    def has_begun(self) -> bool:
        """From then on it has to be finished. Until then, it is abandoned."""
        return not any(first.is_waiting or version_of(first.path) == first.old for first in self.swaps[:1])

    def write(self, path: Path, home: Path) -> None:
        swaps = [
            [_relative(its.path, home), its.old, its.temporary and its.temporary.name, its.new] for its in self.swaps
        ]
        with durable.replacing(path) as file:
            file.write(json.dumps([VERSION, swaps, [entry.to_json() for entry in self.receipts]]).encode())

    @classmethod
    def read(cls, path: Path, home: Path) -> "Plan | None":
        try:
            version, *parts = json.loads(path.read_bytes())
            if version > VERSION:
                raise KevuiError(f"A newer kevui has left a save unfinished in {home}. Upgrade kevui.")
            swaps, receipts = parts
            return cls([_swap(home, *its) for its in swaps], list(map(Entry.from_json, receipts)))
        except FileNotFoundError:
            return None
        except (ValueError, TypeError):
            raise KevuiError(
                f"A save was cut short, and its plan {path} is damaged. Delete that, and if the splits are only"
                " partly edited, take them out of git."
            ) from None


def _swap(home: Path, name: str, old: Json, temporary: str | None, new: Json) -> Swap:
    path = home / name
    beside = path.resolve().with_name(temporary) if temporary else None
    return Swap(path, old and tuple(old), beside, new and tuple(new))


def _relative(path: Path, home: Path) -> str:
    return str(path.relative_to(home) if path.is_relative_to(home) else path)


def _remove(path: Path) -> None:
    path.unlink(missing_ok=True)
