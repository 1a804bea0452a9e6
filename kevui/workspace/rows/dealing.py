"""Deals groups of cases out to splits, so that each gets its number, and its share of every gold."""

import random
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

STAY = ""


class Group(NamedTuple):
    golds: Sequence[str]
    """For each of its cases, what is to be balanced."""
    open_to: Collection[str]
    """Where it may go: some of the splits, and `STAY`."""


def deal(groups: Sequence[Group], wanted: Mapping[str, int], seed: int) -> list[str]:
    """Each group's split. Those with no choice come first, then twins, and lone cases make up for both."""
    order = list(range(len(groups)))
    random.Random(seed).shuffle(order)
    order.sort(key=lambda n: Counter(groups[n].golds).most_common(1)[0][0])
    golds = Counter(gold for group in groups for gold in group.golds)
    shares = {split: count / golds.total() for split, count in wanted.items()}
    dealt, given = [STAY] * len(groups), {split: Counter[str]() for split in (*wanted, STAY)}
    room = {**wanted, STAY: golds.total() - sum(wanted.values())}

    def in_turn(places: Sequence[int], rates: Mapping[str, Mapping[str, float]]) -> None:
        """A group goes to the split that is owed the most. Like golds stand together, so each is dealt evenly."""
        owed = dict.fromkeys(given, 0.0)
        for n in places:
            group, size = groups[n], len(groups[n].golds)
            for split in wanted:
                due = sum(rates[split][gold] for gold in group.golds)
                owed[split], owed[STAY] = owed[split] + due, owed[STAY] - due
            owed[STAY] += size
            fitting = [split for split in group.open_to if 2 * room[split] > size] or list(group.open_to)[:1]
            dealt[n] = split = max(fitting, key=owed.__getitem__)
            owed[split], room[split] = owed[split] - size, room[split] - size
            given[split].update(group.golds)

    even = {split: dict.fromkeys(golds, share) for split, share in shares.items()}
    in_turn([n for n in order if len(groups[n].open_to) == 1], even)
    free = [n for n in order if len(groups[n].open_to) > 1]
    in_turn([n for n in free if len(groups[n].golds) > 1], even)
    lone = [n for n in free if len(groups[n].golds) == 1]
    left, rates = Counter(groups[n].golds[0] for n in lone), {}
    for split, share in shares.items():
        lacking = {gold: min(max(share * golds[gold] - given[split][gold], 0), left[gold]) for gold in left}
        scale = max(room[split], 0) / (sum(lacking.values()) or 1)
        rates[split] = {gold: scale * lacking[gold] / left[gold] for gold in left}
    in_turn(lone, rates)
    return dealt
