"""Edits of questions and rows. Each is previewed first, and made only if it is still what the preview showed.

An endpoint for another edit takes an `Editing`, works out its `Preview`, and returns `show_or_make`.
"""

import re
from collections.abc import Sequence

from kevui.errors import KevuiError
from kevui.storage.journal.entry import Address
from kevui.ui.endpoints.base import Ask, Changed, endpoint
from kevui.ui.message import Context, address_of
from kevui.ui.views.edits import EditPreview, edit_preview
from kevui.workspace.edits import asking_for, describing
from kevui.workspace.edits.editing import Preview
from kevui.workspace.edits.scope import Scope


class Editing(Context, kw_only=True):
    digest: str | None = None
    """That of the preview on screen. With it, the edit is made."""


class EditMade(Changed):
    told: str


def show_or_make(ask: Ask, request: Editing, preview: Preview) -> EditPreview | EditMade:
    """If the data has changed since the page's preview, nothing is made, and the page gets the new one."""
    ask.app.check_editable(ask.handle)
    if request.digest != preview.digest:
        return edit_preview(ask.viewer, ask.dataset, preview)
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
    if action == "replace" and len(arguments) == 2:
        arguments = _replacing(ask, *arguments, is_regex=request.is_regex)
    twins = ask.selection(request.split, request.where).twins()
    preview = asking_for.preview(ask.dataset, lambda: scope_of(ask, request), twins, action, arguments, request.option)
    return show_or_make(ask, request, preview)


def _replacing(ask: Ask, old: str, new: str, *, is_regex: bool) -> tuple[str, str]:
    if not old:
        raise KevuiError("Type the text that is to be replaced.")
    if is_regex and ask.app.sandboxes:  # One can be written to run for hours, and nothing can stop it.
        raise KevuiError("A demo replaces only plain text. Run kevui yourself to use regular expressions.")
    return (old, new) if is_regex else (re.escape(old), new.replace("\\", r"\\"))


def _named(ask: Ask, request: EditCases) -> list[Address] | None:
    if request.refs is not None:
        return list(map(address_of, request.refs))
    return ask.listed(request.listing) if request.listing else None
