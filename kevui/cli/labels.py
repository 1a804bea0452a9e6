"""Commands that write or read the journal."""

from typing import Annotated

from typer import Argument, Exit, Option

from kevui.cli.options import Author, DataPath, Format, Split, Where, workspace
from kevui.cli.output import emit, plural, say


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
) -> None:
    """Journal a correction. `kevui save` writes it into the file.

    Example: kevui label data/ desk-0012 team '{"billing": 3, "returns": 1}'
    """
    workspace(path, split, where, format, author).label(case, question, value, note=note)
    say("Kept in the journal. `kevui save` writes it into the file.")


def save(path: DataPath, split: Split = None, where: Where = "", format: Format = None, author: Author = None) -> None:
    """Write pending corrections into the splits, and print what changed. Exits 1 if some are in conflict.

    Example: kevui save data/
    """
    report = workspace(path, split, where, format, author).save()
    emit(report.written)
    for note in dict.fromkeys(written.note for written in report.written if written.note):
        say(note)
    say(f"Wrote {plural(len(report.written), 'correction')}.")
    for conflict in report.conflicts:
        say(str(conflict))
    if report.conflicts:
        raise Exit(1)


def history(path: DataPath, split: Split = None, where: Where = "", format: Format = None) -> None:
    """Print the journal's entries, oldest first.

    Example: kevui history data/ --where id:desk-0012
    """
    emit(workspace(path, split, where, format).history())


def undo(
    path: DataPath,
    entry: Annotated[str | None, Argument(help="The id of an entry, from `kevui history`.")] = None,
    split: Split = None,
    format: Format = None,
    author: Author = None,
) -> None:
    """Take back your last action, or a named one, even after a save.

    Example: kevui undo data/ && kevui save data/
    """
    emit(workspace(path, split, "", format, author).undo(entry))


def redo(path: DataPath, split: Split = None, format: Format = None, author: Author = None) -> None:
    """Bring back the action that you last undid.

    Example: kevui redo data/
    """
    emit(workspace(path, split, "", format, author).redo())
