"""The decisions that a spot check has drawn, and that still await their answer.

For a case that is at hand, ask `CaseStanding.awaits_spot_check`, or `Sight.hides_predictions` before showing any.
"""

from kevui.storage.gold.standing import CaseStanding
from kevui.storage.journal.entry import Address
from kevui.storage.spot_checks import Check
from kevui.workspace.dataset import Dataset


def awaited(dataset: Dataset) -> list[tuple[Address, str]]:
    """In the order drawn, as of the dataset's last `refresh`. With no check going on, it costs nothing."""
    checks = dataset.spot_checks.by_subject.values()
    return list(dict.fromkeys((case.address, name) for its in checks for case, name in awaited_by(dataset, its)))


def awaited_by(dataset: Dataset, check: Check) -> list[tuple[CaseStanding, str]]:
    files = dataset.version()
    with dataset.lock:
        answered = dataset.spot_checks.answered_as_of((files, dataset.ledger))
        counts = {its: len(dataset.ledger.of_case(its.address)) for its in check.drawn}
    draws, found = [its for its in check.drawn if answered.get(its) != counts[its]], []
    for draw, case in zip(draws, dataset.standings(its.address for its in draws), strict=True):
        if case.awaits(draw):
            found.append((case, draw.question))
        else:
            answered[draw] = counts[draw]
    return found
