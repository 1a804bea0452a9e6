"""Commands that read cases."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from kevui.cli.options import DataPath, Format, Split, Where, workspace
from kevui.cli.output import emit, plural, say
from kevui.formats import TARGETS
from kevui.storage.tables.settings import TableOptions


def cases(
    path: DataPath, split: Split = None, where: Where = "", format: Format = None, *, table: TableOptions
) -> None:
    """Print the cases, with corrections applied.

    Example: kevui cases data/ --split train --where 'is:corrected'
    """
    emit(
        {
            "case": case.id,
            "split": case.split,
            "meta": case.meta,
            "state": case.state,
            "questions": {name: question.typed() for name, question in case.questions.items()},
            "gold": case.gold,
        }
        for case in workspace(path, split, where, format, table).cases()
    )


def convert(
    path: DataPath,
    out: Annotated[Path, Argument(help="A .jsonl or .jsonl.gz file, or a folder for a file to each split.")],
    to: Annotated[str, Option(metavar="FORMAT", help=f"{', '.join(TARGETS)}.")],
    force: Annotated[bool, Option("--force", help="Replace files that exist.")] = False,
    split: Split = None,
    where: Where = "",
    format: Format = None,
    *,
    table: TableOptions,
) -> None:
    """Write the cases, with their corrections, in another format, and print what could not be carried.

    Example: kevui convert data/ for-kev/ --to kev
    """
    conversion = workspace(path, split, where, format, table).convert(out, to, force=force)
    emit(conversion.losses)
    for file, count in conversion.rows.items():
        say(f"Wrote {plural(count, 'row')} to {file}.")
