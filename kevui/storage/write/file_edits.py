"""Writes pending corrections into a split file, changing no other byte."""

import contextlib
import json
from collections.abc import Iterable, Mapping
from typing import IO, NamedTuple

from kevui.decision import Case, same_gold
from kevui.errors import KevuiError, Unreadable
from kevui.storage import gold_text
from kevui.storage.files.records import Span
from kevui.storage.files.snapshot import Snapshot, StoredCase
from kevui.storage.gold.in_force import Write
from kevui.storage.gold.standing import CaseStanding
from kevui.storage.write import whole_rows


class Edits(NamedTuple):
    rows: dict[Span, bytes]
    """New text for stretches of the file."""
    keeps_cases: bool
    """False if rows come or go."""


def edits_for(snapshot: Snapshot, cases: Iterable[CaseStanding]) -> Edits:
    """What the pending corrections and new cases change in the file."""
    rows: dict[Span, bytes] = {}
    added: list[tuple[tuple[int, str], list[bytes]]] = []
    removed: set[Span] = set()
    for case in cases:
        records = dict.fromkeys(case.stored.rows.values() if case.stored else ())
        if case.addition == "remove":
            removed.update(record.span for record in records)
        elif case.addition == "add":
            corrected = _corrected_rows(case)
            added.append((case.entries[0].order, [corrected.get(record.span, record.data) for record in records]))
        else:
            rows |= _corrected_rows(case)
    spliced = whole_rows.splices(snapshot, [row for _, its in sorted(added) for row in its], removed)
    return Edits(rows | spliced, not spliced)


def write(snapshot: Snapshot, rows: Mapping[Span, bytes], file: IO[bytes]) -> None:
    snapshot.packing.pack(snapshot.content(rows), file, like=snapshot.packed_head())


def _corrected_rows(case: CaseStanding) -> dict[Span, bytes]:
    rows: dict[Span, str] = {}
    pending = {name: its.write for name, its in case.decisions.items() if its.write and its.write.changes_row}
    # If kevui added an object to hold these golds, it can be removed only once empty. So that gold goes last.
    for name in sorted(pending, key=lambda name: any(raw.depth for raw in pending[name].text)):
        assert case.stored is not None
        record = case.stored.rows[name]
        rows[record.span] = _corrected(rows.get(record.span) or record.text(), case.stored, name, pending[name])
    return {span: text.encode() for span, text in rows.items()}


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
