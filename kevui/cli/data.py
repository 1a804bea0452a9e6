"""Commands that read cases."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from kevui.cli.options import Data
from kevui.cli.output import emit, plural, say
from kevui.formats import TARGETS


def cases(data: Data) -> None:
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
            **({"filled": case.filled} if case.filled else {}),
        }
        for case in data.cases()
    )


def convert(
    data: Data,
    out: Annotated[Path, Argument(help="A .jsonl, .jsonl.gz or .csv file, or a folder for a file to each split.")],
    to: Annotated[str, Option(metavar="FORMAT", help=f"{', '.join(TARGETS)}, csv.")],
    force: Annotated[bool, Option("--force", help="Replace files that exist.")] = False,
) -> None:
    """Write the cases, with their corrections, in another format, and print what could not be carried.

    Example: kevui convert data/ for-kev/ --to kev
    """
    conversion = data.convert(out, to, force=force)
    emit(conversion.losses)
    for file, count in conversion.rows.items():
        say(f"Wrote {plural(count, 'row')} to {file}.")


def export(
    data: Data,
    out: Annotated[Path, Argument(help="A file of the same type, or a folder.")],
    force: Annotated[bool, Option("--force", help="Replace files that exist.")] = False,
) -> None:
    """Write the corrected files in the type that they came in, such as a workbook or Parquet.

    Example: kevui export tickets.xlsx corrected.xlsx
    """
    exported = data.export(out, force=force)
    for told in (*exported.report.conflicts, *exported.report.remarks(), *(f"Wrote {f}." for f in exported.files)):
        say(str(told))
    if exported.report.conflicts:
        raise Exit(1)
