"""`probe`: sentence embeddings and a light classifier, which is never trained on the case it predicts, or a twin."""

import random
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from kevui.decision import Case, Distribution, Question, digest
from kevui.errors import KevuiError
from kevui.formats.text import indented, option_texts, script
from kevui.layouts.base import Settings
from kevui.models.base import Decision, Model, ModelInfo, Prediction
from kevui.process.progress import Progress
from kevui.storage.files.names import split_name

NAME = "probe"
ENCODER = "sentence-transformers/all-MiniLM-L6-v2"

_FOLDS = 5
_FEWEST_LABELS = 30
_SIMILARITY_TO_LOGIT = 10


class Example(NamedTuple):
    case: Case
    group: int
    """A number that it shares with its twins."""
    before: Mapping[str, Distribution]
    """Its gold before any correction."""


Examples = Callable[[], Sequence[Example]]
"""A dataset's cases."""


class _Label(NamedTuple):
    decision: Decision
    gold: Distribution
    fold: int
    is_held_out: bool
    """Whether it, or a twin of it, is in a test or validation split."""


class _Fit(NamedTuple):
    """What has been learnt of one question. It has no classifiers if there were too few labels."""

    classifiers: Sequence[tuple[Any, Any]] = ()
    """For each fold, the matrix and bias of a classifier that was trained without that fold."""
    is_worded_alike: bool = False
    """Whether all examples have the same instructions. Those are then left out, so questions share one embedding."""

    def text(self, case: Case, name: str) -> str:
        state = script(case.state)
        return state if self.is_worded_alike else f"{indented(case.questions[name].instructions)}\n{state}"


class _Fits(NamedTuple):
    usual: _Fit = _Fit()
    for_held_out: _Fit = _Fit()
    """For cases of a test or validation split: trained on none of those."""


def is_named(name: str | None) -> bool:
    return name is not None and name.partition(":")[0] == NAME


