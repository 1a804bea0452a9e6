"""A dataset or a Space that kevui changes on the Hub. It is always read from the Hub, never from the cache."""

import contextlib
import hashlib
import io
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from kevui.errors import KevuiError, first_line
from kevui.storage.files.packing import CHUNK

if TYPE_CHECKING:
    from huggingface_hub import HfApi

Content = Path | bytes

_ID = re.compile(r"\w[\w.-]*/\w[\w.-]*", re.ASCII)
_TIMEOUT = 15
_NOUNS = {"dataset": "dataset", "space": "Space"}
_SIGN_IN = "Check the name, and sign in with `hf auth login` or set HF_TOKEN to a token that may write to it."
_REFUSALS = {
    401: ("the Hub does not know who you are", _SIGN_IN),
    402: ("the account's plan does not cover it", "Change the plan."),
    403: ("the Hub does not allow it", _SIGN_IN),
    404: ("the Hub does not have it", _SIGN_IN),
    412: ("someone has just committed a newer revision", "Nothing was overwritten. Try again."),
    429: ("the Hub is limiting requests", "Try again later."),
}
_PLANS = (
    "A Gradio Space takes a paid plan: PRO, or Team or Enterprise for an organization. "
    "A free account can host two under its own name, with --hardware zerogpu."
)


class HubFailure(KevuiError):
    def __init__(self, message: str, retry_after: float = 0) -> None:
        super().__init__(message)
        self.retry_after = retry_after
        """The seconds that the Hub asked to be left alone for."""


@dataclass(frozen=True)
class HubRevision:
    commit: str
    files: Mapping[str, str]
    """For each path, one of its content's `hashes`."""
    is_private: bool


def is_repo_id(text: str) -> bool:
    return _ID.fullmatch(text) is not None


def hashes(content: Content) -> set[str]:
    """The Hub knows a small file by git's hash and a large one by SHA-256, and it decides which is which."""
    size = len(content) if isinstance(content, bytes) else content.stat().st_size
    both = hashlib.sha1(b"blob %d\0" % size, usedforsecurity=False), hashlib.sha256()
    with io.BytesIO(content) if isinstance(content, bytes) else content.open("rb") as file:
        while chunk := file.read(CHUNK):
            for one in both:
                one.update(chunk)
    return {one.hexdigest() for one in both}


