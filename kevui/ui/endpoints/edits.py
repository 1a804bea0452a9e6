"""Edits of questions and rows. Each is previewed first, and made only if it is still what the preview showed.

An endpoint for another edit takes an `Editing`, works out its `Preview`, and returns `show_or_make`.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from kevui.app import following
from kevui.app.tables import drafts
from kevui.app.tables.drafts import QuestionDraft, TableForm
from kevui.errors import KevuiError
from kevui.storage.edits.rewriting import texts_in
from kevui.storage.journal.entry import Address
from kevui.ui.endpoints.base import Ask, Changed, endpoint
from kevui.ui.message import Context, address_of
from kevui.ui.views.dataset import without_folders
from kevui.ui.views.edits import EditPreview, edit_preview
from kevui.workspace import playground
from kevui.workspace.edits import asking_for, describing, row_previews
from kevui.workspace.edits.editing import Preview
from kevui.workspace.edits.scope import Scope

_SPLICE_BYTES = 16
"""About what the journal needs for one replacement, besides its text."""
_GOLD_STAYS = "The weights that you typed are no part of this edit. Label the case in Review."


class Editing(Context, kw_only=True):
    digest: str | None = None
    """That of the preview on screen. With it, the edit is made."""


class EditMade(Changed):
    told: str


def show_or_make(ask: Ask, request: Editing, preview: Preview) -> EditPreview | EditMade:
    """If the data has changed since the page's preview, nothing is made, and the page gets the new one."""
    ask.app.check_edit(ask.handle, ask.sandbox(), ask.dataset, preview)
    if request.digest != preview.digest:
        return edit_preview(ask.viewer, ask.dataset, preview)
    with _naming_no_folders(ask):
        ask.selection().edit(preview)
    return EditMade(*ask.after(), describing.edit(preview.edit))


class EditCases(Editing, kw_only=True):
    """The first of `refs`, `listing`, and `split` with `where`, that is given. With none, the whole dataset."""

    refs: list[str] | None = None
    listing: str = ""
    split: str = ""
    where: str = ""


def scope_of(ask: Ask, request: EditCases) -> Scope:
    named = _named(ask, request)
    return ask.selection(request.split, request.where).scope() if named is None else Scope.of(ask.dataset, named)


class Edit(EditCases, kw_only=True):
    action: str
    arguments: Sequence[str] = ()
    """As for `kevui edit`."""
    option: str | None = None
    is_regex: bool = False
    """For `replace`, whose arguments are otherwise plain text."""


@endpoint("edit", "owner", writes=True)
def edit(ask: Ask, request: Edit) -> EditPreview | EditMade:
    action, arguments = request.action, request.arguments
    if action == "add-questions":  # Its argument would name a file on the server.
        raise KevuiError("Add a question with its form. Reload the page.")
    if action in asking_for.NEED_A_QUERY and request.refs is None and not (request.listing or request.where.strip()):
        raise KevuiError(f"Search for the cases to {action} first.")
    with _naming_no_folders(ask):
        if action == "replace" and len(arguments) == 2:
            arguments = _replacing(ask, request, *arguments)
        preview = _preview(ask, request, action, arguments, request.option)
    return show_or_make(ask, request, preview)


class AddQuestion(EditCases, kw_only=True):
    question: QuestionDraft


@endpoint("add_question", "owner", writes=True)
def add_question(ask: Ask, request: AddQuestion) -> EditPreview | EditMade:
    name = request.question.column.strip()
    with _naming_no_folders(ask):
        if ask.dataset.table:  # Its answers must not go in a column that holds something else.
            (reading,) = TableForm(ask.dataset).read([request.question])
            if reading.question is None:
                raise KevuiError(reading.remark)
        questions = {name: drafts.written_anew(request.question)}
        preview = _preview(ask, request, "add-questions", [questions])
    return show_or_make(ask, request, preview)


class EditCase(Editing, kw_only=True):
    ref: str
    fingerprint: str
    form: playground.Form
    original: playground.Form
    """The form as it was made from the case."""


@endpoint("edit_case", "owner", writes=True)
def edit_case(ask: Ask, request: EditCase) -> EditPreview | EditMade:
    dataset = ask.dataset
    standing = dataset.standing(following.address_now(dataset, address_of(request.ref), request.fingerprint))
    if standing.addition == "add":
        raise KevuiError("This case is not in its file yet. Save first.")
    if standing.stored is None:
        raise KevuiError("That case is no longer in the dataset. Keep this as a new case instead.")
    changes = playground.changes_to(standing.case, request.original, request.form)
    with _naming_no_folders(ask):
        preview = row_previews.edit_case(dataset, Scope.of(dataset, [standing.address]), *changes[:2])
    notes = [*preview.notes, *([_GOLD_STAYS] if changes.has_other_gold else [])]
    return show_or_make(ask, request, replace(preview, notes=notes))


def _preview(
    ask: Ask, request: EditCases, action: str, arguments: Sequence[asking_for.Argument], option: str | None = None
) -> Preview:
    twins = ask.selection(request.split, request.where).twins()
    return asking_for.preview(ask.dataset, lambda: scope_of(ask, request), twins, action, arguments, option)


def _replacing(ask: Ask, request: Edit, old: str, new: str) -> tuple[str, str]:
    if not old:
        raise KevuiError("Type the text that is to be replaced.")
    if sandboxes := ask.app.sandboxes:
        if request.is_regex:  # One can be written to run for hours, and nothing can stop it.
            raise KevuiError("A demo replaces only plain text. Run kevui yourself to use regular expressions.")
        states = (stored.case.state for stored, _ in scope_of(ask, request).cases())
        count = sum(text.count(old) for state in states for text in texts_in(state))
        sandboxes.check_room(ask.sandbox(), count * (len(new) + _SPLICE_BYTES))  # The preview holds them all.
    return (old, new) if request.is_regex else (re.escape(old), new.replace("\\", r"\\"))


def _named(ask: Ask, request: EditCases) -> list[Address] | None:
    if request.refs is not None:
        return list(map(address_of, request.refs))
    return ask.listed(request.listing) if request.listing else None


@contextmanager
def _naming_no_folders(ask: Ask) -> Iterator[None]:
    try:
        yield
    except KevuiError as error:
        if ask.viewer.is_trusted:
            raise
        raise KevuiError(without_folders(ask.without_folder(str(error)))) from None
