"""The slider of the Audit tab: from what confidence the first model may act alone."""

from collections.abc import Sequence

from kevui.errors import KevuiError
from kevui.storage.files.names import split_name
from kevui.ui.endpoints.base import Ask, endpoint
from kevui.ui.message import Busy, Context, Figure, Message
from kevui.workspace.commands import fill

_QUESTIONS = 500


class TrustRequest(Context):
    accuracy: float
    question: str = ""
    """Else the first."""


class Link(Message):
    text: str
    split: str
    query: str


class TrustView(Message):
    sentence: str
    """What `kevui threshold` says, or else why there is nothing to say."""
    is_busy: bool = False
    is_contradicted: bool = False
    unpredicted: tuple[str, int] | None = None
    """A split that has to be predicted first, and how many of its labelled decisions are not."""
    questions: Sequence[str] = ()
    question: str = ""
    notes: Sequence[str] = ()
    figure: Figure | None = None
    links: Sequence[Link] = ()


@endpoint("threshold", "viewer")
def threshold(ask: Ask, request: TrustRequest) -> TrustView | Busy:
    from kevui.analysis.figures import trust as figures
    from kevui.analysis.frames import exactly
    from kevui.workspace.audit import held_out
    from kevui.workspace.audit.trusting import Trust

    fill.check_accuracy(request.accuracy)
    if ask.live_models[0].status.phase != "ready":
        raise KevuiError("A threshold needs a model that is ready. Wait for it, or load another.")
    job = ask.app.audits.held_out(ask.dataset, ask.sight)
    if job is None or (held := job.result) is None:
        return Busy(True, job.progress if job else (0, 0))
    if isinstance(held, str):
        return TrustView(ask.without_folder(held))
    if held.unpredicted:
        return TrustView(
            "A threshold needs validation and test predicted.", unpredicted=next(iter(held.unpredicted.items()))
        )
    question = request.question if request.question in held.answers else next(iter(held.answers))
    trust, links = Trust.of(held, question, request.accuracy), []
    asked = f"{exactly('question', question)} is:scored"
    asked += " -is:learnt" * bool(held.left_out)
    for split in held_out.splits_of(ask.dataset) if trust.threshold is not None else ():
        its, answered = trust.on(split_name(split)), len(held.answers[question][split_name(split)].confidences)
        if below := answered - its.handled:
            links.append(Link(f"{below:,} below it in {split}", split, f"{asked} model.confidence<{trust.threshold}"))
        if wrong := its.handled - its.right:
            query = f"{asked} is:mispredicted model.confidence>={trust.threshold}"
            links.append(Link(f"{wrong:,} wrong above it in {split}", split, query))
    return TrustView(
        trust.sentence(),
        is_contradicted=trust.is_contradicted,
        questions=list(held.answers)[:_QUESTIONS],
        question=question,
        notes=[*filter(None, [trust.own_sentence()]), *held.notes],
        figure=figures.coverage(held.answers[question], request.accuracy, trust.threshold),
        links=links,
    )
