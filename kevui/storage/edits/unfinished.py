"""Finishes a save of edits that was cut short. Until then, a case that was moved may be in two files, or in none."""

import contextlib
from collections.abc import Sequence
from pathlib import Path

from kevui.errors import KevuiError, first_line
from kevui.storage import durable
from kevui.storage.edits import publishing
from kevui.storage.edits.publishing import Plan
from kevui.storage.journal.entry import Entry
from kevui.storage.journal.log import Journal


def finish(journal: Journal, home: Path) -> Sequence[Entry]:
    """Returns the entries that say so. They hold even if the disk is too full for the journal to take them yet."""
    try:
        with journal.lock("save", "saving this dataset"):
            return finish_under_lock(journal, home)
    except OSError as error:
        cause = f"{error.filename or home}: {first_line(error)}"
        raise KevuiError(f"A save was cut short, and cannot be finished ({cause}). Mend that, and try again.") from None


def finish_under_lock(journal: Journal, home: Path) -> Sequence[Entry]:
    if (plan := Plan.read(journal.edits_intent, home)) is None:
        return ()
    if not plan.has_begun:
        plan.abandon(journal.edits_intent, home)
        return ()
    publishing.finish(plan)
    with contextlib.suppress(KevuiError):
        journal.append(plan.receipts[0].author, plan.receipts)
        durable.discard(journal.edits_intent)
    return plan.receipts
