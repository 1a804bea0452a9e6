"""Keeps a new case. Like a correction, it is in the journal at once and in the file after a save."""

import json
from dataclasses import replace
from itertools import groupby

from kevui.decision import Case, new_id
from kevui.errors import KevuiError
from kevui.formats import neighbours
from kevui.formats.base import Lose, Row
from kevui.formats.losses import LOSSES
from kevui.formats.values import ID_FIELDS, MAX_ROW_BYTES, case_id
from kevui.storage import jsontext
from kevui.storage.files.snapshot import Snapshot, StoredCase
from kevui.storage.gold.standing import case_standing
from kevui.storage.journal.entry import Address, Entry
from kevui.workspace.dataset import Dataset, lookup


def keep(
    dataset: Dataset, author: str, case: Case, id: str, original: StoredCase | None = None
) -> tuple[list[Entry], list[str]]:
    """Returns the entries, and what the file's format cannot carry. Sending the same `id` again is harmless.

    A case that was made from an `original` takes over its other fields.
    """
    with dataset.lock:
        dataset.refresh()
        if id in dataset.ledger.entries:
            dataset.record(author, [])
            return dataset.ledger.of_action(id), []
        snapshot = dataset.files.last_file_of(case.split)
        format, lost = snapshot.format, dict[str, str]()
        case = replace(case, id=case.id or f"playground-{id[:8]}", gold={q: g.rounded() for q, g in case.gold.items()})
        rows = [
            jsontext.dumps(row)
            for row in _rows(snapshot, case, original, lambda code: lost.update({code: LOSSES[code]}))
        ]
        if any(len(row.encode()) > MAX_ROW_BYTES for row in rows):
            raise KevuiError("The case is longer than the limit of 16 MB. Shorten it.")
        if snapshot.table:
            return dataset.record(author, [[_table_entry(dataset, snapshot, author, case, rows[0]).but(id=id)]]), list(
                lost.values()
            )
        entries: list[Entry] = []
        for name, its_rows in groupby(rows, lambda row: format.read(json.loads(row)).id):
            if lookup.find(dataset, name, case.split) or any(entry.case == name for entry in entries):
                remedy = (
                    "Change the id."
                    if case.id in name
                    else "Its id comes from its wording: change that, or leave it out."
                )
                raise KevuiError(f"The split {case.split} already has a case `{name}`. {remedy}")
            made = Entry.new(
                "new-case", author, case.split, name, Address(snapshot.path.name, name), rows=tuple(its_rows)
            )
            read = snapshot.unwritten(made).case
            lost |= {finding.code: finding.message for finding in read.findings if finding.severity == "error"}
            made = made.but(id=new_id() if entries else id, fingerprint=read.fingerprint())
            entries.append(_with_saw(dataset, snapshot, made))
        return dataset.record(author, [entries]), list(lost.values())


def _table_entry(dataset: Dataset, snapshot: Snapshot, author: str, case: Case, row: str) -> Entry:
    """A table knows a case by its text too, and may have no column for an id."""
    made = Entry.new("new-case", author, case.split, case.id, Address(snapshot.path.name, ""), rows=(row,))
    stored = snapshot.unwritten(made)
    id, fingerprint = case_id(_first_row(stored)), stored.case.fingerprint()
    address = Address(snapshot.path.name, f"{id}@{fingerprint}#1")
    if dataset.standing(address).stored:
        raise KevuiError(f"The split {case.split} already has a case with this text. Correct that one, in Review.")
    if id and lookup.find(dataset, id, case.split):
        raise KevuiError(f"The split {case.split} already has a case `{id}`. Change the id.")
    return _with_saw(dataset, snapshot, made.but(anchor=address.anchor, fingerprint=fingerprint))


def _with_saw(dataset: Dataset, snapshot: Snapshot, new: Entry) -> Entry:
    case = case_standing(dataset.ledger, Address(new.file, new.anchor), snapshot.unwritten(new), snapshot)
    return new.but(saw=case.saw(None))


def _rows(snapshot: Snapshot, case: Case, original: StoredCase | None, lose: Lose) -> list[Row]:
    """Shaped like the original's row if that is in this file's form, else like the file's first."""
    format = snapshot.format
    if original:
        case = replace(
            case, meta={name: value for name, value in original.case.meta.items() if name in neighbours.ORIGIN}
        )
    rows = format.rows(case, lose)
    if snapshot.table:
        dialect, first = snapshot.index.dialect, next(snapshot.read([0]), None) if snapshot.index.ids else None
        columns = dialect.names if dialect else _first_row(first) if first else ()
        id = rows[0].pop("id")
        return [{name: id for name in ID_FIELDS if name in columns} | rows[0]]
    if original and original.format == format and original.rows:
        moved_to = case.split if case.split != original.case.split else None
        return [neighbours.made_from(format, row, _first_row(original), moved_to) for row in rows]
    first = next(snapshot.read([0]), None) if snapshot.index.ids else None
    return [neighbours.shaped_like(format, row, _first_row(first)) for row in rows] if first and first.rows else rows


def _first_row(stored: StoredCase) -> Row:
    return next(iter(stored.rows.values())).row()
