"""Runs: a folder for each training, beside the journal. `docs/training.md` describes the files."""

import contextlib
import re
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal, NamedTuple

import msgspec
from msgspec.structs import replace

from kevui.decision import Case, Json, new_id
from kevui.errors import KevuiError, first_line
from kevui.storage import durable

VERSION = 1
PREFIX = "run:"
LATEST = "latest"

Status = Literal["running", "done", "failed", "stopped", "killed", "damaged"]
Kind = Literal["laya", "encoder", "probe"]
"""What was trained: a Laya checkpoint, an encoder under a fresh head (which gives a Laya checkpoint), or the probe."""

_ID = re.compile(r"[\w-]+")
_GIT_IGNORE = b"# Weights, and files with the data's text, stay out of git.\n/*/*\n!/*/run.json\n!/*/loss.jsonl\n"
_RESERVE = 256 * 1024
"""Bytes that a run sets aside, so that it can still say why it ended on a full disk."""
_KILLED = (
    "Its process ended with no word: it was killed, the machine was restarted, or the system ran out of memory."
    " Train again; if memory is short, close other programs or use `--model probe`."
)


class Counts(msgspec.Struct, frozen=True):
    decisions: int = 0
    """Those that the trainer was given and could use."""
    filled: int = 0
    """Those of them whose gold a model gave."""
    dropped: int = 0
    corrected: int = 0
    """Those whose gold people have changed. A run `before` corrections has their earlier gold."""


class Run(msgspec.Struct, frozen=True, kw_only=True):
    """What `run.json` holds."""

    version: int = VERSION
    id: str
    author: str = ""
    started: str = ""
    ended: str | None = None
    status: Status = "running"
    reason: str | None = None
    """Why it is not done, with the remedy."""
    base: str = ""
    """A folder, a Hub id, `run:ID` or `probe:ENCODER`."""
    kind: Kind = "laya"
    before: bool = False
    seed: int = 0
    epochs_asked: int | None = None
    settings: dict[str, Json] = {}
    """Each is a flag of `laya-train`. The probe has none."""
    versions: dict[str, str] = {}
    device: str = ""
    files: list[str] = []
    """The dataset's files, since lone files in one folder share their runs' folder."""
    splits: list[str] = []
    where: str = ""
    data: str = ""
    """The SHA-256 of the training rows."""
    journal: dict[str, Json] = {}
    counts: Counts = Counts()
    steps: int = 0
    """How many losses there will be. The probe has none."""
    estimate: float = 0
    """The seconds that it was expected to take."""
    notes: list[str] = []
    metrics: dict[str, Json] = {}
    """By held-out split: `decisions`, `accuracy` and the rest, with `intervals`."""
    corrections: dict[str, Json] | None = None
    """What the corrections bought, if an earlier run was like this one but for `before`."""

    @property
    def name(self) -> str:
        """As a model."""
        return PREFIX + self.id

    def pairs_with(self, other: "Run") -> bool:
        """Whether they were asked for in the same way, but for `before`."""
        names = ["base", "kind", "splits", "where", *(() if self.kind == "probe" else ("seed", "epochs_asked"))]
        return self.before != other.before and all(getattr(self, name) == getattr(other, name) for name in names)


class Loss(msgspec.Struct, frozen=True):
    step: int
    """From 1, through all epochs."""
    epoch: int
    loss: float | None
    """None if it was not a number."""
    seconds: float
    """Since the run started."""


class Learnt(NamedTuple):
    """What a run, and any run that it started from, was trained on. It goes by states, which keep through a move."""

    states: Mapping[str, Iterable[str]]
    """The questions' ids, by `Learnt.mark`."""

    @staticmethod
    def mark(case: Case, question: str) -> str:
        return case.state_digest if case.state else case.content_digest(question)

    def has(self, case: Case, question: str) -> bool:
        return question in self.states.get(self.mark(case, question), ())

    def has_state(self, case: Case, question: str) -> bool:
        """With any question, so a renamed one counts too."""
        return self.mark(case, question) in self.states


