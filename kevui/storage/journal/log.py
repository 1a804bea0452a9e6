"""The append-only files under `.kevui/journal/`: one for each author and machine."""

import contextlib
import json
import os
import re
import socket
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, pairwise
from pathlib import Path

import msgspec

from kevui.decision import digest
from kevui.errors import Finding, KevuiError, first_line
from kevui.storage import durable
from kevui.storage.durable import Stamp
from kevui.storage.journal.entry import VERSION, Entry, from_line

_GIT_FILES = {".gitignore": b"/locks/\n/copied/\n", "journal/.gitattributes": b"*.jsonl merge=union\n"}
_ENTRY_START = b'{"v":'
_NO_ENTRY = re.compile(rb"\s*$|[<=>|]{7}")
"""An empty line, or the marker of a git conflict."""
_FEW = 8
_LATELY = 0.25


@dataclass
class _Progress:
    """How far one file has been read."""

    stamp: Stamp | None = None
    offset: int = 0
    lines: int = 0
    tail: bytes = b""
    """The line before `offset`. If it has changed, the file was rewritten, as by git."""
    loose: bytes = b""
    """A last line with no line end. It may still be growing, and is read again."""
    damage: dict[int, Finding] = field(default_factory=dict)
    """By line, counted from 0."""
    awaited: str | None = None
    """The entry that the last line said would end its action."""


class _Rewritten(Exception):
    pass


class _Damaged(Exception):
    pass


class Journal:
    """Nothing is created until the first entry is appended."""

    def __init__(self, dataset_folder: Path) -> None:
        self._home = dataset_folder / ".kevui"
        self.folder = self._home / "journal"
        self.intent = self._home / "locks" / "save.intent"
        self.edits_intent = self._home / "locks" / "edits.intent"
        self._progress: dict[Path, _Progress] = {}
        self._held: dict[str, dict[str, Entry]] = {}
        """The entries of unfinished actions, by the id of the entry that is to end them."""
        self._ends: set[str] = set()
        self._listed: tuple[list[str], list[Path]] = [], []
        self._appended: set[Path] = set()
        self._looked_at = 0.0

    @property
    def damage(self) -> list[Finding]:
        return [finding for progress in self._progress.values() for finding in progress.damage.values()]

    def read(self, *, hurry: bool = False) -> tuple[list[Entry], bool]:
        """The entries since the last call, and whether they are in fact all of them, read afresh.

        In a `hurry`, a large team's files are looked at only now and then, apart from those appended to through here.
        """
        try:
            appended, self._appended = self._appended, set()
            if hurry and len(self._progress) > _FEW and time.monotonic() - self._looked_at < _LATELY:
                with contextlib.suppress(_Rewritten, FileNotFoundError):
                    return [entry for path in appended for entry in self._read_on(path)], False
                self._forget()
            paths, self._looked_at = self._paths(), time.monotonic()
            afresh = not self._progress
            with contextlib.suppress(_Rewritten):
                if self._progress.keys() <= set(paths):
                    return [entry for path in paths for entry in self._read_on(path)], afresh
            self._forget()
            return [entry for path in paths for entry in self._read_on(path)], True
        except (OSError, KevuiError) as error:
            self._forget()  # What this call had read so far reached nobody.
            if isinstance(error, OSError):
                raise KevuiError(f"Cannot read the journal in {self.folder}: {first_line(error)}.") from None
            raise

    def append(self, author: str, entries: Sequence[Entry]) -> None:
        """Returns once the entries are on disk. With none, it makes sure of those appended before."""
        path = self.folder / f"{_file_name(author)}@{_file_name(socket.gethostname())}.jsonl"
        last = {entry.action: entry.id for entry in entries}  # Half of a bulk action must not take effect.
        data, outcome = b"".join(entry.line(until=last[entry.action]) for entry in entries), "Nothing was recorded."
        self._appended.add(path)
        try:
            with self.lock(path.stem, "writing to the journal"), path.open("a+b", buffering=0) as file:
                size = file.seek(0, os.SEEK_END)
                if size == 0:  # Sync the new file's name now: after a crash, later appends would find it not empty.
                    for folder in (self.folder, self._home, self._home.parent):
                        durable.sync_folder(folder)
                file.seek(max(size - 1, 0))
                if file.read(1) not in (b"", b"\n"):  # A crash tore the last line. An empty line marks it as torn.
                    data = b"\n\n" + data
                outcome, untouched = "The action may not last: `kevui history` shows whether it is there.", outcome
                try:
                    while data:
                        data = data[file.write(data) :]
                    durable.sync(file)
                except OSError:
                    with contextlib.suppress(OSError):
                        file.truncate(size)
                        outcome = untouched
                    raise
        except OSError as error:
            remedy = "Free some space or mend the permissions, and try again."
            raise KevuiError(f"Cannot write to the journal {path}: {first_line(error)}. {outcome} {remedy}") from None

    def rewrite(self, changed: Mapping[str, Entry]) -> None:
        """Put these in place of the entries with their ids, and empty the torn lines. Only a purge may do that."""
        for path in self._paths():
            with self.lock(path.stem, "writing to the journal"):
                durable.remove_drafts(path)
                lines = path.read_bytes().split(b"\n")
                if (new := [_rewritten(line, path, changed) for line in lines]) != lines:
                    with durable.replacing(path) as file:
                        file.write(b"\n".join(new))

    @contextlib.contextmanager
    def lock(self, name: str, activity: str, patience: float = 30) -> Iterator[None]:
        path = self._home / "locks" / f"{name}.lock"
        for git_file, content in _GIT_FILES.items():
            if not (self._home / git_file).exists():
                with durable.replacing(self._home / git_file) as file:
                    file.write(content)
        if not path.exists():
            path.parent.mkdir(exist_ok=True)
        with durable.locked(path, activity, patience):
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
            known = progress.tail + progress.loose
            file.seek(progress.offset - len(progress.tail))
            if (progress.stamp or stamp).inode != stamp.inode or file.read(len(known)) != known:
                raise _Rewritten
            file.seek(progress.offset)
            progress.stamp, progress.loose = stamp, b""
            for line, following in pairwise(chain(file, [b""])):
                is_marked_torn = following in (b"\n", b"\r\n")
                yield from self._take(line, path, progress, may_be_torn=is_marked_torn or not line.endswith(b"\n"))
                if not line.endswith(b"\n"):
                    progress.loose = line
                    break  # Reading on could give the rest of this line as a line of its own.
                progress.offset += len(line)
                progress.lines += 1
                progress.tail = line

    def _take(self, line: bytes, path: Path, progress: _Progress, *, may_be_torn: bool) -> Sequence[Entry]:
        """The entries that take effect with this line."""
        awaited, progress.awaited = progress.awaited, None
        entry = from_line(line)
        try:
            if entry is None or entry.v > VERSION:
                entry = _read_with_care(line, path, may_be_torn)
        except _Damaged as damage:
            remedy = "Restore the line, as from git, or delete it to give up its action. Until then nothing is saved."
            message = f"This entry is damaged ({damage}). {remedy}"
            progress.damage[progress.lines] = Finding("journal", "error", message, str(path), progress.lines + 1)
            return self._ended(awaited) if awaited else ()  # The rest of its action was written whole.
        if entry is None:
            return ()
        progress.awaited = entry.until
        return self._placed(entry)

    def _placed(self, entry: Entry) -> Sequence[Entry]:
        if entry.until is None:
            return [*self._ended(entry.id), entry]
        if entry.until in self._ends:
            return [entry]
        self._held.setdefault(entry.until, {})[entry.id] = entry
        return ()

    def _ended(self, last: str) -> Sequence[Entry]:
        self._ends.add(last)
        return list(self._held.pop(last).values()) if last in self._held else ()

    def _forget(self) -> None:
        self._progress, self._held, self._ends = {}, {}, set()


