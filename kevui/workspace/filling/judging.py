"""Holds the model's frozen answers against what people have said since."""

import hashlib
from collections import Counter, defaultdict
from typing import NamedTuple

import numpy as np

from kevui.analysis.vouching import RIGHT, UNKNOWN, VOID, WRONG, Ints
from kevui.decision import Distribution
from kevui.storage.files.names import is_held_out
from kevui.storage.gold.standing import CaseStanding
from kevui.storage.journal.entry import Address, Entry
from kevui.storage.journal.ledger import Ledger
from kevui.storage.spot_checks import Check, Draw, Frozen, Pool
from kevui.workspace.audit.probe_examples import teaching_gold
from kevui.workspace.dataset import Dataset
from kevui.workspace.filling.freezing import data_mark


class Judged(NamedTuple):
    outcomes: Ints
    """By rank."""
    unlabelled: int
    """How many still have no gold, with those that the model turned down."""
    labels: Counter[tuple[str, str]]
    """By question and key: people's labels in the pool."""


def judge(dataset: Dataset, check: Check, pool: Pool) -> Judged:
    ranks = defaultdict[Address, list[int]](list)
    for rank, frozen in enumerate(pool):
        ranks[frozen.address].append(rank)
    to_read = ranks.keys() & dataset.named() if data_mark(dataset) == check.data else ranks
    outcomes, draws = np.full(len(pool), UNKNOWN, np.intp), {its.rank: its for its in check.drawn}
    unlabelled, labels = len(pool) + check.turned_down, Counter[tuple[str, str]]()
    for case in dataset.standings(sorted(to_read)):
        for rank in ranks[case.address]:
            name = pool[rank].question
            outcomes[rank] = outcome(dataset.ledger, case, pool[rank], draws.get(rank))
            unlabelled -= name in case.case.gold or name not in case.case.questions or is_held_out(case.case.split)
            if outcomes[rank] != UNKNOWN and (gold := teaching_gold(case).get(name)):
                labels[name, gold.top] += 1
    return Judged(outcomes, unlabelled, labels)


def outcome(ledger: Ledger, case: CaseStanding, frozen: Frozen, draw: Draw | None) -> int:
    name, key = frozen.question, frozen.key
    is_as_frozen = case.asks(name, frozen.fingerprint) and case.case.questions[name].key(key) is not None
    if not is_as_frozen or is_held_out(case.case.split) or case.is_filled(name):
        return VOID
    if case.is_unanswered(name):
        return UNKNOWN if draw is None or case.awaits(draw) else VOID
    if gold := case.case.gold.get(name):
        if key not in gold.tops:
            return WRONG
        heads = case.decisions[name].heads
        if not heads or not all(_was_aided(ledger, entry, draw) for entry, _ in heads):
            return RIGHT
    if not (votes := case.votes(name) if name in case.answers else None):
        return VOID
    return RIGHT if key in Distribution(votes).tops else WRONG


def order_of_draw(seed: str, count: int) -> Ints:
    """A random order of all ranks. It comes from a hash, as NumPy's generators may change between versions."""
    lots = np.frombuffer(hashlib.shake_256(seed.encode()).digest(8 * count), "<u8")
    return np.argsort(lots, kind="stable")


def _was_aided(ledger: Ledger, entry: Entry, draw: Draw | None) -> bool:
    """Whether a model gave it or had shown it, or it was one of many that nobody may have read."""
    replaced = (ledger.entries[id] for id in entry.prior if id in ledger.entries)
    is_unread = ledger.is_bulk(entry) and (draw is None or entry.seq <= draw.seq)
    return bool(entry.model) or is_unread or any(its.filled for its in replaced)
