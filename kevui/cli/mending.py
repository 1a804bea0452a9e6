"""Commands for looking before a save, and for a finding that is no fault."""

from typing import Annotated

from typer import Argument, Option

from kevui.cli.options import Data, EditedData
from kevui.cli.output import emit, plural, say


def diff(
    data: Data,
    other: Annotated[str | None, Argument(help="Another dataset, in any format, to compare with.")] = None,
) -> None:
    """Print what a save would change, or what leads from one dataset to another.

    Example: kevui diff data/ --split test
    """
    lines = data.diff(other)
    emit(lines)
    if other is not None:
        say(f"{plural(len(lines), 'difference')}.")
    elif lines:
        say(f"{plural(len(lines), 'change')} to save. To take one back: kevui undo PATH ENTRY --only")
    else:
        say("There is nothing to save.")


def dismiss(
    data: EditedData,
    case: Annotated[str | None, Argument(help="The case's id. Else every selected case.")] = None,
    twin: Annotated[str | None, Argument(help="The other case's id. Else all that are like it.")] = None,
    yes: Annotated[bool, Option("--yes", help="Dismiss them. Without it, they are only shown.")] = False,
    note: Annotated[str | None, Option(metavar="TEXT", help="Why.")] = None,
) -> None:
    """Say that a near-duplicate is fine, so that it is no longer a finding. It changes no file.

    Example: kevui dismiss data/ desk-0031 desk-0012 --yes
    """
    pairs = data.dismiss(case, twin, note=note, preview=not yes)
    emit(pairs)
    count = plural(len(pairs), "near-duplicate")
    say(
        f"Dismissed {count}. `kevui undo` takes that back."
        if yes
        else f"This would dismiss {count}. Add --yes to go ahead."
    )
