"""The command that opens the app."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from kevui.cli.options import MODEL_HELP, PATH_HELP, Author, Format, Layout, Split, Table, Tokenizer, Where
from kevui.cli.output import TerminalFeedback
from kevui.layouts.base import Settings
from kevui.process.garbage import few_collections
from kevui.storage.tables.settings import TableSettings
from kevui.workspace.changes.actions import default_author
from kevui.workspace.publish.spacefile import Spacefile


def open_app(
    path: Annotated[str | None, Argument(metavar="[PATH]", help=f"{PATH_HELP} The demo by default.")] = None,
    model: Annotated[str | None, Option(metavar="M", help=f"{MODEL_HELP} Or `none`.")] = None,
    compare: Annotated[
        str, Option(metavar="M", help="A second model, to show beside the first. A log's own answers by default.")
    ] = "",
    host: Annotated[str | None, Option(metavar="H", help="The address to listen on. Loopback by default.")] = None,
    port: Annotated[
        int | None,
        Option(metavar="N", min=0, max=65535, help="By default the data's last, else the first free from 7860."),
    ] = None,
    no_browser: Annotated[bool, Option("--no-browser", help="Only print the URL.")] = False,
    accounts: Annotated[Path | None, Option(metavar="FILE", help="People sign in with these accounts.")] = None,
    sandbox: Annotated[bool, Option("--sandbox", help="A demo: each visitor corrects a temporary copy.")] = False,
    anyone_can_write: Annotated[
        bool, Option("--anyone-can-write", help="Serve other addresses with no accounts.")
    ] = False,
    layout: Layout = None,
    tokenizer: Tokenizer = None,
    split: Split = None,
    where: Where = "",
    format: Format = None,
    author: Author = None,
    spacefile: Annotated[Path | None, Option(metavar="FILE", help="Take what is left out from this Spacefile.")] = None,
    *,
    table: Table,
) -> None:
    """Open the app, and print its URL.

    Example: kevui open data/ --model my-checkpoint/
    """
    from kevui.app.state import App
    from kevui.app.tables.opening import Provisional
    from kevui.ui.auth import choosing, space

    stated, feedback = Spacefile.read(spacefile) if spacefile else Spacefile(), TerminalFeedback()
    access = choosing.choose(
        host, stated, author or default_author(), accounts, sandbox=sandbox, anyone_can_write=anyone_can_write
    )
    with App(
        path or stated.dataset,
        (model or stated.model, compare),
        split=split,
        where=where,
        format=format,
        table=TableSettings.given(table),
        tokens=Settings(layout, tokenizer),
        progress=feedback.progress("downloading"),
        sandboxed=isinstance(access.auth, space.DemoAuth),
        journal=stated.journal,
        predictions=stated.predictions,
    ) as app:
        dataset = app.dataset(app.first)
        for note in dataset.source.notes:
            feedback.warn(note)
        if isinstance(dataset, Provisional):
            feedback.warn(f"{dataset.undecided} Or pick them in the app.")
        else:
            feedback.skipped(dataset.skipped())

        with few_collections():
            from kevui.ui import server  # Importing gradio takes seconds, in which the model starts to load.

        server.serve(app, stated.title, access, port, open_browser=not no_browser)
