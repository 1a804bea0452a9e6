"""Where an app listens, and how people sign in to it."""

import os
from dataclasses import dataclass
from pathlib import Path

from kevui.errors import KevuiError
from kevui.storage import accounts
from kevui.ui.auth.accounts import AccountsAuth
from kevui.ui.auth.base import Auth, NoAuth
from kevui.ui.auth.guard import is_loopback
from kevui.ui.auth.space import DemoAuth, HuggingFaceAuth
from kevui.ui.viewer import Viewer
from kevui.workspace.publish.spacefile import Spacefile


@dataclass(frozen=True)
class Access:
    host: str
    auth: Auth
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
    auth: Auth
    if accounts_file:  # Any host name is answered, since a proxy may pass on its own. The password guards it.
        auth, is_local = AccountsAuth(accounts_file), False
    elif anyone_can_write or (is_local and not sandbox):
        auth = NoAuth(Viewer(author, "owner", is_trusted=is_local and not anyone_can_write))
    elif on_space and stated.mode == "team" and not sandbox:
        if not os.environ.get("OAUTH_CLIENT_ID"):
            raise KevuiError("A team signs in with Hugging Face. Put `hf_oauth: true` in the README's front matter.")
        auth = HuggingFaceAuth({"viewer": stated.viewers, "labeler": stated.labelers, "owner": stated.owners})
    elif sandbox or on_space or stated.mode == "demo":
        auth = DemoAuth()
    elif accounts.usual_path().exists():
        auth = AccountsAuth(accounts.usual_path())
    else:
        remedy = "Add accounts with `kevui users add`, give each visitor a --sandbox, or say --anyone-can-write."
        raise KevuiError(f"On {host}, whoever can reach kevui could change your data. {remedy}")
    return Access(host, auth, is_local, on_space)
