"""Puts a corrected split in the place of the old one, and never over another program's work."""

import contextlib
import time
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

from kevui.decision import new_id
from kevui.errors import KevuiError
from kevui.storage import durable
from kevui.storage.durable import Stamp
from kevui.storage.files.records import Span
from kevui.storage.files.snapshot import FileChanged, Snapshot
from kevui.storage.write import open_writers

_KEPT = "The corrections are safe in the journal."


class InUse(KevuiError):
    advice = f"A program has the file open. {_KEPT} Save again once it has closed the file."

    def __init__(self, path: Path) -> None:
        super().__init__(path)

    def __str__(self) -> str:
        return f"Cannot save {self.args[0]}. {self.advice}"


@contextlib.contextmanager
def drafted(snapshot: Snapshot, rows: Mapping[Span, bytes]) -> Iterator[Path]:
    """The whole corrected file, synced and closed, beside the one that it is to replace."""
    target = snapshot.path.resolve()
    await_writers(snapshot.path)
    with durable.draft_of(target) as draft:
        with durable.create_like(draft, target) as file:
            snapshot.write(rows, file)
            durable.sync(file)
        Stamp.settled(draft)
        yield draft


def await_writers(path: Path) -> None:
    deadline = time.monotonic() + durable.PATIENCE
    while open_writers.has_writer(path.resolve()):
        if time.monotonic() > deadline:
            raise InUse(path)
        time.sleep(0.05)


def publish(draft: Path, path: Path, read: Stamp) -> Stamp | None:
    """Replace the file, unless it has changed since it was `read`. Returns its stamp, if it is still ours."""
    target, written = path.resolve(), Stamp.of(draft)

    def attempt() -> None:
        """Whoever held the file during one attempt may have changed it, so each one looks again."""
        with open_writers.held_off(target) as is_wanted:
            if Stamp.of(target) != read or is_wanted():
                raise FileChanged(path)
            if not _swap(draft, target, lambda: not is_wanted() and Stamp.of(draft).is_renamed(read), written):
                raise FileChanged(path)

    try:
        durable.patiently(attempt)
    except PermissionError as error:
        if durable.is_in_use(error):
            raise InUse(path) from None
        raise
    durable.sync_folder(target.parent)
    stamp = Stamp.of(target)
    return stamp if stamp.is_renamed(written) else None


def _swap(draft: Path, target: Path, was_untouched: Callable[[], bool], written: Stamp) -> bool:
    """No system can replace a file on condition that it is unchanged. So swap the two, check, and swap back if not."""
    if not durable.exchange(draft, target):
        draft.replace(target)
        return True
    if was_untouched():
        return True
    aside = draft.rename(target.with_name(f"{target.name}.{new_id()[:8]}.outside"))  # Drafts get deleted.
    if durable.exchange(aside, target) and Stamp.of(aside).is_renamed(written) and not open_writers.has_writer(aside):
        aside.unlink()
        return False
    raise KevuiError(
        f"Other programs changed {target} twice while it was replaced. The other version is {aside}. "
        f"{_KEPT} Merge the two, and save again."
    )
