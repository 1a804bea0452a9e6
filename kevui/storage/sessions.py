"""Who is signed in. Each session is an empty file, so one that has ended is refused by every process, for good."""

import time
from dataclasses import dataclass
from pathlib import Path

from kevui.storage import durable
from kevui.storage.folders import data_folder

VERSION = 1


@dataclass(frozen=True)
class Session:
    end: int
    """In seconds since 1970."""
    signature: str
    """A keyed hash of the cookie, in hex, so that whoever lists the folder cannot sign in with what they see."""

    def begin(self) -> None:
        _folder().mkdir(0o700, parents=True, exist_ok=True)
        for other in _folder().glob("[0-9]*-*"):
            if int(other.name.partition("-")[0]) < time.time():
                other.unlink(missing_ok=True)
        self._path().touch()
        durable.sync_folder(_folder())

    def holds(self) -> bool:
        return self.end > time.time() and self._path().exists()

    def finish(self) -> None:
        self._path().unlink(missing_ok=True)
        durable.sync_folder(_folder())

    def _path(self) -> Path:
        return _folder() / f"{self.end}-{self.signature}"


def _folder() -> Path:
    return data_folder() / f"sessions-{VERSION}"
