"""One pass over a dataset, for its twins alone or for a whole audit."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple

from kevui.analysis import twins
from kevui.decision import Case, Distribution, Question
from kevui.errors import Finding
from kevui.models.base import Decision, Prediction
from kevui.models.probe import Example
from kevui.storage.entry import Address
from kevui.storage.indexing import facets_of
from kevui.storage.standing import CaseStanding
from kevui.workspace import predicting, query
from kevui.workspace.checking import sound_gold
from kevui.workspace.dataset import Dataset
from kevui.workspace.jobs import Steps, finished
from kevui.workspace.team.sight import Sight

if TYPE_CHECKING:
    from kevui.analysis.decisions import Gatherer
    from kevui.workspace.audit import Audit

Predict = Callable[[Sequence[Decision]], Sequence[Prediction | None]]
"""None stands for a prediction that has not been made."""

NO_GOLD = "no gold"
FAULTY_GOLD = "the gold is faulty: see `kevui check`"
UNREADABLE = "the question cannot be read"
NOT_PREDICTED = "not predicted yet"
_WINDOW = 256
_FEW = 5


Skip = tuple[tuple[str, str, str], str]
"""A decision that a model's metrics leave out, by its file, anchor and question, and the reason."""


class Pair(NamedTuple):
    later: Address
    earlier: Address
    finding: Finding
    questions: tuple[tuple[str, ...], tuple[str, ...]]


@dataclass(frozen=True)
class Repeats:
    pairs: list[Pair]

    @cached_property
    def by_case(self) -> dict[Address, list[Pair]]:
        found: defaultdict[Address, list[Pair]] = defaultdict(list)
        for pair in self.pairs:
            found[pair.later].append(pair)
            found[pair.earlier].append(pair)
        return dict(found)

    def corrected(self, dataset: Dataset, sight: Sight, cases: Iterable[Address]) -> "Repeats":
        """The first few pairs of these cases, by the gold of now. It takes no pass over the dataset."""
        pairs = {(*pair[:2], pair.finding.code): pair for case in cases for pair in self.by_case.get(case, ())[:_FEW]}
        found = []
        for pair in pairs.values():
            code: str | None = pair.finding.code
            if code in ("duplicate", "conflicting-gold") and any(map(dataset.ledger.of_case, pair[:2])):
                code = twins.code_for(*(sight.of(its).case for its in dataset.standings(pair[:2])))
            if code:
                found.append(pair._replace(finding=replace(pair.finding, code=code)))
        return Repeats(found)

    @cached_property
    def facts(self) -> Any:
        """For queries. Both twins have the code, so that both can be corrected."""
        rows = [
            ((*address, question), pair.finding.code)
            for pair in self.pairs
            for address, questions in zip(pair[:2], pair.questions, strict=True)
            for question in questions
            if pair.finding.question in (None, question) or pair.finding.question not in questions
        ]
        columns = {code: [its == code for _, its in rows] for code in twins.CODES}
        return query.facts_frame([place for place, _ in rows], **columns)


class RepeatFinder:
    """Give it every case of a dataset, in order."""

    def __init__(self, dataset: Dataset) -> None:
        self._dataset, self._finder = dataset, twins.TwinFinder()
        self._addresses: list[Address] = []

    def add(self, standing: CaseStanding) -> None:
        self._finder.add(standing.case)
        self._addresses.append(standing.address)

    def finish(self) -> Steps[Repeats]:
        addresses, pairs = self._addresses, []
        read = lru_cache(maxsize=256)(lambda place: self._dataset.standing(addresses[place]))
        for found in self._finder.found(lambda place: read(place).case):
            if found and (stored := read(found.later).stored):
                row = stored.rows.get(found.finding.question or "") or next(iter(stored.rows.values()), None)
                place = str(self._dataset.files[addresses[found.later].file].path)
                finding = replace(found.finding, file=place, line=(row and row.span.line) or None)
                asked = tuple(read(found.later).case.questions), tuple(read(found.earlier).case.questions)
                pairs.append((found.later, Pair(addresses[found.later], addresses[found.earlier], finding, asked)))
            yield len(addresses), len(addresses)
        return Repeats([pair for _, pair in sorted(pairs, key=lambda its: its[0])])


def repeats(dataset: Dataset) -> Steps[Repeats]:
    finder, total = RepeatFinder(dataset), dataset.count_cases()
    for done, standing in enumerate(dataset.standings(query.select(dataset))):
        finder.add(standing)
        yield done, total
    return (yield from finder.finish())


