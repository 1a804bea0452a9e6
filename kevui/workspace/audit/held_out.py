"""A model's answers on validation and test, for choosing thresholds. Importing this imports SciPy."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple

import numpy as np

from kevui.analysis.thresholds import Answers, Figures
from kevui.errors import KevuiError
from kevui.models.base import Decision, Prediction
from kevui.models.checkpoints.abstention import Abstention
from kevui.process.steps import Steps
from kevui.storage.files.names import is_held_out, split_name
from kevui.storage.journal.entry import Address
from kevui.storage.runs import Learnt
from kevui.workspace import query
from kevui.workspace.audit.checking import peoples_gold
from kevui.workspace.audit.contenders import Contender
from kevui.workspace.dataset import Dataset

VALIDATION, TEST = "validation", "test"

_WINDOW = 256
_MOST_LEAKED = 0.05
"""Up to this share of validation may repeat a training case, and is left out. More, and the rest is no fair sample."""


class _Judged(NamedTuple):
    confidence: float
    is_right: bool
    is_passed: bool
    """By the checkpoint's own threshold."""


@dataclass
class HeldOut:
    model: str
    own: Abstention | None
    answers: dict[str, dict[str, Answers]] = field(default_factory=dict)
    """By question, and then `VALIDATION` and `TEST`. Either may be empty."""
    own_thresholds: dict[str, set[float]] = field(default_factory=dict)
    """By question. It has several if its cases differ in their number of options."""
    own_figures: dict[tuple[str, str], Figures] = field(default_factory=dict)
    unpredicted: Counter[str] = field(default_factory=Counter)
    """By the split's own name."""
    left_out: int = 0
    """The decisions that the model was trained on."""
    notes: list[str] = field(default_factory=list)


def splits_of(dataset: Dataset) -> list[str]:
    return sorted(filter(is_held_out, dataset.files.splits()), key=lambda name: split_name(name) == TEST)


def require_gold(dataset: Dataset, chosen: Iterable[Address]) -> None:
    if not any(split_name(its.case.split) == VALIDATION and peoples_gold(its) for its in dataset.standings(chosen)):
        has_split = VALIDATION in map(split_name, dataset.files.splits())
        remedy = "Label some of its cases" if has_split else "Make one with `kevui split`, and label it"
        lack = "no decision of it here has gold that people gave" if has_split else "this data has none"
        raise KevuiError(f"A threshold is chosen on the validation split, and {lack}. {remedy}.")


def gather(dataset: Dataset, chosen: list[Address], model: Contender, own: Abstention | None) -> Steps[HeldOut]:
    """`chosen` are cases of the held-out splits. Refuses a model that was trained on validation."""
    held, judged = HeldOut(model.name, own), defaultdict[tuple[str, str], list[_Judged]](list)
    held.left_out = yield from _leave_out_learnt(dataset, chosen, model, held.notes)
    standings, refusals = dataset.standings(chosen), Counter[str]()
    for done in range(0, len(chosen), _WINDOW):
        labelled = (Decision(its.case, name) for its in islice(standings, _WINDOW) for name in peoples_gold(its))
        unseen = [its for its in labelled if not model.has_learnt(its)]
        for (case, name), answer in zip(unseen, model.predict(unseen), strict=True):
            if answer is None:
                held.unpredicted[case.split] += 1
                continue
            judged[name, split_name(case.split)].append(_judge(Decision(case, name), answer, own))
            refusals.update([] if answer.probabilities else [answer.error or ""])
            if own:
                held.own_thresholds.setdefault(name, set()).add(own.threshold(case.questions[name]))
        yield done, len(chosen)
    for name in dict.fromkeys(name for name, _ in judged):
        for split in (VALIDATION, TEST):
            confidences, is_right, is_passed = np.array(judged[name, split], float).reshape(-1, 3).T
            held.answers.setdefault(name, {})[split] = Answers(confidences, is_right > 0)
            held.own_figures[name, split] = Figures(len(is_right), int(is_passed.sum()), int(is_passed @ is_right))
    if refusals:
        why = refusals.most_common(1)[0][0]
        if not (held.unpredicted or any(len(its[VALIDATION].confidences) for its in held.answers.values())):
            raise KevuiError(f"{model.name} answers no decision of validation. {why}")
        held.notes.append(f"The model gave no answer to {refusals.total():,}, which count as not handled. {why}")
    return held


def _judge(decision: Decision, answer: Prediction, own: Abstention | None) -> _Judged:
    if not answer.probabilities:
        return _Judged(math.nan, False, False)
    (case, name), (key, confidence) = decision, max(answer.probabilities.items(), key=lambda its: its[1])
    is_passed = own is not None and own.passes(case.questions[name], confidence)
    return _Judged(confidence, key in case.gold[name].tops, is_passed)


def _leave_out_learnt(dataset: Dataset, chosen: list[Address], model: Contender, notes: list[str]) -> Steps[int]:
    """A few cases that train has too are noted. Cases that have moved into validation since the run are refused."""
    labelled, learnt = Counter[str](), defaultdict[str, list[str]](list)
    for done, its in enumerate(dataset.standings(chosen if model.learnt else ())):
        for name in peoples_gold(its):
            labelled[split_name(its.case.split)] += 1
            if model.has_learnt(Decision(its.case, name)):
                learnt[split_name(its.case.split)].append(Learnt.mark(its.case, name))
        yield done, len(chosen)
    moved, count = set(learnt[VALIDATION]), len(learnt[VALIDATION])
    for its in dataset.standings(query.select(dataset) if moved else ()):
        if not is_held_out(its.case.split):
            moved -= {Learnt.mark(its.case, name) for name in its.case.questions}
        yield len(chosen), len(chosen)
    if moved or count > _MOST_LEAKED * labelled[VALIDATION]:
        remedy = "Train again" if moved else "Drop them with `kevui edit PATH drop-leaks validation`"
        raise KevuiError(
            f"{model.name} was trained on {count:,} of the {labelled[VALIDATION]:,} labelled decisions in validation,"
            f" so a threshold from there would promise too much. {remedy}, or leave them out with --where=-is:learnt."
        )
    for split, marks in learnt.items():
        if marks:
            notes.append(f"{model.name} was trained on {len(marks):,} of the decisions in {split}, which are left out.")
    return sum(map(len, learnt.values()))
