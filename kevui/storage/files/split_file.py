"""One file of cases, and its index. An outside edit is noticed at the next read."""

import contextlib
import os
import shutil
import threading
import time
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import NamedTuple, TypeVar

from kevui.decision import digest, new_id
from kevui.errors import Finding, KevuiError, first_line
from kevui.formats.base import Format
from kevui.formats.values import MAX_ROW_BYTES
from kevui.process.progress import Progress, ignore
from kevui.process.tasks import Call, Scheduler
from kevui.process.worker import WorkerDied
from kevui.storage import durable
from kevui.storage.durable import Stamp
from kevui.storage.files import indexing
from kevui.storage.files.index import Index
from kevui.storage.files.names import split_name
from kevui.storage.files.packing import Packing
from kevui.storage.files.records import Span
from kevui.storage.files.snapshot import NO_FILE, Draft, Snapshot, is_true_copy
from kevui.storage.files.table_scan import Columns
from kevui.storage.folders import cache_folder

T = TypeVar("T")

LARGE = 2 * 2**20
"""A file of fewer bytes is indexed before a worker could start."""
_MOMENT = 0.15
"""Seconds that `early` gives a cached index to load."""
_UNUSED = 30 * 24 * 3600
"""After this many seconds without use, a file's cache is deleted."""
_STOPPED = "Reading the file was stopped, perhaps for lack of memory. Free some and try again."


class AsTable(NamedTuple):
    """How a file is read if it is a table."""

    columns: Columns
    format: Callable[[str | None], Format]


