"""Agreement, each labeler's progress, and what is left to adjudicate."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from itertools import pairwise

from kevui.analysis import agreement
from kevui.decision import Json, term
from kevui.process.steps import Steps
from kevui.storage.gold.in_force import DISPUTED
from kevui.storage.gold.standing import CaseStanding
from kevui.storage.journal.entry import Address, Entry
from kevui.workspace.dataset import Dataset
from kevui.workspace.sheets import Row, Sheet

_BREAK = 300
"""A longer gap between two cases, in seconds, is a break and no part of the pace."""
_WORK = ("answer", "correction", "confirmation")


@dataclass(frozen=True)
class Progress:
    summary: dict[str, Json]
    disputes: list[tuple[Address, str]]
    """Conflicts first, then the decisions whose answers differ most."""


def measure(dataset: Dataset, split: str | None, chosen: Iterable[Address] | None = None) -> Steps[Progress]:
    named = dataset.named() if chosen is None else sorted(set(dataset.named()).intersection(chosen))
    units: defaultdict[str, list[agreement.Unit]] = defaultdict(list)
    is_ordinal: dict[str, bool] = {}
    work: defaultdict[str, list[Entry]] = defaultdict(list)
    disputes: list[tuple[float, Address, str]] = []
    asked: Counter[str] = Counter()
    for done, case in enumerate(dataset.standings(named)):
        if split in (None, case.case.split):
            for name, question in case.case.questions.items():
                if answers := case.answers.get(name):
                    units[name].append({who: entry.answer.top for who, entry in answers.items() if entry.answer})
                    is_ordinal[name] = is_ordinal.get(name, True) and question.type == "score"
                if demand := case.demands.get(name):
                    asked.update(wanted=demand.wanted, given=min(len(demand.given), demand.wanted))
                if (urgency := urgency_of(case, name)) is not None:
                    disputes.append((-urgency, case.address, name))
            for entry in case.live:
                if (
                    entry.kind in _WORK
                    and not entry.filled
                    and (entry.kind == "answer" or not dataset.ledger.is_bulk(entry))
                ):
                    work[entry.author].append(entry)
        yield done, len(named)
    everything = [unit for its in units.values() for unit in its]
    pairs, answered = agreement.pairwise(everything), Counter(who for unit in everything for who in unit)
    shared: defaultdict[str, list[tuple[float, int]]] = defaultdict(list)
    for pair in pairs:
        for who in pair["labelers"]:
            shared[who].append((pair["agreement"], pair["decisions"]))
    summary = {
        "questions": {name: agreement.of_question(its, ordinal=is_ordinal[name]) for name, its in units.items()},
        "pairs": pairs,
        "labelers": {
            who: _labeler(work[who], answered[who], shared[who])
            for who in sorted(work, key=lambda who: (-len(work[who]), who))
        },
        "asked": {"wanted": asked["wanted"], "given": asked["given"]},
    }
    return Progress(summary, [(address, name) for _, address, name in sorted(disputes)])


def sheets_of(summary: dict[str, Json], most: int) -> list[Sheet]:
    def sheet(name: str, title: str, first: list[str], rows: list[tuple[list[str], dict[str, Json], str]]) -> Sheet:
        columns = [*first, *(rows[0][1] if rows else ())]
        return Sheet(
            name, title, columns, [Row([*names, *its.values()], query) for names, its, query in rows[:most]], len(rows)
        )

    questions = [([name], its, f"{term('question', name)} is:answered") for name, its in summary["questions"].items()]
    labelers = [([name], its, term("by", name)) for name, its in summary["labelers"].items()]
    pairs = [
        (
            its["labelers"],
            {k: v for k, v in its.items() if k != "labelers"},
            " ".join(term("by", who) for who in its["labelers"]),
        )
        for its in summary["pairs"]
    ]
    sheets = [
        sheet("questions", "Agreement by question", ["question"], questions),
        sheet("labelers", "Labelers", ["labeler"], labelers),
        sheet("pairs", "Agreement by pair", ["labeler", "and"], pairs),
    ]
    return [its for its in sheets if its.rows]


def urgency_of(case: CaseStanding, name: str) -> float | None:
    """How disputed a decision is. None if it awaits no ruling."""
    if case.decisions[name].status in DISPUTED:
        return 2
    if not case.awaits_ruling(name):
        return None
    question, keys = (
        case.case.questions[name],
        [entry.answer.top for entry in case.answers[name].values() if entry.answer],
    )
    gold = case.unfilled.gold.get(name)
    # Of unanimous answers, those that differ from the gold come first.
    against_gold = 1e-6 if gold is None or keys[0] not in gold.tops else 0.0
    return agreement.dispute(keys, len(question.keys) if question.type == "score" else None) or against_gold


def _labeler(entries: list[Entry], answers: int, shared: list[tuple[float, int]]) -> dict[str, Json]:
    """An imported answer has the time of its import, which says nothing of pace."""
    starts = {(entry.file, entry.anchor): entry.time for entry in reversed(entries) if entry.by is None}
    times = sorted(datetime.fromisoformat(time).timestamp() for time in starts.values())
    gaps = [b - a for a, b in pairwise(times) if b - a <= _BREAK]
    return {
        "cases": len({(entry.file, entry.anchor) for entry in entries}),
        "answers": answers,
        "corrections": sum(entry.kind == "correction" for entry in entries),
        "agreement": statistics.fmean(*zip(*shared, strict=True)) if shared else None,
        "seconds_a_case": statistics.fmean(gaps) if gaps else None,
        "last": max((entry.time for entry in entries if entry.by is None), default=None),
    }
