"""What every kind of model provides."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Protocol

from kevui.decision import Case, Distribution, Question
from kevui.layouts import Encoder
from kevui.layouts.base import Settings
from kevui.layouts.encoding import Encoding
from kevui.storage.hub import Repo


@dataclass(frozen=True)
class Prediction:
    """A model's answer to one decision, or why it gives none."""

    case: str
    question: str
    probabilities: Distribution | None = None
    error: str | None = None
    fed: str | None = None
    """The digest of the tokens that the model read."""


@dataclass(frozen=True)
class ModelInfo:
    name: str
    identity: str
    """Changes whenever the answers could."""
    device: str
    precision: str


class Model(Protocol):
    @property
    def info(self) -> ModelInfo: ...

    def predict(self, case: Case, questions: Sequence[str]) -> Iterator[Prediction]:
        """One prediction for each question, in the order given, each as soon as it is ready."""


class Network(Protocol):
    """A checkpoint's weights. A kind of checkpoint is one of these and a line in `checkpoint.KINDS`."""

    weights: ClassVar[tuple[str, ...]]
    """Patterns for the large files. The first that matches is used."""
    device: str
    precision: str

    @staticmethod
    def settings(repo: Repo) -> Settings | None:
        """How the checkpoint reads tokens, or None if it is of another kind. Fetches the small files only."""

    def __init__(self, folder: Path, exact: bool) -> None: ...

    def logits(self, question: Question, encoding: Encoding) -> list[float]:
        """One for each marker, with any temperature applied."""


class TokenModel:
    """A network, fed by the same encoder whose tokens the screen shows."""

    def __init__(self, info: ModelInfo, encoder: Encoder, network: Network) -> None:
        self.info, self._encoder, self._network = info, encoder, network

    def predict(self, case: Case, questions: Sequence[str]) -> Iterator[Prediction]:
        for name in questions:
            question, encoding = case.questions[name], self._encoder.encode(case, name)
            if encoding.refusal:
                yield Prediction(case.id, name, error=encoding.refusal)
                continue
            logits = dict(zip(encoding.slots, self._network.logits(question, encoding), strict=True))
            if not all(map(math.isfinite, logits.values())):
                yield Prediction(case.id, name, error="The model gave NaN or infinity. Its weights may be damaged.")
                continue
            top = max(logits.values())
            weights = {key: math.exp(logits[n] - top) for n, key in enumerate(question.keys)}
            yield Prediction(case.id, name, Distribution(weights), fed=encoding.digest)
