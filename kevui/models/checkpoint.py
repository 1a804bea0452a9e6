"""A checkpoint, in the steps that a user waits for: its kind and tokens, its download, its weights."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass

from kevui.decision import digest
from kevui.errors import KevuiError, first_line
from kevui.layouts import Encoder
from kevui.layouts.base import Settings
from kevui.models.base import Model, ModelInfo, Network, TokenModel
from kevui.models.language import LanguageNetwork
from kevui.models.laya import LayaNetwork
from kevui.storage import hub

KINDS: dict[str, type[Network]] = {
    "laya": LayaNetwork,
    "language model": LanguageNetwork,
}


@dataclass(frozen=True)
class Checkpoint:
    repo: hub.Repo
    kind: str
    settings: Settings

    @classmethod
    def find(cls, name: str) -> "Checkpoint":
        """Tell the kind from the files."""
        repo = hub.open_repo(name)
        with _explained(name):
            for kind, network in KINDS.items():
                if settings := network.settings(repo):
                    return cls(repo, kind, settings)
        raise KevuiError(f"{name} is no kind of checkpoint that kevui runs. The kinds are: {', '.join(KINDS)}.")

    def load(self, chosen: Settings, exact: bool, progress: hub.Progress | None = None) -> Model:
        name, patterns = self.repo.name, KINDS[self.kind].weights
        weights = next(filter(None, map(self.repo.matching, patterns)), None)
        if weights is None:
            raise KevuiError(
                f"{name} has no weights: nothing matches {' or '.join(patterns)}. Copy or download it again."
            )
        folder = self.repo.fetch(weights, progress)
        with _explained(name):
            encoder = Encoder(chosen.over(self.settings))
            network = KINDS[self.kind](folder, exact)
        identity = digest(self.repo.identity(), repr(encoder.settings))
        return TokenModel(ModelInfo(name, identity, network.device, network.precision), encoder, network)


@contextlib.contextmanager
def _explained(name: str) -> Iterator[None]:
    try:
        yield
    except KevuiError:
        raise
    except Exception as error:  # A damaged checkpoint can surface as almost anything.
        raise KevuiError(f"Cannot load {name}: {first_line(error)}. Check that its files are whole.") from None
