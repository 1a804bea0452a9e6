"""Which door an app gets."""

import os
from dataclasses import dataclass
from pathlib import Path

from kevui.errors import KevuiError
from kevui.storage import accounts
from kevui.ui.doors.accounts import AccountsDoor
from kevui.ui.doors.base import Door, OpenDoor
from kevui.ui.doors.space import DemoDoor, HuggingFaceDoor
from kevui.ui.guard import is_loopback
from kevui.ui.payloads import Viewer
from kevui.workspace.spacefile import Spacefile


@dataclass(frozen=True)
class Access:
    """Where the app listens, and who gets in."""

    host: str
    door: Door
    is_local: bool
    """Whether it answers only to a loopback name."""
    on_space: bool


def choose(
    host: str | None,
    stated: Spacefile,
    author: str,
    accounts_file: Path | None,
    *,
    sandbox: bool,
    anyone_can_write: bool,
) -> Access:
    if sum([accounts_file is not None, sandbox, anyone_can_write]) > 1:
        raise KevuiError("--accounts, --sandbox and --anyone-can-write each say who gets in. Give one of them.")
    on_space = bool(os.environ.get("SPACE_ID"))
    host = host or ("0.0.0.0" if on_space else "127.0.0.1")
    is_local = is_loopback(host) and not on_space
    door: Door
    if accounts_file:  # A proxy may pass on its own name for a loopback address, and a password guards it anyway.
        door, is_local = AccountsDoor(accounts_file), False
    elif anyone_can_write or (is_local and not sandbox):
        door = OpenDoor(Viewer(author, "owner", is_trusted=is_local and not anyone_can_write))
    elif on_space and stated.mode == "team" and not sandbox:
        if not os.environ.get("OAUTH_CLIENT_ID"):
            raise KevuiError("A team signs in with Hugging Face. Put `hf_oauth: true` in the README's front matter.")
        door = HuggingFaceDoor({"viewer": stated.viewers, "labeler": stated.labelers, "owner": stated.owners})
    elif sandbox or on_space or stated.mode == "demo":
        door = DemoDoor()
    elif accounts.usual_path().exists():
        door = AccountsDoor(accounts.usual_path())
    else:
        remedy = "Add accounts with `kevui users add`, give each visitor a --sandbox, or say --anyone-can-write."
        raise KevuiError(f"On {host}, whoever can reach kevui could change your data. {remedy}")
    return Access(host, door, is_local, on_space)
