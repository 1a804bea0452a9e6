"""Writes pending corrections into a split file, changing no other byte."""

import contextlib
import json
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from kevui.decision import Case, same_gold
from kevui.errors import KevuiError, Unreadable
from kevui.storage import gold_text
from kevui.storage.files.delimited import Spelling
from kevui.storage.files.records import Record, Span
from kevui.storage.files.snapshot import Snapshot, StoredCase
from kevui.storage.gold.in_force import Write
from kevui.storage.gold.standing import CaseStanding
from kevui.storage.journal.ledger import Ledger
from kevui.storage.write import whole_rows
from kevui.storage.write.csv_edits import Changed, CsvEdits


class Edits(NamedTuple):
    rows: Mapping[Span, bytes]
    """New text for stretches of the file."""
    keeps_cases: bool
    """False if rows or columns come or go."""
    added_columns: tuple[str, ...] = ()


def edits_for(snapshot: Snapshot, cases: Iterable[CaseStanding], ledger: Ledger) -> Edits:
    """What the pending corrections and new cases change in the file."""
    changed: dict[Record, Changed] = {}
    added: list[tuple[tuple[int, str], list[str]]] = []
    removed: set[Span] = set()
    for case in cases:
        records = dict.fromkeys(case.stored.rows.values() if case.stored else ())
        if case.addition == "remove":
            removed.update(record.span for record in records)
        elif case.addition == "add":
            corrected = _corrected_rows(case)
            texts = [corrected[record].text if record in corrected else record.text() for record in records]
            added.append((case.entries[0].order, texts))
        else:
            changed |= _corrected_rows(case)
    new = [text for _, its in sorted(added) for text in its]
    if snapshot.index.dialect is None:
        spliced = whole_rows.splices(snapshot, [text.encode() for text in new], removed)
        return Edits({record.span: its.text.encode() for record, its in changed.items()} | spliced, not spliced)
    csv = CsvEdits(snapshot, snapshot.index.dialect, changed, new)
    has_dropped = bool(changed or removed) and csv.drop_if_empty(
        ledger.added_columns.get(snapshot.path.name, []), removed
    )
    spliced = whole_rows.splices(snapshot, csv.new_rows, removed)
    return Edits(csv.rows(removed, spliced), not (spliced or csv.added_columns or has_dropped), csv.added_columns)


def _corrected_rows(case: CaseStanding) -> dict[Record, Changed]:
    rows: dict[Record, Changed] = {}
    pending = {name: its.write for name, its in case.decisions.items() if its.write and its.write.changes_row}
    # If kevui added an object to hold these golds, it can be removed only once empty. So that gold goes last.
    for name in sorted(pending, key=lambda name: any(raw.depth for raw in pending[name].text)):
        assert case.stored is not None
        record = case.stored.rows[name]
        text, spellings = rows.get(record) or Changed(record.text(), {})
        spellings = {**spellings, **{raw.place[0]: Spelling(*raw.cell) for raw in pending[name].text if raw.cell}}
        rows[record] = Changed(_corrected(text, case.stored, name, pending[name]), spellings)
    return rows


def _corrected(row: str, stored: StoredCase, name: str, write: Write) -> str:
    """Each way of writing is tried in turn, and read back before it is trusted."""
    format, question = stored.format, stored.case.questions[name]
    before = format.read(json.loads(row))
    restored = gold_text.restored(row, write.text, format, question) if write.text else None
    anew = gold_text.write(row, format, question, write.gold) if write.gold else gold_text.erased(row, format, question)
    for text in filter(None, [restored, anew]):
        with contextlib.suppress(ValueError, Unreadable):
            after = format.read(json.loads(text))
            # The original text is right even if it reads as no gold, as a noul's lone weight does.
            is_original = text is restored and name not in after.gold
            is_right = is_original or same_gold(after.gold.get(name), write.gold)
            if is_right and _rest(after, name) == _rest(before, name):
                return text
    place = f"Line {stored.rows[name].span.line} of case {stored.case.id}"
    remedy = "The file is unchanged and the corrections are kept. Mend the row, or undo that correction."
    raise KevuiError(f"{place} would not read back as corrected. {remedy}")


def _rest(case: Case, name: str) -> str:
    """Everything that a correction must leave alone. As text, so that NaN equals itself."""
    gold, evidence = ({k: v for k, v in by_question.items() if k != name} for by_question in (case.gold, case.evidence))
    return repr([case.id, case.state, case.questions, case.meta, gold, evidence])
