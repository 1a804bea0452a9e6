"""The first half of a save: the pending edits go into the files. Corrections follow, as if there had been none."""

from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

from kevui.errors import Finding
from kevui.storage import sources
from kevui.storage.edits import publishing, unfinished
from kevui.storage.edits.drafts import Done, Drafted, stamp_of
from kevui.storage.edits.history import Step
from kevui.storage.edits.plan import Plan, Swap
from kevui.storage.edits.stage import Opened, Stage
from kevui.storage.files.snapshot import Snapshot
from kevui.storage.journal.entry import NOWHERE, Entry
from kevui.workspace.dataset import Dataset
from kevui.workspace.dataset.edited import Edited
from kevui.workspace.edits import describing

_MOST_NAMED = 20


def save(dataset: Dataset, author: str) -> tuple[list[Step], list[Finding]]:
    """Returns what was written, and what was not. The caller holds the lock on saving."""
    journal, home = dataset.journal, dataset.source.folder
    findings = list(map(unfinished.set_aside, unfinished.finish(journal, home, must_record=True).aside))
    dataset.refresh()
    edited = dataset.edited
    drafted, stage = edited.drafted, edited.drafted.stage
    if edited.history.edits:
        publishing.clear_up(_ever_written(edited), journal, home)
    if read_only := list(_read_only(edited)):
        return [], [*findings, *read_only]
    if drafted.done:
        indexed = Opened(stage)
        snapshots = [indexed[name].snapshot() for name, draft in stage.drafts.items() if draft]
        receipts = [_receipt(author, done) for done in drafted.done]
        swaps = publishing.prepare(drafted, edited.settings, receipts, home)
        with dataset.lock:  # Labelling goes on while the files are written, and waits only for their renaming.
            aside = publishing.publish(Plan(swaps, dataset.numbered([receipts])), drafted.stamps, journal, home)
            _adopt(stage, snapshots, swaps)
            dataset.refresh()
        drafted.discard()
        findings += map(unfinished.set_aside, aside)
    return [done.step for done in drafted.done], [*troubles(drafted), *findings]


def troubles(drafted: Drafted) -> Iterator[Finding]:
    """The edits that cannot be made or taken out, and the cases that they pass over."""
    for step, reason in drafted.stuck:
        remedy = "" if step.takes_out else f" Take it back: kevui undo PATH {step.entry.id}"
        message = f"{describing.step(step)} This cannot be saved. {reason}{remedy}"
        yield Finding("conflict", "error", message, str(drafted.stage.folder))
    for done in drafted.done:
        missed = done.outcome.missed
        for file, case, reason in islice(missed, _MOST_NAMED):
            more = f" The same goes for {len(missed):,} cases in all." if len(missed) > _MOST_NAMED else ""
            message = f"{describing.step(done.step)} This case is left as it is. {reason}{more}"
            yield Finding("conflict", "error", message, str(drafted.stage.path_of(file)), case=case or None)


def _ever_written(edited: Edited) -> Iterator[Path]:
    history, stage = edited.history, edited.drafted.stage
    yield from (stage.path_of(stage.name_of(name)) for id in history.edits for name in history.edit(id).files)
    if edited.source.table:
        yield sources.settings_place(edited.source)


def _read_only(edited: Edited) -> Iterator[Finding]:
    stage = edited.drafted.stage
    settings = edited.settings if edited.has_pending_questions else None
    message = "The file is read-only, so the edits stay in the journal. Make it writable, and save again."
    for path in filter(None, [*map(stage.path_of, stage.drafts), settings]):
        if path.exists() and not sources.can_replace(path):
            yield Finding("read-only", "error", message, str(path))


def _adopt(stage: Stage, drafts: Iterable[Snapshot], swaps: Iterable[Swap]) -> None:
    """A draft's index serves its file too, which spares reading that again."""
    on_disk, written = Opened(stage.on_disk()), {swap.path: swap.new for swap in swaps}
    for draft in drafts:
        stamp = stamp_of(draft.path)
        if stamp and (stamp.size, stamp.modified) == written[draft.path]:
            on_disk[draft.path.name].adopt_draft(draft, stamp)


def _receipt(author: str, done: Done) -> Entry:
    entry, outcome = done.step.entry, done.outcome
    effect = None if done.step.takes_out or outcome.effect == entry.effect else outcome.effect
    saved = {"saves": (entry.id, *outcome.voided), "holds": not done.step.takes_out, "gained": outcome.columns or None}
    return Entry.new("saved", author, "", "", NOWHERE, effect=effect, **saved)
