"""What a Space gets of local data. Whoever can see a Space can read its files, so they hold no author and no note."""

import re
import shutil
from dataclasses import dataclass, field
from pathlib import Path

from kevui.errors import KevuiError
from kevui.storage.files import manifest
from kevui.storage.hub import remote_journal
from kevui.storage.hub.remote import Content
from kevui.storage.journal.entry import Entry
from kevui.storage.tables.settings import NAME
from kevui.workspace.changes import saving
from kevui.workspace.dataset import Dataset
from kevui.workspace.edits import describing, editing, old_text
from kevui.workspace.publish import table_settings


@dataclass(frozen=True)
class SpaceData:
    name: str
    """As the Spacefile gives it."""
    files: dict[str, Content] = field(default_factory=dict)
    entries: list[Entry] = field(default_factory=list)
    """For the team's journal, which is private."""


def for_demo(dataset: Dataset, scratch: Path) -> SpaceData:
    """The splits as a save would leave them."""
    old_text.require_whole_edits(dataset)
    scratch.mkdir()
    for path in dataset.source.folder.glob(manifest.NAME):
        shutil.copyfile(path, scratch / path.name)
    for name in dataset.files:
        with (scratch / name).open("wb") as file:
            saving.export(dataset, name, file)
        manifest.update(scratch / name)
    files: dict[str, Content] = {f"{folder_of(dataset)}/{path.name}": path for path in sorted(scratch.iterdir())}
    return SpaceData(_name(dataset), files | questions(dataset, _name(dataset)))


def for_team(dataset: Dataset) -> SpaceData:
    """The splits as they are, with only their own entries: the folder's journal quotes its other splits too."""
    drafted, folder = dataset.edited.drafted, folder_of(dataset)
    if pending := [*(its.step for its in drafted.done), *(step for step, _ in drafted.stuck)]:
        remedy = f"Save first, or undo it: {describing.step(pending[0])}"
        raise KevuiError(f"A team gets the files as they are, and an edit is not in them yet. {remedy}")
    paths = [*(file.path for file in dataset.files.values()), *dataset.source.folder.glob(manifest.NAME)]
    files: dict[str, Content] = {f"{folder}/{path.name}": path for path in paths}
    if own := _journal_for_team(dataset):
        files[f"{folder}/{remote_journal.DEPLOYED}"] = remote_journal.listing(own)
    return SpaceData(_name(dataset), files | questions(dataset, _name(dataset)), own)


def _journal_for_team(dataset: Dataset) -> list[Entry]:
    """With no old text. Every edit goes, since labels find their cases through them, and each names those before it."""
    ledger = dataset.ledger
    own = [its for its in ledger.in_order() if not its.file or dataset.files.covers(ledger.address_of(its).file)]
    stale = {entry.id for entry in old_text.stale_new_cases(dataset)}
    quoting = {entry.id for entry in old_text.noted_before(dataset, own)}
    quoting |= {entry.id for entry in own if entry.edit and not editing.concerns(dataset, entry)}
    own = [old_text.without_text(entry) if entry.edit or entry.id in stale else entry for entry in own]
    return [entry.but(note=None) if entry.id in quoting else entry for entry in own]


def questions(dataset: Dataset, name: str) -> dict[str, Content]:
    """A table's settings, for the data that the Spacefile calls `name`."""
    settings, is_file = table_settings.travelling(dataset), name.endswith(f"/{dataset.source.files[0].name}")
    return {} if settings is None else {f"{name}{'.' if is_file else '/'}{NAME}": settings.content()}


def folder_of(dataset: Dataset) -> str:
    return f"data/{plain_name(dataset.source.name)}"


def plain_name(name: str) -> str:
    return re.sub(r"[^\w.-]", "_", name).lstrip(".") or "_"


def _name(dataset: Dataset) -> str:
    source = dataset.source
    return (
        folder_of(dataset)
        if source.is_whole or len(dataset.files) > 1
        else f"{folder_of(dataset)}/{source.files[0].name}"
    )
