"""Reads a model's or a dataset's files: from the Hub, through its client's cache, or from a local folder."""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from itertools import accumulate
from pathlib import Path
from typing import Any, Literal

from kevui.decision import digest
from kevui.errors import KevuiError, first_line
from kevui.process.progress import Progress
from kevui.storage.durable import Stamp

RepoType = Literal["model", "dataset"]

PINNED = {
    "convaiinnovations/laya-typed-decisions": "1a793eb568e6718f15941d08f85432581df534e3",
    "convaiinnovations/laya": "55cf4c4ebb4ebe31b2550e8bdf3bd21b99753851",
    "convaiinnovations/laya-multilingual": "e4e9ddf21a7b1903b7acffd8814ad4307bf63a67",
    "LocalLLaMA/typed-decisions": "f7a2487edd7a043a5441a5e9ccc7fe5ddbd9ebe8",
    "fastino/GLiNER2.5-Decide": "7ee5da4c2415e32259bcdc0b1a7367c32ce8d6f6",
    "llm-semantic-router/Decision-1.0-Kai-0.6B": "7185f514f54b8f93c55998b1e8f9c5cc67f0d029",
}
"""The commits that kevui was checked against, which it takes unless a name gives another revision."""
_TIMEOUT = 15
_DEPTH = ("*", "*/*", "*/*/*")


class Unavailable(KevuiError):
    """The Hub cannot be reached, or does not hand over a repository."""

    def __init__(self, name: str, cause: str, remedy: str) -> None:
        super().__init__(name, cause, remedy)
        self.name, self.cause, self.remedy = name, cause, remedy

    def __str__(self) -> str:
        return f"Cannot download {self.name}: {self.cause}. {self.remedy}"


class Withheld(Unavailable):
    """The Hub has answered no, so trying again does not help."""


@dataclass(frozen=True)
class Repo:
    name: str
    files: tuple[str, ...]
    folder: Path | None = None
    """Set if all of `files` are on this machine already."""
    id: str = ""
    commit: str = ""
    subfolder: str = ""
    type: RepoType = "model"

    def matching(self, *patterns: str) -> list[str]:
        """The files that fit any of the patterns, in which `*` does not match a slash."""
        return [f for f in self.files if any(fnmatchcase(f, p) and f.count("/") == p.count("/") for p in patterns)]

    def identity(self) -> str:
        """Changes whenever a file does."""
        if self.commit or self.folder is None:
            return f"{self.id}/{self.subfolder}@{self.commit}"
        return digest(str(self.folder.resolve()), [[name, *Stamp.of(self.folder / name)] for name in self.files])

    def fetch(self, names: Sequence[str], progress: Progress | None = None) -> Path:
        """Returns the folder that holds the named files."""
        if self.folder is not None:
            return self.folder
        import huggingface_hub as hub

        where: dict[str, Any] = {"revision": self.commit, "repo_type": self.type}
        folder = _cache_of(self.id, self.type) / "snapshots" / self.commit / self.subfolder
        missing = [self.subfolder + name for name in names if not (folder / name).is_file()]
        progress = progress or (lambda done, total: None)
        with _explained(self.name):
            urls = [hub.hf_hub_url(self.id, path, **where) for path in missing]
            sizes = [hub.get_hf_file_metadata(url, timeout=_TIMEOUT).size or 0 for url in urls]
            for path, size, end in zip(missing, sizes, accumulate(sizes), strict=True):
                hub.hf_hub_download(self.id, path, tqdm_class=_meter(progress, end - size, size, sum(sizes)), **where)
                progress(end, sum(sizes))
        return folder


def open_repo(name: str, type: RepoType = "model") -> Repo:
    """`name` is a model's local folder if there is one, and otherwise `ORG/NAME[/SUBFOLDER][@REVISION]`."""
    local = Path(name).expanduser()
    if type == "model" and local.is_dir():
        return Repo(name, _files_in(local), local.absolute())
    if type == "model" and (local.exists() or local.is_absolute() or name.startswith((".", "~")) or not name):
        raise KevuiError(f"`{name}` is not a folder. Name a checkpoint's folder, or a Hub id such as ORG/NAME.")
    path, _, revision = name.partition("@")
    parts = path.strip("/").split("/")
    id, subfolder = "/".join(parts[:2]), "".join(f"{part}/" for part in parts[2:])
    repo = _listed(Repo(name, (), id=id, type=type), revision or PINNED.get(id, "main"))
    files = tuple(file.removeprefix(subfolder) for file in repo.files if file.startswith(subfolder))
    if not files:
        raise KevuiError(f"{id} has no files under `{subfolder}`. Check the name.")
    return replace(repo, files=files, subfolder=subfolder, folder=repo.folder and repo.folder / subfolder)


