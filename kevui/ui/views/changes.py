"""A change that awaits a save, in words."""

from kevui.storage.journal.entry import Address
from kevui.ui.message import Message, ref_of
from kevui.ui.viewer import Viewer
from kevui.ui.views import edits
from kevui.ui.views.gold_words import spoken
from kevui.workspace.diff.lines import Kind, Line


class ChangeView(Message):
    change: Kind
    split: str | None
    case: str | None
    question: str | None
    ref: str | None
    """Where Review can show the case."""
    text: str
    """The start of the state, unless `old` and `new` show that."""
    old: str
    new: str
    author: str
    note: str | None
    entry: str
    is_undo: bool
    edit: str | None
    """The edit that it is a part of, in a sentence."""
    cases: int | None


def change_view(viewer: Viewer, line: Line, address: Address | None) -> ChangeView:
    if line.change == "gold":
        sides = spoken(line.asked, line.old), spoken(line.asked, line.new)
    elif line.change == "question":
        sides = edits.where_they_differ(edits.question_words(line.old), edits.question_words(line.new))
    else:
        sides = edits.where_they_differ(line.old, line.new)
    return ChangeView(
        *(line.change, line.split, line.case, line.question),
        ref=ref_of(address) if address and line.change != "removed" else None,
        text=(line.text or "") if line.change in ("gold", "moved", "question") else "",
        old=sides[0],
        new=sides[1],
        author="you" if line.author == viewer.author else line.author or "",
        note=line.note,
        entry=line.entry or "",
        is_undo="undo" in line.more,
        edit=line.more.get("edit"),
        cases=line.more.get("cases"),
    )