class RunFolder:
    """One run's files."""

    def __init__(self, path: Path) -> None:
        self.path, self.id = path, path.name
        self.record, self.loss, self.rows = path / "run.json", path / "loss.jsonl", path / "train.jsonl"
        self.predictions = path / "predictions.jsonl"
        """On validation and test, for `recorded:`."""
        self.checkpoint = path / "checkpoint"
        """It gets this name only once it is whole, and has been found to have learnt."""
        self.scratch = path / "unfinished"
        self.stop = path / "stop"
        self._learnt = path / "learnt.json"

    @classmethod
    def of_checkpoint(cls, checkpoint: Path) -> "RunFolder | None":
        folder = cls(checkpoint.resolve().parent)
        return folder if checkpoint.resolve() == folder.checkpoint and folder.record.exists() else None

    def write(self, run: Run) -> None:
        with durable.replacing(self.record) as file:
            file.write(msgspec.json.format(msgspec.json.encode(run)) + b"\n")

    def losses(self) -> list[Loss]:
        found, decoder = [], msgspec.json.Decoder(Loss)
        with contextlib.suppress(OSError, msgspec.DecodeError):  # The last line may still be growing.
            for line in self.loss.read_bytes().splitlines():
                found.append(decoder.decode(line))
        return found

    def learnt(self) -> Learnt:
        try:
            return Learnt(msgspec.json.decode(self._learnt.read_bytes(), type=dict[str, list[str]]))
        except (OSError, msgspec.DecodeError) as error:
            cause = f"{self._learnt}: {first_line(error)}"
            raise KevuiError(f"Cannot tell what run {self.id} learnt from ({cause}). Train again.") from None

    def write_learnt(self, learnt: Learnt) -> None:
        with durable.replacing(self._learnt) as file:
            file.write(msgspec.json.encode({mark: sorted(names) for mark, names in learnt.states.items()}))

    def clear_scratch(self) -> None:
        shutil.rmtree(self.scratch, ignore_errors=True)


