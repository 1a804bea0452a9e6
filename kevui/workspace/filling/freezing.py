"""The start of a spot check, which fixes the model's answers and the draw before anyone has answered."""

import secrets
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import islice

from kevui.decision import digest, new_id
from kevui.errors import KevuiError
from kevui.models.base import Decision, Model
from kevui.storage.files.names import is_held_out
from kevui.storage.journal.entry import Address
from kevui.storage.spot_checks import Check, Frozen, Pool, Subject
from kevui.workspace.audit.probe_examples import teaching_gold
from kevui.workspace.dataset import Dataset
from kevui.workspace.selection import Selection

_WINDOWS = 24

Open = dict[Address, list[str]]
Labels = dict[str, dict[str, float]]


def start(selection: Selection, subject: Subject, accuracy: float, load: Callable[[], Model]) -> tuple[Check, Pool]:
    """The model is loaded only if there is something to fill."""
    dataset = selection.dataset
    seq, data, edited = dataset.ledger.seq, data_mark(dataset), dataset.edited
    unlabelled, labels = _survey(selection, subject.question)
    total = sum(map(len, unlabelled.values()))
    pool, report = Pool(), selection.feedback.progress("predicting")
    errors = Counter[str]()
    for done, answer in enumerate(_answers(dataset, unlabelled, load()) if total else (), 1):
        if isinstance(answer, str):
            errors[answer] += 1
        else:
            pool.append(answer)
        report(done, total)
    if errors and not pool:
        raise KevuiError(f"{subject.model} answers none of these decisions. {errors.most_common(1)[0][0]}")
    if errors:
        why = errors.most_common(1)[0][0]
        selection.feedback.warn(f"The model gave no answer to {errors.total():,}, which stay unlabelled. {why}")
    if dataset.edited.history.wanted != edited.history.wanted:
        raise KevuiError("The data was edited while the model was answering. Ask again.")
    pool.sort(key=lambda its: (-its.confidence, digest(its.file, its.anchor, its.question)))  # Not in file order.
    files, questions = tuple(sorted({its.file for its in pool})), tuple(sorted({its.question for its in pool}))
    check = Check(
        id=new_id(),
        seq=seq,
        subject=subject,
        files=files,
        questions=questions,
        edits=dataset.spot_checks.edits_of(files, questions),
        data=data,
        seed=secrets.token_hex(16),
        labels={name: labels[name] for name in questions},
        turned_down=errors.total(),
        accuracy=accuracy,
    )
    return check, pool


def data_mark(dataset: Dataset) -> str:
    return digest(repr(dataset.version()))


def _survey(selection: Selection, question: str | None) -> tuple[Open, Labels]:
    """The decisions that may be filled, and the labels that people have given outside validation and test."""
    dataset, query = selection.dataset, selection.query()
    unlabelled, labels, asked = Open(), Labels(), dict[str, None]()
    for case in dataset.standings(query.addresses()):
        asked |= dict.fromkeys(case.case.questions)
        if case.stored is None or is_held_out(case.case.split):
            continue
        gold = teaching_gold(case)
        for name in (its for its in query.questions(case) if question in (None, its)):
            keys = case.case.questions[name].keys
            weights = labels.get(name) or labels.setdefault(name, dict.fromkeys(keys, 0.0))
            if name in gold:
                weights |= {key: weights.get(key, 0) + p for key, p in gold[name].items() if p}
            elif keys and case.is_unanswered(name):
                unlabelled.setdefault(case.address, []).append(name)
    if question is not None and asked and question not in asked:
        raise KevuiError(f"No case has the question `{question}`. Choose from {', '.join(islice(asked, 20))}.")
    return unlabelled, labels


def _answers(dataset: Dataset, unlabelled: Open, model: Model) -> Iterator[Frozen | str]:
    """For each decision, the model's answer or why it gives none."""
    decisions: Iterable[tuple[Address, Decision]] = (
        (case.address, Decision(case.case, name))
        for case in dataset.standings(unlabelled)
        for name in unlabelled[case.address]
        if name in case.case.questions
    )
    size = model.info.at_once * (1 if model.info.device == "server" else _WINDOWS)
    while window := list(islice(decisions, size)):
        predictions = model.predict([decision for _, decision in window])
        for (address, (case, name)), prediction in zip(window, predictions, strict=True):
            if weights := prediction.probabilities:
                key = weights.top
                yield Frozen(*address, name, case.fingerprint(name), key, round(weights[key], 12))
            else:
                yield prediction.error or ""
