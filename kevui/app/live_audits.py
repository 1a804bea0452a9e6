"""Audits in a running app: from the predictions that its models have made so far, and from what a `Sight` shows."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

from kevui.app import following
from kevui.app.jobs import Job, Jobs
from kevui.app.models.live_model import LiveModel
from kevui.errors import KevuiError
from kevui.models.base import Decision
from kevui.models.cache import CacheSpec, RunCache
from kevui.process.steps import Steps
from kevui.storage.files.names import is_held_out, split_name
from kevui.workspace import query
from kevui.workspace.audit import top_answers, twin_pairs
from kevui.workspace.audit.contenders import Contender
from kevui.workspace.dataset import Dataset, lookup
from kevui.workspace.dataset.sight import Sight, seen_with
from kevui.workspace.learning import spot_checks

if TYPE_CHECKING:
    from kevui.workspace.audit.gathering import Audit
    from kevui.workspace.audit.held_out import HeldOut

_SMALL_SPLIT = 2000
"""Up to this many decisions are scored as soon as they are audited. Recorded predictions cost nothing, so all are."""


@dataclass
class _Found:
    """The latest results for one dataset. They name cases by their addresses, so they hold only until an edit."""

    edits: str
    audits: dict[Sight, tuple["Audit", set[str]]] = field(default_factory=dict)
    """Each with the `run` of each model that it was made from."""
    repeats: dict[Sight, twin_pairs.Repeats] = field(default_factory=dict)

    def keep(self, sight: Sight, audit: "Audit", runs: set[str]) -> "Audit":
        self.audits[sight] = audit, runs
        self.repeats.pop(sight, None)
        return audit


class LiveAudits:
    def __init__(self, jobs: Jobs, models_for: Callable[[Dataset], list[LiveModel]]) -> None:
        self._jobs, self._models_for = jobs, models_for
        self._found: WeakKeyDictionary[Dataset, _Found] = WeakKeyDictionary()
        self._scored: set[tuple[object, ...]] = set()

    def ask(self, dataset: Dataset, sight: Sight, split: str | None, *, may_score: bool = False) -> Job["Audit"]:
        return self._ask(dataset, sight, split, may_score)[0]

    def result(self, dataset: Dataset, sight: Sight, split: str | None, *, may_score: bool = False) -> "Audit":
        """Scoring gets a moment to finish. After that, what is missing is left out."""
        found = self._found_in(dataset)
        (job, runs), patience = self._ask(dataset, sight, split, may_score), time.monotonic() + 2
        while may_score and time.monotonic() < patience and any(its.is_working for its in self._models_for(dataset)):
            time.sleep(0.05)
            job, runs = self._ask(dataset, sight, split, may_score)
        return found.keep(sight, self._jobs.wait(job), runs)

    def _ask(self, dataset: Dataset, sight: Sight, split: str | None, may_score: bool) -> tuple[Job["Audit"], set[str]]:
        everyone, found = self._models_for(dataset), self._found_in(dataset)
        for model in everyone if may_score else ():
            self._score_once(model, dataset, split)
        models = [model for model in everyone if model.status.phase == "ready"]
        caches = tuple((_name(model), model.cache_spec) for model in models)
        failed = tuple((_name(model), error) for model in everyone if (error := model.status.error))
        version = (dataset.version(), len(dataset.ledger.entries), tuple(model.milestone for model in models))
        job = self._jobs.ask(dataset, version, _audit, sight, split, caches, failed)
        runs = {model.status.run for model in models}
        if job.result:
            found.keep(sight, job.result, runs)
        return job, runs

    def top_answers(self, dataset: Dataset, sight: Sight, split: str | None) -> tuple[Any, int]:
        """The table of that name, and how many models it is from. Scoring gets a moment to finish."""
        everyone, patience = self._models_for(dataset), time.monotonic() + 2
        while True:
            for model in everyone:
                self._score_once(model, dataset, split)
            if time.monotonic() > patience or not any(model.is_working for model in everyone):
                break
            time.sleep(0.05)
        models = list(takewhile(lambda model: model.status.phase == "ready", everyone))  # Or the second would be first.
        milestones, hidden = tuple(model.milestone for model in models), tuple(spot_checks.awaited(dataset))
        version = (dataset.version(), len(dataset.ledger.entries), milestones, hidden)
        caches = tuple(model.cache_spec for model in models)
        return self._jobs.result(dataset, version, _top_answers, sight, split, caches), len(models)

    def held_out(self, dataset: Dataset, sight: Sight) -> "Job[HeldOut | str] | None":
        """The first model's answers on validation and test, or why they give no threshold. None while it scores one."""
        model, splits = self._models_for(dataset)[0], dataset.files.splits()
        for split in filter(is_held_out, splits) if "validation" in map(split_name, splits) else ():
            self._score_once(model, dataset, split)
            if (scoring := model.scoring) and scoring.is_due and scoring.title == dataset.scope(split):
                return None
        version = (dataset.version(), len(dataset.ledger.entries), model.milestone)
        return self._jobs.ask(dataset, version, _held_out, sight, model.short_name, model.cache_spec)

    def _found_in(self, dataset: Dataset) -> _Found:
        found, edits = self._found.get(dataset), following.edits_in(dataset)
        if found is None or found.edits != edits:
            found = self._found[dataset] = _Found(edits)
        return found

    def repeats(self, dataset: Dataset, sight: Sight) -> twin_pairs.Repeats:
        found, version = self._found_in(dataset), (dataset.version(), len(dataset.ledger.entries))
        repeats = found.repeats[sight] = self._jobs.result(dataset, version, _repeats, sight)
        return repeats

    def latest(self, dataset: Dataset, sight: Sight) -> tuple["Audit | None", twin_pairs.Repeats | None]:
        """What is known already, without any work. An audit is left out once one of its models has been replaced."""
        found = self._found_in(dataset)
        audit, runs = found.audits.get(sight, (None, set()))
        is_current = runs <= {model.status.run for model in self._models_for(dataset)}
        repeats = found.repeats.get(sight) or (audit.repeats if audit else None)
        return audit if is_current else None, repeats

    def score(self, model: LiveModel, dataset: Dataset, split: str | None) -> None:
        cases = (standing.case for standing in dataset.standings(query.select(dataset, "", split)))
        decisions = (Decision(case, question) for case in cases for question in case.questions)
        model.score(dataset.scope(split), decisions, _count(dataset, split))

    def _score_once(self, model: LiveModel, dataset: Dataset, split: str | None) -> None:
        """Once, so that scoring which someone has stopped stays stopped."""
        key, info = (model.status.run, dataset.source.files, dataset.version(), split), model.status.info
        if not info or model.status.phase != "ready" or model.is_working or not model.works_unasked:
            return
        if key not in self._scored:
            self._scored.add(key)
            if info.device == "recorded" or _count(dataset, split) <= _SMALL_SPLIT:
                self.score(model, dataset, split)


