"""Files that other programs have open, and edits that come too close together for a stamp to tell."""

import contextlib
import errno
import fcntl
import gzip
import os
import subprocess
import sys
import threading
import time

import pytest

import kevui
from kevui import KevuiError
from kevui.storage import durable
from kevui.storage.write import open_writers, swapping
from tests.support import faults
from tests.support.rows import compact, edit, gold_on_file, read, split_row

HOLDER = """
import sys
with open(sys.argv[1], sys.argv[2]) as file:
    print(flush=True)
    if text := sys.stdin.read():
        file.write(text)
"""
LATE = compact(split_row("late")) + "\n"


@pytest.fixture
def data(train):
    data = kevui.open(train)
    data.label("a", "team", "other")
    return data


@pytest.fixture
def hurried(monkeypatch):
    monkeypatch.setattr(durable, "PATIENCE", 0.02)


@pytest.fixture
def windows(monkeypatch):
    faults.as_on_windows(monkeypatch)


@contextlib.contextmanager
def held(path, mode):
    """By another process. Gives a function that has it write some text and close the file."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-S", "-c", HOLDER, path, mode], encoding="utf-8", **pipes) as holder:
        holder.stdout.readline()
        yield holder.communicate


def at_first_wait(monkeypatch, work):
    """The wait of a save for a file, and not that for the clock's next tick."""
    real, todo = time.sleep, [work]

    def sleep(seconds):
        if todo and sys._getframe(1).f_code.co_name in ("await_writers", "patiently"):
            todo.pop()()
        real(seconds)

    monkeypatch.setattr(time, "sleep", sleep)


def ids(path):
    return [row["case_id"] for row in read(path)]


def names(folder):
    return sorted(path.name for path in folder.iterdir() if path.is_file())


@pytest.mark.parametrize("system", ["a lease", "another user's file", "NFS", "Windows"])
def test_a_save_waits_for_a_writer_or_refuses_and_neither_loses_anything(data, train, monkeypatch, system):
    def refuse(file, command, *more, real=fcntl.fcntl):
        if command == fcntl.F_SETLEASE:
            raise OSError(errno.EAGAIN if system == "NFS" else errno.EACCES, "No lease")
        return real(file, command, *more)

    if system == "Windows":
        faults.as_on_windows(monkeypatch)
    elif system != "a lease":
        monkeypatch.setattr(fcntl, "fcntl", refuse)
        monkeypatch.setattr(
            open_writers, "_REMOTE", {open_writers._file_system(train.stat())} if system == "NFS" else set()
        )
    original = train.read_bytes()
    with held(train, "a") as finish:
        with monkeypatch.context() as patch:
            patch.setattr(durable, "PATIENCE", 0.02)
            assert [finding.code for finding in data.save().conflicts] == ["in-use"]
        assert train.read_bytes() == original and names(train.parent) == [train.name]
        at_first_wait(monkeypatch, lambda: finish(LATE))
        assert [written.case for written in data.save().written] == ["a"]
    assert ids(train) == [*"abc", "late"] and gold_on_file(train, "a", "team")["other"] == 1


def test_a_reader_does_not_hold_up_a_save(data, train, hurried):
    with held(train, "r"):
        assert len(data.save().written) == 1


def test_a_writer_that_opens_the_file_while_the_draft_is_written_is_waited_for(data, train, monkeypatch):
    with contextlib.ExitStack() as stack:
        real = swapping.publish

        def publish(*arguments):
            monkeypatch.setattr(swapping, "publish", real)
            finish = stack.enter_context(held(train, "a"))
            at_first_wait(monkeypatch, lambda: finish(LATE))
            return real(*arguments)

        monkeypatch.setattr(swapping, "publish", publish)
        data.save()
    assert ids(train) == [*"abc", "late"] and gold_on_file(train, "a", "team")["other"] == 1


def test_edits_on_both_sides_of_the_rename_are_both_kept(data, train, monkeypatch):
    real, texts = durable.exchange, [b"before\n", b"after\n"]

    def exchange(*paths):
        train.with_suffix(".new").write_bytes(texts.pop(0))
        train.with_suffix(".new").replace(train)
        return real(*paths)

    monkeypatch.setattr(durable, "exchange", exchange)
    with pytest.raises(KevuiError, match="The other version is") as refusal:
        data.save()
    (aside,) = train.parent.glob("*.outside")
    assert (train.read_bytes(), aside.read_bytes()) == (b"before\n", b"after\n") and aside.name in str(refusal.value)


def test_on_windows_a_save_waits_for_a_reader(data, train, windows, monkeypatch):
    with held(train, "r") as finish:
        at_first_wait(monkeypatch, finish)
        assert len(data.save().written) == 1
    assert gold_on_file(train, "a", "team")["other"] == 1


def test_on_windows_a_draft_that_a_scanner_holds_is_cleared_by_the_next_save(data, train, windows, monkeypatch):
    with contextlib.ExitStack() as scanner, monkeypatch.context() as patch:
        real = swapping.publish
        patch.setattr(durable, "PATIENCE", 0.02)
        patch.setattr(swapping, "publish", lambda *its: scanner.enter_context(its[0].open()) and real(*its))
        assert [finding.code for finding in data.save().conflicts] == ["in-use"]
    assert len(data.save().written) == 1 and names(train.parent) == [train.name]


def test_on_windows_an_unpacked_copy_is_shared_outdated_and_mended_while_it_is_open(train, tmp_path, windows, hurried):
    train.write_bytes(gzip.compress(train.read_bytes()))
    data = kevui.open(train)
    data.label("a", "team", "other")
    (plain,) = (tmp_path / "cache").glob("index/*/*.plain")
    with held(plain, "r"):  # As by the process that audits.
        assert len(kevui.open(train).save().written) == 1
        states = [case.state for case in data.cases()]
    (newer,) = set((tmp_path / "cache").glob("index/*/*.plain")) - {plain}
    edit(newer, "Parcel b", "Parcel #")
    assert [case.state for case in data.cases()] == states


@pytest.mark.parametrize("before", ["a read", "a save"])
def test_an_edit_that_keeps_the_size_is_seen_however_soon_it_comes(train, monkeypatch, before):
    """A file system that keeps whole seconds, and a clock that moves only while kevui waits."""
    now, times, thread = [10**18], {}, threading.get_ident()

    def stamp(file, real=durable.Stamp.of):
        its = real(file)
        content = (os.pread(file, its.size, 0) if isinstance(file, int) else file.read_bytes()) if its.size else b""
        when = times.setdefault((its.inode, content), now[0] - now[0] % 10**9)
        return its._replace(modified=when, changed=when)

    def sleep(seconds, real=time.sleep):
        now[0] += round(seconds * 10**9) if threading.get_ident() == thread else real(seconds) or 0

    monkeypatch.setattr(durable.Stamp, "of", stamp)
    monkeypatch.setattr(durable, "_file_clock", lambda: now[0], raising=False)
    monkeypatch.setattr(time, "sleep", sleep)
    data = kevui.open(train)
    data.label("a", "team", "other")
    if before == "a save":
        data.save()
    train.write_bytes(train.read_bytes().replace(b'"case_id":"c"', b'"case_id":"z"'))
    assert [case.id for case in data.cases()] == ["a", "b", "z"]
