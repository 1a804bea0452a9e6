"""A Space as the last deploy left it: what an update keeps, and what it must not publish or lose."""

import json
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from kevui.errors import KevuiError
from kevui.models.shipped import RECORDED_CASES
from kevui.storage.hub import remote_journal
from kevui.storage.hub.remote import Content, HubRevision, Remote, hashes
from kevui.workspace.publish import space_program
from kevui.workspace.publish.spacefile import ROLES, Spacefile

USERS_OWN = ("data/", "model/")
OPTIONS = "deploy.json"
"""The options that an update keeps, and that neither the Spacefile nor the Hub holds."""

_VERSION = 1
_OF_A_NEW_SPACE = {".gitattributes", "README.md"}


def options(recorded_cases: int) -> bytes:
    return json.dumps({"version": _VERSION, "record": recorded_cases}).encode() + b"\n"


class Earlier:
    """With no `head`, the Space does not exist yet. Its files are downloaded to `scratch` as they are needed."""

    def __init__(self, remote: Remote, head: HubRevision | None, scratch: Path) -> None:
        self.remote, self.head, self._scratch = remote, head, scratch
        self.files = head.files if head else {}
        self.is_public = head is not None and not head.is_private
        if "Spacefile" not in self.files and not self.files.keys() <= _OF_A_NEW_SPACE:
            raise KevuiError(f"{remote.id} holds another app, with no Spacefile. Choose another name.")
        stated, requirements, options = map(self._download, ("Spacefile", "requirements.txt", OPTIONS))
        self.stated = Spacefile.as_written(stated) if stated else Spacefile()
        listed = requirements.read_text(encoding="utf-8", errors="replace") if requirements else ""
        self.extra, self.has_zero_gpu = space_program.choices_in(listed)
        self.recorded_cases = _recorded_cases(remote, options) if options else RECORDED_CASES

    def changed(self, changes: Mapping[str, Any]) -> Spacefile:
        """Its Spacefile with some keys replaced. A team always has a journal, and a demo names nobody."""
        values = {key: getattr(Spacefile(), key) if value is None else value for key, value in changes.items()}
        wanted = replace(self.stated, **values)
        if self.stated.mode == "demo" and "mode" not in changes and any(map(changes.get, (*ROLES, "journal"))):
            wanted = replace(wanted, mode=None)  # So that `problem` tells them to choose team mode.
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
        return [path for path in self.files if path == name or path.startswith(folder)]

    def fetch(self, name: str) -> str:
        """Download the data or the model that its Spacefile names, and return its name on this machine."""
        downloaded = [self._download(path) for path in self.paths_of(name)]
        return str(self._scratch / name) if downloaded else name

    def check_history(self, files: Mapping[str, Content], kept: Collection[str]) -> None:
        """Refuse if an old commit holds data or a model beyond `files` and `kept`: a public Space shows them all."""
        shown = {path: hashes(content) for path, content in files.items() if path.startswith(USERS_OWN)}
        shown |= {path: {self.files[path]} for path in kept}
        for revision in self.remote.history():
            for path, hash in revision.files.items():
                if path.startswith(USERS_OWN) and hash not in shown.get(path, ()):
                    raise KevuiError(
                        f"The history of {self.remote.id} holds an earlier {path}, which --public would publish too. "
                        "Add --erase-history, or deploy under a new name."
                    )

    def _download(self, path: str) -> Path | None:
        return self.remote.download(self.head, path, self._scratch) if self.head and path in self.files else None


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
