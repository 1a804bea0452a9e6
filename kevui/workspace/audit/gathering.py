"""The pass over a dataset that makes an audit. Importing this imports pandas and SciPy."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from kevui.analysis.decisions import Gatherer
from kevui.decision import Distribution
from kevui.models.base import Decision, Prediction
from kevui.process.steps import Steps
from kevui.storage.files.indexing import facets_of
from kevui.storage.gold.standing import CaseStanding
from kevui.storage.journal.entry import Address
from kevui.workspace import predicting, query
from kevui.workspace.audit import html_report
from kevui.workspace.audit.checking import in_key_order, sound_gold
from kevui.workspace.audit.result import FAULTY_GOLD, NO_GOLD, NOT_PREDICTED, UNREADABLE, AuditResult, Skip
from kevui.workspace.audit.twin_pairs import RepeatFinder, Repeats
from kevui.workspace.dataset import Dataset

Predict = Callable[[Sequence[Decision]], Sequence[Prediction | None]]
"""None stands for a prediction that has not been made."""

_WINDOW = 256


class Audit(AuditResult):
    """Make one with `Workspace.audit`. Its public names are those in `docs/python.md`."""

    def report(self, path: str | os.PathLike[str]) -> None:
        """Write one HTML file that opens offline."""
        html_report.write(self, Path(path))


def audit(
    dataset: Dataset,
    chosen: Iterable[Address],
    models: Sequence[tuple[str, Predict]],
    scope: str,
    failed: Sequence[tuple[str, str]] = (),
) -> Steps[Audit]:
    """Twins are sought in the whole dataset, and all else in the `chosen` cases.

    `failed` are the models that should have been among `models`, each with the cause.
    """
    wanted, total = set(chosen), dataset.files.count_cases()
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


def _gather(gatherer: Gatherer, standing: CaseStanding, answers: list[Iterator[Prediction | None]]) -> None:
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
            (in_key_order(question, gold), in_key_order(question, standing.before(name)))
            if standing.entries
            else (gold, gold)
        )
        predicted: list[Distribution | None] = []
        for answer in map(next, answers):
            predicted += (answer.probabilities, answer.before or answer.probabilities) if answer else (None, None)
        gatherer.add(
            (*about, name, question.type, standing.is_settled(name)), question, *golds, standing.votes(name), *predicted
        )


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
