"""Tells whether a program has a file open for writing. Its later rows would go to the file that a save has replaced.

Only Linux can be asked. Windows needs no asking, since it refuses to replace an open file.
"""

import contextlib
import os
import signal
import stat
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

_REMOTE = {b"nfs", b"nfs4", b"cifs", b"smb3"}
"""These also refuse a lease when their server has granted none."""


def has_writer(path: Path) -> bool:
    with held_off(path) as is_wanted:
        return is_wanted()


@contextlib.contextmanager
def held_off(path: Path) -> Iterator[Callable[[], bool]]:
    """Gives a test of whether anyone has this very file open for writing, or is waiting to open it.

    Under a read lease, a program that opens the file for writing waits until the block ends. So keep that short.
    """
    if sys.platform != "linux":
        yield lambda: False
        return
    import fcntl

    with path.open("rb", buffering=0) as file:
        status = os.fstat(file.fileno())
        try:
            fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGURG)  # A writer sends SIGIO otherwise, which kills.
            fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_RDLCK)
        except OSError as error:  # A lease is only for the file's owner, and not on every file system.
            is_certain = isinstance(error, BlockingIOError) and _file_system(status) not in _REMOTE
        else:
            yield lambda: fcntl.fcntl(file, fcntl.F_GETLEASE) != fcntl.F_RDLCK
            return
        yield lambda: is_certain or _is_listed_as_written(status, path.name)


def _file_system(file: os.stat_result) -> bytes | None:
    device = b"%d:%d" % (os.major(file.st_dev), os.minor(file.st_dev))
    with contextlib.suppress(OSError):
        for fields in map(bytes.split, Path("/proc/self/mountinfo").read_bytes().splitlines()):
            if fields[2] == device:
                return fields[fields.index(b"-") + 1]
    return None


def _is_listed_as_written(file: os.stat_result, name: str) -> bool:
    """`/proc` shows only this user's processes. Names are compared first, as a dead mount would hang a `stat`."""
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            for link in (process / "fd").iterdir():
                with contextlib.suppress(OSError):
                    writes = link.lstat().st_mode & stat.S_IWUSR
                    if writes and name in link.readlink().name and os.path.samestat(link.stat(), file):
                        return True
    return False