def _read_with_care(line: bytes, path: Path, may_be_torn: bool) -> Entry | None:
    """None for a line that never was an entry, and for one that a crash tore before it was called kept."""
    try:
        values = json.loads(line)
    except (ValueError, RecursionError):
        if may_be_torn or _NO_ENTRY.match(line) or _is_start_of_an_entry(line):
            return None
        raise _Damaged("it is not JSON") from None
    if isinstance(values, dict) and isinstance(version := values.get("v"), int) and version > VERSION:
        versions = f"journal format {version}, and this kevui reads up to {VERSION}"
        raise KevuiError(f"{path} has {versions}. Upgrade kevui to open this dataset.")
    try:
        return Entry.from_json(values)
    except (ValueError, RecursionError, OverflowError, KevuiError) as error:
        raise _Damaged(first_line(error)) from None


def _rewritten(line: bytes, path: Path, changed: Mapping[str, Entry]) -> bytes:
    """A torn line is cut down to its start, since an empty one would mark the line before it as torn."""
    try:
        entry = from_line(line) or _read_with_care(line, path, may_be_torn=True)
    except _Damaged:
        return line
    if entry is None:
        return line if _NO_ENTRY.match(line) else _ENTRY_START
    return changed[entry.id].line(entry.until).rstrip(b"\n") if entry.id in changed else line


def _is_start_of_an_entry(line: bytes) -> bool:
    # msgspec would call a number that is cut after its point or sign malformed, and a lone surrogate too.
    start = line.rstrip(b"\r\n.e-").replace(rb"\ud", rb"\u0")
    if not start or not _ENTRY_START.startswith(start[: len(_ENTRY_START)]):
        return False
    try:
        msgspec.json.decode(start, type=msgspec.Raw)
    except (ValueError, RecursionError) as error:
        return "truncated" in str(error)
    return False


def _file_name(text: str) -> str:
    """Safe on every file system, and distinct for distinct texts even where letter case is ignored."""
    safe = re.sub(r"[^a-z0-9_-]", "_", text.lower())[:40]
    return safe if safe == text else f"{safe}-{digest(text)[:6]}"
