"""Writing: actions, undo and saving."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta

from kevui.app import inbox
from kevui.decision import Distribution
from kevui.errors import KevuiError
from kevui.storage.tables.parquet_rows import DoesNotFit
from kevui.ui.endpoints.base import Ask, Changed, endpoint
from kevui.ui.message import Context, KeyedWeights, Message, address_of, ref_of
from kevui.ui.views.dataset import gets_only_the_sheet
from kevui.workspace.audit import checking
from kevui.workspace.changes import downloads, saving, undo
from kevui.workspace.changes.actions import Seen
from kevui.workspace.publish import pushing


class Action(Message):
    """Checked in full, because whatever enters the journal stays there."""

    id: Annotated[str, Meta(pattern=r"^[\w-]{8,64}\Z")]
    kind: Literal["correction", "confirmation", "flag", "note", "answer"]
    ref: str
    fingerprint: str
    author: str | None = None
    question: str | None = None
    gold: KeyedWeights | None = None
    base: KeyedWeights | None = None
    heads: tuple[str, ...] = ()
    shown: Sequence[tuple[str, KeyedWeights | None]] = ()
    """For a confirmation of the whole case: each question's gold, as the screen showed it."""
    model: str | None = None
    note: str | None = None
    flagged: bool = False
    group: str | None = None
    """Shared by corrections of unlabelled decisions that are one action."""

    def __post_init__(self) -> None:
        if self.kind in ("correction", "answer") and (self.question is None or not self.gold):
            raise ValueError("Expected a `question` and its `gold`")


class Act(Context):
    actions: list[Action]


class Group(Message):
    kept: int
    left_alone: int


class Acted(Changed):
    groups: list[Group]


@endpoint("act", "labeler", blind=True, writes=True)
def act(ask: Ask, request: Act) -> Acted:
    batch, viewer = list(map(_for_inbox, request.actions)), ask.viewer
    if any(sent.author not in (None, viewer.author) for sent in request.actions):
        raise KevuiError(f"These were made under another name than {viewer.author}. Sign in again as yourself.")
    inbox.deliver(ask.dataset, viewer.author, batch, may_settle=viewer.can("owner"), sight=viewer.sight)
    counts = Counter((its.group, its.id in ask.dataset.ledger.entries) for its in batch if its.group)
    groups = [Group(counts[name, True], counts[name, False]) for name in dict.fromkeys(name for name, _ in counts)]
    return Acted(*ask.after(action.address for action in batch), groups)


class Undo(Context):
    redo: bool = False
    entry: str | None = None
    only: bool = False


class Undone(Changed):
    ref: str
    """Empty for an edit."""
    question: str | None
    told: str
    changes_list: bool
    """Whether a case has come or gone."""


@endpoint("undo", "labeler", blind=True, writes=True)
def take_back(ask: Ask, request: Undo) -> Undone:
    dataset, selection = ask.dataset, ask.selection()
    entries = selection.redo() if request.redo else selection.undo(request.entry, only=request.only)
    if entries[0].is_about_an_edit:
        return Undone(*ask.after(), "", None, undo.describe(dataset, entries), True)
    addresses, question = list(map(dataset.ledger.address_of, entries)), entries[0].question
    changes_list = addresses[0] in dataset.ledger.new_cases and not question
    return Undone(*ask.after(addresses), ref_of(addresses[0]), question, undo.describe(dataset, entries), changes_list)


class Saved(Changed):
    told: str
    is_whole: bool


@endpoint("save", "owner")
def save(ask: Ask, request: Context) -> Saved:
    if ask.app.sandboxes:
        raise KevuiError("A demo's files are not written to. Download the result from the menu at the top.")
    report = ask.selection().save()
    told = [report.describe(), *_not_written(report)]
    if ask.dataset.source.copy_of == "an upload":
        told.append("This is a copy of your upload: download it from the menu at the top.")
    return Saved(*ask.after(), " ".join(told), report.is_whole)


class OfFile(Context):
    file: str


class Download(Message):
    path: str
    told: str
    is_whole: bool


@endpoint("download", "viewer")
def download(ask: Ask, request: OfFile) -> Download:
    ask.require_full_sight("download the files")
    if request.file not in ask.dataset.files:
        raise KevuiError(f"{request.file} is not among the open files.")
    folder, told = ask.site.download_folder(), []
    try:
        as_copy = gets_only_the_sheet(ask.viewer, ask.dataset, request.file)
        path, report = downloads.write(ask.dataset, request.file, folder, as_copy=as_copy)
    except DoesNotFit as error:
        path, report = downloads.write(ask.dataset, request.file, folder, as_copy=True)
        told.append(f"{error} So this is the working copy, with all of the corrections.")
    told += [*_not_written(report), *report.remarks(), *checking.filled_notes(ask.dataset, [request.file])]
    return Download(str(path), " ".join(told), report.is_whole)


class Push(Context):
    repo: str = ""
    pr: bool = False


class Pushed(Message):
    url: str | None
    title: str
    conflicts: int
    notes: list[str]


@endpoint("push", "owner")
def push(ask: Ask, request: Push) -> Pushed:
    """It uses the server's own token, so a demo's visitor may not."""
    ask.require_trust("push to the Hub")
    pushed = pushing.push(ask.dataset, request.repo or None, pr=request.pr)
    return Pushed(
        pushed.url, pushed.title, len(pushed.conflicts), checking.filled_notes(ask.dataset, ask.dataset.files)
    )


def _not_written(report: saving.SaveReport) -> list[str]:
    told = [f"{Path(its.file or '').name}: {its.message}" for its in report.conflicts if its.code != "conflict"]
    if count := sum(finding.code == "conflict" for finding in report.conflicts):
        told.append(f"Not written: {count:,} {'conflict' if count == 1 else 'conflicts'} to settle first.")
    return told


def _for_inbox(sent: Action) -> inbox.Action:
    seen = Seen.of(sent.fingerprint, sent.heads, _gold(sent.base))
    flagged = sent.flagged if sent.kind == "flag" else None
    shown = {name: _gold(weights) for name, weights in sent.shown}
    about = (sent.question, _gold(sent.gold), sent.note, flagged, sent.model, shown, sent.group)
    return inbox.Action(sent.id, sent.kind, address_of(sent.ref), seen, *about)


def _gold(weights: KeyedWeights | None) -> Distribution | None:
    return Distribution(dict(weights)) if weights else None
