"""Commands that train, and look after runs."""

from typing import Annotated

from typer import Exit, Option

from kevui.cli import options as o
from kevui.cli.output import TerminalFeedback, emit, say
from kevui.errors import RunEnded
from kevui.workspace.api import Workspace

BASE_HELP = "A Laya checkpoint, run:ID, a plain encoder, or probe. Else kevui's default."


def train(
    data: o.EditedData,
    model: Annotated[str | None, Option(metavar="BASE", help=BASE_HELP)] = None,
    epochs: Annotated[int | None, Option(metavar="N", help="Else as many as the data needs.")] = None,
    seed: Annotated[int, Option(metavar="N", help="The same seed gives the same model.")] = 0,
    before: Annotated[bool, Option("--before", help="Leave the corrections out, to see what they bought.")] = False,
    detach: Annotated[bool, Option("--detach", help="Return once it has started. `kevui runs` follows it.")] = False,
    dry_run: Annotated[bool, Option("--dry-run", help="Only say what it would do.")] = False,
) -> None:
    """Train a model on the train split with its corrections, and measure it on validation and test.

    Example: kevui train tickets/ --model probe
    """
    try:
        emit([data.train(model=model, epochs=epochs, seed=seed, before=before, detach=detach, dry_run=dry_run)])
    except RunEnded as error:
        emit([error.result])
        say(f"kevui: {error}")
        raise Exit(1) from None


def runs(
    path: o.DataPath,
    table: o.Table,
    format: o.Format = None,
    stop: Annotated[str | None, Option(metavar="ID", help="Stop this run, and print only it.")] = None,
    delete: Annotated[str | None, Option(metavar="ID", help="Delete this run with its checkpoint.")] = None,
) -> None:
    """Print the runs, oldest first, each with its status and its metrics.

    Example: kevui runs tickets/
    """
    emit(Workspace(path, format=format, feedback=TerminalFeedback(), **table).runs(stop=stop, delete=delete))
