"""The encoders of Decision 1.0: three ModernBERT stacks on one embedding, one for each type of question."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from kevui.errors import KevuiError
from kevui.layouts.base import Settings
from kevui.layouts.encoding import Encoding
from kevui.layouts.tokenizer import import_transformers
from kevui.models.base import Row, fetch_weights
from kevui.models.checkpoints.device import best_device, best_precision, dtype_of, keep_freed_memory
from kevui.process.progress import Progress
from kevui.storage.hub.downloading import Repo

if TYPE_CHECKING:
    from kevui.models.engine.layers import Weights

_Scorer = Callable[[Sequence[Encoding], Sequence[int]], list[list[float]]]

CONFIG = "decision_config.json"
TYPES = ("choice", "noul", "score")
_PARTS = ("choice_encoder.safetensors", "score_encoder.safetensors", "decision_heads.safetensors")
_STACKS = {
    "choice": ("choice_blocks.", "choice_final_norm."),
    "noul": ("encoder.layers.", "encoder.final_norm."),
    "score": ("score_blocks.", "score_final_norm."),
}
_SERVED_LENGTH = 1024
_HEADS = 12


class Decision1Network:
    positions: int | None = None

    @staticmethod
    def settings(repo: Repo) -> Settings | None:
        root = _root(repo)
        if root is None:
            return None
        if f"{root}encoder/config.json" not in repo.files:
            raise KevuiError(
                f"{repo.name} has no {root}encoder/config.json. Of Decision 1.0, kevui runs the encoders Kai, Lex and"
                " Route. For a decoder (Eos, Sol, Nox or Lux), start its server and give that address."
            )
        folder = repo.fetch(repo.matching(root + CONFIG, f"{root}tokenizer/*", f"{root}encoder/config.json"))
        return Settings("candidates", str(folder / root / "tokenizer"), _SERVED_LENGTH)

    def __init__(self, repo: Repo, exact: bool, progress: Progress | None) -> None:
        from kevui.models.engine.layers import Weights
        from kevui.models.engine.modernbert import is_supported

        root = _root(repo) or ""
        repo.fetch(repo.matching(*(root + part for part in _PARTS), f"{root}encoder/*.safetensors"), progress)
        for part in (*_PARTS, "encoder/*.safetensors"):
            folder = fetch_weights(repo, None, part, within=root)
        config = _encoder_config(folder / "encoder" / "config.json")
        heads = (json.loads((folder / CONFIG).read_bytes()).get("head") or {}).get("head_heads", _HEADS)
        self.device = best_device()
        # Its makers allow only fp32, having found that bf16 changes about one score in twenty.
        self.precision = best_precision(self.device, exact or not is_supported(config), low_on_cuda=False)
        files = dict.fromkeys(folder.glob("encoder/*.safetensors"), "encoder.") | {folder / part: "" for part in _PARTS}
        weights = Weights(files, self.device, dtype_of(self.precision))
        self._scorers = (_on_engine if is_supported(config) else _on_transformers)(weights, config, heads)
        keep_freed_memory()

    def logits(self, rows: Sequence[Row]) -> list[list[float]]:
        by_type = {}
        for number, kind in enumerate(TYPES):
            if encodings := [row.encoding for row in rows if row.question.type == kind]:
                by_type[kind] = iter(self._scorers[kind](encodings, [number] * len(encodings)))
        return [next(by_type[row.question.type]) for row in rows]


def _encoder_config(path: Path) -> Any:
    """The file is in the form of transformers 4, parts of which version 5 would silently ignore."""
    values = json.loads(path.read_bytes())
    scaling = values.get("rope_scaling") or {}
    if "type" in scaling:
        scaling.setdefault("rope_type", scaling.pop("type"))
    if "local_rope_theta" in values and values["local_rope_theta"] is None:
        values["local_rope_theta"] = values["global_rope_theta"]
    return import_transformers().ModernBertConfig.from_dict(values | {"yarn_truncate": scaling.get("truncate", True)})


def _on_engine(weights: "Weights", config: Any, heads: int) -> dict[str, _Scorer]:
    from kevui.models.engine.head import Head
    from kevui.models.engine.modernbert import Embeddings, Stack
    from kevui.models.engine.scorer import Scorer

    embeddings, offsets = Embeddings(weights, "encoder.embeddings.", config), weights.stored("type_embedding.weight")
    scorers: dict[str, _Scorer] = {}
    for kind, prefixes in _STACKS.items():
        head = Head(weights, f"heads.{kind}.", 2, f"scorers.{kind}.", heads)
        scorers[kind] = Scorer(embeddings, Stack(weights, *prefixes, config), offsets, head)
    return scorers


def _on_transformers(weights: "Weights", config: Any, heads: int) -> dict[str, _Scorer]:
    from kevui.models.checkpoints.decision1_plain import PlainScorer

    return {kind: PlainScorer(weights, config, kind, stack, heads) for kind, stack in _STACKS.items()}


def _root(repo: Repo) -> str | None:
    return next((root for root in ("native/", "") if root + CONFIG in repo.files), None)
