"""Faults at the n-th call to the system, in the manner of SQLite's crash tests."""

import builtins
import contextlib
import errno
import fcntl
import io
import os
import shutil
import signal
import threading
import traceback
import warnings
from pathlib import Path
from types import SimpleNamespace
from typing import NamedTuple

import pytest

from kevui.storage import durable
from kevui.storage.write import open_writers

KILLED = 9
CHANGES = {"create", "write", "write the rest", "truncate", "replace", "unlink", "mkdir", "chmod", "chown", "utime"}
"""A kill at any other call leaves what a kill at the next of these would."""
TAKES_SPACE = {"create", "write", "write the rest", "mkdir", "fsync", "replace"}


class Call(NamedTuple):
    name: str
    path: Path


@contextlib.contextmanager
def intercepted(folder, before):
    """Tell `before` of each call that this thread makes about a file under `folder`. A write goes in pieces."""
    paths, inside, thread, real_open = {}, [], threading.get_ident(), io.open

    def step(name, file):
        path = paths.get(file) if isinstance(file, int) else Path(os.fsdecode(file))
        if path and path.is_relative_to(folder) and not inside and threading.get_ident() == thread:
            inside.append(name)
            try:
                before(Call(name, path))
            finally:
                inside.pop()

    class File(io.FileIO):
        def write(self, data):
            data, done = bytes(data), 0
            is_journal = "journal" in paths[self.fileno()].parts
            ends = [n + 1 for n, byte in enumerate(data) if byte == ord("\n")] if is_journal else []
            for cut in sorted({len(data) // 2, *ends, *(end - 1 for end in ends), len(data)} - {0}):
                step("write the rest" if done else "write", self.fileno())
                done += super().write(data[done:cut])
            return done

    def watch(name):
        def method(self, *arguments):
            step("truncate" if name == "truncate" else "read", self.fileno())
            return getattr(io.FileIO, name)(self, *arguments)

        setattr(File, name, method)

    for name in ("read", "readall", "readinto", "truncate"):
        watch(name)

    def open_file(file, mode="r", buffering=-1, *arguments, **options):
        if isinstance(file, int) or "b" not in mode or "opener" in options or not Path(file).is_relative_to(folder):
            return real_open(file, mode, buffering, *arguments, **options)
        step("open" if "r" in mode else "create", file)
        raw = File(file, mode.replace("b", ""))
        paths[raw.fileno()] = Path(file)
        return raw if buffering == 0 else (io.BufferedReader if "r" in mode else io.BufferedWriter)(raw)

    def open_descriptor(file, flags, *arguments, real=os.open, **options):
        step("create" if flags & os.O_CREAT else "open", file)
        descriptor = real(file, flags, *arguments, **options)
        paths[descriptor] = Path(os.fsdecode(file))
        return descriptor

    def watched(name, real):
        return lambda file, *arguments, **options: step(name, file) or real(file, *arguments, **options)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(io, "open", open_file)
        patch.setattr(builtins, "open", open_file)
        patch.setattr(os, "open", open_descriptor)
        patch.setattr(fcntl, "flock", watched("flock", fcntl.flock))
        patch.setattr(durable, "exchange", watched("replace", durable.exchange))
        for name in ("fsync", "replace", "unlink", "mkdir", "chmod", "chown", "utime", "stat", "fstat", "listdir"):
            patch.setattr(os, name, watched(name, getattr(os, name)))
        yield


def calls_of(folder, work):
    calls = []
    with intercepted(folder, calls.append):
        work()
    return calls


def at(n, fault, *, lasts=False):
    """For `intercepted`: the fault comes at call `n`, and if it `lasts`, at every later one."""
    seen = []

    def before(call):
        seen.append(call)
        if len(seen) == n + 1 or (lasts and len(seen) > n):
            fault(call)

    return before


def kill(_):
    os._exit(KILLED)


def io_error(call):
    raise OSError(errno.EIO, os.strerror(errno.EIO), str(call.path))


def full_disk(call):
    if call.name in TAKES_SPACE and not (call.name == "mkdir" and call.path.exists()):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(call.path))


def in_a_child(folder, before, work):
    """The exit code of a fork that does the work. No `finally` runs there after a kill, and no buffer is flushed."""
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # Other tests leave threads.
        child = os.fork()
    if child == 0:
        try:
            signal.alarm(120)  # Another thread may have held a lock at the fork.
            with intercepted(folder, before):
                work()
            os._exit(0)
        except BaseException:
            traceback.print_exc()
        finally:
            os._exit(1)
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


def as_on_windows(patch):
    """Windows cannot be run here. This takes its branches, and raises its errors for a file that is really open."""

    def refusing(real):
        def call(*paths, **options):
            for path, code in zip(paths, (32, 5), strict=False):  # A sharing violation; for a target, access denied.
                if os.fspath(path) in _open_files():
                    error = PermissionError(errno.EACCES, "Access is denied", os.fspath(path))
                    error.winerror = code
                    raise error
            return real(*paths, **options)

        return call

    for module in (durable, open_writers):
        patch.setattr(module, "sys", SimpleNamespace(platform="win32"))
    for name in ("replace", "unlink"):
        patch.setattr(os, name, refusing(getattr(os, name)))


def _open_files():
    """Of this process, and of those that this thread has started."""
    processes = ["self", *Path("/proc/thread-self/children").read_text().split()]
    return {os.path.realpath(link) for its in processes for link in Path("/proc", its, "fd").iterdir()}


@contextlib.contextmanager
def meanwhile(path, work, n):
    """For `intercepted`: from call `n` on, `work` runs ahead as another program would, unless a lease holds it off."""
    thread, inode = threading.Thread(target=work), f":{path.stat().st_ino} "
    start = at(n, lambda _: thread.start())

    def is_held_off():
        return any("BREAKING" in line and inode in line for line in Path("/proc/locks").read_text().splitlines())

    def before(call):
        start(call)
        while thread.is_alive() and not is_held_off():
            thread.join(0.001)

    yield before
    thread.join()


def rewinder(folder):
    """A function that puts the folder back as it is now."""
    kept = {path: None if path.is_dir() else path.read_bytes() for path in sorted(folder.rglob("*"))}

    def rewind():
        shutil.rmtree(folder)
        folder.mkdir()
        for path, content in kept.items():
            path.mkdir() if content is None else path.write_bytes(content)

    return rewind
