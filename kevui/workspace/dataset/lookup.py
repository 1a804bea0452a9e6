"""Finding, counting and ordering cases, with the new ones that are not in their files yet."""

from collections.abc import Iterable

from kevui.errors import KevuiError
from kevui.storage.gold.standing import CaseStanding
from kevui.storage.journal.entry import Address
from kevui.workspace.dataset import Dataset


def find(dataset: Dataset, case: str, split: str | None = None, *, early: bool = False) -> list[Address]:
    """Every case with this id."""
    changing = {its.address for its in dataset.additions() if its.case.id == case and split in (None, its.case.split)}
    in_files = [
        Address(snapshot.path.name, snapshot.index.anchors[position])
        for snapshot in (dataset.files.early_snapshots() if early else dataset.files.snapshots())
        if (position := snapshot.index.by_id.get(case)) is not None
        and split in (None, snapshot.index.columns["split"][position])
    ]
    return [address for address in in_files if address not in changing] + sorted(changing - set(in_files))


def only(dataset: Dataset, case: str, split: str | None) -> CaseStanding:
    """The one case with this id."""
    found = list(dataset.standings(find(dataset, case, split)))
    if not found:
        scope = f"The split {split}" if split else dataset.source.name
        raise KevuiError(f"{scope} has no case `{case}`. `kevui cases` lists their ids.")
    if len(found) > 1:
        splits = list(dict.fromkeys(its.case.split for its in found))
        if len(splits) > 1:
            raise KevuiError(f"The case `{case}` is in {' and '.join(splits)}. Choose one with --split.")
        raise KevuiError(f"The case `{case}` is in {' and '.join(its.address.file for its in found)}. Name one file.")
    return found[0]


def in_file_order(dataset: Dataset, addresses: Iterable[Address]) -> list[Address]:
    """New cases come last in their file, and those that have left it are dropped."""
    files = {snapshot.path.name: (n, snapshot.index) for n, snapshot in enumerate(dataset.files.snapshots())}
    places = []
    for address in (its for its in addresses if its.file in files):
        n, index = files[address.file]
        if address.anchor in index.by_anchor or address in dataset.ledger.new_cases:
            places.append((n, index.by_anchor.get(address.anchor, len(index.ids)), address))
    return [address for *_, address in sorted(places)]


def count_decisions(dataset: Dataset, addresses: Iterable[Address]) -> int:
    indexes = {snapshot.path.name: snapshot.index for snapshot in dataset.files.snapshots()}
    unwritten = {case.address: len(case.case.questions) for case in dataset.additions() if case.addition == "add"}
    places = ((address, indexes[address.file].by_anchor.get(address.anchor)) for address in addresses)
    return sum(unwritten.get(a, 0) if at is None else indexes[a.file].decisions[at] for a, at in places)
