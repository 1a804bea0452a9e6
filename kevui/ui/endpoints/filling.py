"""Fill with a guarantee, and the spot check that it waits for."""

from typing import Annotated, Literal

from msgspec import Meta

from kevui.app.filling import Order
from kevui.errors import KevuiError
from kevui.models.names import short_name
from kevui.storage.spot_checks import Check, Subject
from kevui.ui.endpoints.base import Ask, Changed, endpoint
from kevui.ui.message import Busy, Context, Message
from kevui.workspace.commands import fill
from kevui.workspace.learning import spot_checks

_OPTIONS = 200
_BYTES_FROZEN, _BYTES_FILLED = 200, 1500
"""Roughly, for a decision."""


class CheckView(Message):
    id: str
    model: str
    question: str | None
    accuracy: float
    awaited: int
    answered: int
    split: str
    """That of the awaited decisions. Empty if they have several."""
    has_failed: bool


class CheckStatus(Message):
    check: CheckView | None
    """The newest that is going on."""


@endpoint("spot_check", "owner")
def spot_check(ask: Ask, request: Context) -> CheckStatus:
    if (check := _newest(ask)) is None:
        return CheckStatus(None)
    awaited = spot_checks.awaited_by(ask.dataset, check)
    splits, subject = {case.case.split for case, _ in awaited}, check.subject
    about = check.id, short_name(subject.model), subject.question, check.accuracy
    counts, split = (len(awaited), len(check.drawn) - len(awaited)), splits.pop() if len(splits) == 1 else ""
    return CheckStatus(CheckView(*about, *counts, split, str(check.accuracy) in check.failed))


class Fill(Context, kw_only=True):
    id: Annotated[str, Meta(pattern=r"^\w{8,64}\Z")]
    accuracy: float
    check: str | None = None
    """The one to go on with. Else it is that of `slot` and `question`."""
    slot: Literal[0, 1] | None = None
    """Of a live model. Else the probe."""
    question: str | None = None
    restart: bool = False
    digest: str | None = None


class OptionView(Message):
    question: str
    key: str
    filled: int
    checked: int
    right: int
    filled_share: float
    label_share: float | None
    doubt: str | None


class FillView(Changed):
    sentence: str
    awaited: int
    filled: int
    digest: str
    """A request that sends this back has the decisions filled."""
    options: list[OptionView]
    option_count: int
    status: CheckStatus


@endpoint("fill", "owner", writes=True)
def fill_on(ask: Ask, request: Fill) -> Busy | FillView:
    dataset, fills = ask.dataset, ask.app.fills
    if (run := fills.find(dataset, request.id)) is None:
        subject = _subject(ask, request)
        if ask.app.sandboxes:
            decisions = sum(sum(its.index.decisions) for its in dataset.files.snapshots())
            ask.app.sandboxes.check_room(
                ask.sandbox(), decisions * (_BYTES_FILLED if request.digest else _BYTES_FROZEN)
            )
        order = Order(request.id, ask.viewer.author, subject, request.accuracy, request.restart, request.digest)
        run = fills.begin(dataset, order)
    if not run.over.wait(0.3):
        return Busy(True, run.progress)
    if (report := run.report) is None:
        raise KevuiError(ask.without_folder(run.error or "The fill failed. The server's terminal may say why."))
    dataset.refresh()
    options = [OptionView(*row) for row in report.options[:_OPTIONS]]
    told = report.sentence, len(report.spot_check), report.filled, report.digest, options, len(report.options)
    news, cases = ask.after()
    return FillView(news, cases, *told, spot_check(ask, request))


@endpoint("cancel_fill", "owner", writes=True)
def cancel(ask: Ask, request: Context) -> Changed:
    ask.app.fills.stop(ask.dataset)
    fill.cancel(ask.dataset)
    return Changed(*ask.after())


def _newest(ask: Ask) -> Check | None:
    return next(reversed(ask.dataset.spot_checks.by_subject.values()), None)


def _subject(ask: Ask, request: Fill) -> Subject:
    """A page never names a model, since a name can be a path or a function."""
    subject = fill.subject_of(ask.selection(), request.accuracy, request.question, _model(ask, request.slot))
    if request.check is None:
        return subject
    for check in ask.dataset.spot_checks.by_subject.values():
        if check.id == request.check:
            return check.subject
    raise KevuiError("That spot check is over: it has been used or cancelled, or its question has been edited.")


def _model(ask: Ask, slot: int | None) -> str | None:
    if slot is None:
        return None
    model = ask.live_models[slot]
    if model.status.stand_in:
        raise KevuiError("This model is only a stand-in, and may not fill. Use the probe.")
    if model.status.phase != "ready":
        raise KevuiError("The model is not ready. Wait for it, or use the probe.")
    if ask.app.sandboxes or not model.works_unasked:  # It would have to be loaded a second time.
        raise KevuiError("Only the probe can fill here. Run kevui yourself to fill with another model.")
    return model.status.name
