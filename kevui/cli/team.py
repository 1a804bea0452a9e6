"""Commands for teams: accounts, independent answers and agreement."""

import getpass
import sys
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from kevui.cli import options as o
from kevui.cli.output import emit, plural, say, show_sheets
from kevui.errors import KevuiError
from kevui.storage import accounts, durable
from kevui.storage.accounts import Account, Accounts, Role
from kevui.workspace.team import progress


def users(
    action: Annotated[Literal["list", "add", "remove", "role", "password"], Argument(help="What to do.")] = "list",
    name: Annotated[str | None, Argument(help="Whose account.")] = None,
    role: Annotated[Role | None, Option(help="What they may do. A new account is a labeler.")] = None,
    file: Annotated[Path | None, Option("--accounts", metavar="FILE", help="Else the one in your data folder.")] = None,
) -> None:
    """List or change the accounts. A password is asked for, or read from standard input.

    Example: kevui users add ada --role owner
    """
    path = file or accounts.usual_path()
    if action == "list":
        emit({"name": its, "role": account.role} for its, account in Accounts.read(path).users.items())
        return
    if name is None or (action == "role" and role is None):
        example = "role ada --role owner" if action == "role" else f"{action} ada"
        raise KevuiError(f"Say whose account, as in `kevui users {example}`.")
    password = accounts.hashed(_password(accounts.checked_name(name))) if action in ("add", "password") else ""
    path.parent.mkdir(parents=True, exist_ok=True)
    with durable.locked(path.with_name(f".{path.name}.lock"), "changing the accounts"):
        known = Accounts() if action == "add" and not path.exists() else Accounts.read(path)
        name, had_owner = known.named(name) or name, known.has_owner()
        if action == "add" and name in known.users:
            raise KevuiError(f"{name} has an account already. Change it with `kevui users role` or `password`.")
        if action != "add" and name not in known.users:
            raise KevuiError(f"{name} has no account in {path}. `kevui users` lists them.")
        old = known.users.pop(name, Account("labeler", password))
        if action != "remove":
            known.users[name] = replace(old, role=role or old.role, password=password or old.password)
        if had_owner and not known.has_owner():
            raise KevuiError(
                f"{name} is the only owner, and kevui does not start without one. "
                "Make another first, with `kevui users role NAME --role owner`."
            )
        known.write(path)
    say(f"{name}: {known.users[name].role if name in known.users else 'removed'}, in {path}.")


def answers(
    data: o.EditedSplit, file: Annotated[Path, Argument(help="JSON Lines of {case, question, labeler, answer}.")]
) -> None:
    """Import independent answers. They never change gold, and importing them twice changes nothing.

    Example: kevui answers data/ answers.jsonl
    """
    added = data.import_answers(file)
    say(f"Kept {plural(added, 'new answer')} in the journal.")


def agreement(data: o.Data, as_json: o.AsJson = False) -> None:
    """Measure how far independent answers agree, and each labeler's progress.

    Example: kevui agreement data/ --split validation --json
    """
    result = data.agreement()
    if not result["questions"]:
        say("There are no independent answers. Ask for some on the Team tab, or import them with `kevui answers`.")
    if as_json:
        emit([result])
    else:
        show_sheets(progress.sheets_of(result, 20))


def _password(name: str) -> str:
    if not sys.stdin.isatty():
        return sys.stdin.readline().rstrip("\r\n")
    password = getpass.getpass(f"Password for {name}: ")
    if password != getpass.getpass("Again: "):
        raise KevuiError("The two passwords differ. Try again.")
    return password
