"""Does again, to a split that never saw them, the saves that a journal from the Hub records.

A Space starts from the splits as they were deployed. Leaving the `saved` entries out would not do: a later correction
names the saved gold as its base, and would be in conflict with the file.
"""

from collections.abc import Iterator
from dataclasses import replace

from kevui.decision import same_gold
from kevui.storage.ledger import Ledger
from kevui.storage.snapshot import Snapshot, StoredCase
from kevui.storage.standing import Addition, CaseStanding, Head, Standing, as_held


def owed(case: CaseStanding, known: Ledger, merged: Ledger, file: Snapshot) -> CaseStanding | None:
    """The case, with as pending just what the saves in `merged` wrote and those in `known` did not."""
    case = replace(case, entries=merged.of_case(case.address))
    stored, addition = _row(case, known, merged, file)
    if stored is None:
        return None
    golds = {name: Standing("pending", head.change.gold, (head,)) for name, head in _golds(case, stored, known, merged)}
    return replace(case, stored=stored, decisions=golds, addition=addition) if golds or addition else None


def _row(
    case: CaseStanding, known: Ledger, merged: Ledger, file: Snapshot
) -> tuple[StoredCase | None, Addition | None]:
    stored, new = None if case.addition == "add" else case.stored, merged.new_cases.get(case.address)
    words = [entry for entry in case.entries if entry.question is None and merged.is_saved(entry)]
    if new is None or not words or known.is_saved(words[-1]):
        return stored, None
    if words[-1].kind != "undo":
        return (stored, None) if stored else (file.unwritten(new), "add")
    return stored, "remove" if stored and stored.case.fingerprint() == new.fingerprint else None


def _golds(case: CaseStanding, stored: StoredCase, known: Ledger, merged: Ledger) -> Iterator[tuple[str, Head]]:
    """A gold that no save wrote or replaced is a real outside change, and there the file still wins."""
    for name in stored.case.questions:
        history = [Head(entry, entry.change) for entry in case.entries if entry.change and entry.question == name]
        saved = [head for head in history if merged.is_saved(head.entry)]
        if not saved or known.is_saved(saved[-1].entry):
            continue
        last, on_file = saved[-1], stored.case.gold.get(name)
        earlier = [gold for _, change in saved for gold in (change.base, as_held(stored.case, change.gold))]
        if (
            last.entry.fingerprint == stored.case.fingerprint(name)
            and any(same_gold(gold, on_file) for gold in earlier)
            and not same_gold(as_held(stored.case, last.change.gold), on_file)
        ):
            yield name, last
