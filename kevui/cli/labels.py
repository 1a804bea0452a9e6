"""Commands that write or read the journal."""

import shlex
from typing import Annotated

from typer import Argument, Exit, Option

from kevui.cli.options import Author, DataPath, Format, Split, Where, workspace
from kevui.cli.output import emit, plural, say
from kevui.decision import Json
from kevui.storage.tables.settings import TableOptions

Yes = Annotated[bool, Option("--yes", help="Make the corrections. Without it, they are only shown.")]


def label(
    path: DataPath,
    case: Annotated[str, Argument(help="The case's id.")],
    question: Annotated[str, Argument(help="The question's id.")],
    value: Annotated[str, Argument(help="A key, which becomes the whole gold, or a JSON object of weights.")],
    note: Annotated[str | None, Option(metavar="TEXT", help="Why.")] = None,
    split: Split = None,
    where: Where = "",
    format: Format = None,
    author: Author = None,
    *,
    table: TableOptions,
) -> None:
    """Journal a correction. `kevui save` writes it into the file.

    Example: kevui label data/ app-0012 team '{"billing": 3, "returns": 1}'
    """
    workspace(path, split, where, format, table, author).label(case, question, value, note=note)
    say("Kept in the journal. `kevui save` writes it into the file.")


def relabel(
    path: DataPath,
    question: Annotated[str, Argument(help="The question's id.")],
    value: Annotated[str, Argument(help="A key, or a JSON object of weights.")],
    yes: Yes = False,
    note: Annotated[str | None, Option(metavar="TEXT", help="Why.")] = None,
    split: Split = None,
    where: Where = "",
    format: Format = None,
    author: Author = None,
    *,
    table: TableOptions,
) -> None:
    """Correct one question of every case that a query finds. One undo takes it all back.

    Example: kevui relabel data/ team billing --where '"charged twice" gold:returns' --yes
    """
    changes = workspace(path, split, where, format, table, author).relabel(question, value, note=note, preview=not yes)
    _tell_of(changes, is_made=yes)


def save(
    path: DataPath,
    split: Split = None,
    where: Where = "",
    format: Format = None,
    author: Author = None,
    *,
    table: TableOptions,
) -> None:
    """Write pending corrections into the splits, and print what changed. Exits 1 if some are in conflict.

    Example: kevui save data/
    """
    report = workspace(path, split, where, format, table, author).save()
    emit(report.written)
    say(report.describe())
    for conflict in report.conflicts:
        say(str(conflict))
    if report.changed_outside:
        say(f"If that was not meant, as after a git merge, run: kevui reapply {shlex.quote(str(path))} --yes")
    if report.conflicts:
        raise Exit(1)


def reapply(
    path: DataPath,
    yes: Yes = False,
    split: Split = None,
    where: Where = "",
    format: Format = None,
    author: Author = None,
    *,
    table: TableOptions,
) -> None:
    """Apply again the saved corrections that the files have lost, as when a git merge took the other side.

    Example: kevui reapply data/ --yes && kevui save data/
    """
    _tell_of(workspace(path, split, where, format, table, author).reapply(preview=not yes), is_made=yes)


def history(
    path: DataPath, split: Split = None, where: Where = "", format: Format = None, *, table: TableOptions
) -> None:
    """Print the journal's entries, oldest first.

    Example: kevui history data/ --where id:app-0012
    """
    emit(workspace(path, split, where, format, table).history())


def undo(
    path: DataPath,
    entry: Annotated[str | None, Argument(help="The id of an entry, from `kevui history`.")] = None,
    only: Annotated[bool, Option("--only", help="Just that entry, and not the rest of its action.")] = False,
    split: Split = None,
    format: Format = None,
    author: Author = None,
    *,
    table: TableOptions,
) -> None:
    """Take back your last action, or a named one, even after a save.

    Example: kevui undo data/ && kevui save data/
    """
    emit(workspace(path, split, "", format, table, author).undo(entry, only=only))


def redo(
    path: DataPath, split: Split = None, format: Format = None, author: Author = None, *, table: TableOptions
) -> None:
    """Bring back the action that you last undid.

    Example: kevui redo data/
    """
    emit(workspace(path, split, "", format, table, author).redo())


def _tell_of(changes: list[dict[str, Json]], *, is_made: bool) -> None:
    emit(changes)
    count = plural(len(changes), "correction")
    if is_made:
        say(f"Kept {count} in the journal. `kevui save` writes them into the files.")
    else:
        say(f"This would make {count}. Add --yes to go ahead.")
