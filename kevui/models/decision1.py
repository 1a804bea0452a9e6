"""Decision 1.0: three ModernBERT stacks on one embedding, one for each type of question."""

import json
from collections.abc import Sequence

from kevui.errors import KevuiError
from kevui.layouts.base import Settings
from kevui.layouts.tokenizer import import_transformers
from kevui.models.base import Row, fetch_weights
from kevui.models.device import best_device, best_precision, dtype_of, keep_freed_memory
from kevui.storage.hub import Progress, Repo

CONFIG = "decision_config.json"
TYPES = ("choice", "noul", "score")
_PARTS = ("choice_encoder.safetensors", "score_encoder.safetensors", "decision_heads.safetensors")
_SERVED_LENGTH = 1024
_HEADS = 12


class Decision1Network:
    @staticmethod
    def settings(repo: Repo) -> Settings | None:
        root = _root(repo)
        if root is None:
            return None
        folder = repo.fetch(repo.matching(root + CONFIG, f"{root}tokenizer/*", f"{root}encoder/config.json"))
        return Settings("candidates", str(folder / root / "tokenizer"), _SERVED_LENGTH)

    def __init__(self, repo: Repo, exact: bool, progress: Progress | None) -> None:
        from kevui.models.engine.head import Head
        from kevui.models.engine.layers import Weights
        from kevui.models.engine.modernbert import Embeddings, Stack, is_supported
        from kevui.models.engine.scorer import Scorer

        root = _root(repo) or ""
        repo.fetch(repo.matching(*(root + part for part in _PARTS), f"{root}encoder/*.safetensors"), progress)
        for part in (*_PARTS, "encoder/*.safetensors"):
            folder = fetch_weights(repo, None, part, within=root)
        config = import_transformers().AutoConfig.from_pretrained(folder / "encoder", trust_remote_code=False)
        if not is_supported(config):
            raise KevuiError(
                f"The encoder of {repo.name} is not a plain ModernBERT. Run it through python:MODULE:FUNCTION."
            )
        heads = (json.loads((folder / CONFIG).read_bytes()).get("head") or {}).get("head_heads", _HEADS)
        self.device = best_device()
        self.precision = best_precision(self.device, exact)
        files = dict.fromkeys(folder.glob("encoder/*.safetensors"), "encoder.") | {folder / part: "" for part in _PARTS}
        weights = Weights(files, self.device, dtype_of(self.precision))
        embeddings, self._scorers = Embeddings(weights, "encoder.embeddings.", config), {}
        for kind in TYPES:
            names = (
                ("encoder.layers.", "encoder.final_norm.")
                if kind == "noul"
                else (f"{kind}_blocks.", f"{kind}_final_norm.")
            )
            head = Head(weights, f"heads.{kind}.", 2, f"scorers.{kind}.", heads)
            self._scorers[kind] = Scorer(
                embeddings, Stack(weights, *names, config), weights.stored("type_embedding.weight"), head
            )
        keep_freed_memory()

    def logits(self, rows: Sequence[Row]) -> list[list[float]]:
        by_type = {}
        for number, kind in enumerate(TYPES):
            if encodings := [row.encoding for row in rows if row.question.type == kind]:
                by_type[kind] = iter(self._scorers[kind](encodings, [number] * len(encodings)))
        return [next(by_type[row.question.type]) for row in rows]


def _root(repo: Repo) -> str | None:
    return next((root for root in ("native/", "") if root + CONFIG in repo.files), None)
