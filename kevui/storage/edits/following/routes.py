"""The way from the wording of a question that an entry's author saw, to the wording that it has now."""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

from kevui.decision import Distribution, Question
from kevui.formats.reasking import rekeyed
from kevui.storage.journal.edits import Rewording

GONE = " (removed)"
"""Ends the key of an option whose adding is undone, so that its weight cannot land on another that has its key."""
_MOST_GAINED = 32


class Leg(NamedTuple):
    rewording: Rewording
    is_forward: bool

    @property
    def end(self) -> int:
        """The wording that it leads to, or 0 for no question."""
        return self.rewording.new if self.is_forward else self.rewording.old

    @property
    def start(self) -> int:
        return self.rewording.old if self.is_forward else self.rewording.new

    @property
    def keys(self) -> Mapping[str, str | None]:
        """Where each key's weight goes, if it does not stay."""
        its = self.rewording
        if self.is_forward:
            return its.keys | {key + GONE: key for key in its.added}
        return its.back | {key: key + GONE for key in its.added}


@dataclass(frozen=True)
class Route:
    legs: tuple[Leg, ...] = ()
    arrives: bool = True
    """False if the question was changed outside in a way that may alter what an answer means."""
    has_gained_options: bool = False
    """Whether it ends with options that were added outside."""

    @property
    def changes_gold(self) -> bool:
        return self.has_gained_options or any(leg.rewording.changes_gold for leg in self.legs)

    @property
    def has_lost_detail(self) -> bool:
        """Whether it leads back from options that were merged or removed, so that several golds looked alike."""
        return any(not is_forward and len(its.keys) > len(its.back) for its, is_forward in self.legs)

    @property
    def is_removed(self) -> bool:
        """Whether an edit has removed the question."""
        return any(leg.is_forward and not leg.end for leg in self.legs)

    def end(self, start: int) -> int:
        return self.legs[-1].end if self.legs else start

    def as_far_as(self, wording: int) -> "Route":
        """A question that still has an earlier wording has not had the later edits, as after a checkout."""
        stops = (n for n, leg in reversed(list(enumerate(self.legs))) if leg.start == wording)
        return self if self.end(wording) == wording else Route(self.legs[: next(stops, None)])

    def gold(self, gold: Mapping[str, float] | None) -> Distribution | None:
        for leg in self.legs:
            gold = rekeyed(gold, leg.keys)
        return Distribution(gold) if gold else None

    def key(self, key: str) -> str | None:
        gold = self.gold({key: 1.0})
        return gold.top if gold else None

    def reversed(self) -> "Route":
        return Route(tuple(Leg(its, not is_forward) for its, is_forward in reversed(self.legs)))


class Map:
    """Every wording that an edit has made of another. Through merges, a row may have any of them."""

    def __init__(self, rewordings: Iterable[Rewording]) -> None:
        self._legs: defaultdict[int, list[Leg]] = defaultdict(list)
        for its in rewordings:
            if its.old and its.new:
                self._legs[its.old].append(Leg(its, True))
                self._legs[its.new].append(Leg(its, False))

    def route(self, start: int, expected: Route, question: Question, keys: Sequence[str]) -> Route:
        """The `expected` route if it arrives, and otherwise the shortest. `keys` are those at the `start`."""
        # An option that seems to have been removed and then added outside has more likely never gone.
        for route in chain([expected], self._routes_from(start)):
            if route.end(start) == question.wording:
                return route
        for route in chain([expected], self._routes_from(start)):
            known = frozenset(filter(None, map(route.key, keys)))
            if route.end(start) in _narrower(_Hashable(question), known):
                return replace(route, has_gained_options=True)
        return replace(expected, arrives=False)

    def _routes_from(self, start: int) -> Iterator[Route]:
        """The shortest to each wording, shortest first."""
        waiting, seen = deque([Route()]), {start}
        while waiting:
            yield (route := waiting.popleft())
            for leg in self._legs.get(route.end(start), ()):
                if leg.end not in seen:
                    seen.add(leg.end)
                    waiting.append(Route((*route.legs, leg)))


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
