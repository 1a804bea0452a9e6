"""Demo mode: each visitor's corrections and uploads are in a temporary folder that nobody else sees."""

import shutil
import tempfile
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from kevui.app.tables import opening
from kevui.decision import digest
from kevui.errors import KevuiError
from kevui.storage import sources
from kevui.workspace.changes import saving
from kevui.workspace.dataset import Dataset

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
        if wanted + sum(file.stat().st_size for file in self.folder.rglob("*") if file.is_file()) > _BYTES:
            remedy = "Download your work, and run kevui yourself for more."
            raise KevuiError(f"Your sandbox is full at {_BYTES // 10**6} MB. {remedy}")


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

    def stop(self) -> None:
        self._home.cleanup()

    def _own(self, visitor: str, wanted: int) -> _Sandbox:
        """Their sandbox, made if need be, with room for `wanted` bytes. Only an idle one is removed to make room."""
        for name in [name for name, its in self._sandboxes.items() if time.monotonic() - its.used_at > _IDLE_SECONDS]:
            shutil.rmtree(self._sandboxes.pop(name).folder, ignore_errors=True)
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
    corrected = {address.file for address in original.named()} & original.files.keys()
    if corrected and (table := original.source.table):  # Its splits are read together, from one folder.
        corrected = set(original.files)
        for name in set(table.files) - corrected:
            shutil.copyfile(original.source.files[0].with_name(name), folder / name)
    for name in corrected:
        with (folder / name).open("wb") as file:
            saving.export(original, name, file)
    files = tuple(folder / path.name if path.name in corrected else path for path in original.source.files)
    return Dataset(replace(original.source, folder=folder, files=files, is_whole=False), original.format, is_early=True)
