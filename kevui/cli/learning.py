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


def fill(
    data: o.EditedData,
    accuracy: Annotated[float, Option(metavar="SHARE", help="At least this share is to be right.")] = 0.95,
    question: Question = None,
    model: Annotated[str | None, Option(metavar="M", help=f"Else the probe. {o.MODEL_HELP}")] = None,
    yes: Annotated[bool, Option("--yes", help="Fill, if the spot check is over. Else only say what would be.")] = False,
    restart: Annotated[bool, Option("--restart", help="Start a new spot check, with the model as it is now.")] = False,
    cancel: Annotated[bool, Option("--cancel", help="End every spot check. Their answers stay, as labels.")] = False,
) -> None:
    """Give a model's answer to as many unlabelled decisions as a spot check can vouch for.

    Label what `spot_check` lists, and ask again until it is empty. Then add --yes.

    Example: kevui fill tickets.csv --accuracy 0.95
    """
    emit(
        [data.fill(accuracy=accuracy, question=question, model=model, restart=restart, cancel=cancel, preview=not yes)]
    )