class Probe:
    settings = None

    def __init__(self, name: str, examples: Examples | None) -> None:
        self.info = ModelInfo(name, None, "cpu", at_once=64)
        self._encoder, self._examples = name.partition(":")[2] or ENCODER, examples
        self._folds: dict[str, int] = {}
        self._held_out: set[str] = set()
        self._now: dict[str, _Fits] = {}
        self._before: dict[str, _Fits] = {}
        """Like `_now`, but trained on the gold before any correction. Only for questions that have corrections."""

    def load(self, chosen: Settings, exact: bool, progress: Progress | None) -> Model:
        from kevui.models.embeddings import Embedder

        if self._examples is None:
            raise KevuiError("The probe learns from a whole dataset, so it cannot run here. Leave out --ray.")
        self._embedder, examples = Embedder(self._encoder, progress), self._examples()
        groups = list(dict.fromkeys(its.group for its in examples))
        random.Random(0).shuffle(groups)
        folds = {group: n % _FOLDS for n, group in enumerate(groups)}
        held_out = {its.group for its in examples if _is_held_out(its.case)}
        now, before = defaultdict[str, list[_Label]](list), defaultdict[str, list[_Label]](list)
        for case, group, earlier in examples:
            for name, question in case.questions.items():
                task = _task(question)
                self._folds[_known_by(case, name)] = folds[group]
                if _is_held_out(case):
                    self._held_out.add(_known_by(case, name))
                for labels, gold in ((now, case.gold), (before, earlier)):
                    if name in gold:
                        labels[task].append(_Label(Decision(case, name), gold[name], folds[group], group in held_out))
        for task, its in now.items():
            self._now[task] = self._fits(its)
            if its != before[task]:
                self._before[task] = self._fits(before[task])
        return self

    def predict(self, decisions: Sequence[Decision]) -> list[Prediction]:
        tasks = [_task(case.questions[name]) for case, name in decisions]
        now = self._answers([(its, self._now.get(task, _Fits())) for its, task in zip(decisions, tasks, strict=True)])
        corrected = [n for n, task in enumerate(tasks) if task in self._before]
        answers = self._answers([(decisions[n], self._before[tasks[n]]) for n in corrected])
        before = dict(zip(corrected, answers, strict=True))
        return [Prediction(case.id, name, now[n], before=before.get(n)) for n, (case, name) in enumerate(decisions)]

    def _answers(self, asked: Sequence[tuple[Decision, _Fits]]) -> list[Distribution]:
        chosen = [(its, fits.for_held_out if self._holds_out(*its) else fits.usual) for its, fits in asked]
        vectors = self._embedder.vectors([fit.text(*decision) for decision, fit in chosen])
        return [self._answer(*its, fit, vector) for (its, fit), vector in zip(chosen, vectors, strict=True)]

    def _holds_out(self, case: Case, name: str) -> bool:
        return _is_held_out(case) or (bool(case.id) and _known_by(case, name) in self._held_out)

    def _answer(self, case: Case, name: str, fit: _Fit, vector: Any) -> Distribution:
        """With no classifier, each option is scored by the similarity of its text to the state's."""
        import numpy as np

        question = case.questions[name]
        if classifiers := fit.classifiers:
            fold = self._folds.get(_known_by(case, name))
            chosen = classifiers if fold is None else [classifiers[fold]]
            weights = np.mean([_softmax(matrix @ vector + bias) for matrix, bias in chosen], axis=0)
        else:
            weights = _softmax(_SIMILARITY_TO_LOGIT * self._embedder.vectors(option_texts(question)) @ vector)
        return Distribution(dict(zip(question.keys, weights.tolist(), strict=True)))

    def _fits(self, labels: Sequence[_Label]) -> _Fits:
        """With no train split to learn from, test and validation splits are predicted out of fold like any other."""
        usual = self._fit(labels, by_fold=True)
        if self._held_out and any(split_name(its.decision.case.split) == "train" for its in labels):
            return _Fits(usual, self._fit([its for its in labels if not its.is_held_out], by_fold=False))
        return _Fits(usual, usual)

    def _fit(self, labels: Sequence[_Label], *, by_fold: bool) -> _Fit:
        import numpy as np

        if len(labels) < _FEWEST_LABELS:
            return _Fit()
        decisions = [its.decision for its in labels]
        fit = _Fit(is_worded_alike=len({indented(case.questions[name].instructions) for case, name in decisions}) == 1)
        vectors = self._embedder.vectors([fit.text(*decision) for decision in decisions])
        gold, folds = np.array([list(its.gold.values()) for its in labels]), np.array([its.fold for its in labels])
        if not by_fold:
            return fit._replace(classifiers=[_classifier(vectors, gold)] * _FOLDS)
        return fit._replace(classifiers=[_classifier(vectors[folds != n], gold[folds != n]) for n in range(_FOLDS)])


def _is_held_out(case: Case) -> bool:
    return split_name(case.split) in ("validation", "test")


def _known_by(case: Case, name: str) -> str:
    """Its state, which cases of one fold share. A reworded question must not be answered by what learnt from it."""
    return case.state_digest if case.state else case.content_digest(name)


def _task(question: Question) -> str:
    return digest(question.id, question.type, question.criteria)


def _classifier(vectors: Any, gold: Any) -> tuple[Any, Any]:
    """A soft gold becomes a weighted example of each key. Each key also gets a blank example, so none is missing."""
    import numpy as np
    from sklearn.linear_model import LogisticRegression

    keys, width = gold.shape[1], vectors.shape[1]
    if keys == 1:
        return np.zeros((1, width)), np.zeros(1)
    rows, labels = np.nonzero(gold)
    inputs = np.vstack([vectors[rows], np.zeros((keys, width))])
    weights = np.concatenate([gold[rows, labels], np.full(keys, 0.1)])
    fitted = LogisticRegression(C=10, max_iter=500).fit(inputs, np.concatenate([labels, np.arange(keys)]), weights)
    if keys == 2:
        return np.vstack([np.zeros(width), fitted.coef_[0]]), np.array([0, fitted.intercept_[0]])
    return fitted.coef_, fitted.intercept_


def _softmax(logits: Any) -> Any:
    from scipy.special import softmax

    return softmax(logits.astype(float))
