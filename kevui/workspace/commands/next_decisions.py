"""The unlabelled decisions that are most worth an answer."""

from collections.abc import Iterator
from itertools import islice

from kevui.decision import Json
from kevui.errors import KevuiError
from kevui.process.steps import finished
from kevui.workspace.learning import order, spot_checks
from kevui.workspace.learning.corpus import Corpus
from kevui.workspace.learning.learner import Learner
from kevui.workspace.selection import Selection


def most_useful(selection: Selection, learner: Learner, question: str | None, limit: int) -> list[dict[str, Json]]:
    corpus, feedback = learner.corpus, selection.feedback
    if limit < 0:
        raise KevuiError(f"The limit is {limit}. Give 0 or more.")
    finished(corpus.catch_up(), feedback.progress("embedding"))
    if question is not None and question not in (
        names := dict.fromkeys(its.question.id for its in corpus.tasks.values())
    ):
        raise KevuiError(f"No case has the question `{question}`. Choose from {', '.join(islice(names, 20))}.")
    among = order.chosen(corpus, selection.split, selection.query().runs() if selection.where else None, question)
    drawn = _drawn(selection, question)[:limit]
    if len(drawn) == limit > 0:
        return drawn
    for address, name in spot_checks.awaited(selection.dataset):
        for task in (its for its in among if its.question.id == name and address in its.places):
            among[task][task.places[address]] = False
    if not drawn and not any((mask & task.is_open()).any() for task, mask in among.items()):
        feedback.tell("No decision is left without a label.")
        return []
    limit -= len(drawn)
    try:
        finished(learner.prepare(), feedback.progress("embedding"))
        picks = [(its, order.reason(learner, its)) for its in islice(order.most_useful(learner, among), limit)]
    except KevuiError as error:
        feedback.warn(f"These are in file order, because the probe has no encoder. {error}")
        picks = [(its, "The next in its file.") for its in islice(_in_file_order(corpus, among), limit)]
    return drawn + [
        {"case": its.case.id, "split": its.case.split, "question": its.question, "reason": why} for its, why in picks
    ]


def _drawn(selection: Selection, question: str | None) -> list[dict[str, Json]]:
    """A fill waits for these. Their reason must not hint at an answer."""
    dataset, query = selection.dataset, selection.query()
    awaited = [its for its in spot_checks.awaited(dataset) if question in (None, its[1])]
    chosen = set(query.addresses()) if awaited else set()
    return [
        {"case": its.case.id, "split": its.case.split, "question": name, "reason": "Drawn at random for a spot check."}
        for its, (_, name) in zip(dataset.standings(address for address, _ in awaited), awaited, strict=True)
        if its.address in chosen and name in query.questions(its)
    ]


def _in_file_order(corpus: Corpus, among: order.Chosen) -> Iterator[order.Pick]:
    lines = {its.address: n for n, its in enumerate(corpus.cases)}
    picks = (
        order.Pick(task, place, "unweighed")
        for task, mask in among.items()
        for place in (mask & task.is_open()).nonzero()[0].tolist()
    )
    return iter(sorted(picks, key=lambda pick: lines[pick.case.address]))
