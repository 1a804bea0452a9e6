"""A checkpoint is opened in two steps: `find` reads the small files, so that tokens show while `load` gets weights."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass, replace

from kevui.decision import digest
from kevui.errors import KevuiError, first_line
from kevui.layouts import Encoder
from kevui.layouts.base import Settings
from kevui.models.base import CheckpointNetwork, Model
from kevui.models.checkpoints.decision1 import Decision1Network
from kevui.models.checkpoints.kev import KevNetwork
from kevui.models.checkpoints.language import LanguageNetwork
from kevui.models.checkpoints.laya import LayaNetwork
from kevui.models.checkpoints.nli import NliNetwork
from kevui.models.checkpoints.token_model import TokenModel
from kevui.process.progress import Progress
from kevui.storage.hub import downloading

KINDS: dict[str, type[CheckpointNetwork]] = {
    "Laya": LayaNetwork,
    "Decision 1.0": Decision1Network,
    "Kev": KevNetwork,
    "NLI classifier": NliNetwork,
    "language model": LanguageNetwork,
}


@dataclass(frozen=True)
class Checkpoint:
    repo: downloading.Repo
    kind: str
    settings: Settings

    @classmethod
    def find(cls, name: str) -> "Checkpoint":
        """Tell the kind from the files."""
        repo = downloading.open_repo(name)
        with explained(name):
            for kind, network in KINDS.items():
                if settings := network.settings(repo):
                    return cls(repo, kind, settings)
        nested = repo.matching("*/decision_head.safetensors", "*/rl_agent_config.json")
        if inner := sorted({file.partition("/")[0] for file in nested}):
            remedy = f"Name one, as in NAME/{inner[0]}."
            raise KevuiError(f"{name} holds its checkpoints in folders: {', '.join(inner)}. {remedy}")
        raise KevuiError(f"{name} is no kind of checkpoint that kevui runs. The kinds are: {', '.join(KINDS)}.")

    def load(self, chosen: Settings, exact: bool, progress: Progress | None) -> Model:
        with explained(self.repo.name):
            encoder = Encoder(chosen.over(self.settings))
            network = KINDS[self.kind](self.repo, exact, progress)
        identity = digest(self.repo.identity(), getattr(network, "base_identity", None), repr(encoder.settings))
        model = TokenModel(self.repo.name, identity, encoder, network)
        model.info = replace(model.info, folder=self.repo.folder)
        return model


@contextlib.contextmanager
def explained(name: str) -> Iterator[None]:
    try:
        yield
    except KevuiError:
        raise
    except Exception as error:  # A damaged checkpoint can surface as almost anything.
        if isinstance(error, MemoryError) or "out of memory" in str(error):
            raise KevuiError(f"There is not enough memory to load {name}. Free some, or use a smaller model.") from None
        cause = f"it lacks {error}" if isinstance(error, KeyError) else first_line(error)
        raise KevuiError(f"Cannot load {name}: {cause}. Check that its files are whole.") from None
