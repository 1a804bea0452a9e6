"""How a corrected split differs from the Hub's, and whether the journal accounts for it."""

import json
from dataclasses import dataclass, field

from kevui.decision import Case, Distribution, same_gold
from kevui.formats.table import TableFormat
from kevui.storage.files.snapshot import Snapshot, StoredCase
from kevui.storage.gold.in_force import as_held
from kevui.storage.journal.entry import Address
from kevui.storage.journal.ledger import Ledger


@dataclass(frozen=True)
class Changed:
    case: str
    question: str
    old: Distribution | None
    new: Distribution | None


@dataclass
class Difference:
    golds: list[Changed] = field(default_factory=list)
    added: int = 0
    removed: int = 0
    foreign: list[str] = field(default_factory=list)
    """The differences that no entry of the journal explains, in words."""

    def __bool__(self) -> bool:
        return bool(self.golds or self.added or self.removed or self.foreign)


def compare(theirs: Snapshot, ours: Snapshot, ledger: Ledger, since: int) -> Difference:
    """`since` is the journal's `seq` at the last push. An older entry explains nothing: someone has reverted it."""
    name, here, there = ours.path.name, ours.index.by_anchor, theirs.index.by_anchor
    found = Difference(added=len(here.keys() - there.keys()), removed=len(there.keys() - here.keys()))
    for anchor in sorted(here.keys() ^ there.keys()):
        is_added, new = anchor in here, ledger.new_cases.get(Address(name, anchor))
        if new is None or ledger.latest_reversal(new).seq <= since:
            id = ours.index.ids[here[anchor]] if is_added else theirs.index.ids[there[anchor]]
            found.foreign.append(f"the case {id} is {'not' if is_added else 'only'} on the Hub")
    shared = [anchor for anchor in ours.index.anchors if anchor in there]
    if shared != [anchor for anchor in theirs.index.anchors if anchor in here]:
        found.foreign.append("the cases are in another order")
    if len(theirs.index.skipped) != len(ours.index.skipped):
        found.foreign.append("the rows that cannot be read differ")
    pairs = zip(theirs.read([there[a] for a in shared]), ours.read([here[a] for a in shared]), strict=True)
    for anchor, (old, new_case) in zip(shared, pairs, strict=True):
        if _is_same_text(old, new_case):
            continue
        entries = [entry for entry in ledger.of_case(Address(name, anchor)) if entry.seq > since]
        for question in new_case.case.questions:
            before, after = old.case.gold.get(question), new_case.case.gold.get(question)
            if same_gold(before, after):
                continue
            found.golds.append(Changed(new_case.case.id, question, before, after))
            made = [entry.change for entry in entries if entry.change and entry.question == question]
            if not any(same_gold(as_held(old.case, gold), before) for its in made for gold in (its.base, its.gold)):
                found.foreign.append(f"the gold of {question} in {new_case.case.id} differs")
        corrected = {entry.question for entry in entries if entry.change}
        if not corrected or _rest(old.case, corrected) != _rest(new_case.case, corrected):
            found.foreign.append(f"the case {new_case.case.id} differs")
    return found


def _is_same_text(a: StoredCase, b: StoredCase) -> bool:
    """Spacing and escapes aside. The bytes are compared first, since that is quicker."""
    if [row.data for row in a.rows.values()] == [row.data for row in b.rows.values()]:
        return True
    return _text(a) == _text(b)


def _text(stored: StoredCase) -> str:
    """A table's cell that is not there is null once it has been through Parquet."""
    rows = [record.row() for record in stored.rows.values()]
    if isinstance(stored.format, TableFormat):
        rows = [{name: row[name] for name in sorted(row) if row[name] is not None} for row in rows]
    return json.dumps(rows)


def _rest(case: Case, corrected: set[str | None]) -> str:
    """All of the case that correcting those questions cannot change. As text, so that NaN equals itself."""
    evidence = {name: its for name, its in case.evidence.items() if name not in corrected}
    return repr([case.state, case.questions, case.meta, evidence])
