"""Cases that repeat one another: duplicates, near-duplicates, conflicting gold, and leaks between splits."""

import hashlib
import json
from array import array
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from kevui.decision import Case, Question, digest, same_gold
from kevui.errors import Finding

CODES = ("duplicate", "near-duplicate", "conflicting-gold", "leak")

_REMEMBERED = 4096
"""How many different questions about one state are checked for conflicting gold. It bounds the memory."""


class Twins(NamedTuple):
    """Two cases, numbered in the order that they were added. The finding is reported on the later one."""

    later: int
    earlier: int
    finding: Finding


class TwinFinder:
    """Keeps a few hundred bytes of each case. Those that seem to repeat another are read again."""

    def __init__(self) -> None:
        self._count = 0
        self._firsts: dict[bytes, int] = {}
        self._repeats: dict[int, list[int]] = {}
        self._signed, self._signatures = array("q"), bytearray()

    def add(self, case: Case) -> None:
        from kevui.analysis import likeness

        signature, place = likeness.signature(case.state), self._count
        self._count += 1
        first = self._firsts.setdefault(state_key(case), place)
        if first != place:
            self._repeats.setdefault(first, [first]).append(place)
        elif signature:
            self._signed.append(place)
            self._signatures += signature

    def same_states(self) -> Iterable[list[int]]:
        """The sets of cases whose states differ in letter case or spacing at most."""
        return self._repeats.values()

    def found(self, case_at: Callable[[int], Case]) -> Iterator[Twins | None]:
        """Yields None now and then, for a caller that must pause."""
        import numpy as np

        from kevui.analysis import likeness

        for places in self._repeats.values():
            yield from _with_one_state(places, case_at)
        signatures = np.frombuffer(self._signatures, np.uint32).reshape(-1, likeness.HASHES)
        for later, earlier in ((self._signed[a], self._signed[b]) for a, b in likeness.candidates(signatures)):
            case, twin = case_at(later), case_at(earlier)
            share = likeness.likeness(case.state, twin.state)
            yield Twins(later, earlier, _near(case, twin, share)) if share >= likeness.NEAR else None


def state_key(case: Case) -> bytes:
    """Equal for cases whose states differ at most in letter case and spacing."""
    from kevui.analysis import likeness

    # Where there is no state, the question is the whole input.
    text = likeness.folded(case.state) if case.state not in ("", None, [], {}) else case.content_digest()
    return hashlib.sha256(text.encode()).digest()[:12]


def code_for(case: Case, twin: Case) -> str | None:
    """For two cases with the same state: `conflicting-gold`, `duplicate` or None. Leaks are not looked for."""
    ours, theirs = ({name: asked(question) for name, question in its.questions.items()} for its in (case, twin))
    golds = ((a, b) for a in case.gold for b in twin.gold if ours[a] == theirs[b])
    if any(not same_gold(case.gold[a], twin.gold[b]) for a, b in golds):
        return "conflicting-gold"
    return "duplicate" if case.split == twin.split and {*ours.values()} == {*theirs.values()} else None


def _with_one_state(places: list[int], case_at: Callable[[int], Case]) -> Iterator[Twins | None]:
    """States that differ only in letter case or spacing can be a leak. Duplicates and conflicts need equal states."""
    splits: dict[str, tuple[int, Case]] = {}
    spellings: dict[str, tuple[int, Case]] = {}
    seen_in: set[tuple[str, str]] = set()
    inputs: dict[tuple[str, frozenset[str]], tuple[int, Case]] = {}
    golds: dict[str, list[tuple[int, Case, str]]] = {}
    for place in places:
        case, has_conflict = case_at(place), False
        spelling = digest(json.dumps(case.state or None, sort_keys=True))
        if (case.split, spelling) not in seen_in:  # A further copy in this split is a duplicate of this one.
            first = splits.setdefault(case.split, (place, case))
            others = (its for its in (spellings.get(spelling), *splits.values()) if its and its[1].split != case.split)
            if other := next(others, None):
                yield Twins(place, other[0], _leak(case, other[1]))
            elif first[0] != place:
                yield Twins(place, first[0], _near(case, first[1], 1))
            seen_in.add((case.split, spelling))
            spellings.setdefault(spelling, (place, case))
        asks = {name: spelling + asked(question) for name, question in case.questions.items()}
        for name, gold in case.gold.items():
            seen = golds.setdefault(asks[name], []) if len(golds) < _REMEMBERED else golds.get(asks[name], [])
            rivals = (its for its in seen if its[0] != place and not same_gold(its[1].gold[its[2]], gold))
            if rival := next(rivals, None):
                at, twin, its_name = rival
                message = f"The gold is {gold}, but {_named(twin, case)} has the same input"
                message += f" with {twin.gold[its_name]}. Correct one."
                finding = Finding("conflicting-gold", "warning", message, case=case.id, question=name, twin=twin.id)
                has_conflict = True
                yield Twins(place, at, finding)
            if not seen or (rival and len(seen) < 2):
                seen.append((place, case, name))
        at, twin = inputs.setdefault((case.split, frozenset([spelling, *asks.values()])), (place, case))
        message = f"The case repeats {twin.id}, so it counts twice."
        duplicate = Twins(place, at, Finding("duplicate", "warning", message, case=case.id, twin=twin.id))
        yield duplicate if at != place and not has_conflict else None


def _leak(case: Case, twin: Case) -> Finding:
    aside = " but for letter case or spacing" if case.state and case.state != twin.state else ""
    message = f"The state is also in {_named(twin, case)}{aside}, which flatters the model."
    return Finding("leak", "warning", message, case=case.id, twin=twin.id)


def _near(case: Case, twin: Case, share: float) -> Finding:
    words = "the same words as" if share == 1 else f"{int(100 * share)}% of its wording in common with"
    message = f"The state has {words} {_named(twin, case)}. Keep one, unless the difference matters."
    return Finding("near-duplicate", "warning", message, case=case.id, twin=twin.id)


def asked(question: Question) -> str:
    """Equal for two questions that ask the same, whatever their ids."""
    return repr((question.type, question.instructions, question.criteria))


def _named(twin: Case, case: Case) -> str:
    return twin.id if twin.split == case.split else f"{twin.id} of {twin.split}"
