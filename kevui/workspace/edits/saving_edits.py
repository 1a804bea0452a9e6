"""The first half of a save: the pending edits go into the files. Corrections follow, as if there had been none."""

from collections.abc import Iterator
from itertools import islice

from kevui.errors import Finding
from kevui.storage import durable, sources
from kevui.storage.durable import Stamp
from kevui.storage.edits import publishing, unfinished
from kevui.storage.edits.drafts import Done, Drafted
from kevui.storage.edits.history import Step
from kevui.storage.edits.stage import Opened
from kevui.storage.journal.entry import NOWHERE, Entry
from kevui.workspace.dataset import Dataset
from kevui.workspace.edits import describing

_MOST_NAMED = 20


def save(dataset: Dataset, author: str) -> tuple[list[Step], list[Finding]]:
    """Returns what was written, and what was not. The caller holds the lock on saving."""
    journal, home = dataset.journal, dataset.source.folder
    dataset.refresh()
    edited = dataset.edited
    drafted, stage = edited.drafted, edited.drafted.stage
    if not drafted.done:
        return [], list(troubles(drafted))
    for path in map(stage.path_of, stage.drafts):
        if path.exists() and not sources.can_replace(path):
            message = "The file is read-only, so the edits stay in the journal. Make it writable, and save again."
            return [], [Finding("read-only", "error", message, str(path))]
    indexed = Opened(stage)
    snapshots = {name: indexed[name].snapshot() for name, draft in stage.drafts.items() if draft}
    plan = publishing.plan(drafted, edited.settings, [_receipt(author, done) for done in drafted.done], home)
    with dataset.lock:  # Labelling goes on while the files are written, and waits only for their renaming.
        plan = plan._replace(receipts=dataset.numbered([plan.receipts]))
        try:
            plan.write(journal.edits_intent, home)
            publishing.begin(plan, drafted.stamps)
        except BaseException:
            if not plan.has_begun:
                plan.abandon(journal.edits_intent, home)
            raise
        aside = publishing.finish(plan)
        journal.append(author, plan.receipts)
        durable.discard(journal.edits_intent)
        on_disk = Opened(stage.on_disk())
        for swap in plan.swaps:
            if swap.path.name in snapshots and (stamp := Stamp.of(swap.path))[1:3] == swap.new:
                on_disk[swap.path.name].adopt_draft(snapshots[swap.path.name], stamp)
        dataset.refresh()
    drafted.discard()
    message = "The file was changed outside in the middle of the save. This is that version. Merge the two."
    return [done.step for done in drafted.done], [
        *troubles(drafted),
        *(Finding("conflict", "error", message, str(its)) for its in aside),
    ]


def recover(dataset: Dataset) -> None:
    """The caller holds the lock on saving."""
    if unfinished.finish_under_lock(dataset.journal, dataset.source.folder) and dataset.journal.edits_intent.exists():
        dataset.journal.append("kevui", [])  # The journal could not be written, and this says why.
        raise OSError("the journal cannot be written")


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


def _receipt(author: str, done: Done) -> Entry:
    entry, outcome = done.step.entry, done.outcome
    effect = None if done.step.takes_out or outcome.effect == entry.effect else outcome.effect
    saved = {"saves": (entry.id, *outcome.voided), "holds": not done.step.takes_out, "gained": outcome.columns or None}
    return Entry.new("saved", author, "", "", NOWHERE, effect=effect, **saved)
