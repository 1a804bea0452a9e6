"""Writes that survive a crash or a power cut."""

import contextlib
import os
import shutil
import sys
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import IO, NamedTuple

from kevui.errors import KevuiError


class Stamp(NamedTuple):
    """Changes whenever a file does. The change time catches an edit that restores the modified time."""

    inode: int
    size: int
    modified: int
    changed: int

    @classmethod
    def of(cls, file: Path | int) -> "Stamp":
        status = os.fstat(file) if isinstance(file, int) else file.stat()
        changed = 0 if sys.platform == "win32" else status.st_ctime_ns
        return cls(status.st_ino, status.st_size, status.st_mtime_ns, changed)

    def is_renamed(self, before: "Stamp") -> bool:
        """Whether this is that file, untouched but for its name."""
        return self._replace(changed=0) == before._replace(changed=0)


def sync(file: IO[bytes]) -> None:
    file.flush()
    os.fsync(file.fileno())
    if sys.platform == "darwin":  # There, fsync leaves the data in the drive's own cache.
        import fcntl

        with contextlib.suppress(OSError):  # Network volumes do not offer it.
            fcntl.fcntl(file.fileno(), fcntl.F_FULLFSYNC)


def sync_folder(folder: Path) -> None:
    """Make a new or renamed file's name durable. Windows has no such call."""
    if sys.platform != "win32":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


@contextlib.contextmanager
def draft_of(target: Path) -> Iterator[Path]:
    """A temporary name beside `target`, removed again unless it is published."""
    draft = target.with_name(f".{target.name}.{uuid.uuid4().hex[:8]}.kevui-tmp")
    try:
        yield draft
    finally:
        draft.unlink(missing_ok=True)


def remove_drafts(target: Path) -> None:
    """Clear up after a killed writer. The caller holds the lock that writers of `target` hold."""
    for draft in target.parent.glob(".*.kevui-tmp"):
        if draft.name.rsplit(".", 2)[0] == f".{target.name}":
            draft.unlink(missing_ok=True)


def create_like(draft: Path, target: Path) -> IO[bytes]:
    """Open a draft that has its target's mode and owner before it has any content."""
    draft.touch(exist_ok=False)
    if target.exists():
        shutil.copymode(target, draft)
        if sys.platform != "win32":
            with contextlib.suppress(PermissionError):
                os.chown(draft, target.stat().st_uid, target.stat().st_gid)
    return draft.open("wb")


def publish(draft: Path, target: Path) -> None:
    """Put a synced, closed draft in its target's place, in one step."""
    draft.replace(target)
    sync_folder(target.parent)


@contextlib.contextmanager
def replacing(target: Path) -> Iterator[IO[bytes]]:
    """Write a whole file, so that a reader or a crash finds the old content or the new."""
    target.parent.mkdir(parents=True, exist_ok=True)
    with draft_of(target) as draft:
        with create_like(draft, target) as file:
            yield file
            sync(file)
        publish(draft, target)


@contextlib.contextmanager
def locked(path: Path, activity: str, patience: float = 30) -> Iterator[None]:
    """Hold a lock across threads and processes. The system frees it if its holder dies."""
    from filelock import FileLock, Timeout

    lock = FileLock(path)
    try:
        lock.acquire(timeout=patience, poll_interval=0.005)
    except Timeout:
        raise KevuiError(f"Another kevui is still {activity}. Try again when it has finished.") from None
    try:
        yield
    finally:
        lock.release()
