"""The append-only files under `.kevui/journal/`: one for each author and machine."""

import contextlib
import json
import os
import re
import socket
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import orjson

from kevui.decision import Json, digest
from kevui.errors import Finding, KevuiError, first_line
from kevui.storage import durable
from kevui.storage.durable import Stamp
from kevui.storage.entry import VERSION, Entry

_GIT_FILES = {".gitignore": b"/locks/\n/copied/\n", "journal/.gitattributes": b"*.jsonl merge=union\n"}


@dataclass
class _Progress:
    """How far one file has been read."""

    stamp: Stamp | None = None
    offset: int = 0
    lines: int = 0
    tail: bytes = b""
    """The line before `offset`. If it has changed, the file was rewritten, as by git."""
    damage: list[Finding] = field(default_factory=list)


class _Rewritten(Exception):
    pass


class Journal:
    """Nothing is created until the first entry is appended."""

    def __init__(self, dataset_folder: Path) -> None:
        self._home = dataset_folder / ".kevui"
        self.folder = self._home / "journal"
        self._progress: dict[Path, _Progress] = {}
        self._listed: tuple[list[str], list[Path]] = [], []

    @property
    def damage(self) -> list[Finding]:
        return [finding for progress in self._progress.values() for finding in progress.damage]

    def read(self) -> tuple[list[Entry], bool]:
        """The entries since the last call, and whether they are in fact all of them, read afresh."""
        try:
            paths = self._paths()
            afresh = not self._progress
            with contextlib.suppress(_Rewritten):
                if self._progress.keys() <= set(paths):
                    return [entry for path in paths for entry in self._read_on(path)], afresh
            self._progress = {}
            return [entry for path in paths for entry in self._read_on(path)], True
        except (OSError, KevuiError) as error:
            self._progress = {}  # What this call had read so far reached nobody.
            if isinstance(error, OSError):
                raise KevuiError(f"Cannot read the journal in {self.folder}: {first_line(error)}.") from None
            raise

    def append(self, author: str, entries: Sequence[Entry]) -> None:
        """Returns once the entries are on disk. With none, it makes sure of those appended before."""
        path = self.folder / f"{_file_name(author)}@{_file_name(socket.gethostname())}.jsonl"
        try:
            with self.lock(path.stem, "writing to the journal"), path.open("a+b", buffering=0) as file:
                size = file.seek(0, os.SEEK_END)
                file.seek(max(size - 1, 0))
                data = (b"" if file.read(1) in (b"", b"\n") else b"\n") + b"".join(map(Entry.line, entries))
                try:
                    while data:
                        data = data[file.write(data) :]
                    durable.sync(file)
                except OSError:
                    with contextlib.suppress(OSError):  # Half of a bulk action must not take effect.
                        file.truncate(size)
                    raise
                if size == 0:
                    for folder in (self.folder, self._home, self._home.parent):
                        durable.sync_folder(folder)
        except OSError as error:
            remedy = "Nothing was recorded. Free some space or mend the permissions, and try again."
            raise KevuiError(f"Cannot write to the journal {path}: {first_line(error)}. {remedy}") from None

    @contextlib.contextmanager
    def lock(self, name: str, activity: str) -> Iterator[None]:
        for git_file, content in _GIT_FILES.items():
            if not (self._home / git_file).exists():
                with durable.replacing(self._home / git_file) as file:
                    file.write(content)
        (self._home / "locks").mkdir(exist_ok=True)
        with durable.locked(self._home / "locks" / f"{name}.lock", activity):
            yield

    def _paths(self) -> list[Path]:
        """Every request reads the journal, and making a `Path` takes longer than looking at its file."""
        names = os.listdir(self.folder) if self.folder.is_dir() else []  # noqa: PTH208
        if names != self._listed[0]:
            self._listed = names, [self.folder / name for name in sorted(names) if name.endswith(".jsonl")]
        return self._listed[1]

    def _read_on(self, path: Path) -> Iterator[Entry]:
        progress = self._progress.get(path) or self._progress.setdefault(path, _Progress())
        if Stamp.of(path) == progress.stamp:
            return
        with path.open("rb") as file:
            stamp = Stamp.of(file.fileno())
            file.seek(progress.offset - len(progress.tail))
            if (progress.stamp or stamp).inode != stamp.inode or file.read(len(progress.tail)) != progress.tail:
                raise _Rewritten
            progress.stamp = stamp
            for line in file:
                try:
                    entry = _parse(line, path)
                except (ValueError, TypeError, KeyError, AttributeError) as error:
                    message = f"This entry is damaged ({first_line(error)}) and has no effect. Mend or remove it."
                    progress.damage.append(Finding("journal", "warning", message, str(path), progress.lines + 1))
                    entry = None
                if entry:
                    yield entry
                if line.endswith(b"\n"):  # Otherwise it may still be growing, and is read again.
                    progress.offset += len(line)
                    progress.lines += 1
                    progress.tail = line


def _parse(line: bytes, path: Path) -> Entry | None:
    try:
        values = _loads(line)
    except (ValueError, RecursionError):
        return None  # Torn by a crash, so it was never called kept.
    if values["v"] > VERSION:
        versions = f"journal format {values['v']}, and this kevui reads up to {VERSION}"
        raise KevuiError(f"{path} has {versions}. Upgrade kevui to open this dataset.")
    try:
        return Entry.from_json(values)
    except KevuiError as error:
        raise ValueError(error) from None


def _loads(line: bytes) -> Json:
    try:
        return orjson.loads(line)
    except ValueError:  # It turns down a lone surrogate, which a user's text may hold.
        return json.loads(line)


def _file_name(text: str) -> str:
    """Safe on every file system, and distinct for distinct texts even where letter case is ignored."""
    safe = re.sub(r"[^a-z0-9_-]", "_", text.lower())[:40]
    return safe if safe == text else f"{safe}-{digest(text)[:6]}"
