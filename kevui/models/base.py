"""What every kind of model provides."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Protocol

from kevui.decision import Case, Distribution, Question
from kevui.errors import KevuiError
from kevui.layouts.base import Settings
from kevui.layouts.encoding import Encoding
from kevui.process.progress import Progress
from kevui.storage.hub.downloading import Repo


class Decision(NamedTuple):
    case: Case
    question: str


@dataclass(frozen=True)
class Prediction:
    """A model's answer to one decision, or why it gives none."""

    case: str
    question: str
    probabilities: Distribution | None = None
    error: str | None = None
    fed: str | None = None
    """The digest of the tokens that the model read, if they are known."""
    input: str | None = None
    """The digest of the state and the question. `predict` gives it, so that `recorded:` can find its decision."""
    before: Distribution | None = None
    """From a model that has learnt from corrections: what it would have answered without them."""


@dataclass(frozen=True)
class ModelInfo:
    name: str
    identity: str | None
    """Changes whenever the answers could. None if kevui cannot tell when that is, and so must not keep them."""
    device: str
    precision: str = ""
    at_once: int = 1
    """The batch size: this many decisions together take little longer than one."""
    folder: Path | None = None
    """Where its files are, if it has any."""


class Model(Protocol):
    info: ModelInfo

    def predict(self, decisions: Sequence[Decision]) -> list[Prediction]:
        """One for each decision, in order. A fault that is not particular to a decision raises `KevuiError`."""


class Source(Protocol):
    """A model that has been found, but not loaded."""

    @property
    def settings(self) -> Settings | None:
        """How it reads tokens. None if they cannot be seen."""

    def load(self, chosen: Settings, exact: bool, progress: Progress | None) -> Model: ...


class Row(NamedTuple):
    question: Question
    encoding: Encoding


class Network(Protocol):
    """Weights in memory."""

    device: str
    precision: str
    positions: int | None
    """The most tokens in a row, if it has a table of positions."""

    def logits(self, rows: Sequence[Row]) -> list[list[float]]:
        """For each row, a logit for each marker, with any temperature applied."""


class CheckpointNetwork(Network, Protocol):
    """To add a kind of checkpoint, write a class like this and list it in `checkpoint.KINDS`."""

    @staticmethod
    def settings(repo: Repo) -> Settings | None:
        """How the checkpoint reads tokens, or None if it is of another kind. Fetches the small files only."""

    def __init__(self, repo: Repo, exact: bool, progress: Progress | None) -> None: ...


def fetch_weights(repo: Repo, progress: Progress | None, *patterns: str, within: str = "") -> Path:
    """Download the files of the first pattern that matches any. Returns the folder `within` the repository."""
    patterns = patterns or ("model*.safetensors*", "pytorch_model*.bin*")
    files = next(filter(None, (repo.matching(within + pattern) for pattern in patterns)), None)
    if files is None:
        wanted = " or ".join(within + pattern for pattern in patterns)
        raise KevuiError(f"{repo.name} has no weights: nothing matches {wanted}. Copy or download it again.")
    return repo.fetch([*files, *repo.matching(f"{within}config.json")], progress) / within
