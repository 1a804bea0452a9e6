"""Commands that write or read the journal."""

import shlex
from typing import Annotated

from typer import Argument, Context, Exit, Option

from kevui.cli.options import Data, EditedData, EditedSplit
from kevui.cli.output import emit, plural, say
from kevui.decision import Json

Yes = Annotated[bool, Option("--yes", help="Make the corrections. Without it, they are only shown.")]


def label(
    data: EditedData,
    case: Annotated[str, Argument(help="The case's id.")],
    question: Annotated[str, Argument(help="The question's id.")],
    value: Annotated[str, Argument(help="A key, which becomes the whole gold, or a JSON object of weights.")],
    note: Annotated[str | None, Option(metavar="TEXT", help="Why.")] = None,
) -> None:
    """Journal a correction. `kevui save` writes it into the file.

    Example: kevui label data/ app-0012 team '{"billing": 3, "returns": 1}'
    """
    data.label(case, question, value, note=note)
    say("Kept in the journal. `kevui save` writes it into the file.")


def flag(
    data: EditedData,
    case: Annotated[str, Argument(help="The case's id.")],
    clear: Annotated[bool, Option("--clear", help="Take the flag away.")] = False,
    note: Annotated[str | None, Option(metavar="TEXT", help="Why.")] = None,
) -> None:
    """Flag a case, as F does in Review. A spot check then stops waiting for it, and counts it as a miss.

    Example: kevui flag data/ app-0012 --note "Two requests in one"
    """
    data.flag(case, clear=clear, note=note)
    say("The flag is cleared." if clear else "Flagged. `is:flagged` finds it.")


def relabel(
    data: EditedData,
    question: Annotated[str, Argument(help="The question's id.")],
    value: Annotated[str, Argument(help="A key, or a JSON object of weights.")],
    yes: Yes = False,
    note: Annotated[str | None, Option(metavar="TEXT", help="Why.")] = None,
) -> None:
    """Correct one question of every case that a query finds. One undo takes it all back.

    Example: kevui relabel data/ team billing --where '"charged twice" gold:returns' --yes
    """
    changes = data.relabel(question, value, note=note, preview=not yes)
    _tell_of(changes, is_made=yes)


def save(data: EditedData, context: Context) -> None:
    """Write pending corrections into the splits, and print what changed. Exits 1 if some are in conflict.

    Example: kevui save data/
    """
    report = data.save()
    emit(report.written)
    for sentence in (*report.edits, report.describe()):
        say(sentence)
    for conflict in report.conflicts:
        say(str(conflict))
    if report.changed_outside:
        path = shlex.quote(context.params["path"])
        say(f"If that was not meant, as after a git merge, run: kevui reapply {path} --yes")
    if report.conflicts:
        raise Exit(1)


def reapply(data: EditedData, yes: Yes = False) -> None:
    """Apply again the saved corrections that the files have lost, as when a git merge took the other side.

    Example: kevui reapply data/ --yes && kevui save data/
    """
    _tell_of(data.reapply(preview=not yes), is_made=yes)


def history(data: Data) -> None:
    """Print the journal's entries, oldest first.

    Example: kevui history data/ --where id:app-0012
    """
    emit(data.history())


def undo(
    data: EditedSplit,
    entry: Annotated[str | None, Argument(help="The id of an entry, from `kevui history`.")] = None,
    only: Annotated[bool, Option("--only", help="Just that entry, and not the rest of its action.")] = False,
) -> None:
    """Take back your last action, or a named one, even after a save.

    Example: kevui undo data/ && kevui save data/
    """
    emit(data.undo(entry, only=only))


def redo(data: EditedSplit) -> None:
    """Bring back the action that you last undid.

    Example: kevui redo data/
    """
    emit(data.redo())


def _tell_of(changes: list[dict[str, Json]], *, is_made: bool) -> None:
    emit(changes)
    count = plural(len(changes), "correction")
    if is_made:
        say(f"Kept {count} in the journal. `kevui save` writes them into the files.")
    else:
        say(f"This would make {count}. Add --yes to go ahead.")
