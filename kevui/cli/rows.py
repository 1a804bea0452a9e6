"""Commands that split a dataset, add to it, and purge its old text."""

from typing import Annotated

from typer import Argument, Option

from kevui.cli.edits import Note, Yes
from kevui.cli.options import Author, DataPath, EditedData, Format, QueryModels, Table
from kevui.cli.output import TerminalFeedback, emit, plural, say
from kevui.workspace.api import Workspace


def split(
    data: EditedData,
    validation: Annotated[float | None, Option(metavar="SHARE", help="With neither share, each is 0.1.")] = None,
    test: Annotated[float | None, Option(metavar="SHARE", help="Cases that the split has already count.")] = None,
    by: Annotated[str | None, Option(metavar="QUESTION", help="Balance this question's gold, and not all.")] = None,
    seed: Annotated[int, Option(metavar="N", help="The same seed gives the same splits.")] = 0,
    yes: Yes = False,
    note: Note = None,
) -> None:
    """Move cases to validation and test splits, balanced by gold, with twins kept together.

    Example: kevui split data/ --validation 0.1 --test 0.1 --yes
    """
    emit([data.split(validation=validation, test=test, by=by, seed=seed, note=note, preview=not yes)])


def add(
    path: DataPath,
    file: Annotated[str, Argument(metavar="FILE", help="Cases in any format, or a table. Text alone will do.")],
    split: Annotated[str | None, Option(metavar="NAME", help="Where they go, which may be new. Else train.")] = None,
    where: Annotated[str, Option(metavar="QUERY", help="They get the questions of the cases that match.")] = "",
    model: QueryModels = None,
    yes: Yes = False,
    note: Note = None,
    format: Format = None,
    author: Author = None,
    *,
    table: Table,
) -> None:
    """Add the cases that the dataset lacks, in its format and with its questions.

    Example: kevui add data/ this-week.csv --yes
    """
    data = Workspace(path, where=where, model=model, format=format, author=author, feedback=TerminalFeedback(), **table)
    emit([data.add(file, split=split, note=note, preview=not yes)])


def purge(path: DataPath, yes: Yes = False, format: Format = None, *, table: Table) -> None:
    """Erase for good the old text that kevui keeps of redacted, edited and dropped cases.

    Example: kevui purge data/ --yes
    """
    purged = Workspace(path, format=format, feedback=TerminalFeedback(), **table).purge(preview=not yes)
    emit([purged])
    held = f"{plural(purged['files'], 'file')}, {plural(purged['entries'], 'line')} of the journal, and the caches"
    say(
        f"Erased the old text in {held}." if yes else f"This would erase the old text in {held}. Add --yes to go ahead."
    )
    lists = {
        f"These edits {'can' if yes else 'could then'} no longer be undone, or made again:": purged["edits"],
        "kevui cannot erase it from:": purged["out_of_reach"],
    }
    for heading, items in lists.items():
        for line in [heading, *(f"  {item}" for item in items)] if items else ():
            say(line)
