"""The pass over a dataset that makes an audit. Importing this imports pandas and SciPy."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from kevui.analysis.decisions import Gatherer
from kevui.models.base import Decision, Prediction
from kevui.process.steps import Steps
from kevui.storage.files.index import facets_of
from kevui.storage.gold.standing import CaseStanding
from kevui.storage.journal.entry import Address
from kevui.workspace import predicting, query
from kevui.workspace.audit import html_report
from kevui.workspace.audit.checking import in_key_order, peoples_gold
from kevui.workspace.audit.contenders import Contender
from kevui.workspace.audit.result import FAULTY_GOLD, FILLED, NO_GOLD, NOT_PREDICTED, UNREADABLE, AuditResult, Skip
from kevui.workspace.audit.twin_pairs import RepeatFinder, Repeats
from kevui.workspace.dataset import Dataset

_WINDOW = 256


class Audit(AuditResult):
    """Make one with `Workspace.audit`. Its public names are those in `docs/python.md`."""

    def report(self, path: str | os.PathLike[str]) -> None:
        """Write one HTML file that opens offline."""
        html_report.write(self, Path(path))


def audit(
    dataset: Dataset,
    chosen: Iterable[Address],
    models: Sequence[Contender],
    scope: str,
    failed: Sequence[tuple[str, str]] = (),
    *,
    seeks_twins: bool = True,
) -> Steps[Audit]:
    """Twins are sought in the whole dataset, and all else in the `chosen` cases.

    `failed` are the models that should have been among `models`, each with the cause.
    """
    listed = list(chosen)
    wanted, total = set(listed), dataset.files.count_cases() if seeks_twins else len(listed)
    finder, gatherer = RepeatFinder(dataset), Gatherer(len(models))
    skipped: list[list[Skip]] = [[] for _ in models]
    learnt = [None if model.learnt is None else list[bool]() for model in models]
    window: list[CaseStanding] = []

    def gather() -> None:
        labelled = [Decision(its.case, name) for its in window for name in peoples_gold(its)]
        answers = [iter(model.predict(labelled)) for model in models]
        for model, marks in zip(models, learnt, strict=True):
            if marks is not None:
                marks += map(model.has_learnt, labelled)
        for standing in window:
            _gather(gatherer, standing, answers, skipped)
        window.clear()

    for done, standing in enumerate(dataset.standings(query.select(dataset) if seeks_twins else listed)):
        if seeks_twins:
            finder.add(standing)
        if standing.address in wanted:
            window.append(standing)
        if len(window) >= _WINDOW:
            gather()
        yield done, total
    gather()
    found = (yield from finder.finish()).touching(wanted) if seeks_twins else Repeats([])
    twinned = wanted & {*found.by_case}.union(*found.leaks)
    names = tuple(model.name for model in models)
    return Audit(scope, names, gatherer.finish(), skipped, learnt, found, twinned, failed)


def _gather(
    gatherer: Gatherer, standing: CaseStanding, answers: list[Iterator[Prediction | None]], skipped: list[list[Skip]]
) -> None:
    """Add one case. For each model, `answers` yields its next answer, and `skipped` takes what its metrics omit."""
    case, sound = standing.case, peoples_gold(standing)
    facets = facets_of(case, standing.has_id)
    slices = (case.split, facets.get("site", ""), facets.get("workflow", ""), facets["build"])
    for name, gold in sound.items():
        question = case.questions[name]
        weights: list[Mapping[str, float] | None] = [gold, gold]
        if standing.entries:
            weights = [in_key_order(question, gold), in_key_order(question, standing.before(name))]
        weights.append(standing.votes(name))
        for skips, answer in zip(skipped, map(next, answers), strict=True):
            weights += (answer.probabilities, answer.before or answer.probabilities) if answer else (None, None)
            if (why := _why_unanswered(answer)) is not None:
                skips.append(((*standing.address, name), why))
        row = (*standing.address, case.id, *slices, name, question.type, standing.is_settled(name))
        gatherer.add(row, question, *weights)
    unasked = [(name, FILLED if standing.is_filled(name) else FAULTY_GOLD) for name in case.gold if name not in sound]
    unasked += [(name, NO_GOLD) for name in case.questions if name not in case.gold]
    unasked += [(name, UNREADABLE) for name, _ in predicting.malformed(case)]
    for skips in skipped:
        skips += (((*standing.address, name), why) for name, why in unasked)


def _why_unanswered(answer: Prediction | None) -> str | None:
    if answer is None:
        return NOT_PREDICTED
    # Numbers become N, so that refusals that differ only in a length are counted as one reason.
    return None if answer.probabilities else re.sub(r"\b\d[\d,]* (?=tokens|options|of)", "N ", answer.error or "")
