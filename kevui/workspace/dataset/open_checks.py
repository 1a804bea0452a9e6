"""Which of a dataset's spot checks are going on, and what they have drawn."""

from collections.abc import Collection
from typing import TYPE_CHECKING

from kevui.storage.journal.edits import OfQuestion
from kevui.storage.journal.entry import Address
from kevui.storage.spot_checks import Check, CheckFiles, Draw, Subject

if TYPE_CHECKING:
    from kevui.workspace.dataset import Dataset


class OpenChecks:
    """As of the dataset's last `refresh`."""

    def __init__(self, dataset: "Dataset") -> None:
        self.files = CheckFiles(dataset.journal)
        self.by_subject: dict[Subject, Check] = {}
        """The oldest that is still good, so that undoing a fill brings its check back."""
        self.draws: dict[Address, list[Draw]] = {}
        self._dataset = dataset
        self._version: object = None
        self._answered: tuple[object, dict[Draw, int]] = None, {}

    def refresh(self) -> bool:
        """Returns whether other decisions are drawn now."""
        self.files.refresh()
        ledger, before = self._dataset.ledger, self.draws
        if (version := (self.files.checks, ledger, ledger.fill_changes)) == self._version:
            return False
        by_subject, draws = dict[Subject, Check](), dict[Address, list[Draw]]()
        for check in self.own():
            if not (self.is_outdated(check) or self.is_used(check)):
                by_subject.setdefault(check.subject, check)
        for draw in (draw for check in by_subject.values() for draw in check.drawn):
            draws.setdefault(draw.address, []).append(draw)
        self.by_subject, self.draws, self._version = by_subject, draws, version
        return draws != before

    def answered_as_of(self, version: object) -> dict[Draw, int]:
        """A cache of the draws that await nothing, each with how many entries its case then had."""
        if self._answered[0] != version:
            self._answered = version, {}
        return self._answered[1]

    def own(self) -> list[Check]:
        """A folder may have checks of files that are not open."""
        return [check for check in self.files.checks if all(name in self._dataset.files for name in check.files)]

    def is_used(self, check: Check) -> bool:
        ledger = self._dataset.ledger
        return not all(map(ledger.is_undone, ledger.fills.get(check.id, ())))

    def is_outdated(self, check: Check) -> bool:
        """The model's answers are to a question as it then was."""
        return check.edits != self.edits_of(check.files, check.questions)

    def edits_of(self, files: Collection[str], questions: Collection[str]) -> tuple[str, ...]:
        history = self._dataset.edited.history
        edits = ((id, history.edit(id)) for id in history.wanted)
        return tuple(
            id
            for id, its in edits
            if isinstance(its, OfQuestion) and its.question in questions and {*its.files} & {*files}
        )
