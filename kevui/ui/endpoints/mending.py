"""The changes that await a save, and near-duplicates that are fine. Both are for owners, who may see everything."""

from typing import Annotated
from weakref import WeakKeyDictionary

from msgspec import Meta

from kevui.ui.endpoints.base import Ask, Changed, endpoint
from kevui.ui.message import Context, Message, address_of
from kevui.ui.views.changes import ChangeView, change_view
from kevui.ui.views.dataset import without_folders
from kevui.workspace.dataset import Dataset
from kevui.workspace.diff.pending import Pending
from kevui.workspace.edits import saving_edits

_WINDOW = 50

_latest: WeakKeyDictionary[Dataset, Pending] = WeakKeyDictionary()


class OfWindow(Context):
    start: Annotated[int, Meta(ge=0)] = 0


class ChangeWindow(Message):
    start: int
    """Less than what was asked for, if the list has shrunk."""
    size: int
    total: int
    changes: list[ChangeView]
    warnings: list[str]
    """About what a save leaves out."""


@endpoint("changes", "owner")
def changes(ask: Ask, request: OfWindow) -> ChangeWindow:
    dataset = ask.dataset
    pending = _latest[dataset] = Pending.of(dataset, _latest.get(dataset))
    start = min(request.start, max(len(pending) - 1, 0)) // _WINDOW * _WINDOW
    lines = [change_view(ask.viewer, *its) for its in pending.window(dataset, start, start + _WINDOW)]
    findings = [*dataset.journal.damage, *saving_edits.troubles(dataset.edited.drafted)]
    warnings = [without_folders(ask.without_folder(its.message)) for its in findings[:3]]
    if pending.conflicts:
        warnings.append(f"Corrections in conflict, which are left out until they are settled: {pending.conflicts:,}.")
    return ChangeWindow(start, _WINDOW, len(pending), lines, warnings)


class OfPair(Context):
    refs: tuple[str, str]


@endpoint("dismiss", "owner", writes=True)
def dismiss(ask: Ask, request: OfPair) -> Changed:
    case, twin = map(address_of, request.refs)
    ask.selection().dismiss([(case, twin)])
    return Changed(*ask.after([case, twin]))
