"""Finishes a save of edits, be it one that was cut short. Until then, a case that was moved may be in two files."""

import contextlib
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from kevui.errors import Finding, KevuiError, first_line
from kevui.storage import durable
from kevui.storage.edits.plan import Plan, Swap
from kevui.storage.journal.entry import Entry
from kevui.storage.journal.log import Journal


class Finished(NamedTuple):
    receipts: Sequence[Entry] = ()
    """They hold even if the disk is too full for the journal to take them yet."""
    aside: Sequence[Path] = ()


def finish(journal: Journal, home: Path, *, must_record: bool = False) -> Finished:
    """It waits for a saver that is still at work."""
    if not journal.edits_intent.exists():
        return Finished()
    try:
        with lock(journal):
            if (plan := Plan.read(journal.edits_intent, home)) is None:
                return Finished()
            if not plan.has_begun:
                abandon(plan, journal)
                return Finished()
            aside = swap_all(plan)
            with contextlib.suppress(*() if must_record else (KevuiError,)):
                record(plan, journal)
            return Finished(plan.receipts, aside)
    except OSError as error:
        cause = f"{error.filename or home}: {first_line(error)}"
        raise KevuiError(f"A save was cut short, and cannot be finished ({cause}). Mend that, and try again.") from None


def lock(journal: Journal) -> contextlib.AbstractContextManager[None]:
    """It is held while there is a plan. A reader needs it too, so it comes after the save's lock and the dataset's."""
    return journal.lock("edits", "replacing the edited files")


def swap_all(plan: Plan) -> list[Path]:
    """Returns the files that were set aside."""
    return [aside for swap in plan.swaps if (aside := swap.make())]


def record(plan: Plan, journal: Journal) -> None:
    try:
        journal.append(plan.receipts[0].author, plan.receipts)
    except KevuiError as error:
        raise KevuiError(f"The edits are saved, but the journal does not say so yet. {error}") from None
    durable.discard(journal.edits_intent)


def abandon(plan: Plan, journal: Journal) -> None:
    """The plan goes first, since a temporary file that is missing may count as published."""
    durable.discard(journal.edits_intent)
    durable.sync_folder(journal.edits_intent.parent)
    discard(plan.swaps)


def discard(swaps: Iterable[Swap]) -> None:
    for temporary in filter(None, (swap.temporary for swap in swaps)):
        durable.discard(temporary)


def set_aside(path: Path) -> Finding:
    message = "The file was changed outside in the middle of a save. This is that version. Merge the two."
    return Finding("conflict", "error", message, str(path))
