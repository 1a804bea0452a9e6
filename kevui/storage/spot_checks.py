"""The files under `.kevui/spot-checks/`, one for each check. `docs/filling.md` describes them.

The first line is the `Check`, which is small and changes with each round. The second is its `Pool`, which is frozen.
"""

import contextlib
import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, NamedTuple, TypeVar

import msgspec

from kevui.errors import KevuiError, first_line
from kevui.storage import durable, jsontext
from kevui.storage.durable import Stamp
from kevui.storage.journal.entry import Address
from kevui.storage.journal.log import Journal

VERSION = 1

T = TypeVar("T")


class Subject(msgspec.Struct, frozen=True):
    """What a check is known by."""

    model: str
    question: str | None
    split: str | None
    where: str


class Frozen(NamedTuple):
    """A decision of the pool, with the model's answer."""

    file: str
    anchor: str
    question: str
    fingerprint: str
    key: str
    confidence: float

    @property
    def address(self) -> Address:
        return Address(self.file, self.anchor)


Pool = list[Frozen]
"""The surest first. A decision's place in it is its rank."""


class Draw(NamedTuple):
    """A decision that was drawn. It does not hold the model's answer, so it is safe to pass around."""

    rank: Annotated[int, msgspec.Meta(ge=0)]
    file: str
    anchor: str
    question: str
    fingerprint: str
    seq: int
    """The journal's, when it was drawn."""

    @property
    def address(self) -> Address:
        return Address(self.file, self.anchor)


class Check(msgspec.Struct, frozen=True, kw_only=True):
    v: int = VERSION
    id: Annotated[str, msgspec.Meta(pattern=r"^\w+\Z")]
    seq: int
    """The journal's, at its start."""
    subject: Subject
    files: tuple[str, ...]
    questions: tuple[str, ...]
    """These two are those of its pool."""
    edits: tuple[str, ...]
    """The edits of those questions that were in force."""
    data: str
    """A hash of the files' stamps. While it holds, only the journal can have changed a decision."""
    seed: str
    labels: dict[str, dict[str, float]]
    """By question and key: the weight of people's labels, at its start."""
    turned_down: int = 0
    """How many decisions the model gave no answer to. They are not in the pool."""
    accuracy: float
    """The last that was asked for."""
    first: dict[str, int] = {}
    """By accuracy: the size of the first set that is tested."""
    drawn: tuple[Draw, ...] = ()
    failed: dict[str, str] = {}
    """By accuracy, where it filled nothing: a hash of the work that had been done by then."""

    def but(self, **changes: Any) -> "Check":
        return msgspec.structs.replace(self, **changes)


class CheckFiles:
    """Nothing is created until a check starts."""

    def __init__(self, journal: Journal) -> None:
        self.folder, self._journal = journal.folder.with_name("spot-checks"), journal
        self.checks: list[Check] = []
        """Oldest first, as of the last `refresh`."""
        self.faults: list[str] = []
        """Why a file cannot be read. That stops a fill, and nothing else."""
        self._stamps: dict[str, Stamp] = {}

    def refresh(self) -> None:
        """Every request calls this, so it reads only if a file has changed."""
        if (stamps := self._look()) == self._stamps:
            return
        checks, faults = [], []
        for name in stamps:
            try:
                checks.append(_read(self.folder / name, 0, Check))
            except KevuiError as error:
                faults.append(str(error))
        self.checks, self.faults, self._stamps = sorted(checks, key=lambda its: (its.seq, its.id)), faults, stamps

    def pool(self, check: Check) -> Pool:
        pool = _read(self._path(check), 1, Pool)
        if any(its.rank >= len(pool) for its in check.drawn):
            raise _damaged(self._path(check), "its pool is too short")
        return pool

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        """Hold it to read a check and then change it, or fill by it."""
        try:
            with self._journal.lock("spot-checks", "working on a spot check"):
                yield
        except OSError as error:
            cause = f"{error.filename or self.folder}: {first_line(error)}"
            raise KevuiError(f"Cannot keep the spot check ({cause}). Mend that, and try again.") from None

    def write(self, check: Check, pool: Pool) -> None:
        if not (ignore := self.folder / ".gitignore").exists():  # It holds the answers that labelers must not see.
            with durable.replacing(ignore) as file:
                file.write(b"*\n")
        durable.remove_drafts(self._path(check))
        with durable.replacing(self._path(check)) as file:
            file.writelines(jsontext.dumps(msgspec.to_builtins(its)).encode() + b"\n" for its in (check, pool))
        Stamp.settled(self._path(check))

    def remove(self, check: Check) -> None:
        durable.patiently(lambda: self._path(check).unlink(missing_ok=True))

    def _path(self, check: Check) -> Path:
        return self.folder / f"{check.id}.jsonl"

    def _look(self) -> dict[str, Stamp]:
        stamps: dict[str, Stamp] = {}
        with contextlib.suppress(OSError):
            for name in os.listdir(self.folder):  # noqa: PTH208
                with contextlib.suppress(FileNotFoundError):
                    stamps |= {name: Stamp.of(self.folder / name)} if name.endswith(".jsonl") else {}
        return stamps


def _read(path: Path, line: int, kind: type[T]) -> T:
    try:
        with path.open("rb") as file:
            values = json.loads([file.readline() for _ in range(line + 1)][-1])
        if isinstance(values, dict) and isinstance(version := values.get("v"), int) and version > VERSION:
            raise KevuiError(f"{path} has format {version}, and this kevui reads up to {VERSION}. Upgrade kevui.")
        return msgspec.convert(values, kind)
    except (OSError, ValueError, RecursionError) as error:
        raise _damaged(path, first_line(error)) from None


def _damaged(path: Path, why: str) -> KevuiError:
    return KevuiError(f"The spot check {path} cannot be read ({why}). Delete it: its answers stay, as labels.")
