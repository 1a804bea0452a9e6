"""Puts the drafts in the place of the files: all of them, or none, even if kevui is killed in between.

Each new file is written and synced beside its place, and then the plan is. Once one file has been replaced, whoever
finds the plan carries it out: see `unfinished.py`.
"""

import gzip
import shutil
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import IO

from kevui.errors import KevuiError
from kevui.storage import durable
from kevui.storage.durable import Stamp
from kevui.storage.edits import applying, drafts, kept, unfinished
from kevui.storage.edits.drafts import Done, Drafted
from kevui.storage.edits.plan import Plan, Swap, version_of
from kevui.storage.edits.stage import Opened
from kevui.storage.files.snapshot import FileChanged
from kevui.storage.journal.entry import Entry
from kevui.storage.journal.log import Journal
from kevui.storage.write import swapping

_Writer = Callable[[IO[bytes]], object]


def prepare(drafted: Drafted, settings: Path | None, receipts: Sequence[Entry], home: Path) -> list[Swap]:
    """Writes the new files beside the old, and what an undo will need. `receipts` has one for each step."""
    swaps: list[Swap] = []
    try:
        swaps.extend(_of_the_data(drafted, settings))
        # Those that gain rows go first. A program that comes in between then finds a case twice, and misses none.
        swaps.sort(key=lambda swap: -swap.growth)
        pairs = zip(drafted.done, receipts, strict=True)
        swaps.extend(_of_old_text(done, receipt, home) for done, receipt in pairs if not done.step.takes_out)
    except BaseException:
        unfinished.discard(swaps)
        raise
    return swaps


def publish(plan: Plan, stamps: Mapping[Path, Stamp | None], journal: Journal, home: Path) -> list[Path]:
    """`stamps` are those of the files that the drafts were made from. Returns any that had to be set aside."""
    with unfinished.lock(journal):
        try:
            plan.write(journal.edits_intent, home)
            _begin(plan, stamps)
        except BaseException as error:
            if isinstance(error, KevuiError) or not plan.has_begun:  # A refusal has left the files as they were.
                unfinished.abandon(plan, journal)
            raise
        aside = unfinished.swap_all(plan)
        unfinished.record(plan, journal)
        return aside


def clear_up(paths: Iterable[Path], journal: Journal, home: Path) -> None:
    """After a save that was killed before it had a plan. The caller holds the lock on saving."""
    for path in {journal.edits_intent, *paths}:
        durable.remove_drafts(path.resolve())
    for has_states in (True, False):
        for leftover in kept.folder_for(home, has_states=has_states).glob(".*.kevui-tmp"):
            durable.discard(leftover)


def _begin(plan: Plan, stamps: Mapping[Path, Stamp | None]) -> None:
    """Until the first file is replaced, any outside change stops the save."""
    for swap in plan.swaps:
        is_as_read = swap.path not in stamps or drafts.stamp_of(swap.path) == stamps[swap.path]
        if version_of(swap.path) != swap.old or not is_as_read:
            raise FileChanged(swap.path)
    for first in plan.swaps[:1]:
        if first.temporary and first.old:
            swapping.publish(first.temporary, first.path, stamps.get(first.path) or Stamp.of(first.path))


def _of_the_data(drafted: Drafted, settings: Path | None) -> Iterator[Swap]:
    stage, files = drafted.stage, Opened(drafted.stage)
    drafts.check(stage, list(stage.drafts))
    for name, draft in stage.drafts.items():
        path = stage.path_of(name)
        if draft:
            yield _swap(path, partial(files[name].snapshot().write, {}), draft.like)
        elif path.exists():
            yield _swap(path, None)
    if settings and (content := stage.settings) != drafted.start.settings:
        if (settings.read_bytes() if settings.exists() else None) != drafted.start.settings:
            raise FileChanged(settings)
        yield _swap(settings, None if content is None else lambda file: file.write(content))


def _of_old_text(done: Done, receipt: Entry, home: Path) -> Swap:
    try:
        gzip.decompress(content := (done.folder / applying.KEPT).read_bytes())
    except (OSError, EOFError, zlib.error):
        shutil.rmtree(done.folder, ignore_errors=True)  # So that it is made again.
        raise FileChanged(done.folder / applying.KEPT) from None
    target = kept.place_for(home, receipt.id, has_states=done.outcome.has_states)
    target.parent.mkdir(exist_ok=True)
    durable.sync_folder(target.parent.parent)
    if done.outcome.has_states and not (ignore := target.with_name(".gitignore")).exists():
        with durable.replacing(ignore) as file:
            file.write(b"*\n")
    return _swap(target, lambda file: file.write(content))


def _swap(path: Path, write: _Writer | None, like: Path | None = None) -> Swap:
    """With nothing to `write`, the file is to go. A new one gets the mode of the one that it is `like`."""
    if old := version_of(path):
        swapping.await_writers(path)
    if write is None:
        return Swap(path, old, None, None)
    temporary = durable.draft_name(path.resolve())
    try:
        with durable.create_like(temporary, like or path) as file:
            write(file)
            durable.sync(file)
        durable.sync_folder(temporary.parent)
        Stamp.settled(temporary)
        return Swap(path, old, temporary, version_of(temporary))
    except BaseException:
        durable.discard(temporary)
        raise