def examples(dataset: Dataset) -> list[Example]:
    """For the probe: every case. Its twins, and theirs, are in its group."""
    from scipy.cluster.hierarchy import DisjointSet

    cases, before = dict[Address, Case](), list[Mapping[str, Distribution]]()
    for standing in dataset.standings(query.select(dataset)):
        gold = sound_gold(standing)
        cases[standing.address] = replace(standing.case, gold=gold)
        earlier = {
            name: _in_order(standing.case.questions[name], standing.before(name)) for name in gold if standing.entries
        }
        sound = {name: Distribution(its) for name, its in earlier.items() if its and any(its.values())}
        before.append(sound if standing.entries else gold)
    places = {address: n for n, address in enumerate(cases)}
    groups, firsts = DisjointSet(range(len(cases))), dict[str, int]()
    for n, case in enumerate(cases.values()):
        if case.state:
            groups.merge(firsts.setdefault(json.dumps(case.state, sort_keys=True), n), n)
    for pair in finished(repeats(dataset)).pairs:
        groups.merge(places[pair.earlier], places[pair.later])
    return [Example(case, groups[n], before[n]) for n, case in enumerate(cases.values())]


def audit(
    dataset: Dataset,
    chosen: Iterable[Address],
    models: Sequence[tuple[str, Predict]],
    scope: str,
    failed: Sequence[tuple[str, str]] = (),
) -> Steps["Audit"]:
    """Twins are sought in the whole dataset, and all else in the `chosen` cases.

    `failed` are the models that should have been among `models`, each with the cause.
    """
    from kevui.analysis.decisions import Gatherer
    from kevui.workspace.audit import Audit

    wanted, total = set(chosen), dataset.count_cases()
    finder, gatherer = RepeatFinder(dataset), Gatherer(len(models))
    skipped: list[list[Skip]] = [[] for _ in models]
    window: list[CaseStanding] = []

    def gather() -> None:
        labelled = [Decision(its.case, name) for its in window for name in sound_gold(its)]
        answers = [predict(labelled) for _, predict in models]
        remaining = [iter(its) for its in answers]
        for standing in window:
            _gather(gatherer, standing, remaining)
        for skips, its in zip(skipped, answers, strict=True):
            skips += _skips(window, iter(its))
        window.clear()

    for done, standing in enumerate(dataset.standings(query.select(dataset))):
        finder.add(standing)
        if standing.address in wanted:
            window.append(standing)
        if len(window) >= _WINDOW:
            gather()
        yield done, total
    gather()
    found = yield from finder.finish()
    pairs = [pair for pair in found.pairs if pair.later in wanted or pair.earlier in wanted]
    twinned = wanted.intersection(found.by_case)
    return Audit(scope, tuple(name for name, _ in models), gatherer.finish(), skipped, Repeats(pairs), twinned, failed)


def _gather(gatherer: "Gatherer", standing: CaseStanding, answers: list[Iterator[Prediction | None]]) -> None:
    case = standing.case
    facets = facets_of(case, standing.has_id)
    about = (
        *standing.address,
        case.id,
        case.split,
        facets.get("site", ""),
        facets.get("workflow", ""),
        facets["build"],
    )
    for name, gold in sound_gold(standing).items():
        question = case.questions[name]
        golds = (
            (_in_order(question, gold), _in_order(question, standing.before(name)))
            if standing.entries
            else (gold, gold)
        )
        predicted: list[Distribution | None] = []
        for answer in map(next, answers):
            predicted += (answer.probabilities, answer.before or answer.probabilities) if answer else (None, None)
        gatherer.add(
            (*about, name, question.type, standing.is_settled(name)), question, *golds, standing.votes(name), *predicted
        )


def _in_order(question: Question, gold: Distribution | None) -> dict[str, float] | None:
    return None if gold is None else {key: gold.get(key, 0.0) for key in question.keys}


def _skips(cases: Sequence[CaseStanding], answers: Iterator[Prediction | None]) -> Iterator[Skip]:
    """`answers` are to the decisions that have sound gold, in order."""
    for standing in cases:
        case, sound = standing.case, sound_gold(standing)
        reasons = [
            *((name, _why_unanswered(next(answers))) for name in sound),
            *((name, FAULTY_GOLD) for name in case.gold if name not in sound),
            *((name, NO_GOLD) for name in case.questions if name not in case.gold),
            *((name, UNREADABLE) for name, _ in predicting.malformed(case)),
        ]
        yield from (((*standing.address, name), why) for name, why in reasons if why is not None)


def _why_unanswered(answer: Prediction | None) -> str | None:
    if answer is None:
        return NOT_PREDICTED
    # Refusals differ in their figures alone.
    return None if answer.probabilities else re.sub(r"\b\d[\d,]* (?=tokens|options|of)", "N ", answer.error or "")
