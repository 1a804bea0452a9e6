"""A Space as the last deploy left it: what an update keeps, and what it must not publish or lose."""

import json
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from kevui.errors import KevuiError
from kevui.models.shipped import RECORDED_CASES
from kevui.storage.hub import remote_journal
from kevui.storage.hub.remote import Content, HubRevision, Remote, hashes
from kevui.workspace.publish.spacefile import ROLES, Spacefile

USERS_OWN = ("data/", "model/")
OPTIONS = "deploy.json"
"""The options that an update keeps, and that neither the Spacefile nor the Hub holds."""

_VERSION = 1
_OF_A_NEW_SPACE = {".gitattributes", "README.md"}


def options(recorded_cases: int) -> bytes:
    return json.dumps({"version": _VERSION, "record": recorded_cases}).encode() + b"\n"


@dataclass(frozen=True)
class Earlier:
    remote: Remote
    scratch: Path
    """Where its files are downloaded to."""
    head: HubRevision | None = None
    stated: Spacefile = field(default_factory=Spacefile)
    requirements: str = ""
    recorded_cases: int = RECORDED_CASES

    @classmethod
    def read(cls, remote: Remote, scratch: Path) -> "Earlier":
        head = remote.head()
        if head is None or head.files.keys() <= _OF_A_NEW_SPACE:
            return cls(remote, scratch, head)
        if "Spacefile" not in head.files:
            raise KevuiError(f"{remote.id} holds another app, with no Spacefile. Choose another name.")
        earlier = cls(remote, scratch, head, Spacefile.as_written(remote.download(head, "Spacefile", scratch)))
        if "requirements.txt" in head.files:
            text = remote.download(head, "requirements.txt", scratch).read_text(encoding="utf-8", errors="replace")
            earlier = replace(earlier, requirements=text)
        if OPTIONS in head.files:
            earlier = replace(earlier, recorded_cases=_recorded_cases(remote, remote.download(head, OPTIONS, scratch)))
        return earlier

    @property
    def paths(self) -> Collection[str]:
        return self.head.files if self.head else ()

    @property
    def is_public(self) -> bool:
        return self.head is not None and not self.head.is_private

    def changed(self, changes: Mapping[str, Any]) -> Spacefile:
        """Its Spacefile with some keys replaced. A team always has a journal, and a demo names nobody."""
        values = {key: getattr(Spacefile(), key) if value is None else value for key, value in changes.items()}
        wanted = replace(self.stated, **values)
        if self.stated.mode == "demo" and "mode" not in changes and any(map(changes.get, (*ROLES, "journal"))):
            wanted = replace(wanted, mode=None)  # For the same refusal as a new Space gets.
        if problem := wanted.problem():
            raise KevuiError(problem)
        journal = wanted.journal or f"{self.remote.id}-journal"
        if self.stated.mode == "team" and not self.stated.journal and not wanted.journal:
            raise KevuiError(
                f"{self.remote.id} has no journal on the Hub, so an update wipes the corrections on its disk. "
                f"Download the corrected splits there first. Then give them as --data, with --journal {journal}."
            )
        if wanted.mode == "team":
            return replace(wanted, journal=journal)
        return replace(wanted, owners=(), labelers=(), viewers=())

    def paths_of(self, name: str | None) -> list[str]:
        """The files of the data or the model that its Spacefile names. There are none if it names one on the Hub."""
        if name is None:
            return []
        folder = next((own for own in USERS_OWN if name.startswith(own)), f"{name.rstrip('/')}/")
        return [path for path in self.paths if path == name or path.startswith(folder)]

    def fetch(self, name: str) -> str:
        """This machine's name for the data or the model that its Spacefile names."""
        if not (self.head and (paths := self.paths_of(name))):
            return name
        for path in paths:
            self.remote.download(self.head, path, self.scratch)
        return str(self.scratch / name)

    def check_history(self, files: Mapping[str, Content], kept: Collection[str]) -> None:
        """A Space that is made public shows all of its commits, and not only the `files` and the `kept` ones."""
        assert self.head is not None
        shown = {path: hashes(content) for path, content in files.items() if path.startswith(USERS_OWN)}
        shown |= {path: {self.head.files[path]} for path in kept}
        for revision in self.remote.history():
            for path, hash in revision.files.items():
                if path.startswith(USERS_OWN) and hash not in shown.get(path, ()):
                    raise KevuiError(
                        f"The history of {self.remote.id} holds an earlier {path}, which --public would publish too. "
                        "Add --erase-history, or deploy under a new name."
                    )


def holds_journal(paths: Iterable[str]) -> bool:
    return any(f"/{remote_journal.FOLDER}/" in path for path in paths)


def _recorded_cases(remote: Remote, file: Path) -> int:
    try:
        values = json.loads(file.read_bytes())
        if values["version"] <= _VERSION:
            return max(int(values["record"]), 0)
    except (ValueError, KeyError, TypeError, OverflowError):
        raise KevuiError(f"The {OPTIONS} of {remote.id} is damaged. Delete it there, and deploy again.") from None
    raise KevuiError(f"A later kevui wrote the {OPTIONS} of {remote.id}. Upgrade kevui.")
