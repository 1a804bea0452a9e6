"""The way from the wording of a question that an entry's author saw, to the wording that it has now."""

from collections import defaultdict, deque
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from kevui.decision import Distribution, Question
from kevui.formats.reasking import rekeyed
from kevui.storage.journal.edits import Rewording

Leg = tuple[Rewording, bool]
"""True if it is taken forward."""
_MOST_GAINED = 32


@dataclass(frozen=True)
class Route:
    legs: tuple[Leg, ...] = ()
    arrives: bool = True
    """False if the question was changed outside in a way that may alter what an answer means."""
    has_gained_options: bool = False
    """Whether it ends with options that were added outside."""

    @property
    def changes_gold(self) -> bool:
        return self.has_gained_options or any(its.changes_gold for its, _ in self.legs)

    @property
    def has_lost_detail(self) -> bool:
        """Whether it leads back from options that were merged or removed, so that several golds looked alike."""
        return any(not is_forward and len(its.keys) > len(its.back) for its, is_forward in self.legs)

    @property
    def is_removed(self) -> bool:
        return any(is_forward and not its.new for its, is_forward in self.legs)

    def gold(self, gold: Mapping[str, float] | None) -> Distribution | None:
        for its, is_forward in self.legs:
            gold = rekeyed(gold, its.keys if is_forward else its.back)
        return Distribution(gold) if gold else None

    def key(self, key: str) -> str | None:
        gold = self.gold({key: 1.0})
        return gold.top if gold else None

    def reversed(self) -> "Route":
        return Route(tuple((its, not is_forward) for its, is_forward in reversed(self.legs)))


class Map:
    """Every wording that an edit has made of another. Through merges, a row may have any of them."""

    def __init__(self, rewordings: Iterable[Rewording]) -> None:
        self._legs: defaultdict[int, list[Leg]] = defaultdict(list)
        for its in rewordings:
            if its.old and its.new:
                self._legs[its.old].append((its, True))
                self._legs[its.new].append((its, False))

    def route(self, start: int, expected: Route, question: Question, keys: Sequence[str]) -> Route:
        """The `expected` route if it arrives, and otherwise the shortest. `keys` are those at the `start`."""
        if arrived := _arrived(expected, start, question, keys):
            return arrived
        waiting, seen = deque([Route()]), {start}
        while waiting:
            route = waiting.popleft()
            if arrived := _arrived(route, start, question, keys):
                return arrived
            for leg in self._legs.get(_end(route.legs, start), ()):
                if (end := _end([leg], start)) not in seen:
                    seen.add(end)
                    waiting.append(Route((*route.legs, leg)))
        return replace(expected, arrives=False)


def _end(legs: Sequence[Leg], start: int) -> int:
    return start if not legs else legs[-1][0].new if legs[-1][1] else legs[-1][0].old


def _arrived(route: Route, start: int, question: Question, keys: Sequence[str]) -> Route | None:
    end = _end(route.legs, start)
    if end == question.wording:
        return route
    known = frozenset(filter(None, map(route.key, keys)))
    return replace(route, has_gained_options=True) if end in _narrower(_Hashable(question), known) else None


@dataclass(frozen=True)
class _Hashable:
    question: Question

    def __hash__(self) -> int:
        return self.question.wording


@lru_cache(maxsize=256)
def _narrower(asked: _Hashable, known: frozenset[str]) -> frozenset[int]:
    """The wordings from before it gained options: with its first few, with all but one, or with those `known`."""
    question, keys = asked.question, asked.question.keys
    if question.type == "noul":
        return frozenset()
    choices = [set(keys[:count]) for count in range(max(len(keys) - _MOST_GAINED, 1), len(keys))]
    if question.type == "choice":
        choices += [set(known), *(set(keys) - {key} for key in keys[: 8 * _MOST_GAINED])]
    criteria = question.criteria
    narrowed = (
        {key: text for key, text in criteria.items() if key in kept}
        if isinstance(criteria, dict)
        else [item for key, item in zip(keys, criteria, strict=True) if key in kept]
        for kept in choices
    )
    return frozenset(replace(question, criteria=its).wording for its in narrowed)
