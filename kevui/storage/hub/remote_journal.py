"""A journal kept in a Hub dataset.

Each run writes only files that it named itself, at random. So it cannot overwrite an earlier run's entries, whatever
its host is called and whether or not it could read them, nor those of a run that overlaps with it.
"""

import json
import re
import tempfile
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import NamedTuple, TypeVar

from kevui.decision import new_id
from kevui.errors import KevuiError
from kevui.storage.hub.remote import HubFailure, HubRevision, Remote, hashes
from kevui.storage.journal.entry import Entry
from kevui.storage.journal.log import Journal

T = TypeVar("T")

FOLDER = ".kevui/journal"
DEPLOYED = ".kevui/deployed.json"
"""Beside a Space's splits: the ids of the entries that their journal had when they were deployed."""

_JOURNAL_FILE = re.compile(rf"{re.escape(FOLDER)}/[^/]*\.jsonl")
_TIMEOUT = 90.0
_FULL = 2**20
"""A commit sends its whole file, so one that has grown to this many bytes is left for a new one."""


class _File(NamedTuple):
    hashes: set[str]
    ids: frozenset[str]


class HubJournal:
    def __init__(self, remote: Remote) -> None:
        self._remote = remote
        self._files: dict[str, _File] = {}
        self._growing: tuple[str, bytes] | None = None
        """The path and the content of the file that this run is adding to."""

    def lacking(self, entries: Sequence[Entry]) -> list[Entry]:
        """Those that are not known to be on the Hub."""
        there = set[str]().union(*(file.ids for file in self._files.values()))
        return [entry for entry in entries if entry.id not in there]

    def head(self) -> HubRevision:
        """The Hub's newest revision. A file that has changed there is forgotten, and so is read or sent again."""
        head = self._remote.head() or self._in_time(self._remote.create)
        self._files = {path: file for path, file in self._files.items() if head.files.get(path) in file.hashes}
        return head

    def read(self, head: HubRevision, keep: Callable[[list[Entry]], None]) -> None:
        """Hand `keep` the entries of all the files that are new or changed. If it raises, they come again."""
        files, entries = {}, []
        for path in filter(_JOURNAL_FILE.fullmatch, head.files.keys() - self._files.keys()):
            with tempfile.TemporaryDirectory(prefix="kevui-journal-") as folder:
                self._in_time(partial(self._remote.download, head, path, Path(folder)))
                its, _ = Journal(Path(folder)).read()
            files[path] = _File({head.files[path]}, frozenset(entry.id for entry in its))
            entries += its
        keep(entries)
        self._files |= files

    def write(self, entries: Sequence[Entry]) -> None:
        """One commit, so that the Hub never has half of an action."""
        # A commit that seems to fail may yet land, after its successor. So its file is never written again.
        growing, self._growing = self._growing, None
        if growing is None or growing[0] not in self._files or len(growing[1]) >= _FULL:
            growing = f"{FOLDER}/{datetime.now(UTC):%Y%m%d-%H%M%S}-{new_id()}.jsonl", b""
        path, content = growing[0], growing[1] + b"".join(map(Entry.line, entries))
        title = f"Add {len(entries):,} journal entr{'y' if len(entries) == 1 else 'ies'}"
        self._in_time(partial(self._remote.commit, {path: content}, title))
        before = self._files[path].ids if path in self._files else frozenset()
        self._files[path] = _File(hashes(content), before | {entry.id for entry in entries})
        self._growing = path, content

    def _in_time(self, request: Callable[[], T]) -> T:
        """The client sets no time limit on a write, and one silent connection must not end the sync for good."""
        outcome: Future[T] = Future()

        def run() -> None:
            try:
                outcome.set_result(request())
            except Exception as error:
                outcome.set_exception(error)

        threading.Thread(target=run, daemon=True).start()  # An executor's stuck thread would keep kevui from exiting.
        try:
            return outcome.result(_TIMEOUT)
        except TimeoutError:
            raise HubFailure(f"The Hub did not answer in time for {self._remote.id}. Try again later.") from None


def hand_over(remote: Remote, entries: Sequence[Entry]) -> None:
    """Send those of the entries that the Hub lacks."""
    journal = HubJournal(remote)
    journal.read(journal.head(), lambda _: None)
    if unsent := journal.lacking(entries):
        journal.write(unsent)


def listing(entries: Sequence[Entry]) -> bytes:
    """The content of `DEPLOYED`."""
    return json.dumps({"version": 1, "entries": [entry.id for entry in entries]}).encode() + b"\n"


def deployed_with(folder: Path) -> set[str]:
    try:
        return set(json.loads((folder / DEPLOYED).read_bytes())["entries"])
    except FileNotFoundError:
        return set()
    except (ValueError, KeyError, TypeError):
        raise KevuiError(f"{folder / DEPLOYED} is damaged. Deploy the data again.") from None
