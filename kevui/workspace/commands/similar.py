"""The cases that are nearest in meaning. Outside the app, every case that might be among them is embedded first."""

from collections.abc import Sequence

from kevui.decision import Json
from kevui.errors import KevuiError
from kevui.process.steps import finished
from kevui.storage.journal.entry import Address
from kevui.workspace.feedback import Feedback
from kevui.workspace.learning import meanings
from kevui.workspace.learning.learner import Learner
from kevui.workspace.learning.meanings import Meanings, Rows
from kevui.workspace.query import nearness
from kevui.workspace.selection import Selection


def similar(selection: Selection, learner: Learner, case: str, limit: int) -> list[dict[str, Json]]:
    if limit < 0:
        raise KevuiError(f"The limit is {limit}. Give 0 or more.")
    own = nearness.case_called(selection.dataset, case, selection.split)
    known, rows = _embedded(learner, [its for its in selection.addresses() if its != own], selection.feedback)
    likeness = known.likeness(nearness.Sought((own,)), rows)
    found = ((known.cases[rows[place]], float(likeness[place])) for place in meanings.nearest(likeness, limit))
    return [{"case": its.id, "split": its.split, "likeness": round(cosine, 4)} for its, cosine in found]


def rank(learner: Learner, feedback: Feedback, search: nearness.Search, among: Sequence[Address]) -> list[int]:
    known, rows = _embedded(learner, among, feedback)
    if len(among) > search.most:
        deed = "keeps" if search.is_ranked else "leaves out"
        feedback.tell(f"The search {deed} the nearest {search.most:,} of {len(among):,} cases. `nearest:N` sets that.")
    return known.matching(search, rows)


def _embedded(learner: Learner, among: Sequence[Address], feedback: Feedback) -> tuple[Meanings, Rows]:
    finished(learner.corpus.catch_up(), feedback.progress("embedding"))
    try:
        known = meanings.of(learner)
    except KevuiError as error:
        raise KevuiError(f"{nearness.NEEDS_ENCODER} {error}") from None
    rows = known.rows(among)
    finished(known.embed(known.lacking(rows)), feedback.progress("embedding"))
    return known, rows
