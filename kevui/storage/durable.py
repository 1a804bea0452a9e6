"""Writes that survive a crash or a power cut."""

import contextlib
import errno
import os
import shutil
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, NamedTuple

from kevui.decision import new_id
from kevui.errors import KevuiError

PATIENCE = 5.0
"""The seconds that another program is given to close a file."""

_SECOND = 10**9
_GRAINS = {_SECOND: 2 * _SECOND, _SECOND // 100: _SECOND // 100}
"""Some file systems round a file's time. One in whole seconds (FAT, ext3, HFS+) may stay the same through edits for
two seconds, and one in whole hundredths (exFAT) for a hundredth."""
_CLOCK_REALTIME_COARSE, _AT_FDCWD, _RENAME_EXCHANGE = 5, -100, 2
_ACCESS_DENIED, _SHARING_VIOLATION = 5, 32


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

    @classmethod
    def settled(cls, path: Path) -> "Stamp":
        """Returns once the clock has moved on, so that any later edit changes the stamp. Read the file after this."""
        stamp = cls.of(path)
        last = stamp.changed or stamp.modified
        end = last + next((grain for unit, grain in _GRAINS.items() if last % unit == 0), 1)
        while 0 < (left := end - _file_clock()) <= 3 * _SECOND:  # A time far ahead came from another machine.
            time.sleep(max(left / _SECOND, 0.0005))
        return stamp

    def is_renamed(self, before: "Stamp") -> bool:
        """Whether this is that file, untouched but for its name."""
        return self._replace(changed=0) == before._replace(changed=0)


def _file_clock() -> int:
    """The earliest time that an edit could now be given. Files go by a clock that moves in ticks, of up to 16 ms."""
    return time.clock_gettime_ns(_CLOCK_REALTIME_COARSE) if sys.platform == "linux" else time.time_ns() - 16 * 10**6


def is_in_use(error: OSError) -> bool:
    """Windows neither replaces nor removes a file that any process has open, be it a reader or a virus scanner."""
    return getattr(error, "winerror", None) in (_ACCESS_DENIED, _SHARING_VIOLATION)


def patiently(attempt: Callable[[], object]) -> None:
    """Try a rename again and again, while a file is in use."""
    deadline = time.monotonic() + PATIENCE
    while True:
        try:
            attempt()
            return
        except PermissionError as error:
            if not is_in_use(error) or time.monotonic() > deadline:
                raise
        time.sleep(0.005)


def discard(path: Path) -> None:
    """Remove a file that does no harm if it stays. One that is in use is left for the next time."""
    try:
        path.unlink(missing_ok=True)
    except PermissionError as error:
        if not is_in_use(error):
            raise


def exchange(one: Path, other: Path) -> bool:
    """Give two files each other's name, in one step. False where the system cannot: only Linux does, on local disks."""
    if sys.platform != "linux":
        return False
    import ctypes

    rename = getattr(ctypes.CDLL(None, use_errno=True), "renameat2", None)
    if rename and rename(_AT_FDCWD, bytes(one), _AT_FDCWD, bytes(other), _RENAME_EXCHANGE) == 0:
        return True
    if not rename or (code := ctypes.get_errno()) in (errno.EINVAL, errno.ENOSYS, errno.EOPNOTSUPP, errno.EPERM):
        return False
    raise OSError(code, os.strerror(code), str(other))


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


def draft_name(target: Path) -> Path:
    return target.with_name(f".{target.name}.{new_id()[:8]}.kevui-tmp")


@contextlib.contextmanager
def draft_of(target: Path) -> Iterator[Path]:
    """A temporary name beside `target`, removed again unless it is published."""
    draft = draft_name(target)
    try:
        yield draft
    finally:
        discard(draft)


def remove_drafts(target: Path) -> None:
    """Clear up after a killed writer. The caller holds the lock that writers of `target` hold."""
    for draft in target.parent.glob(".*.kevui-tmp"):
        if draft.name.rsplit(".", 2)[0] == f".{target.name}":
            discard(draft)


def create_like(draft: Path, target: Path) -> IO[bytes]:
    """Open a draft that has its target's mode and owner before it has any content."""
    draft.touch(exist_ok=False)
    if target.exists():
        shutil.copymode(target, draft)
        if sys.platform != "win32":
            with contextlib.suppress(PermissionError):
                os.chown(draft, target.stat().st_uid, target.stat().st_gid)
    return draft.open("wb")


@contextlib.contextmanager
def replacing(target: Path) -> Iterator[IO[bytes]]:
    """Write a whole file, so that a reader or a crash finds the old content or the new."""
    target.parent.mkdir(parents=True, exist_ok=True)
    with draft_of(target) as draft:
        with create_like(draft, target) as file:
            yield file
            sync(file)
        patiently(lambda: draft.replace(target))
        sync_folder(target.parent)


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
