"""`probe`: sentence embeddings and a light classifier, which never predicts a case that it saw, or its twin."""

import random
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

from kevui.decision import Case, Distribution, Question, digest
from kevui.errors import KevuiError
from kevui.formats.text import indented, option_texts, script
from kevui.layouts.base import Settings
from kevui.models.base import Decision, Model, ModelInfo, Prediction
from kevui.storage.hub import Progress

NAME = "probe"
ENCODER = "sentence-transformers/all-MiniLM-L6-v2"

Examples = Callable[[], Sequence[tuple[Case, int]]]
"""A dataset's cases, each with a number that it shares with its duplicates."""

_FOLDS = 5
_FEWEST = 30
_SHARPNESS = 10


def is_named(name: str | None) -> bool:
    return name is not None and name.partition(":")[0] == NAME


class Probe:
    settings = None

    def __init__(self, name: str, examples: Examples | None) -> None:
        self.info = ModelInfo(name, None, "cpu", at_once=64)
        self._encoder, self._examples = name.partition(":")[2] or ENCODER, examples
        self._folds: dict[str, int] = {}
        self._worded_alike: set[str] = set()
        self._classifiers: dict[str, list[Any]] = {}

    def load(self, chosen: Settings, exact: bool, progress: Progress | None) -> Model:
        from kevui.models.embeddings import Embedder

        if self._examples is None:
            raise KevuiError("The probe learns from a whole dataset, so it cannot run here. Leave out --ray.")
        self._embedder, examples = Embedder(self._encoder, progress), self._examples()
        groups = list(dict.fromkeys(group for _, group in examples))
        random.Random(0).shuffle(groups)
        folds = {group: n % _FOLDS for n, group in enumerate(groups)}
        labelled: defaultdict[str, list[Decision]] = defaultdict(list)
        for case, group in examples:
            for name, question in case.questions.items():
                self._folds[case.fingerprint(name)] = folds[group]
                if name in case.gold:
                    labelled[_task(question)].append(Decision(case, name))
        for task, decisions in labelled.items():
            if len(decisions) >= _FEWEST:
                if len({indented(case.questions[name].instructions) for case, name in decisions}) == 1:
                    self._worded_alike.add(task)
                self._classifiers[task] = self._fitted(decisions)
        return self

    def predict(self, decisions: Sequence[Decision]) -> list[Prediction]:
        vectors = self._embedder.vectors([self._text(*decision) for decision in decisions])
        return [self._answer(*decision, vector) for decision, vector in zip(decisions, vectors, strict=True)]

    def _text(self, case: Case, name: str) -> str:
        """Instructions that every example shares say nothing, and without them a state is embedded only once."""
        question = case.questions[name]
        is_usual = _task(question) in self._worded_alike
        return script(case.state) if is_usual else f"{indented(question.instructions)}\n{script(case.state)}"

    def _answer(self, case: Case, name: str, vector: Any) -> Prediction:
        """A question with too few examples goes by how like the state each option reads, and so sees no gold."""
        import numpy as np

        question = case.questions[name]
        if classifiers := self._classifiers.get(_task(question)):
            fold = self._folds.get(case.fingerprint(name)) if case.id else None
            chosen = classifiers if fold is None else [classifiers[fold]]
            weights = np.mean([_softmax(matrix @ vector + bias) for matrix, bias in chosen], axis=0)
        else:
            weights = _softmax(_SHARPNESS * self._embedder.vectors(option_texts(question)) @ vector)
        return Prediction(case.id, name, Distribution(dict(zip(question.keys, weights.tolist(), strict=True))))

    def _fitted(self, examples: Sequence[Decision]) -> list[Any]:
        """A classifier for each fold."""
        import numpy as np

        vectors = self._embedder.vectors([self._text(*example) for example in examples])
        gold = np.array([list(case.gold[name].values()) for case, name in examples])
        folds = np.array([self._folds[case.fingerprint(name)] for case, name in examples])
        return [_classifier(vectors[folds != n], gold[folds != n]) for n in range(_FOLDS)]


def _task(question: Question) -> str:
    return digest(question.id, question.type, question.criteria)


def _classifier(vectors: Any, gold: Any) -> tuple[Any, Any]:
    """A soft gold is a weighted example of each key. One blank example of each keeps every key possible."""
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
