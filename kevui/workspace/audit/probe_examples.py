"""What the probe learns from."""

import json
from collections.abc import Mapping
from dataclasses import replace

from kevui.decision import Case, Distribution
from kevui.models.probe import Example
from kevui.process.steps import finished
from kevui.storage.gold.standing import CaseStanding
from kevui.storage.journal.entry import Address
from kevui.workspace import query
from kevui.workspace.audit.checking import in_key_order, peoples_gold
from kevui.workspace.audit.twin_pairs import repeats
from kevui.workspace.dataset import Dataset


def teaching_gold(standing: CaseStanding) -> Mapping[str, Distribution]:
    """What people have said: gold that is not filled, and where there is no gold, their independent answers."""
    gold = peoples_gold(standing)
    if not standing.live:
        return gold
    votes = {name: standing.votes(name) for name in standing.answers if name not in standing.case.gold}
    answered = {name: Distribution(its) for name, its in votes.items() if its}
    return {**gold, **answered}


def examples(dataset: Dataset) -> list[Example]:
    return list(by_address(dataset).values())


def by_address(dataset: Dataset) -> dict[Address, Example]:
    """Every case, with a group number that it shares with its twins, their twins, and so on."""
    from scipy.cluster.hierarchy import DisjointSet

    cases, before = dict[Address, Case](), list[Mapping[str, Distribution]]()
    for standing in dataset.standings(query.select(dataset)):
        gold = teaching_gold(standing)
        cases[standing.address] = replace(standing.case, gold=gold)
        if standing.entries:
            earlier = {name: in_key_order(standing.case.questions[name], standing.before(name)) for name in gold}
            answered = {name: its for name, its in gold.items() if name not in standing.case.gold}
            gold = {name: Distribution(old) for name, old in earlier.items() if old and any(old.values())} | answered
        before.append(gold)
    places = {address: n for n, address in enumerate(cases)}
    groups, firsts = DisjointSet(range(len(cases))), dict[str, int]()
    for n, case in enumerate(cases.values()):
        if case.state:
            groups.merge(firsts.setdefault(json.dumps(case.state, sort_keys=True), n), n)
    found = finished(repeats(dataset))
    for pair in (*found.pairs, *found.dismissed):
        groups.merge(places[pair.earlier], places[pair.later])
    return {address: Example(case, groups[n], before[n]) for n, (address, case) in enumerate(cases.items())}
