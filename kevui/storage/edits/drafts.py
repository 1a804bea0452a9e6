"""The files as a save would leave them. Each step's drafts are made once, and cached by what they are made from."""

import contextlib
import json
import shutil
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import NamedTuple

import msgspec

from kevui.decision import digest
from kevui.errors import KevuiError, first_line
from kevui.process.garbage import few_collections
from kevui.process.progress import Progress, ignore
from kevui.process.tasks import Call
from kevui.storage import durable
from kevui.storage.durable import Stamp
from kevui.storage.edits import applying, kept, taking_out
from kevui.storage.edits.history import History, Step
from kevui.storage.edits.plan import version_of
from kevui.storage.edits.stage import Opened, Stage, checksum_of
from kevui.storage.edits.step import Outcome
from kevui.storage.edits.taking_out import Since
from kevui.storage.files import index, split_file
from kevui.storage.files.snapshot import FileChanged
from kevui.storage.folders import cache_folder

VERSION = 1
_OUTCOME = "outcome.json"
_UNUSED = 24 * 3600
NO_OLD_TEXT = (
    "What it replaced is not here: that stays on the machine that saved the edit, until it is purged."
    " Undo it and save there, or take the files from before it out of git."
)


class Done(NamedTuple):
    step: Step
    outcome: Outcome
    folder: Path


@dataclass(frozen=True)
class Drafted:
    start: Stage
    stage: Stage
    done: Sequence[Done] = ()
    stuck: Sequence[tuple[Step, str]] = ()
    """The steps that cannot be taken, each with the reason."""
    stamps: dict[Path, Stamp | None] = field(default_factory=dict)
    """Of the files that the drafts were made from, and of the drafts."""

    @property
    def is_current(self) -> bool:
        return all(stamp_of(path) == stamp for path, stamp in self.stamps.items())

    def discard(self) -> None:
        for done in self.done:
            shutil.rmtree(done.folder, ignore_errors=True)


def folder_for(dataset_folder: Path) -> Path:
    return cache_folder() / "drafts" / digest(str(dataset_folder))


def stamp_of(path: Path) -> Stamp | None:
    with contextlib.suppress(FileNotFoundError):
        return Stamp.of(path)
    return None


def draft(
    start: Stage, home: Path, history: History, steps: Sequence[Step], since: Callable[[Step, list[Done]], Since]
) -> Drafted:
    """`home` is the folder that has the journal."""
    paths = [start.path_of(start.name_of(name)) for step in steps for name in step.edit.files]
    stamps = {path: Stamp.settled(path) if path.exists() else None for path in paths}
    stage, done, stuck = start, list[Done](), list[tuple[Step, str]]()
    for step in steps:
        try:
            done.append(_taken(stage, home, step, old_text_of(home, history, step), since(step, done)))
        except FileChanged:
            raise
        except KevuiError as error:
            stuck.append((step, str(error)))
            continue
        except OSError as error:
            cause = f"{folder_for(home)}: {first_line(error)}"
            raise KevuiError(f"Cannot apply the pending edits in {cause}. Free some space, and try again.") from None
        stage = done[-1].outcome.after(stage, done[-1].folder, step.edit)
    stamps |= {its.content: stamp_of(its.content) for its in stage.drafts.values() if its}
    return Drafted(start, stage, done, stuck, stamps)


def old_text_of(home: Path, history: History, step: Step) -> Path | None:
    if not step.takes_out:
        return None
    saves = history.saves[step.entry.id]
    recent = saves[max((n + 1 for n, save in enumerate(saves) if not save.holds), default=0) :]
    places = (kept.place_for(home, save.id, has_states=its) for save in reversed(recent) for its in (True, False))
    if found := next((place for place in places if place.exists()), None):
        return found
    raise KevuiError(NO_OLD_TEXT)


def check(stage: Stage, names: Sequence[str]) -> None:
    """A fault of the disk can damage a draft and leave its size and times alone. A save would spread that."""
    for name in names:
        if (its := stage.drafts.get(name)) and not (its.content.exists() and checksum_of(its.content) == its.checksum):
            shutil.rmtree(its.content.parent, ignore_errors=True)
            raise FileChanged(stage.path_of(name))


def _taken(stage: Stage, home: Path, step: Step, old: Path | None, since: Since) -> Done:
    names = list(map(stage.name_of, step.edit.files))
    contents = list(map(stage.content_of, names))
    stamps = [stamp_of(path) if stage.exists(name) else None for name, path in zip(names, contents, strict=True)]
    read_as = repr([stage.table, stage.settings, stage.format, [stage.assumed.get(name) for name in names]])
    made_from = [step.entry.id, str(old), list(map(str, contents)), stamps, read_as, repr(since)]
    folder = folder_for(home) / digest(VERSION, index.VERSION, *made_from)
    if (outcome := _cached(folder)) is None:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with durable.locked(folder.with_suffix(".lock"), "applying an edit", patience=3600):
            if (outcome := _cached(folder)) is None:
                _make_room(folder)
                work = partial(_take, stage, step, folder, old, since)
                is_large = sum(stamp.size for stamp in stamps if stamp) >= split_file.LARGE
                outcome = split_file.in_worker(Call(work)) if is_large else work(ignore)
    return Done(step, outcome, folder)


def _take(stage: Stage, step: Step, folder: Path, old: Path | None, since: Since, _: Progress) -> Outcome:
    check(stage, list(map(stage.name_of, step.edit.files)))
    with few_collections():
        if old is None:
            outcome = applying.apply(stage, step.edit, folder)
        else:
            outcome = taking_out.take_out(stage, step.edit, folder, old, since)
            after = Opened(outcome.after(stage, folder, step.edit))
            for name in (name for name, its in outcome.drafts.items() if its):
                after[name].snapshot()  # So that the index is made here, and not in the app's process.
    outcome.versions = {name: version_of(folder / name) for name, its in outcome.drafts.items() if its}
    with durable.replacing(folder / _OUTCOME) as file:
        file.write(json.dumps(msgspec.to_builtins(outcome)).encode())
    return outcome


def _cached(folder: Path) -> Outcome | None:
    with contextlib.suppress(OSError, ValueError):
        outcome = msgspec.convert(json.loads((folder / _OUTCOME).read_bytes()), Outcome)
        if all(version_of(folder / name) == version for name, version in outcome.versions.items()):
            (folder / _OUTCOME).touch()
            return outcome
    return None


def _make_room(folder: Path) -> None:
    """A draft is as large as its split, so those that nobody has used for a day go."""
    for outcome in folder.parent.parent.glob(f"*/*/{_OUTCOME}"):
        with contextlib.suppress(OSError):
            if time.time() - outcome.stat().st_mtime > _UNUSED:
                shutil.rmtree(outcome.parent)
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(mode=0o700)
