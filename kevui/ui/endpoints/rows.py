"""Splitting a dataset, adding an uploaded file's cases to it, and purging its old text."""

import shutil
from dataclasses import replace
from pathlib import Path

from kevui.errors import KevuiError
from kevui.storage import copies
from kevui.ui.endpoints.base import Ask, endpoint
from kevui.ui.endpoints.edits import Editing, EditMade, show_or_make
from kevui.ui.message import Context, Message
from kevui.ui.views.dataset import without_folders
from kevui.ui.views.edits import EditPreview
from kevui.workspace.edits.editing import Preview
from kevui.workspace.rows import purging, splitting
from kevui.workspace.rows.planned import Planned

_MOST_IN_A_SANDBOX = 5 * 10**6


class Splitting(Editing, kw_only=True):
    validation: float
    test: float
    by: str = ""
    seed: int = 0


@endpoint("split_cases", "owner", writes=True)
def split_cases(ask: Ask, request: Splitting) -> EditPreview | EditMade:
    planned = ask.selection().plan_split(request.validation, request.test, request.by or None, request.seed)
    sizes = ", ".join(f"{split} {count:,}" for split, count in planned.summary["splits"].items())
    reply = show_or_make(ask, request, _preview(planned, f"Cases afterwards: {sizes}."))
    if isinstance(reply, EditMade):
        splitting.keep_columns(ask.dataset)
    return reply


class Receiving(Context):
    path: str


@endpoint("receive", "owner", writes=True)
def receive(ask: Ask, request: Receiving) -> str:
    """Keeps an upload for `add_cases`, under a name that cannot be guessed, and returns that."""
    file = Path(request.path).resolve()
    if not (file.is_relative_to(ask.site.uploads.resolve()) and file.is_file()):
        raise KevuiError("The upload did not arrive. Choose the file again.")
    try:
        if ask.app.sandboxes:
            copies.check_size(file, _MOST_IN_A_SANDBOX)
        return Path(shutil.move(file, ask.site.download_folder())).parent.name
    finally:
        file.unlink(missing_ok=True)


class Adding(Editing, kw_only=True):
    upload: str
    split: str = ""


@endpoint("add_cases", "owner", writes=True)
def add_cases(ask: Ask, request: Adding) -> EditPreview | EditMade:
    file = next((its for its in ask.site.downloads.glob("*/*") if its.parent.name == request.upload), None)
    if file is None:
        raise KevuiError("The server no longer has that file. Choose it again.")
    ask.writing = file.stat().st_size
    try:
        planned = ask.selection().plan_adding(file, request.split.strip() or None)
    except KevuiError as error:
        raise KevuiError(without_folders(str(error))) from None
    planned = planned._replace(notes=[note.replace(str(file), file.name) for note in planned.notes])
    known = f"Left out, as the dataset has them already: {count:,}." if (count := planned.summary["duplicates"]) else ""
    reply = show_or_make(ask, request, _preview(planned, known))
    if isinstance(reply, EditMade):
        shutil.rmtree(file.parent, ignore_errors=True)
    return reply


class Purging(Context):
    digest: str | None = None
    """That of the preview on screen. With it, the text is erased."""


class PurgeView(Message):
    digest: str
    is_done: bool
    edits: list[str]
    out_of_reach: list[str]


@endpoint("purge", "owner")
def purge(ask: Ask, request: Purging) -> PurgeView:
    if ask.app.sandboxes:
        raise KevuiError("A sandbox has nothing to purge: it is erased whole when it expires.")
    planned = ask.selection().plan_purge()
    if is_done := request.digest == planned.digest:
        purging.purge(ask.dataset, planned)
        for folder in ask.site.downloads.iterdir():
            shutil.rmtree(folder, ignore_errors=True)
    places = [
        its if ask.viewer.is_trusted else without_folders(ask.without_folder(its)) for its in planned.out_of_reach
    ]
    return PurgeView(planned.digest, is_done, planned.edits, places)


def _preview(planned: Planned, first_note: str) -> Preview:
    if planned.preview is None:
        raise KevuiError(" ".join(planned.notes))
    return replace(planned.preview, notes=list(filter(None, [first_note, *planned.notes])))
