"""Earlier versions corrected a CSV in a JSONL working copy. This carries that work into the CSV's own journal.

The work arrives as one new file of the journal, named after what it was made from. So it is there whole or not at
all, and its name tells that it need not be carried again. The old copy is only read, and gains a note.
"""

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from kevui.decision import digest
from kevui.storage import durable
from kevui.storage.files import names
from kevui.storage.folders import data_folder
from kevui.storage.journal.entry import Entry
from kevui.storage.journal.log import Journal
from kevui.storage.migration import labels
from kevui.storage.migration.old_copy import OldCopy
from kevui.storage.migration.pairing import Pairing
from kevui.storage.migration.translating import Translation, new_name
from kevui.storage.tables.table import Table

MARKER = "CARRIED.txt"


def old_home(folder: Path) -> Path:
    """Where the CSVs of a folder, or of an upload, had their copies."""
    return data_folder() / "copies" / f"{folder.name}-{digest(str(folder), 'csv')[:8]}"


def carry(home: Path, files: Sequence[Path], table: Table | None, *, is_whole: bool) -> list[str]:
    """From the copies in `home` to the journal beside `files`. Returns what the user should be told."""
    folder = files[0].parent
    family = dict.fromkeys([*(folder / name for name in (table.files if table else ())), *files])
    csvs = [file for file in family if names.kind(file.name) == "csv"]
    if not csvs or not OldCopy.names_in(home):
        return []
    old_journal = Journal(home)
    entries = sorted(old_journal.read()[0], key=lambda entry: entry.order)
    if old_journal.damage:  # The damaged entry may be what replaces a correction.
        return [f"The work in the earlier working copy is not carried over yet. {old_journal.damage[0]}"]
    copies = [OldCopy(home / name, entries) for name in OldCopy.names_in(home)]
    heirs = [(copy, copy.heirs_in(folder)) for copy in copies if copy.has_work]
    notes = [
        f"{copy.path} has work on a CSV that is no longer in {folder}. Put the CSV back, and the work is carried over."
        for copy, its in heirs
        if is_whole and not its
    ]
    work = {csv: copy for copy, its in heirs for csv in its if csv in csvs}
    # A Hub dataset's copies share their folder, and so their journal, with the CSVs that follow them.
    blind = [entry for entry in entries if entry.kind == "blind" and home != folder][-1:]
    blind = [entry for entry in blind if entry.flagged]
    made_from = digest([[csv.name, copy.version] for csv, copy in work.items()], [entry.id for entry in blind])
    journal = Journal(folder)
    target = journal.folder / f"carried-{made_from}.jsonl"
    if (work or blind) and not target.exists():
        with journal.lock("carry", "carrying over the work in an earlier working copy", patience=600):
            durable.remove_drafts(target)
            if not target.exists():
                notes += _write(target, journal, list(_translations(work, list(family), table)), blind, home)
    return notes


def _translations(work: Mapping[Path, OldCopy], family: Sequence[Path], table: Table | None) -> Iterator[Translation]:
    snapshots = labels.snapshots(family, table, [entry for copy in work.values() for entry in copy.entries])
    for csv, copy in work.items():
        yield Translation(Pairing(copy, snapshots[csv]))


def _write(target: Path, journal: Journal, parts: list[Translation], blind: list[Entry], home: Path) -> list[str]:
    known = {entry.id: entry for entry in journal.read()[0]}
    made = [entry for part in parts for entry in part.entries(known)]
    made += [entry.but(id=new_name(entry.id), action=new_name(entry.action)) for entry in blind]
    new, latest = [entry for entry in made if entry.id not in known], max((e.seq for e in known.values()), default=0)
    notes = [note for part in parts for note in part.notes()]
    if new:
        files = ", ".join(dict.fromkeys(entry.file for entry in new if entry.file)) or journal.folder.parents[1].name
        moved = f"kevui now corrects a CSV itself. The work on {files} is carried over from its working copy in {home}."
        notes.insert(0, f"{moved} Its corrections are pending, saved there or not, and the next save writes them.")
    if notes:
        with contextlib.suppress(OSError), (home / MARKER).open("a", encoding="utf-8") as marker:
            print(f"Carried to {target}:", *notes, "", sep="\n", file=marker)
    with durable.replacing(target) as file:
        file.writelines(entry.but(seq=latest + entry.seq + 1).line() for entry in new)
    return notes