def _listed(repo: Repo, revision: str) -> Repo:
    """The repository with its list of files. When the Hub cannot be asked, those downloaded before will do."""
    import huggingface_hub as hub

    cache = _cache_of(repo.id, repo.type)
    reference = cache / "refs" / revision
    try:
        with _explained(repo.name):
            info: Any = hub.HfApi().repo_info(repo.id, revision=revision, repo_type=repo.type, timeout=_TIMEOUT)
    except Unavailable:
        commit = reference.read_text().strip() if reference.is_file() else revision
        if files := _files_in(cache / "snapshots" / commit):
            return replace(repo, files=files, folder=cache / "snapshots" / commit, commit=commit)
        raise
    if info.sha and info.sha != revision:
        with contextlib.suppress(OSError):  # For use offline. The client notes it only when fetching by branch.
            reference.parent.mkdir(parents=True, exist_ok=True)
            reference.write_text(info.sha)
    return replace(repo, files=tuple(file.rfilename for file in info.siblings or ()), commit=info.sha or revision)


def _cache_of(id: str, type: RepoType) -> Path:
    from huggingface_hub import constants

    return Path(constants.HF_HUB_CACHE) / f"{type}s--{id.replace('/', '--')}"


def _files_in(folder: Path) -> tuple[str, ...]:
    found = (path.relative_to(folder) for depth in _DEPTH for path in folder.glob(depth) if path.is_file())
    return tuple(sorted(path.as_posix() for path in found if not any(part[0] == "." for part in path.parts)))


@contextlib.contextmanager
def _explained(name: str) -> Iterator[None]:
    """The Hub blames the access token for every refusal, so its own words are not passed on."""
    from huggingface_hub import errors

    try:
        yield
    except errors.HFValidationError:
        raise KevuiError(f"`{name}` is neither a folder nor a Hub id such as ORG/NAME. Check the name.") from None
    except errors.RevisionNotFoundError:
        raise Withheld(name, "the Hub has no such revision", "Check what follows the `@`.") from None
    except errors.HfHubHTTPError as error:
        status = error.response.status_code
        if status in (401, 403, 404):
            remedy = "Check the name, or give a local folder."
            if status == 401:
                remedy += " If it is private, sign in with `hf auth login`."
            raise Withheld(name, f"the Hub does not offer it to this machine (HTTP {status})", remedy) from None
        raise Unavailable(name, f"the Hub answered HTTP {status}", "Try again later.") from None
    except Exception as error:  # The client's transports have error classes of their own.
        if isinstance(error, OSError) and error.filename:
            raise Unavailable(name, f"{error.filename}: {first_line(error)}", "Mend that, and try again.") from None
        raise Unavailable(name, "the Hub cannot be reached", "Check the connection, or give a local folder.") from None


def _meter(progress: Progress, before: int, size: int, total: int) -> Any:
    """A progress bar class for the client that reports on several files as one download.

    The Hub's Xet storage counts bytes received and bytes written, and draws a second bar unless the class has
    `update_transfer`. The bytes received need not add up to the size, and those written lag, so the greater is shown.
    """
    from huggingface_hub.utils.tqdm import tqdm

    class Meter(tqdm):
        def __init__(self, *args: Any, **kwargs: Any) -> None:
            super().__init__(*args, **kwargs | {"disable": True})  # type: ignore[no-untyped-call]
            self._written = self._received = self._shown = kwargs.get("initial") or 0
            self._report()

        def update(self, n: float | None = 1) -> None:
            self._written += int(n or 0)
            self._report()

        def update_transfer(self, n: float | None = 1) -> None:
            self._received += int(n or 0)
            self._report()

        def set_transfer_postfix_str(self, *_: Any, **__: Any) -> None:
            """The client gives the speed here, which is not shown."""

        def _report(self) -> None:
            self._shown = max(self._shown, self._written, self._received)
            if size:  # `fetch` reports the last byte, once the file is in its place.
                progress(before + min(self._shown, size - 1), total)

    return Meter
