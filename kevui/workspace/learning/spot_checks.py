"""The decisions that a spot check has drawn, and that still await their answer.

For a case that is at hand, ask `CaseStanding.awaits_spot_check`, or `Sight.hides_predictions` before showing any.
"""

from kevui.storage.gold.standing import CaseStanding
from kevui.storage.journal.entry import Address
from kevui.storage.spot_checks import Check
from kevui.workspace.dataset import Dataset


def awaited(dataset: Dataset) -> list[tuple[Address, str]]:
    """In the order drawn, as of the dataset's last `refresh`. It reads only the few cases that were drawn."""
    checks = dataset.spot_checks.by_subject.values()
    return list(dict.fromkeys((case.address, name) for its in checks for case, name in awaited_by(dataset, its)))


def awaited_by(dataset: Dataset, check: Check) -> list[tuple[CaseStanding, str]]:
    cases = dataset.standings(its.address for its in check.drawn)
    return [(case, its.question) for its, case in zip(check.drawn, cases, strict=True) if case.awaits(its)]