def _count(dataset: Dataset, split: str | None) -> int:
    return lookup.count_decisions(dataset, query.select(dataset, "", split))


def _name(model: LiveModel) -> str:
    return f"{model.status.name} (stand-in)" if model.status.stand_in else model.status.name


def _repeats(dataset: Dataset, sight: Sight) -> Steps[twin_pairs.Repeats]:
    return twin_pairs.repeats(seen_with(sight, dataset))


def _top_answers(dataset: Dataset, sight: Sight, split: str | None, caches: Sequence[CacheSpec]) -> Steps[Any]:
    models = [RunCache(spec).get_all for spec in caches]
    return top_answers.table(dataset, query.select(dataset, "", split), models, sight)


def _held_out(dataset: Dataset, sight: Sight, name: str, spec: CacheSpec) -> Steps["HeldOut | str"]:
    from kevui.models.checkpoints.abstention import Abstention
    from kevui.workspace.audit import held_out

    dataset = seen_with(sight, dataset)
    chosen = [address for split in held_out.splits_of(dataset) for address in query.select(dataset, "", split)]
    try:
        held_out.require_gold(dataset, chosen)
        model = Contender.of(spec.info, RunCache(spec).get_all, name)
        return (yield from held_out.gather(dataset, chosen, model, Abstention.of(spec.info.folder)))
    except KevuiError as error:  # It is how things stand, and no failure to try again.
        return str(error)


def _audit(
    dataset: Dataset,
    sight: Sight,
    split: str | None,
    caches: Sequence[tuple[str, CacheSpec]],
    failed: Sequence[tuple[str, str]],
) -> Steps["Audit"]:
    from kevui.workspace.audit import gathering

    dataset = seen_with(sight, dataset)
    models = [Contender.of(spec.info, RunCache(spec).get_all, name) for name, spec in caches]
    audit = yield from gathering.audit(dataset, query.select(dataset, "", split), models, dataset.scope(split), failed)
    audit.frames, audit.queue, audit.pairs  # noqa: B018  Worked out here, where it cannot slow a key press.
    return audit
