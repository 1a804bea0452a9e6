"""Works out what a split must gain from saves that were made to another copy of it.

A Space restarts with the splits as they were deployed, and a journal from the Hub that tells of later saves. Those
are made again, because a later correction starts from the saved gold and would otherwise conflict with the file.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from kevui.decision import same_gold
from kevui.storage.files.snapshot import Snapshot, StoredCase
from kevui.storage.gold.in_force import Standing, Write, row_gold_of
from kevui.storage.gold.provenance import Provenance, lineage
from kevui.storage.gold.standing import Addition, CaseStanding
from kevui.storage.journal.ledger import Ledger


def owed(case: CaseStanding, known: Ledger, merged: Ledger, file: Snapshot) -> CaseStanding | None:
    """The case as a save should write it, or None. `known` is the local journal, and `merged` has the Hub's too."""
    case = replace(case, entries=merged.of_case(case.address))
    stored, addition = _row(case, known, merged, file)
    if stored is None:
        return None
    case = replace(case, stored=stored, addition=addition)
    golds = {name: Standing("pending", write.gold, write=write) for name, write in _golds(case, stored, known)}
    return replace(case, decisions=golds) if golds or addition else None


def _row(
    case: CaseStanding, known: Ledger, merged: Ledger, file: Snapshot
) -> tuple[StoredCase | None, Addition | None]:
    """The case's row, and whether a save in the Hub's journal added or removed it."""
    stored, new = None if case.addition == "add" else case.stored, merged.new_cases.get(case.address)
    saved = [entry for entry in case.entries if entry.question is None and merged.is_saved(entry)]
    if new is None or not saved or known.is_saved(saved[-1]):
        return stored, None
    if saved[-1].kind != "undo":
        return (stored, None) if stored else (file.unwritten(new), "add")
    return stored, "remove" if stored and stored.case.fingerprint() == new.fingerprint else None


def _golds(case: CaseStanding, stored: StoredCase, known: Ledger) -> Iterator[tuple[str, Write]]:
    """The last saved golds that the row lacks. One that no save wrote or replaced was edited by hand, and stays."""
    for name in stored.case.questions:
        slot, provenance = case.slot(name), Provenance(case.history(name), partial(row_gold_of, stored.case))
        if slot is None or not provenance.saves:
            continue
        id, last = [*provenance.saves.items()][-1]
        if (
            id not in known.entries
            and last.subject.matches(slot.subject)
            and any(same_gold(its.gold, slot.gold) for its in lineage(tuple(provenance.saves.values())))
            and not same_gold(last.gold, slot.gold)
        ):
            yield name, Write(last.gold, text=provenance.text_of((last,)))
