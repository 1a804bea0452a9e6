"""From a case in a file to the name that edits know it by, and back."""

from bisect import bisect_left

from kevui.decision import Case
from kevui.storage.files.anchors import anchor_for, parts_of
from kevui.storage.files.index import Index
from kevui.storage.journal.edits import RowName


def count_copies(index: Index, id: str, fingerprint: str) -> int:
    """How many rows have this id and content. The first row with the id counts, whatever it holds."""
    if not index.odd_anchors:  # No row repeats another.
        return 1
    numbers = range(1, len(index.odd_anchors) + 2 if anchor_for(id, fingerprint, 2) in index.by_anchor else 2)
    numbered = bisect_left(numbers, True, key=lambda n: anchor_for(id, fingerprint, n) not in index.by_anchor)
    return max(numbered + (id in index.by_anchor), 1)


def name_of(file: str, anchor: str, case: Case, index: Index) -> RowName:
    id, fingerprint, number = parts_of(anchor)
    copies = count_copies(index, id, fingerprint or case.fingerprint()) if index.odd_anchors else 1
    if not number or index.fingerprints or any(its.is_column for its in case.questions.values()):
        return RowName(file, id, case.state_mark, number, copies)
    is_shared = bytes.fromhex(case.state_mark) in index.shared_states
    return RowName(file, id, case.state_mark, number, copies, case.wordings, is_shared)


def name_at(file: str, position: int, index: Index) -> RowName | None:
    """Without reading the case. None if its id alone names it, since the index then lacks its state."""
    id, fingerprint, number = parts_of(index.anchors[position])
    if not number:
        return None
    copies = count_copies(index, id, fingerprint)
    if index.fingerprints:
        return RowName(file, id, fingerprint, number, copies)
    state = index.state_at(position)
    return RowName(file, id, state.hex(), number, copies, index.wordings[position], state in index.shared_states)


def position_of(name: RowName, index: Index) -> int | None:
    """A case that had its state to itself is found by that, even if its questions have changed."""
    if not name.number:
        return index.by_anchor.get(name.id)
    if index.fingerprints:
        return index.by_anchor.get(anchor_for(name.id, name.state, name.number))
    state = bytes.fromhex(name.state)
    like = index.by_state.get((state, name.wordings) if state in index.shared_states else state)
    if like is None or (name.shares_state and index.wordings[like] != name.wordings):
        return None
    return index.by_anchor.get(anchor_for(name.id, parts_of(index.anchors[like])[1], name.number))
