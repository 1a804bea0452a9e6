"""Many at once: the unlabelled cases that are nearest to one. Their answers come through `act`, as one group."""

from itertools import islice

from kevui.app import live_meanings
from kevui.decision import as_text
from kevui.errors import KevuiError
from kevui.formats.text import script
from kevui.storage.gold.standing import CaseStanding
from kevui.ui.endpoints.base import Ask, endpoint
from kevui.ui.message import Context, Message
from kevui.ui.views.cases import CaseView
from kevui.workspace.changes import actions
from kevui.workspace.learning import spot_checks

_SHOWN = 20
_SPARE = 20
"""Some of the nearest may turn out to be on another labeler's screen."""
_LONGEST = 700


class AlikeRequest(Context):
    ref: str
    question: str


class Near(Message):
    case: CaseView
    text: str
    likeness: float


class Alike(Message):
    rows: list[Near]
    """The case itself comes first, whether or not it has gold."""
    notice: str | None


@endpoint("alike", "labeler")
def alike(ask: Ask, request: AlikeRequest) -> Alike:
    dataset, name, own = ask.dataset, request.question, ask.standing([request.ref])
    if not own.stored:
        raise KevuiError("This case is no longer in its file. Press R to refresh the list.")
    question = actions.question_named(own, name)
    if name in own.demands:
        raise KevuiError("Independent answers are wanted here, so it is answered by itself.")
    if own.awaits_spot_check(name):
        raise KevuiError("This one is in a spot check, so it is answered unaided. Answer it, and then press M.")
    barred = [address for address, marks in ask.outlook.marks(complete=True).items() if marks.demands]
    barred += (address for address, checked in spot_checks.awaited(dataset) if checked == name)
    learner, pool = ask.app.learners.of(dataset), ask.app.pool(dataset)
    found, notice = live_meanings.open_near(learner, dataset, own.address, question, barred, _SHOWN + _SPARE)
    free = (
        case
        for case in dataset.standings(found)
        if name in case.decisions and case.is_unanswered(name) and not pool.others_at(case.address, ask.viewer.author)
    )
    cases = [dataset.standing(own.address), *islice(free, _SHOWN - 1)]
    is_worded_alike = all(its.case.questions[name].instructions == question.instructions for its in cases)
    rows = [
        Near(view, _text(case, None if is_worded_alike else name), found.get(case.address, 1))
        for case, view in zip(cases, ask.cases(cases), strict=True)
    ]
    return Alike(rows, notice)


def _text(standing: CaseStanding, question: str | None) -> str:
    """With a `question`, its instructions come first, since the answer may turn on them."""
    asks = f"{as_text(standing.case.questions[question].instructions)} — " if question else ""
    text = " ".join((asks + script(standing.case.state))[: 4 * _LONGEST].split())
    return text if len(text) <= _LONGEST else f"{text[:_LONGEST]}…"
