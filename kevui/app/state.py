"""What a running app has open: datasets, two models, learners and tokenizers."""

import contextlib
import json
import os
import re
import threading
from collections.abc import Hashable, Sequence
from pathlib import Path
from typing import Self
from weakref import WeakKeyDictionary, proxy

from kevui import formats, layouts
from kevui.app import following
from kevui.app.filling import Fills
from kevui.app.hub_sync import HubSync
from kevui.app.jobs import Jobs
from kevui.app.journal_status import JournalStatus
from kevui.app.learning.guide import Guides
from kevui.app.learning.learners import Learners
from kevui.app.listing import Listings
from kevui.app.live_audits import LiveAudits
from kevui.app.models.live_model import LiveModel
from kevui.app.models.probes import Probes
from kevui.app.pool import Pool
from kevui.app.presence import Presence
from kevui.app.sandboxes import Sandboxes
from kevui.app.tables import opening, stranding
from kevui.app.tokenizer_worker import TokenizerWorker
from kevui.decision import digest
from kevui.errors import KevuiError
from kevui.layouts.base import Settings
from kevui.models import NONE, check_name, python_function, recorded, trained
from kevui.models.base import Decision, Prediction
from kevui.models.shipped import Shipped
from kevui.process.progress import Progress
from kevui.storage import copies, durable, sources
from kevui.storage.folders import data_folder
from kevui.storage.tables.settings import TableSettings
from kevui.workspace import query
from kevui.workspace.dataset import Dataset
from kevui.workspace.dataset.outlook import Outlook
from kevui.workspace.dataset.sight import Sight
from kevui.workspace.edits.editing import Preview


