"""Commands that write to the Hugging Face Hub."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option

from kevui.cli.options import PATH_HELP, DataPath, Format, Table
from kevui.cli.output import TerminalFeedback, emit, plural, say
from kevui.errors import KevuiError
from kevui.models.shipped import RECORDED_CASES
from kevui.storage.tables.settings import TableSettings
from kevui.workspace.audit import checking
from kevui.workspace.publish.spacefile import Mode
from kevui.workspace.selection import open_dataset

_PEOPLE = "A Hugging Face user, or org:NAME. Repeatable."
_KEYS = {"data": "dataset", "model": "model", "title": "title", "labeler": "labelers", "viewer": "viewers"}
"""The options that can be taken away, and their keys in the Spacefile."""


def deploy(
    space: Annotated[str, Argument(metavar="ORG/NAME", help="The Space to create or update.")],
    data: Annotated[
        str | None, Option(metavar="PATH", help=f"{PATH_HELP} Local data is uploaded. The demo by default.")
    ] = None,
    model: Annotated[
        str | None, Option(metavar="M", help="A checkpoint's folder or Hub id, a server's URL, probe or none.")
    ] = None,
    title: Annotated[str | None, Option(metavar="TEXT", help="The name in the top bar.")] = None,
    mode: Annotated[Mode | None, Option(help="A sandbox for each visitor (the default), or one team.")] = None,
    owner: Annotated[list[str] | None, Option(metavar="NAME", help=f"Who may do everything. {_PEOPLE}")] = None,
    labeler: Annotated[list[str] | None, Option(metavar="NAME", help=f"Who may label. {_PEOPLE}")] = None,
    viewer: Annotated[list[str] | None, Option(metavar="NAME", help=f"Who may look. {_PEOPLE}")] = None,
    journal: Annotated[
        str | None,
        Option(metavar="ORG/NAME", help="The team's private Hub dataset. By default, the Space's id and -journal."),
    ] = None,
    hardware: Annotated[str | None, Option(metavar="NAME", help="zerogpu, or a Hub name such as cpu-upgrade.")] = None,
    public: Annotated[
        bool | None, Option("--public/--private", help="Else a new Space is private, and an old one stays as it is.")
    ] = None,
    secret: Annotated[
        list[str] | None, Option(metavar="NAME", help="Give the Space this environment variable. Repeatable.")
    ] = None,
    record: Annotated[
        int | None,
        Option(metavar="N", min=0, max=10_000, help=f"Ship predictions for N cases: {RECORDED_CASES} by default."),
    ] = None,
    unset: Annotated[
        list[str] | None, Option(metavar="OPTION", help=f"Take one away: {', '.join(_KEYS)}. Repeatable.")
    ] = None,
    erase_history: Annotated[
        bool, Option("--erase-history", help="Leave the Space with one commit, and none of its earlier files.")
    ] = False,
    dry_run: Annotated[Path | None, Option(metavar="DIR", help="Write the files here, and not to the Hub.")] = None,
    *,
    table: Table,
) -> None:
    """Create or update a Hugging Face Space that runs kevui. An update keeps the options that you leave out.

    Example: kevui deploy acme/labels --data data/ --mode team --owner ada --secret HF_TOKEN
    """
    texts = {"dataset": data, "model": model, "title": title and title.strip(), "mode": mode, "journal": journal}
    people = {"owners": owner, "labelers": labeler, "viewers": viewer}
    changes: dict[str, Any] = {key: text for key, text in texts.items() if text}
    changes |= {role: tuple(names) for role, names in people.items() if names}
    changes |= _unset(unset or [], changes)
    from kevui.workspace.publish import deploying

    options = deploying.Options(
        changes, hardware, public, secret or (), record, erase_history, TableSettings.given(table)
    )
    done = deploying.deploy(space, options, dry_run=dry_run, feedback=TerminalFeedback())
    emit([done])
    outcome = "Nothing went to the Hub." if dry_run else f"The Space is {'private' if done.is_private else 'public'}."
    say(f"Wrote {plural(done.files, 'file')} and recorded {plural(done.predictions, 'prediction')}. {outcome}")


def _unset(options: list[str], given: dict[str, Any]) -> dict[str, None]:
    for option in options:
        if option not in _KEYS:
            raise KevuiError(f"--unset cannot take away `{option}`. Choose from {', '.join(_KEYS)}.")
        if _KEYS[option] in given:
            raise KevuiError(f"--{option} and --unset {option} contradict each other. Give one of them.")
    return {_KEYS[option]: None for option in options}


def push(
    path: DataPath,
    repo: Annotated[
        str | None, Argument(metavar="[REPO]", help="ORG/NAME[@BRANCH][/CONFIG]. By default, where PATH came from.")
    ] = None,
    pr: Annotated[bool, Option("--pr", help="Open a pull request, and leave the branch alone.")] = False,
    message: Annotated[str | None, Option(metavar="TEXT", help="The commit's title.")] = None,
    over: Annotated[str | None, Option(metavar="COMMIT", help="Overwrite this revision, though it differs.")] = None,
    format: Format = None,
    *,
    table: Table,
) -> None:
    """Send the corrected splits to a Hub dataset. Exits 1 if corrections in conflict were left out.

    Example: kevui push data/ acme/tickets --pr
    """
    dataset = open_dataset(path, format, TableSettings.given(table), TerminalFeedback(), read_only=False)
    from kevui.workspace.publish import pushing

    pushed = pushing.push(dataset, repo, pr=pr, message=message, over=over)
    emit([{"repo": pushed.repo, "url": pushed.url, "title": pushed.title, "files": pushed.files}])
    say(f"{pushed.title}: {pushed.url}" if pushed.url else f"{pushed.title}.")
    for told in (*checking.filled_notes(dataset, dataset.files), *pushed.conflicts):
        say(str(told))
    if pushed.conflicts:
        raise Exit(1)
