"""Commands for labelling less."""

from typing import Annotated

from typer import Argument, Option

from kevui.cli import options as o
from kevui.cli.output import emit

Question = Annotated[str | None, Option(metavar="Q", help="Only this question.")]
Limit = Annotated[int, Option(metavar="N", min=0, help="Only the first N.")]
Probe = Annotated[str | None, Option(metavar="M", help="probe:ID, for another encoder than the default.")]


def next_decisions(data: o.Data, question: Question = None, limit: Limit = 20, model: Probe = None) -> None:
    """Print the unlabelled decisions that are most worth an answer. Label them, and ask again.

    Example: kevui next tickets.csv --limit 25
    """
    emit(data.next(question=question, limit=limit, model=model))


def similar(data: o.Data, case: Annotated[str, Argument(metavar="CASE", help="Its id.")], limit: Limit = 20) -> None:
    """Print the cases that are nearest in meaning to one, nearest first.

    Example: kevui similar data/ desk-0012 --where is:unlabelled --limit 50
    """
    emit(data.similar(case, limit=limit))
