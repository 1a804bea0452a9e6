"""A change that awaits a save, in words."""

from kevui.decision import as_text, shortened
from kevui.models.names import short_name
from kevui.storage.journal.entry import Address
from kevui.ui.message import Message, ref_of
from kevui.ui.viewer import Viewer
from kevui.ui.views import edits, state
from kevui.ui.views.gold_words import spoken
from kevui.workspace.diff.lines import Kind, Line

_TEXT, _CONTEXT, _LONGEST = 200, 40, 600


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
    text = state.preview(line.state, _TEXT)
    if line.change == "gold":
        sides = spoken(line.asked, line.old), spoken(line.asked, line.new)
    elif line.change == "question":
        sides = _own_lines(edits.question_words(line.old), edits.question_words(line.new))
    elif line.change == "state":
        sides = _around_the_difference(as_text(line.old), as_text(line.new))
    elif line.change == "moved":
        sides = line.old, line.new
    else:
        sides = ("", text) if line.change == "added" else (text, "")
    return ChangeView(
        *(line.change, line.split, line.case, line.question),
        ref=ref_of(address) if address and line.change != "removed" else None,
        text=text if line.change in ("gold", "moved", "question") else "",
        old=sides[0],
        new=sides[1],
        author=_author(viewer, line),
        note=line.note,
        entry=line.entry or "",
        is_undo="undo" in line.more,
        edit=line.more.get("edit"),
        cases=line.more.get("cases"),
    )


def _own_lines(old: str, new: str) -> tuple[str, str]:
    shared = set() if set(old.splitlines()) == set(new.splitlines()) else set(old.splitlines()) & set(new.splitlines())
    first, second = ("\n".join(line for line in its.splitlines() if line not in shared) for its in (old, new))
    return edits.where_they_differ(first, second)


def _around_the_difference(old: str, new: str) -> tuple[str, str]:
    head = _common_start(old, new)
    tail = _common_start(old[head:][::-1], new[head:][::-1])
    start, cut = max(head - _CONTEXT, 0), max(tail - _CONTEXT, 0)
    first, second = ("…" * bool(start) + its[start : len(its) - cut] + "…" * bool(cut) for its in (old, new))
    return shortened(first, _LONGEST), shortened(second, _LONGEST)


def _common_start(one: str, other: str) -> int:
    return next((n for n, (a, b) in enumerate(zip(one, other, strict=False)) if a != b), min(len(one), len(other)))


def _author(viewer: Viewer, line: Line) -> str:
    person = "you" if line.author == viewer.author else line.author or ""
    return f"{short_name(model)}, filled for {person}" if (model := line.more.get("filled")) else person