class SplitFile:
    def __init__(
        self, path: Path, format: str | None = None, table: AsTable | None = None, draft: Draft | None = None
    ) -> None:
        """With a `draft`, that is read in place of the file."""
        self._table, self.draft, self._content = table, draft, draft.content if draft else path
        self.origin: Path | None = None
        """See `Snapshot.origin`."""
        self.path, self.name, self.split, self._format = path, path.name, split_name(path.name), format
        self._indexing: Call[bytes] | None = None
        self._assumed: str | None = None
        self._snapshot: Snapshot | None = None
        self._start: Snapshot | None = None
        self._background: threading.Thread | None = None
        self._loading, self._starting = threading.Lock(), threading.Lock()

    def at(self, path: Path) -> "SplitFile":
        """Another version of this file, read in the same way."""
        return SplitFile(path, None if self._table else self.snapshot().index.format, self._table)

    @property
    def progress(self) -> tuple[int, int] | None:
        """While it is being indexed: the bytes done, and in all."""
        task = self._indexing
        return task.progress if task and task.progress[1] else None

    def assume(self, format: str | None) -> None:
        """Name the format to take if the rows do not show theirs."""
        if self._format is None and format != self._assumed:
            self._assumed, self._snapshot, self._start = format, None, None

    def snapshot(self) -> Snapshot:
        """The file as it is now. A deleted file has no cases, so that its corrections show as conflicts."""
        try:
            if current := self._current(Stamp.of(self._content)):
                return current
            with self._loading:
                current = self._current(Stamp.of(self._content)) or self._load(Stamp.settled(self._content))
                self._snapshot = current
                self._start = None
                return current
        except FileNotFoundError:
            gone = Finding("missing-file", "error", "The file is gone. Put it back; its corrections are kept.")
            return Snapshot(self.path, self.path, Packing(), Index("laya", NO_FILE, skipped=[gone]))
        except OSError as error:
            raise KevuiError(f"Cannot read {self.path}: {first_line(error)}.") from None

    def early(self) -> Snapshot:
        """Like `snapshot`, but never slow: of a large file, only the start, until the rest has been indexed."""
        with contextlib.suppress(OSError, KevuiError):  # `snapshot` explains these.
            stamp = Stamp.of(self._content)
            if stamp.size >= LARGE and not self._current(stamp):
                with self._starting:
                    if start := self._start_of(stamp):
                        return start
        return self.snapshot()

    def adopt(self, old: Snapshot, rows: Mapping[Span, bytes], stamp: Stamp) -> None:
        """Take note of kevui's own save, which spares reading the whole file again."""
        if old.packing.is_plain:
            index = old.index.shifted({span.offset: len(data) - span.length for span, data in rows.items()}, stamp)
            self._snapshot = replace(old, index=index)
            index.store(self._cache() / "index")

    def adopt_draft(self, draft: Snapshot, stamp: Stamp) -> None:
        """The same, once a draft has taken the file's place."""
        with contextlib.suppress(OSError):
            if draft.cache and Packing.of(self.path).is_plain:
                fresh = _fresh_search_file(self._cache())
                if name := draft.index.search_file:
                    shutil.move(draft.cache / name, fresh)
                replace(draft.index, stamp=stamp, search_file=name and fresh.name).store(self._cache() / "index")

    def _cache(self) -> Path:
        folder = self.draft.content.parent if self.draft else cache_folder()
        return (
            folder / "index" / digest(str(self.path.resolve()), self.split, self._format, self._assumed, self._columns)
        )

    @property
    def _columns(self) -> Columns | None:
        return self._table.columns if self._table else None

    def _snapshot_of(self, plain: Path, packing: Packing, index: Index, cache: Path | None = None) -> Snapshot:
        table = self._table.format if self._table else None
        return Snapshot(self.path, plain, packing, index, cache, table, self.origin, self.draft)

    def _current(self, stamp: Stamp) -> Snapshot | None:
        its = self._snapshot
        return its if its and its.index.stamp == stamp and its.is_readable else None

    def _start_of(self, stamp: Stamp) -> Snapshot | None:
        has_start = self._start is not None and self._start.index.stamp == stamp
        if not (self._background and self._background.is_alive()):
            if has_start:  # The indexing has failed.
                return None
            self._background = threading.Thread(target=self._index_in_background, daemon=True, name="indexing")
            self._background.start()
            self._background.join(_MOMENT if (self._cache() / "index").exists() else 0)
        if not has_start and not self._current(stamp):
            packing, content = Packing.of(self._content), b""
            for chunk in islice(packing.unpack(self._content), MAX_ROW_BYTES // 2**20 + 1):
                if (content := content + chunk).count(b"\n") > 300:
                    break
            plain = self._content if packing.is_plain else self._cache() / "start"
            if not packing.is_plain:
                with durable.replacing(plain) as file:
                    file.write(content)
            self._start = self._snapshot_of(plain, packing, indexing.build_start(self._input(plain, stamp), content))
        return self._current(stamp) or (self._start if self._start and self._start.index.ids else None)

    def _index_in_background(self) -> None:
        with contextlib.suppress(KevuiError):
            self.snapshot().index.tallies  # noqa: B018  Worked out here, and not in a request.

    def _input(self, plain: Path, stamp: Stamp) -> indexing.Input:
        return indexing.Input(plain, self.path, stamp, self._format, self._assumed, self._columns)

    def _load(self, stamp: Stamp) -> Snapshot:
        packing, cache = Packing.of(self._content), self._cache()
        plain = self._content if packing.is_plain else self._unpacked(packing, stamp)
        index = Index.load(cache / "index", stamp)
        if index is None:
            build = partial(indexing.build, self._input(plain, stamp))
            if plain.stat().st_size < LARGE:
                index = Index.unpacked(build(None, ignore))
            else:
                index = Index.unpacked(self._in_worker(partial(build, _fresh_search_file(cache))))
            assert index is not None
            index.quirks += () if index.dialect or self._table else _packing_quirks(self.path, packing, index)
            index.store(cache / "index")
        with contextlib.suppress(OSError):
            (cache / "used").write_bytes(bytes(self.path.parent))
        return self._snapshot_of(plain, packing, index, cache)

    def _in_worker(self, build: Callable[[Progress], bytes]) -> bytes:
        self._indexing = Call(build)
        try:
            return in_worker(self._indexing)
        finally:
            self._indexing = None

    def _unpacked(self, packing: Packing, stamp: Stamp) -> Path:
        """A save reads this copy, so it is checked first. A good one is not rewritten, as others may have it open."""
        plain = self._cache() / f"{digest(*stamp)}.plain"
        for stale in plain.parent.glob("*.plain"):
            if stale != plain:
                durable.discard(stale)
        with contextlib.suppress(OSError), plain.open("rb") as copy:
            if is_true_copy(copy, self.path, packing):
                return plain
        with durable.replacing(plain) as file:
            file.writelines(packing.unpack(self._content))
        return plain


def in_worker(call: Call[T]) -> T:
    """For work on a large file."""
    scheduler = Scheduler(niceness=10).start()
    try:
        return scheduler.wait(call)
    except WorkerDied:
        raise KevuiError(_STOPPED) from None
    except KevuiError as error:
        raise error.__cause__ or error from None  # The caller explains an OSError as it does for a small file.
    finally:
        scheduler.stop()


def caches_of(folders: Collection[Path]) -> Iterator[Path]:
    """Those of the files in and under these folders, and any that does not say whose it is."""
    for cache in cache_folder().glob("index/*/"):
        owner = b""
        with contextlib.suppress(OSError):
            owner = (cache / "used").read_bytes()
        if not owner or any(map(Path(os.fsdecode(owner)).is_relative_to, folders)):
            yield cache


def _fresh_search_file(cache: Path) -> Path:
    """A search file is as large as its data, so make room: delete older ones, and the caches that nobody uses."""
    with contextlib.suppress(OSError):
        cache.mkdir(parents=True, exist_ok=True)
        for stale in cache.glob("*.search"):
            durable.discard(stale)
        for used in cache.parent.glob("*/used"):
            if used.parent != cache and time.time() - used.stat().st_mtime > _UNUSED:
                shutil.rmtree(used.parent)
    return cache / f"{new_id()}.search"


def _packing_quirks(path: Path, packing: Packing, index: Index) -> Iterator[Finding]:
    if trainer := index.trainer:
        if packing.encoding != "utf-8":
            message = f"{trainer.name} cannot read {packing.encoding.upper()}. Save the file as UTF-8."
            yield Finding("encoding", "error", message, line=1)
        if packing.gzip and not trainer.gzip:
            yield Finding("gzip", "error", f"{trainer.name} cannot read gzip. Unpack the file for it.", line=1)
        elif trainer.gzip and packing.gzip != (path.suffix == ".gz"):
            message = f"{trainer.name} takes a file for gzip if, and only if, its name ends in `.gz`. Rename it."
            yield Finding("gzip", "error", message, line=1)
