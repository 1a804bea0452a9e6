"""Puts a corrected split in the place of the old one, and never over another program's work."""

import contextlib
from collections.abc import Iterator, Mapping
from pathlib import Path

from kevui.storage import durable, writeback
from kevui.storage.durable import Stamp
from kevui.storage.records import Span
from kevui.storage.snapshot import FileChanged, Snapshot


@contextlib.contextmanager
def drafted(snapshot: Snapshot, rows: Mapping[Span, bytes]) -> Iterator[Path]:
    """The whole corrected file, synced and closed, beside the one that it is to replace."""
    target = snapshot.path.resolve()
    with durable.draft_of(target) as draft:
        with durable.create_like(draft, target) as file:
            writeback.write(snapshot, rows, file)
            durable.sync(file)
        yield draft


def publish(draft: Path, snapshot: Snapshot) -> Stamp | None:
    """Replace the file, unless someone else has changed it. Returns its stamp, if it is still ours."""
    target, written = snapshot.path.resolve(), Stamp.of(draft)
    if Stamp.of(target) != snapshot.index.stamp:
        raise FileChanged(snapshot.path)
    durable.publish(draft, target)
    stamp = Stamp.of(target)
    return stamp if stamp.is_renamed(written) else None
