"""The selected part of what a save would change, or of how another dataset differs."""

import contextlib
import os
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from kevui.errors import KevuiError
from kevui.storage.files.names import split_name
from kevui.storage.gold.standing import case_standing
from kevui.storage.journal.entry import NOWHERE, Address
from kevui.storage.journal.ledger import Ledger
from kevui.storage.tables.settings import TableSettings
from kevui.workspace.dataset import Dataset
from kevui.workspace.diff import datasets, pending
from kevui.workspace.diff.lines import Line
from kevui.workspace.diff.of_edits import EditDiff, Pair, Place
from kevui.workspace.edits import saving_edits
from kevui.workspace.feedback import Feedback
from kevui.workspace.query import nearness
from kevui.workspace.selection import Selection, open_dataset


def unsaved(selection: Selection) -> Iterator[Line]:
    dataset, split, feedback = selection.dataset, selection.split, selection.feedback
    dataset.refresh()
    if dataset.journal.damage:
        raise KevuiError(f"A save would write nothing. {dataset.journal.damage[0]}")
    found, choice = pending.Pending.of(dataset), _Choice(selection)
    for edit in found.edits:
        yield from edit.chosen(partial(choice.has, edit) if split or selection.where else None)
    for case in dataset.standings(its for its in found.cases if not selection.where or its in choice.addresses):
        if split in (None, case.case.split):
            yield from pending.of_case(dataset.ledger, case)
    if choice.leaves_out:
        feedback.warn("Edits change other cases too. A save writes every edit whole, whatever is selected.")
    for trouble in saving_edits.troubles(dataset.edited.drafted):
        feedback.warn(str(trouble))
    if found.conflicts:
        feedback.warn(
            f"Corrections in conflict, which a save leaves out: {found.conflicts:,}. `kevui check` lists them."
        )


def opened(path: str | os.PathLike[str], table: TableSettings, feedback: Feedback) -> Dataset:
    """The columns that were chosen for the first dataset hold for the other too, if it is a table that has them."""
    with contextlib.suppress(KevuiError):
        return open_dataset(path, None, table, feedback, read_only=True)
    return open_dataset(path, None, TableSettings.given({}), feedback, read_only=True)


def against(selection: Selection, other: Dataset) -> Iterator[Line]:
    """From the selection's dataset to the `other`."""
    for dataset in (selection.dataset, other):
        dataset.refresh()
        selection.feedback.skipped(dataset.skipped())
    if not (selection.split or selection.where):
        return datasets.compare(selection.dataset, other, None)
    theirs, splits = set[Address](), other.files.splits()
    are_lone = len(splits) == len(selection.dataset.files.splits()) == 1
    alike = (its for its in splits if are_lone or split_name(its) == split_name(selection.split or ""))
    if (split := selection.split and next(alike, "")) != "":
        with contextlib.suppress(KevuiError):  # The query may name a field that only the first dataset has.
            theirs = set(replace(selection, dataset=other, split=split, rank=nearness.no_ranking).addresses())
    return datasets.compare(selection.dataset, other, (set(selection.addresses()), theirs))


class _Choice:
    """An edit's case is selected if it is now, or if its row was before the edit. A dropped case has only that."""

    def __init__(self, selection: Selection) -> None:
        self._split, self._query = selection.split, selection.query() if selection.where else None
        self.addresses = set(self._query.addresses()) if self._query else set()
        self.leaves_out = False

    def has(self, edit: EditDiff, pair: Pair) -> bool:
        is_chosen = any(its and self._split in (None, its.split) for its in pair)
        if is_chosen and self._query:
            is_chosen = edit.present_address(pair) in self.addresses or bool(pair.old and self._matched(pair.old))
        self.leaves_out |= not is_chosen
        return is_chosen

    def _matched(self, place: Place) -> bool:
        assert self._query is not None
        address = Address(place.snapshot.path.name, place.snapshot.index.anchors[place.position])
        return self._query.fits(case_standing(Ledger(lambda _: NOWHERE), address, place.read(), place.snapshot))