class Runs:
    """The runs of one dataset. Nothing is created until one starts."""

    def __init__(self, dataset_folder: Path, covers: Callable[[str], bool] | None = None) -> None:
        """`covers` says which files are the dataset's. With none, all runs in the folder count."""
        self.folder, self._covers = dataset_folder / ".kevui" / "runs", covers
        self._lock = dataset_folder / ".kevui" / "locks" / "training.lock"
        self._holder = self._lock.with_suffix(".id")

    def at(self, id: str) -> RunFolder:
        return RunFolder(self.folder / id)

    def all(self) -> list[Run]:
        """Oldest first. One that cannot be read, be it from a newer kevui, is `damaged`, and its `reason` says why."""
        found = [self._read(path.parent.name) for path in self.folder.glob("*/run.json")]
        own = (run for run in found if not (run.files and self._covers) or any(map(self._covers, run.files)))
        return sorted(own, key=lambda run: (run.started, run.id))

    def latest(self) -> Run | None:
        """The latest that is done."""
        return next((run for run in reversed(self.all()) if run.status == "done"), None)

    def running(self) -> Run | None:
        return next((run for run in self.all() if run.status == "running"), None)

    def read(self, name: str) -> Run:
        """By its id or `latest`, with or without `run:`. A damaged one is refused."""
        run = self._named(name)
        if run.status == "damaged":
            raise KevuiError(f"Run {run.id} cannot be read. {run.reason}")
        return run

    def checkpoint(self, name: str) -> Path:
        """That of a run that is done."""
        run = self.read(name)
        if run.status != "done":
            why = run.reason or "Wait until `kevui runs` shows it as done."
            raise KevuiError(f"Run {run.id} has no checkpoint, as its status is `{run.status}`. {why}")
        if not (folder := self.at(run.id).checkpoint).is_dir():
            raise KevuiError(f"{folder} is missing: weights stay out of git. Copy it here, or train again.")
        return folder

    def request_stop(self, name: str) -> Run:
        """It stops at its next step."""
        run = self.read(name)
        if run.status != "running":
            raise KevuiError(f"Run {run.id} is not running: its status is `{run.status}`.")
        with _explained(f"stop run {run.id}"):
            self.at(run.id).stop.touch()
        return run

    def delete(self, name: str) -> Run:
        run = self._named(name)
        if self._is_alive(run.id):
            raise KevuiError(f"Run {run.id} is still running. Stop it first, with `kevui runs --stop {run.id}`.")
        with _explained(f"delete run {run.id}"):
            folder = self.at(run.id)
            if folder.checkpoint.exists():  # If this is cut short, no half of a checkpoint may be left under that name.
                folder.clear_scratch()
                folder.checkpoint.rename(folder.scratch)
            shutil.rmtree(folder.path)
        return run

    @contextlib.contextmanager
    def turn(self) -> Iterator[None]:
        """One run at a time holds this. The system frees it when its process ends, however that comes about."""
        from filelock import FileLock, Timeout

        lock = FileLock(self._lock)
        with _explained("start a run"):
            try:
                lock.acquire(timeout=0.5, poll_interval=0.01)  # A reader may hold it for a moment.
            except Timeout:
                remedy = "Wait for it, or stop it with `kevui runs --stop ID`."
                raise KevuiError(f"Another run is training in {self.folder}. {remedy}") from None
        try:
            with _explained("start a run"):
                self._holder.unlink(missing_ok=True)
            yield
        finally:
            lock.release()

    def start(self, run: Run) -> Run:
        """Give it an id and a folder. The caller holds the `turn` until it has written how the run ended."""
        for left in self.folder.glob("*/run.json"):  # What killed runs have left may be large.
            RunFolder(left.parent).clear_scratch()
        run = replace(run, id=f"{datetime.now(UTC):%Y%m%d}-{new_id()[:4]}", started=now(), status="running")
        if (folder := self.at(run.id)).path.exists():
            return self.start(run)
        with _explained("start a run"):
            try:
                folder.scratch.mkdir(parents=True)
                for ignore, lines in ((self.folder, _GIT_IGNORE), (self._lock.parent, b"*\n")):
                    if not (ignore / ".gitignore").exists():
                        with durable.replacing(ignore / ".gitignore") as file:
                            file.write(lines)
                (folder.scratch / "reserve").write_bytes(bytes(_RESERVE))
                self._holder.write_text(run.id)
                folder.write(run)
            except OSError:
                shutil.rmtree(folder.path, ignore_errors=True)
                raise
        return run

    def _named(self, name: str) -> Run:
        id = name.removeprefix(PREFIX)
        if id == LATEST:
            if latest := self.latest():
                return latest
            raise KevuiError("No run of this dataset is done yet. Train one with `kevui train`.")
        if not (_ID.fullmatch(id) and self.at(id).record.exists()):
            raise KevuiError(f"There is no run `{id}` in {self.folder}. `kevui runs` lists them.")
        return self._read(id)

    def _read(self, id: str) -> Run:
        run = _decoded(self.at(id))
        if run.status == "running" and not self._is_alive(id):
            run = _decoded(self.at(id))  # It may have ended well in between.
            return replace(run, status="killed", reason=_KILLED) if run.status == "running" else run
        return run

    def _is_alive(self, id: str) -> bool:
        from filelock import FileLock, Timeout

        try:
            if self._holder.read_text() == id:
                with FileLock(self._lock, timeout=0.02, poll_interval=0.005):  # Another reader may hold it too.
                    pass
        except Timeout:
            return True
        except OSError:
            pass
        return False


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")


def seconds_left(run: Run, losses: list[Loss]) -> float | None:
    """By the pace of the latest steps, or before there are any, by the estimate. None unless it is running."""
    if run.status != "running":
        return None
    if len(recent := losses[-50:]) < 3:
        return max(0.0, run.estimate - (datetime.now(UTC) - datetime.fromisoformat(run.started)).total_seconds())
    pace = (recent[-1].seconds - recent[0].seconds) / (len(recent) - 1)
    return pace * max(0, run.steps - recent[-1].step)


def _decoded(folder: RunFolder) -> Run:
    try:
        fields = msgspec.json.decode(folder.record.read_bytes(), type=dict)
        if isinstance(version := fields.get("version"), int) and version > VERSION:
            reason = f"A newer kevui made it (run format {version}). Upgrade kevui."
        else:
            return msgspec.convert(fields | {"id": folder.id, "version": version}, Run)
    except (OSError, msgspec.DecodeError) as error:
        reason = f"{folder.record} is damaged: {first_line(error)}. Restore it, or delete the run."
    return Run(id=folder.id, status="damaged", reason=reason)


@contextlib.contextmanager
def _explained(action: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        place = f" ({error.filename})" if error.filename else ""
        raise KevuiError(f"Cannot {action}: {first_line(error)}{place}. Mend that, and try again.") from None
