"""The command line: thin commands over the workspace."""

import gc
import os
import re
import sys
from pathlib import Path

import typer

from kevui.cli import audit, data, edits, hub, labels, learning, mending, rows, serve, team, tokens, training
from kevui.cli.options import with_groups
from kevui.cli.output import say
from kevui.errors import KevuiError, first_line

REFUSED = 2

app = typer.Typer(
    help="See the tokens, run the model and correct the gold of decision-model datasets.\n\n"
    "With no command, kevui opens its demo.",
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command("open")(with_groups(serve.open_app))
for command in (
    *(data.cases, labels.label, labels.flag, labels.relabel, labels.save, labels.reapply),
    *(labels.history, labels.undo, labels.redo),
    edits.edit,
    *(rows.split, rows.add, rows.purge),
    *(mending.diff, mending.dismiss),
    *(tokens.encode, tokens.predict, tokens.check, tokens.stats, data.convert, audit.suspects, audit.report),
    *(data.export, team.users, team.answers, team.agreement),
):
    app.command()(with_groups(command))
app.command("next")(with_groups(learning.next_decisions))
app.command()(with_groups(learning.similar))
app.command()(with_groups(learning.fill))
app.command()(with_groups(training.train))
app.command()(with_groups(training.runs))
app.command("eval")(with_groups(audit.evaluate))
app.command()(with_groups(audit.threshold))
app.command()(with_groups(hub.push))
app.command()(with_groups(hub.deploy))


def main(arguments: list[str] | None = None) -> None:
    arguments = sys.argv[1:] if arguments is None else arguments
    if arguments == ["--version"]:
        from importlib.metadata import version

        print(f"kevui {version('kevui')}")
        return
    gc.freeze()  # What has been imported stays, so there is no need to search it for cycles, now or at the exit.
    if not arguments or (arguments[0].startswith("-") and arguments[0] not in ("-h", "--help")):
        arguments = ["open", *arguments]
    try:
        app(_with_ray_address(arguments), prog_name="kevui")
    except BrokenPipeError:  # As when the output goes to `head`.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except KevuiError as error:
        say(f"kevui: {error}")
        sys.exit(REFUSED)
    except OSError as error:
        say(f"kevui: {error.filename or 'The system'}: {first_line(error)}. Mend that, and try again.")
        sys.exit(REFUSED)


def _with_ray_address(arguments: list[str]) -> list[str]:
    """Typer has no option whose value may be left out."""
    if "--ray" not in arguments:
        return arguments
    after = arguments.index("--ray") + 1
    is_given = re.fullmatch(r"auto|local|ray://.+|[^/]+:\d+", "".join(arguments[after : after + 1]))
    return arguments if is_given else [*arguments[:after], "local", *arguments[after:]]


def run_app(spacefile: Path) -> None:
    """`kevui open`, with a Spacefile to say what the arguments leave out."""
    main(["open", "--spacefile", str(spacefile), *sys.argv[1:]])
