"""One call of a fill: go on with its spot check or start one, and fill once that vouches for something."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice

import numpy as np

from kevui.analysis import vouching
from kevui.analysis.vouching import UNKNOWN, VOID, Verdict
from kevui.decision import Distribution, digest
from kevui.errors import KevuiError
from kevui.models.base import Model
from kevui.process.garbage import few_collections
from kevui.storage.journal.entry import Address, Entry
from kevui.storage.spot_checks import Check, Draw, Frozen, Pool, Subject
from kevui.workspace.changes import actions
from kevui.workspace.dataset import Dataset
from kevui.workspace.filling import by_option, freezing, judging, report
from kevui.workspace.filling.judging import Judged
from kevui.workspace.filling.report import Asked, Report
from kevui.workspace.learning.spot_checks import awaited_by
from kevui.workspace.selection import Selection


@dataclass(frozen=True)
class Filling:
    selection: Selection
    subject: Subject
    accuracy: float
    preview: bool
    shown: str | None = None
    """The digest of a preview. If it is given, nothing else is filled."""

    def go_on(self) -> Report | None:
        """It loads no model. None if a new check has to start."""
        files = self.selection.dataset.spot_checks.files
        with files.locked(), few_collections():
            made = self._step(check, files.pool(check)) if (check := self._current()) else None
        if made is None and self.shown is not None:
            raise KevuiError(_CHANGED)
        return made

    def start(self, load: Callable[[], Model]) -> Report:
        """In place of any check of the same subject."""
        checks = self.selection.dataset.spot_checks
        old = checks.by_subject.get(self.subject)
        check, pool = freezing.start(self.selection, self.subject, self.accuracy, load)  # Too slow for the lock.
        with checks.files.locked(), few_collections():
            if (other := self._current()) and other.id != (old and old.id):  # Another process's.
                check, pool = other, checks.files.pool(other)
            for its in checks.own():
                if its.subject == self.subject and its.id != check.id and not checks.is_used(its):
                    if checks.is_outdated(its):
                        self.selection.feedback.warn(_OUTDATED)
                    checks.files.remove(its)
            made = self._step(check.but(failed={}), pool)
            assert made is not None
            return made

    def _current(self) -> Check | None:
        checks = self.selection.dataset.spot_checks
        self.selection.dataset.refresh()
        if checks.files.faults:
            raise KevuiError(checks.files.faults[0])
        return checks.by_subject.get(self.subject)

    def _step(self, before: Check, pool: Pool) -> Report | None:
        """None if it filled nothing earlier, and people have worked since, so that a new check is due."""
        dataset, accuracy, name = self.selection.dataset, self.accuracy, str(self.accuracy)
        judged = judging.judge(dataset, before, pool)
        first = before.first.get(name, vouching.first_size(np.array([its.confidence for its in pool]), accuracy))
        check = before.but(accuracy=accuracy, first=before.first | {name: first})
        if made := _awaiting(dataset, check, judged):
            self._keep(check, before, pool)
            return made
        order = judging.order_of_draw(check.seed, len(pool))
        verdict = vouching.weigh(order, judged.outcomes, first, accuracy, len(check.drawn)) if pool else _NOTHING
        if verdict.wanted:
            draws = (Draw(rank, *pool[rank][:4], dataset.ledger.seq) for rank in verdict.wanted)
            check = check.but(drawn=(*check.drawn, *draws), failed={})
            self._keep(check, before, pool)
            return _awaiting(dataset, check, judged) or self._step(check, pool)
        if verdict.vouched:
            self._keep(check, before, pool)
            return self._vouch(check, pool, judged, verdict)
        work = _work_done(dataset, judged)
        if check.failed.get(name, work) != work:
            return None
        self._keep(check.but(failed=check.failed | {name: work}), before, pool)
        sample = judged.outcomes[order[order < verdict.tried][: verdict.answers]]
        unknown, void = int((judged.outcomes == UNKNOWN).sum()), int((sample == VOID).sum())
        sentence = report.shortfall(verdict, accuracy, len(pool), unknown, void)
        return Report(sentence, judged.unlabelled, len(check.drawn))

    def _keep(self, check: Check, before: Check, pool: Pool) -> None:
        """One that has asked for nothing has nothing to hold anyone to."""
        if check.drawn and check != before:
            self.selection.dataset.spot_checks.files.write(check, pool)
        self.selection.dataset.refresh()

    def _vouch(self, check: Check, pool: Pool, judged: Judged, verdict: Verdict) -> Report:
        assert verdict.bound is not None
        ranks = np.flatnonzero(judged.outcomes[: verdict.vouched] == UNKNOWN).tolist()
        options, mark = by_option.rows(check, pool, judged, verdict.vouched), digest(check.id, ranks)
        if self.shown not in (None, mark):
            raise KevuiError(_CHANGED)
        filled = len(ranks) if self.preview else _fill(self.selection, check, [pool[rank] for rank in ranks])
        remaining = judged.unlabelled - filled
        sentence = report.promise(filled, verdict.bound, remaining, is_made=not self.preview)
        return Report(sentence, remaining, len(check.drawn), (), filled, verdict.bound, options, mark)


_NOTHING = Verdict([], 0, None, 0, 0, 0)
_CHANGED = "The labels have changed since the preview, so nothing was filled. Look at it again."
_OUTDATED = (
    "A question has been edited since the last spot check began, so this is a new one. Its answers stay as labels."
)


def _awaiting(dataset: Dataset, check: Check, judged: Judged) -> Report | None:
    asked = [Asked(case.case.id, case.case.split, name) for case, name in awaited_by(dataset, check)]
    answered = len(check.drawn) - len(asked)
    return Report(report.asking(len(asked), answered), judged.unlabelled, answered, asked) if asked else None


def _work_done(dataset: Dataset, judged: Judged) -> str:
    with dataset.lock:
        labels = sum(its.kind in ("correction", "answer") and not its.filled for its in dataset.ledger.entries.values())
    known = int((judged.outcomes != UNKNOWN).sum())  # Labels may have been put in the file by another program.
    return digest(labels, known, dataset.edited.history.wanted, dataset.files.count_cases())


def _fill(selection: Selection, check: Check, chosen: list[Frozen]) -> int:
    """As one action. Labelling goes on while its entries are made, and a decision that gets a label keeps it."""
    dataset, by_case = selection.dataset, dict[Address, list[Frozen]]()
    for frozen in chosen:
        by_case.setdefault(frozen.address, []).append(frozen)
    ledger, known, made = dataset.ledger, len(dataset.ledger.entries), list[Entry]()
    for case in dataset.standings(sorted(by_case)):
        for frozen in by_case[case.address]:
            if judging.outcome(ledger, case, frozen, None) == UNKNOWN:
                # Where the row holds one label, the zeros would only be most of the journal.
                keys = case.case.questions[frozen.question].keys if case.case.holds_soft_gold else [frozen.key]
                entry = actions.correction(selection.author, case, frozen.question, Distribution.hard(keys, frozen.key))
                made.append(entry.but(model=check.subject.model, filled=check.id))
    with dataset.lock:
        dataset.refresh()
        if dataset.ledger is not ledger:
            raise KevuiError("The data was edited meanwhile, so nothing was filled. Ask again.")
        taken = {(ledger.address_of(its), its.question) for its in islice(ledger.entries.values(), known, None)}
        if made := [its for its in made if (Address(its.file, its.anchor), its.question) not in taken]:
            dataset.record(selection.author, [made])
    return len(made)