class App:
    """A browser names a dataset by a handle. Handles outlast a restart, so that an outbox always finds its data."""

    def __init__(
        self,
        path: str,
        models: Sequence[str | None],
        *,
        split: str | None = None,
        where: str = "",
        format: str | None = None,
        table: TableSettings | None = None,
        tokens: Settings | None = None,
        progress: Progress | None = None,
        sandboxed: bool = False,
        journal: str | None = None,
        predictions: str | None = None,
    ) -> None:
        query.parse(where)
        self.where = where
        self._datasets: dict[str, Dataset] = {}
        self._settings_stamps: dict[str, Hashable] = {}
        self._opening, self._changing = threading.Lock(), threading.Lock()
        self._tokens = tokens or Settings()
        if self._tokens.layout:
            layouts.named(self._tokens.layout)
        self.first = self.open(path, format and formats.named(format).name, progress, table)
        if isinstance(first := self.dataset(self.first), opening.Provisional) and (sandboxed or journal):
            raise first.undecided  # What someone picked here would not last.
        self.split = self.dataset(self.first).files.split_named(split) if split else None
        models = [name and trained.resolve(name, first.runs).name for name in models]
        self.shipped = Shipped.read(predictions) if predictions else None
        self._sync = HubSync(journal, self.dataset(self.first)) if journal and not sandboxed else None
        if self._sync:
            self._sync.restore()
            self._sync.start()
        self.sandboxes = Sandboxes(self.first, self.dataset(self.first)) if sandboxed else None
        if self.sandboxes:
            self._datasets[self.first] = self.sandboxes.shared
        models = [
            _logged(self.dataset(self.first)) if slot and name == "" else name for slot, name in enumerate(models)
        ]
        self.models = [  # What sandboxes share is a copy, which has no runs.
            (_first_kind() if slot == 0 else LiveModel)(
                name, first if trained.is_named(name) else self.dataset(self.first)
            )
            for slot, name in enumerate(models)
        ]
        for model in self.models:
            model.peers = self.models
        self.models[0].answers_with_failure = self.shipped is None
        self._pools: WeakKeyDictionary[Dataset, Pool] = WeakKeyDictionary()
        self._outlooks: WeakKeyDictionary[Dataset, dict[Sight, Outlook]] = WeakKeyDictionary()
        self.started_with = tuple(models)
        self.tokens, self.jobs = TokenizerWorker(), Jobs()
        self.training_jobs = (
            Jobs()
        )  # A preflight imports torch and may ask the Hub, and no search should wait for that.
        self.listings, self.guides, self.presence = Listings(), Guides(), Presence()
        self._probes, self.learners = Probes(self.models), Learners(self.models)
        self.fills = Fills(self.jobs)
        self.audits = LiveAudits(self.jobs, self.models_for)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._sync:
            self._sync.stop()
        for model in self.models:
            model.stop()
        self._probes.stop()
        self.learners.stop()
        self.fills.stop()
        self.tokens.stop()
        self.jobs.stop()
        self.training_jobs.stop()
        if self.sandboxes:
            self.sandboxes.stop()

    def open(
        self, path: str, format: str | None = None, progress: Progress | None = None, table: TableSettings | None = None
    ) -> str:
        found = opening.located(lambda: sources.locate(path, chosen=table, progress=progress), table)
        source = found.source if isinstance(found, sources.Undecided) else found
        handle = digest(str(source.folder), source.is_whole or [file.name for file in source.files], format)
        with self._opening:
            if handle not in self._datasets:
                dataset = opening.opened(found, format, is_early=True)
                dataset.files.early_snapshots()
                self._datasets[handle], self._settings_stamps[handle] = dataset, opening.settings_stamp(dataset.source)
                with contextlib.suppress(OSError), durable.replacing(_record_of(handle)) as file:
                    file.write(json.dumps({"path": sources.absolute(path), "format": format}).encode())
        return handle

    def upload(self, files: Sequence[Path]) -> str:
        return self.open(str(copies.keep_upload(files)))

    def dataset(self, handle: str, *, any_path: bool = True) -> Dataset:
        """Without `any_path`, a dataset from an earlier run is opened again only if it was an upload."""
        if handle not in self._datasets:
            try:
                record = json.loads(_record_of(handle).read_bytes()) if re.fullmatch(r"\w+", handle) else None
            except (OSError, ValueError):
                record = None
            if record is None or not (any_path or copies.is_upload(Path(record["path"]))):
                raise KevuiError("That dataset is not open here. Open it again.")
            self._datasets[handle] = self._datasets[self.open(record["path"], record["format"])]
        return self._datasets[handle]

    def recorded(self, decision: Decision) -> Prediction | None:
        """What was shipped with a Space, to show until the live model answers."""
        return self.shipped.get(decision) if self.shipped else None

    def pool(self, dataset: Dataset) -> Pool:
        with self._opening:
            if dataset not in self._pools:
                self._pools[dataset] = Pool(proxy(dataset))
            return self._pools[dataset]

    def outlook(self, dataset: Dataset, sight: Sight) -> Outlook:
        outlooks = self._outlooks.setdefault(dataset, {})
        return outlooks.get(sight) or outlooks.setdefault(sight, Outlook(proxy(dataset), sight))

    @property
    def knows_the_journal(self) -> bool:
        """False while a journal that is kept on the Hub has not yet been read from there."""
        return self._sync is None or self._sync.is_restored

    def journal_status(self, dataset: Dataset) -> JournalStatus:
        if self.sandboxes:
            return JournalStatus("sandbox")
        if self._sync and dataset is self._datasets[self.first]:
            status = self._sync.status
            unread = "" if status.is_restored else "Earlier corrections may not show. "
            return JournalStatus("hub", status.is_current, status.error and unread + status.error)
        return JournalStatus("fleeting" if os.environ.get("SPACE_ID") else "disk")

    def follow_files(self, handle: str) -> None:
        """Take in new splits, and an edit to a table's settings. A faulty one is raised, and changes nothing."""
        with self._changing:
            self._follow_files(handle)

    def check_edit(self, handle: str, visitor: str, dataset: Dataset, preview: Preview) -> None:
        """Refuses an edit that would not last here."""
        self._check_lasting(handle)
        if isinstance(dataset, opening.Provisional):
            raise KevuiError("Pick the table's columns first, from the menu at the top.")
        if self.sandboxes:
            self.sandboxes.check_edit(visitor, dataset, preview)

    def _check_lasting(self, handle: str) -> None:
        if self._sync and self._datasets.get(handle) is self._datasets[self.first] and os.environ.get("SPACE_ID"):
            raise KevuiError(
                "This Space keeps its labels on the Hub, and a restart would lose questions or rows that are changed"
                " here. Change them on your own machine, and deploy again."
            )

    def change_table(self, handle: str, visitor: str, version: str, chosen: TableSettings) -> None:
        """The dataset is replaced under its handle, so that pages carry on. In a sandbox, for that `visitor` alone."""
        self._check_lasting(handle)
        with self._changing:
            self._follow_files(handle)
            old = self.sandboxes.dataset(visitor, handle, writing=0) if self.sandboxes else self._datasets[handle]
            old.refresh()
            if reason := opening.why_locked(old):
                raise KevuiError(reason)
            if opening.version_of(old) != version:
                raise KevuiError(
                    "Someone has changed the columns or questions since you opened this form, so nothing was saved."
                    " Copy what you need, and discard your changes to see theirs."
                )
            source = opening.unwritten(old.source, chosen)
            assert source.table is not None
            with old.lock:
                old.refresh()
                stranding.check(old, source.table)
                if self.sandboxes:
                    self.sandboxes.replace(visitor, handle, Dataset(source, old.format))
                else:
                    self._replace(handle, Dataset(sources.with_table(old.source, chosen), old.format, is_early=True))

    def _follow_files(self, handle: str) -> None:
        dataset = self._datasets.get(handle)
        if dataset is None or self.sandboxes:
            return
        if (stamp := opening.settings_stamp(dataset.source)) != self._settings_stamps.get(handle):
            if isinstance(dataset, opening.Provisional):
                found = opening.located(lambda: sources.with_table(dataset.undecided.source))
                self._replace(handle, opening.opened(found, dataset.format, is_early=True))
            elif (source := sources.with_table(dataset.source)).table != dataset.source.table:
                self._replace(handle, Dataset(source, dataset.format, is_early=True))
            self._settings_stamps[handle] = stamp
        current = self._datasets[handle]
        if self._sync:
            return
        if (source := sources.with_new_files(following.without_unmade_splits(current))) is not current.source:
            self._replace(handle, Dataset(source, current.format, is_early=True))

    def _replace(self, handle: str, new: Dataset) -> None:
        """A dataset may have several handles."""
        with self._opening:
            for name in [name for name, its in self._datasets.items() if its is self._datasets[handle]]:
                self._datasets[name], self._settings_stamps[name] = new, opening.settings_stamp(new.source)

    def models_for(self, dataset: Dataset) -> list[LiveModel]:
        """The models that may answer for this dataset. Only a probe differs from the one in `models`."""
        return self._probes.models_for(dataset)

    def use_model(self, slot: int, name: str | None, dataset: Dataset) -> None:
        """A model that works stays until the new one does."""
        if name and name.startswith(python_function.PREFIX) and name not in self.started_with:
            raise KevuiError("A Python function runs code, so it can be named only when kevui starts, with --model.")
        if not self.models[0].works_unasked:
            raise KevuiError("On ZeroGPU a model is loaded at the start. Name it in the Spacefile.")
        check_name(name)
        name = name and trained.resolve(name, dataset.runs).name

        def install(model: LiveModel) -> None:
            model.peers = self.models
            old, self.models[slot] = self.models[slot], model
            old.stop()

        current = self.models_for(dataset)[slot]
        if name != NONE and current.status.phase == "ready":
            current.hand_over(name, dataset, install)
        else:
            install(LiveModel(name, dataset))

    def score(self, slot: int, dataset: Dataset, split: str | None) -> None:
        model = self.models_for(dataset)[slot]
        if model.status.phase != "ready":
            raise KevuiError("The model is not ready. Wait for it, or load another.")
        self.audits.score(model, dataset, split)

    def token_settings(self, dataset: Dataset, chosen: Settings) -> Settings | None:
        """None while the model, whose tokens are the ones to show, is still being looked up."""
        status = self.models[0].status
        chosen = chosen.over(self._tokens) if chosen.layout in (None, self._tokens.layout) else chosen
        if status.phase == "finding" and not chosen.layout:
            return None
        return layouts.completed(chosen, status.settings, dataset.files.layout())


def _logged(dataset: Dataset) -> str:
    """The second model, unless one is named: the answers that are in a log."""
    logs = (its.path for its in dataset.files.early_snapshots() if its.format is formats.LOG)
    return next((f"{recorded.PREFIX}{path}" for path in logs), NONE)


def _first_kind() -> type[LiveModel]:
    if os.environ.get("SPACES_ZERO_GPU", "").lower() not in ("1", "t", "true"):
        return LiveModel
    from kevui.app.models.zero_gpu import GpuModel

    return GpuModel


def _record_of(handle: str) -> Path:
    return data_folder() / "opened" / f"{handle}.json"
