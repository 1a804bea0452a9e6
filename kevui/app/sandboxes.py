"""Demo mode: each visitor's corrections and uploads are in a temporary folder that nobody else sees."""

import shutil
import tempfile
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from kevui.app import following
from kevui.app.tables import opening
from kevui.decision import digest
from kevui.errors import KevuiError
from kevui.storage import sources
from kevui.storage.edits import drafts
from kevui.storage.journal import edits
from kevui.workspace.changes import saving
from kevui.workspace.dataset import Dataset
from kevui.workspace.edits.editing import Preview

UPLOAD_BYTES = 5 * 10**6
_BYTES = 20 * 10**6
_MOST_SANDBOXES = 200
_IDLE_SECONDS = 2 * 3600


@dataclass
class _Sandbox:
    folder: Path
    used_at: float = 0
    datasets: dict[str, Dataset] = field(default_factory=dict)

    def check_room(self, wanted: int) -> None:
        """Each pending edit has a draft of its files in the cache. Those of undone edits go when room is short."""
        if wanted + self._size() <= _BYTES:
            return
        used = {done.folder for its in self.datasets.values() for done in its.edited.drafted.done}
        for draft in {draft for home in self._drafts() for draft in home.glob("*/")} - used:
            shutil.rmtree(draft, ignore_errors=True)
        if wanted + self._size() > _BYTES:
            remedy = "Download your work, and run kevui yourself for more."
            raise KevuiError(f"Your sandbox is full at {_BYTES // 10**6} MB. {remedy}")

    def remove(self) -> None:
        for folder in (self.folder, *self._drafts()):
            shutil.rmtree(folder, ignore_errors=True)

    def _drafts(self) -> list[Path]:
        return [drafts.folder_for(its.source.folder) for its in self.datasets.values()]

    def _size(self) -> int:
        files = (file for folder in (self.folder, *self._drafts()) for file in folder.rglob("*"))
        return sum(file.stat().st_size for file in files if file.is_file())


class Sandboxes:
    """Until visitors write something they read the shared dataset, and cost nothing."""

    def __init__(self, handle: str, original: Dataset) -> None:
        self._handle = handle
        self._home = tempfile.TemporaryDirectory(prefix="kevui-sandboxes-", ignore_cleanup_errors=True)
        self.shared = _without_journal(original, Path(self._home.name, "shared"))
        self._sandboxes: dict[str, _Sandbox] = {}
        self._lock = threading.Lock()

    def has(self, visitor: str) -> bool:
        return visitor in self._sandboxes

    def name_of(self, visitor: str) -> str:
        """Empty while they have no sandbox. It changes when theirs expires and they get a new one."""
        sandbox = self._sandboxes.get(visitor)
        return sandbox.folder.name if sandbox else ""

    def dataset(self, visitor: str, handle: str, *, writing: int | None = None) -> Dataset:
        """`writing` is roughly how many bytes the request will add, and None if it only reads."""
        with self._lock:
            sandbox = self._sandboxes.get(visitor) if writing is None else self._own(visitor, writing)
            if sandbox:
                sandbox.used_at = time.monotonic()
                if handle == self._handle and handle not in sandbox.datasets and writing is not None:
                    sandbox.datasets[handle] = self._over_shared(sandbox.folder / "shared")
            if sandbox and handle in sandbox.datasets:
                return sandbox.datasets[handle]
        if handle != self._handle:
            raise KevuiError("That upload is no longer here: a sandbox is temporary. Upload it again.")
        return self.shared

    def upload(self, visitor: str, files: Sequence[Path]) -> str:
        with self._lock:
            sandbox = self._own(visitor, sum(file.stat().st_size for file in files))
        handle = digest([[file.name, digest(file.read_bytes().hex())] for file in files])
        folder = sandbox.folder / handle / "upload"
        if handle not in sandbox.datasets:
            try:
                dataset = opening.opened(opening.located(lambda: sources.in_sandbox(files, folder, _BYTES)))
                sandbox.check_room(0)
                dataset.files.snapshots()
            except BaseException:
                shutil.rmtree(folder.parent, ignore_errors=True)
                raise
            sandbox.datasets[handle] = dataset
        return handle

    def replace(self, visitor: str, handle: str, dataset: Dataset) -> None:
        with self._lock:
            self._own(visitor, 0).datasets[handle] = dataset

    def check_room(self, visitor: str, wanted: int) -> None:
        with self._lock:
            self._own(visitor, wanted)

    def check_edit(self, visitor: str, dataset: Dataset, preview: Preview) -> None:
        edit = preview.edit
        if following.splits_out_of_view(dataset, edit):
            raise KevuiError("This demo has one file, and cannot make another. Run kevui yourself to add a split.")
        copies = sum(its.index.stamp.size for its in dataset.files.snapshots() if its.path.name in edit.files)
        is_in_each_row = isinstance(edit, edits.OfQuestion | edits.AddQuestions) and not dataset.table
        in_rows = preview.cases * len(repr(edit.but(rows=None, files=()))) if is_in_each_row else len(repr(edit))
        self.check_room(visitor, copies + in_rows + len(repr(edit)))

    def stop(self) -> None:
        for sandbox in list(self._sandboxes.values()):
            sandbox.remove()
        self._home.cleanup()

    def _own(self, visitor: str, wanted: int) -> _Sandbox:
        """Their sandbox, made if need be, with room for `wanted` bytes. Only an idle one is removed to make room."""
        for name in [name for name, its in self._sandboxes.items() if time.monotonic() - its.used_at > _IDLE_SECONDS]:
            self._sandboxes.pop(name).remove()
        if visitor not in self._sandboxes:
            if len(self._sandboxes) >= _MOST_SANDBOXES:
                raise KevuiError("This demo has no sandbox free. Try again later, or run kevui yourself.")
            self._sandboxes[visitor] = _Sandbox(Path(tempfile.mkdtemp(dir=self._home.name)), time.monotonic())
        self._sandboxes[visitor].check_room(wanted)
        return self._sandboxes[visitor]

    def _over_shared(self, folder: Path) -> Dataset:
        """The shared files, which a sandbox never saves into, under a journal of its own."""
        folder.mkdir()
        dataset = Dataset(replace(self.shared.source, folder=folder), self.shared.format, is_early=True)
        dataset.files.update(self.shared.files)
        return dataset


def _without_journal(original: Dataset, folder: Path) -> Dataset:
    """The cases as a save would leave them. Who corrected them, and what they noted, is not for visitors."""
    folder.mkdir()
    source, stage = original.source, original.edited.drafted.stage
    changed = {*(address.file for address in original.named()), *stage.drafts} & original.files.keys()
    if changed and (table := original.table):  # Its splits are read together, from one folder.
        changed = set(original.files)
        for name in filter(stage.exists, set(table.files) - changed):
            shutil.copyfile(draft.content if (draft := stage.drafts.get(name)) else stage.path_of(name), folder / name)
    for name in changed:
        with (folder / name).open("wb") as file:
            saving.export(original, name, file)
    files = tuple(folder / name if name in changed else stage.path_of(name) for name in original.files)
    return Dataset(replace(source, folder=folder, files=files, table=original.table), original.format, is_early=True)
