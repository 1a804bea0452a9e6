"""Puts the drafts in the place of the files: all of them, or none, even if kevui is killed in between.

Each new file is written and synced beside its place, and then the plan is. Once one file has been replaced, whoever
finds the plan carries it out.
"""

import contextlib
import gzip
import json
import shutil
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import IO, NamedTuple

from kevui.decision import new_id
from kevui.errors import KevuiError
from kevui.storage import durable
from kevui.storage.durable import Stamp
from kevui.storage.edits import applying, drafts, kept
from kevui.storage.edits.drafts import Drafted
from kevui.storage.edits.stage import Opened
from kevui.storage.files import manifest
from kevui.storage.files.snapshot import FileChanged
from kevui.storage.journal.entry import Entry
from kevui.storage.write import swapping

VERSION = 1

_Version = tuple[int, int]
"""A file's size and time, which outlast a rename."""


class Swap(NamedTuple):
    path: Path
    old: _Version | None
    """None if there is no such file yet."""
    draft: Path | None
    """None if the file is to go."""
    new: _Version | None

    @property
    def is_waiting(self) -> bool:
        return _version(self.draft) == self.new if self.draft else _version(self.path) == self.old


class Plan(NamedTuple):
    swaps: Sequence[Swap]
    receipts: Sequence[Entry]

    def write(self, path: Path, home: Path) -> None:
        swaps = [[_short(its.path, home), its.old, its.draft and its.draft.name, its.new] for its in self.swaps]
        with durable.replacing(path) as file:
            file.write(json.dumps([VERSION, swaps, [entry.to_json() for entry in self.receipts]]).encode())

    @classmethod
    def read(cls, path: Path, home: Path) -> "Plan | None":
        try:
            version, listed, receipts = json.loads(path.read_bytes())
        except FileNotFoundError:
            return None
        if version > VERSION:
            raise KevuiError(f"A newer kevui has left a save unfinished in {home}. Upgrade kevui.")
        swaps = [
            Swap(
                home / name, old and tuple(old), draft and (home / name).resolve().with_name(draft), new and tuple(new)
            )
            for name, old, draft, new in listed
        ]
        return cls(swaps, list(map(Entry.from_json, receipts)))

    @property
    def has_begun(self) -> bool:
        return not (self.swaps and self.swaps[0].is_waiting)

    def abandon(self, path: Path, home: Path) -> None:
        """The plan goes first, as a missing draft would count as published."""
        durable.discard(path)
        durable.sync_folder(path.parent)
        for leftover in (*(its.draft for its in self.swaps if its.draft), *_old_texts(home, self.receipts)):
            durable.discard(leftover)


def plan(drafted: Drafted, settings: Path | None, receipts: Sequence[Entry], home: Path) -> Plan:
    """Writes the new files beside the old, and what an undo will need. `receipts` has one for each step."""
    made = Plan([], receipts)
    try:
        for swap in _swaps(drafted, settings):
            made = Plan([*made.swaps, swap], receipts)
        for done, receipt in zip(drafted.done, receipts, strict=False):
            if not done.step.takes_out:
                _keep(done.folder / applying.KEPT, home, receipt.id, has_states=done.outcome.has_states)
    except BaseException:
        for leftover in (*(its.draft for its in made.swaps if its.draft), *_old_texts(home, receipts)):
            durable.discard(leftover)
        raise
    return Plan(sorted(made.swaps, key=lambda its: (its.draft is None, its.old is None)), receipts)


def begin(plan: Plan, stamps: Mapping[Path, Stamp | None]) -> None:
    """The first swap. Until it is made, any outside change stops the save."""
    for swap in plan.swaps:
        if _version(swap.path) != swap.old or drafts.stamp_of(swap.path) != stamps.get(
            swap.path, drafts.stamp_of(swap.path)
        ):
            raise FileChanged(swap.path)
    for first in plan.swaps[:1]:
        if first.draft and first.old:
            swapping.publish(first.draft, first.path, stamps.get(first.path) or Stamp.of(first.path))


def finish(plan: Plan) -> list[Path]:
    """A file that was changed outside meanwhile is set aside. Returns those."""
    aside = []
    for swap in plan.swaps:
        target = swap.path.resolve()
        if swap.is_waiting and swap.draft:
            if _version(target) not in (swap.old, None):
                aside.append(target.rename(target.with_name(f"{target.name}.{new_id()[:8]}.outside")))
            durable.patiently(partial(swap.draft.replace, target))
        elif swap.is_waiting:
            target.unlink()
        durable.sync_folder(target.parent)
        if swap.draft:
            durable.discard(swap.draft)  # After an exchange, it is the old file.
            manifest.update(swap.path)
    return aside


def _swaps(drafted: Drafted, settings: Path | None) -> Iterator[Swap]:
    stage, files = drafted.stage, Opened(drafted.stage)
    drafts.check(stage, list(stage.drafts))
    for name, draft in stage.drafts.items():
        path = stage.path_of(name)
        if draft:
            yield _swap(path, partial(files[name].snapshot().write, {}), draft.like)
        elif path.exists():
            yield _swap(path, None, None)
    if settings and (content := stage.settings) != drafted.start.settings:
        if (settings.read_bytes() if settings.exists() else None) != drafted.start.settings:
            raise FileChanged(settings)
        yield _swap(settings, None if content is None else lambda file: file.write(content), settings)


def _swap(path: Path, write: Callable[[IO[bytes]], object] | None, like: Path | None) -> Swap:
    old = _version(path)
    if old:
        swapping.await_writers(path)
    if write is None:
        return Swap(path, old, None, None)
    durable.remove_drafts(path.resolve())
    draft = durable.draft_name(path.resolve())
    try:
        with durable.create_like(draft, like or path) as file:
            write(file)
            durable.sync(file)
        durable.sync_folder(draft.parent)
        Stamp.settled(draft)
    except BaseException:
        durable.discard(draft)
        raise
    return Swap(path, old, draft, _version(draft))


def _keep(record: Path, home: Path, save: str, *, has_states: bool) -> None:
    try:
        gzip.decompress(record.read_bytes())
    except (OSError, EOFError, zlib.error):
        shutil.rmtree(record.parent, ignore_errors=True)  # So that it is made again.
        raise FileChanged(record) from None
    target = kept.place_for(home, save, has_states=has_states)
    if has_states and not (ignore := target.with_name(".gitignore")).exists():
        with durable.replacing(ignore) as file:
            file.write(b"*\n")
    with record.open("rb") as content, durable.replacing(target) as file:
        shutil.copyfileobj(content, file)
    durable.sync_folder(target.parent.parent)


def _old_texts(home: Path, receipts: Sequence[Entry]) -> Iterator[Path]:
    return (kept.place_for(home, entry.id, has_states=its) for entry in receipts for its in (True, False))


def _version(path: Path) -> _Version | None:
    with contextlib.suppress(FileNotFoundError):
        return (stamp := Stamp.of(path)).size, stamp.modified
    return None


def _short(path: Path, home: Path) -> str:
    return str(path.relative_to(home) if path.is_relative_to(home) else path)
