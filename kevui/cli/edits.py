"""Commands that change questions and rows."""

from typing import Annotated

from typer import Argument, Option

from kevui.cli.options import EditedData
from kevui.cli.output import emit, plural, say
from kevui.workspace.edits.asking_for import USAGE

Yes = Annotated[bool, Option("--yes", help="Make the change. Without it, it is only shown.")]
Note = Annotated[str | None, Option(metavar="TEXT", help="Why.")]

_ACTIONS = "; ".join(f"{action} {usage}".rstrip() for action, usage in USAGE.items())


def edit(
    data: EditedData,
    action: Annotated[str, Argument(help=f"{_ACTIONS}.")],
    arguments: Annotated[list[str] | None, Argument(help="Put -- before them if one starts with a dash.")] = None,
    option: Annotated[str | None, Option(metavar="KEY", help="For reword: describe this option.")] = None,
    yes: Yes = False,
    note: Note = None,
) -> None:
    """Change questions or rows, and keep every label. One undo takes it back, even after a save.

    Example: kevui edit data/ merge-options team returns billing --yes
    """
    summary = data.edit(action, *arguments or (), option=option, note=note, preview=not yes)
    emit([summary])
    tell(plural(summary["cases"], "case"), is_made=yes)


def tell(what: str, *, is_made: bool) -> None:
    if is_made:
        say(f"Kept an edit of {what} in the journal. `kevui save` writes it into the files.")
    else:
        say(f"This would change {what}. Add --yes to go ahead.")
