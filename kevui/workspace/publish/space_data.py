"""What a Space gets of local data. Whoever can see a Space can read its files, so they hold no author and no note."""

import re
import shutil
from dataclasses import dataclass, field
from pathlib import Path

from kevui.storage.files import manifest
from kevui.storage.hub import remote_journal
from kevui.storage.hub.remote import Content
from kevui.storage.journal.entry import Entry
from kevui.storage.tables.settings import NAME
from kevui.workspace.changes import saving
from kevui.workspace.dataset import Dataset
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
    source, ledger, folder = dataset.source, dataset.ledger, folder_of(dataset)
    paths = [*source.files, *source.folder.glob(manifest.NAME)]
    files: dict[str, Content] = {f"{folder}/{path.name}": path for path in paths}
    own = [its for its in ledger.in_order() if its.kind == "blind" or dataset.files.covers(ledger.address_of(its).file)]
    if own:
        files[f"{folder}/{remote_journal.DEPLOYED}"] = remote_journal.listing(own)
    return SpaceData(_name(dataset), files | questions(dataset, _name(dataset)), own)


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
    return folder_of(dataset) if source.is_whole or source.files[1:] else f"{folder_of(dataset)}/{source.files[0].name}"
