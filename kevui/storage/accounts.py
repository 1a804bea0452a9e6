"""The accounts file: who may sign in, and as what. `docs/teams.md` describes it."""

import hashlib
import hmac
import json
import re
import secrets
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Annotated, Literal, get_args

from msgspec import Meta, convert

from kevui.errors import KevuiError, first_line
from kevui.storage import durable
from kevui.storage.folders import data_folder

VERSION = 1

Role = Literal["viewer", "labeler", "owner"]
ROLES: tuple[Role, ...] = get_args(Role)
"""Each may do all that those before it may."""

_COST = (2**15, 8, 3)
"""scrypt's N, r and p."""
_SHORTEST = 8


@dataclass(frozen=True)
class Account:
    role: Role
    password: Annotated[str, Meta(pattern=r"^([^$]*\$){5}[^$]*$")]
    """`scrypt$N$r$p$salt$hash`, the last two in hex."""


@dataclass
class Accounts:
    users: dict[str, Account] = field(default_factory=dict)
    secret: Annotated[str, Meta(min_length=32)] = field(default_factory=lambda: secrets.token_hex(32))
    """Signs sessions, so that they outlast a restart."""

    @classmethod
    def read(cls, path: Path) -> "Accounts":
        try:
            values = json.loads(path.read_bytes())
            if (version := values["version"]) > VERSION:
                raise KevuiError(f"{path} has version {version}, and this kevui reads up to {VERSION}. Upgrade kevui.")
            return convert({"users": values["users"], "secret": values["secret"]}, cls)
        except FileNotFoundError:
            raise KevuiError(f"There is no accounts file {path}. Make it with `kevui users add`.") from None
        except (OSError, ValueError, TypeError, KeyError) as error:
            cause = first_line(error) if isinstance(error, OSError | ValueError) else "a key is missing or mistyped"
            remedy = "Restore the file, or make it anew."
            raise KevuiError(f"Cannot read the accounts in {path}: {cause}. {remedy}") from None

    def write(self, path: Path) -> None:
        with durable.replacing(path.resolve()) as file:
            Path(file.name).chmod(0o600)
            file.write(json.dumps({"version": VERSION, **asdict(self)}, indent=2).encode() + b"\n")

    def named(self, typed: str) -> str | None:
        """The account's own spelling of a name, in whatever letter case it was typed."""
        if typed in self.users:
            return typed
        return next((name for name in self.users if name.casefold() == typed.casefold()), None)

    def has_owner(self) -> bool:
        return any(account.role == "owner" for account in self.users.values())

    def admits(self, name: str, password: str) -> bool:
        """The password is hashed for an unknown name too, so that the time taken does not tell which names exist."""
        stored = self.users[name].password if name in self.users else "$".join(["scrypt", *map(str, _COST), "00", ""])
        _, n, r, p, salt, wanted = stored.split("$")
        return hmac.compare_digest(_scrypt(password, bytes.fromhex(salt), int(n), int(r), int(p)), wanted)


def usual_path() -> Path:
    return data_folder() / "accounts.json"


def checked_name(name: str) -> str:
    if not re.fullmatch(r"\w[\w.@-]{0,63}", name):
        raise KevuiError("A name has up to 64 letters, digits and the signs _ . @ -. Choose another.")
    return name


def hashed(password: str) -> str:
    if len(password) < _SHORTEST:
        raise KevuiError(f"A password needs at least {_SHORTEST} characters. Choose a longer one.")
    salt = secrets.token_bytes(16)
    return "$".join(["scrypt", *map(str, _COST), salt.hex(), _scrypt(password, salt, *_COST)])


def _scrypt(password: str, salt: bytes, n: int, r: int, p: int) -> str:
    return hashlib.scrypt(password.encode(errors="replace"), salt=salt, n=n, r=r, p=p, maxmem=2**28, dklen=32).hex()