@dataclass(frozen=True)
class Remote:
    id: str
    type: Literal["dataset", "space"]
    branch: str = "main"

    def __post_init__(self) -> None:
        if not is_repo_id(self.id):
            raise KevuiError(f"`{self.id}` is not a Hub id. Write ORG/NAME.")

    def head(self) -> HubRevision | None:
        """None if there is no such repository, or none that this token may see."""
        from huggingface_hub.errors import RepositoryNotFoundError

        with self._asking("read") as api:
            try:
                info: Any = api.repo_info(
                    self.id, repo_type=self.type, revision=self.branch, files_metadata=True, timeout=_TIMEOUT
                )
            except RepositoryNotFoundError:
                return None
        files = {file.rfilename: file.lfs.sha256 if file.lfs else file.blob_id for file in info.siblings or ()}
        return HubRevision(info.sha, files, bool(info.private))

    def create(self, hardware: str | None = None) -> HubRevision:
        """Always private. One that exists is left as it is."""
        space: dict[str, Any] = {"space_sdk": "gradio", "space_hardware": hardware} if self.type == "space" else {}
        with self._asking("create", needs_plan=self.type == "space") as api:
            api.create_repo(self.id, repo_type=self.type, private=True, exist_ok=True, **space)
        if (head := self.head()) is None:
            raise HubFailure(f"Cannot read the {_NOUNS[self.type]} {self.id}: this token may not see it. {_SIGN_IN}")
        return head

    def download(self, revision: HubRevision, path: str, folder: Path) -> Path:
        with self._asking("read") as api:
            api.hf_hub_download(self.id, path, repo_type=self.type, revision=revision.commit, local_dir=folder)
        return folder / path

    def commit(
        self,
        files: Mapping[str, Content],
        title: str,
        body: str = "",
        *,
        delete: Iterable[str] = (),
        parent: HubRevision | None = None,
        as_pull_request: bool = False,
    ) -> str:
        """Returns its URL. With a `parent`, the Hub refuses it if the branch has moved on."""
        from huggingface_hub import CommitOperationAdd, CommitOperationDelete

        with self._asking("write to") as api:
            added = [CommitOperationAdd(path, content) for path, content in files.items()]
            made = api.create_commit(
                self.id,
                [*added, *map(CommitOperationDelete, delete)],
                commit_message=title,
                commit_description=body,
                repo_type=self.type,
                revision=self.branch,
                parent_commit=parent.commit if parent else None,
                create_pr=as_pull_request,
            )
        return made.pr_url or made.commit_url

    def history(self) -> Iterator[HubRevision]:
        """Newest first."""
        with self._asking("read the history of") as api:
            commits = api.list_repo_commits(self.id, repo_type=self.type, revision=self.branch)
        return filter(None, (replace(self, branch=commit.commit_id).head() for commit in commits))

    def erase_history(self, title: str) -> None:
        """The branch becomes one commit, with the files that it has now."""
        with self._asking("erase the history of") as api:
            api.super_squash_history(self.id, repo_type=self.type, branch=self.branch, commit_message=title)

    def set_private(self, is_private: bool) -> None:
        with self._asking("change the visibility of") as api:
            api.update_repo_settings(self.id, repo_type=self.type, private=is_private)

    def set_hardware(self, hardware: Any) -> None:
        with self._asking("change the hardware of", needs_plan=True) as api:
            api.request_space_hardware(self.id, hardware)

    def set_secret(self, name: str, value: str) -> None:
        with self._asking(f"set the secret {name} of") as api:
            api.add_space_secret(self.id, name, value)

    def secret_names(self) -> set[str]:
        with self._asking("list the secrets of") as api:
            return set(api.get_space_secrets(self.id))

    @property
    def url(self) -> str:
        from huggingface_hub import constants

        return f"{constants.ENDPOINT}/{self.type}s/{self.id}"

    @contextlib.contextmanager
    def _asking(self, verb: str, *, needs_plan: bool = False) -> Iterator["HfApi"]:
        """Yields the client, and words its errors for the user."""
        from huggingface_hub import HfApi, errors

        cannot = f"Cannot {verb} the {_NOUNS[self.type]} {self.id}"
        try:
            yield HfApi()
        except errors.RevisionNotFoundError:
            raise HubFailure(f"{cannot}: it has no branch `{self.branch}`. Check what follows the `@`.") from None
        except errors.HfHubHTTPError as error:
            status = error.response.status_code
            said = f"the Hub says: {error.server_message}" if error.server_message else "the Hub refuses it"
            other = ("the Hub is failing", "Try again later.") if status >= 500 else (said, "Mend that, and try again.")
            cause, remedy = _REFUSALS.get(status, other)
            if needs_plan and status in (402, 403):  # A 403 may be about the token, a quota or a payment method.
                cause, remedy = said.removesuffix("."), _PLANS if status == 402 else f"{_SIGN_IN} {_PLANS}"
            raise HubFailure(f"{cannot}: {cause} (HTTP {status}). {remedy}", _wait(error.response.headers)) from None
        except Exception as error:  # The client's transports have error classes of their own.
            is_local_fault = isinstance(error, ValueError) or (isinstance(error, OSError) and error.filename)
            if is_local_fault and not isinstance(error, errors.LocalEntryNotFoundError):
                raise HubFailure(f"{cannot}: {first_line(error)}. Mend that, and try again.") from None
            raise HubFailure(f"{cannot}: the Hub cannot be reached. Check the connection, and try again.") from None


def _wait(headers: Mapping[str, str]) -> float:
    spent = re.search(r"r=0;\s*t=(\d+)", headers.get("RateLimit", ""))  # No requests remain, for this many seconds.
    stated = spent[1] if spent else headers.get("Retry-After", "")
    return int(stated) if stated.isdecimal() else 0
