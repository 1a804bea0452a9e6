"""Purge: erases for good the old text that kevui keeps of a dataset."""

import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from kevui.decision import Json, digest
from kevui.errors import KevuiError, first_line
from kevui.storage import durable, migration
from kevui.storage.edits import drafts, kept
from kevui.storage.files import split_file
from kevui.storage.folders import data_folder, push_folder
from kevui.storage.journal.entry import Entry
from kevui.workspace.dataset import Dataset
from kevui.workspace.edits import describing, editing, old_text
from kevui.workspace.rows.run_rows import old_text_in_runs


@dataclass(frozen=True)
class Purge:
    """What a purge would erase."""

    edits: list[str]
    """Those that can then no longer be undone, or made again, each in a sentence."""
    entries: dict[str, Entry]
    """By id, as the journal is to have them."""
    files: list[Path]
    out_of_reach: list[str]

    @property
    def summary(self) -> dict[str, Json]:
        counts = {"entries": len(self.entries), "files": len(self.files)}
        return {"edits": self.edits, **counts, "out_of_reach": self.out_of_reach}

    @property
    def digest(self) -> str:
        return digest(self.edits, list(self.entries), list(map(str, self.files)))


def plan(dataset: Dataset) -> Purge:
    with dataset.lock:
        dataset.refresh()
        if dataset.journal.damage:
            raise KevuiError(str(dataset.journal.damage[0]))
        drafted, history = dataset.edited.drafted, dataset.edited.history
        if pending := [*(its.step for its in drafted.done), *(step for step, _ in drafted.stuck)]:
            raise KevuiError(f"An edit is still pending. Save first, or undo it: {describing.step(pending[0])}")
        own = {id for id, entry in history.edits.items() if editing.concerns(dataset, entry)}
        owners = {f"{save.id}.json.gz": id for id, saves in history.saves.items() for save in saves}
        kept_files = sorted(kept.folder_for(dataset.source.folder, has_states=True).glob("*"))
        files = [its for its in kept_files if its.name != ".gitignore" and owners.get(its.name) in (None, *own)]
        with_text = {owners.get(file.name) for file in files}
        saved = [id for id in history.on_file if id in own]
        # Saved edits are undone last first, so all of those under one that loses its old text are final too.
        ends = [n for n, id in enumerate(saved, 1) if id in with_text or old_text.takes_text_away(history.edit(id))]
        final = saved[: max(ends, default=0)]
        undone = [id for id in history.edits if id in own and id not in (*history.wanted, *history.on_file)]
        stale = [*(history.edits[id] for id in (*final, *undone)), *old_text.stale_new_cases(dataset)]
        entries = {entry.id: bare for entry in stale if (bare := old_text.without_text(entry)) != entry}
        listed = [*(final if entries or files else ()), *(id for id in undone if id in entries)]
        of_runs, elsewhere = old_text_in_runs(dataset), list(_elsewhere(dataset))
        return Purge([describing.edit(history.edit(id)) for id in listed], entries, [*files, *of_runs], elsewhere)


def purge(dataset: Dataset, shown: Purge) -> None:
    """One that is cut short can be run again."""
    home, journal = dataset.source.folder, dataset.journal
    try:
        if dataset.ledger.entries or shown.files:
            with (
                journal.lock("save", "saving this dataset"),
                journal.lock("push", "pushing this dataset"),
                dataset.lock,
            ):
                if plan(dataset).digest != shown.digest:
                    raise KevuiError("Someone has made an edit meanwhile, so nothing was erased. Look again.")
                journal.rewrite(shown.entries)
                for file in shown.files:
                    file.unlink()
                    durable.sync_folder(file.parent)
                for split in dataset.files.values():
                    durable.remove_drafts(split.path.resolve())
                dataset.refresh()
        scratch = push_folder(home)
        for folder in (drafts.folder_for(home), scratch, *split_file.caches_of([home, scratch])):
            if folder.exists():
                shutil.rmtree(folder)
    except OSError as error:
        cause = f"{error.filename or home}: {first_line(error)}"
        raise KevuiError(f"Some of the old text may be left ({cause}). Mend that, and purge again.") from None


def _elsewhere(dataset: Dataset) -> Iterator[str]:
    """Where the old text may still be. These are not kevui's to erase, or may hold work."""
    source, own = dataset.source, dataset.source.folder
    home = Path(source.copy_of) if source.copy_of and Path(source.copy_of).is_absolute() else own
    yield "Git's history, other clones of the journal, backups, and whatever was exported or downloaded."
    yield "Earlier commits on the Hub: of a dataset, a Space, or a team's journal."
    if originals := dict.fromkeys(its.path for name, its in source.originals.items() if its.path != own / name):
        yield f"What this is a working copy of: {', '.join(map(str, originals))}."
    earlier = [migration.old_home(home), data_folder() / "copies" / f"{home.name}-{digest(str(home), 'rows')[:8]}"]
    for folder in (its for its in earlier if its != own and its.exists()):
        yield f"The earlier working copy {folder}. Delete it once you need no work that is in it."
    for file in sorted(own.glob("*.outside")):
        yield f"{file}, which a save set aside."
    if any(check.subject.where for check in dataset.spot_checks.files.checks):
        yield f"The queries of the spot checks in {dataset.spot_checks.files.folder}, which hold no other text."
    runs = dataset.runs.all()
    if ids := [run.id for run in runs if any(dataset.runs.at(run.id).path.glob("*/"))]:
        yield f"The weights of these runs, which may remember it: {', '.join(ids)}. See `kevui runs --delete`."
    if ids := [run.id for run in runs if run.where]:
        yield f"The queries that these runs were trained on, which may quote it: {', '.join(ids)}."
    if noted := [entry.id for entry in old_text.noted_before(dataset, dataset.ledger.in_order())]:
        more = f" and {len(noted) - 10:,} more" if noted[10:] else ""
        yield f"Notes in the journal that may quote it: those of the entries {', '.join(noted[:10])}{more}."
