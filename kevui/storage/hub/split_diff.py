"""How a corrected split differs from the Hub's, and whether the journal accounts for it."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field

from kevui.decision import Case, Distribution, same_gold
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
    """What differs that no entry of the journal did."""

    def __bool__(self) -> bool:
        return bool(self.golds or self.added or self.removed or self.foreign)


def compare(theirs: Snapshot, ours: Snapshot, ledger: Ledger, since: int) -> Difference:
    """Entries up to the `seq` of `since` were pushed before. If the Hub lacks one now, someone took it back."""
    found, name = Difference(), ours.path.name
    here, there = ours.index.by_anchor, theirs.index.by_anchor
    for anchor in sorted(here.keys() ^ there.keys()):
        is_added, new = anchor in here, ledger.new_cases.get(Address(name, anchor))
        found.added, found.removed = found.added + is_added, found.removed + (not is_added)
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
        for change in _changes(old.case, new_case.case):
            found.golds.append(change)
            made = [entry.change for entry in entries if entry.change and entry.question == change.question]
            if not any(same_gold(as_held(old.case, g), change.old) for its in made for g in (its.base, its.gold)):
                found.foreign.append(f"the gold of {change.question} in {change.case} differs")
        corrected = {entry.question for entry in entries if entry.change}
        if not corrected or _rest(old.case, corrected) != _rest(new_case.case, corrected):
            found.foreign.append(f"the case {new_case.case.id} differs")
    return found


def _is_same_text(a: StoredCase, b: StoredCase) -> bool:
    """Spacing and escapes aside."""
    one, other = ([row.data for row in dict.fromkeys(case.rows.values())] for case in (a, b))
    return one == other or [json.dumps(r.row()) for r in a.rows.values()] == [
        json.dumps(r.row()) for r in b.rows.values()
    ]


def _changes(old: Case, new: Case) -> Iterator[Changed]:
    for name in new.questions:
        if not same_gold(old.gold.get(name), new.gold.get(name)):
            yield Changed(new.id, name, old.gold.get(name), new.gold.get(name))


def _rest(case: Case, corrected: set[str | None]) -> str:
    """What those corrections leave alone. As text, so that NaN equals itself."""
    evidence = {name: its for name, its in case.evidence.items() if name not in corrected}
    return repr([case.state, case.questions, case.meta, evidence])
