"""Loading and feeding a network with transformers."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from kevui.decision import Json
from kevui.errors import KevuiError
from kevui.layouts import tokenizer
from kevui.models.checkpoints.device import dtype_of
from kevui.storage.hub.downloading import Repo


def small_files(repo: Repo) -> tuple[Path, Json]:
    """Fetch the tokenizer, and read `config.json`. That is empty if the repository has none."""
    if "config.json" not in repo.files:
        return Path(), {}
    config = json.loads((repo.fetch(["config.json"]) / "config.json").read_bytes())
    return repo.fetch(repo.matching(*tokenizer.FILES)), config


def architecture(config: Json) -> str:
    return str((config.get("architectures") or [""])[0])


def load(loader: str, folder: Path, precision: str, unused: str | None = None) -> Any:
    """Refuses missing weights, which transformers would fill at random, unless their names contain `unused`."""
    model, report = getattr(tokenizer.import_transformers(), loader).from_pretrained(
        folder, dtype=dtype_of(precision), trust_remote_code=False, weights_only=True, output_loading_info=True
    )
    if missing := sorted(name for name in report["missing_keys"] if not unused or unused not in name):
        raise KevuiError(f"The checkpoint lacks {len(missing)} weights, such as {missing[0]}. Save it again.")
    return model.eval()


def positions(config: Any) -> int | None:
    """The size of a network's table of positions. Rotary and relative positions have none, and so no hard limit."""
    config = config.get_text_config()
    size: int | None = getattr(config, "max_position_embeddings", None)
    if not size or getattr(config, "rope_parameters", None) or not getattr(config, "position_biased_input", True):
        return None
    return size - 2 if "roberta" in config.model_type else size  # RoBERTa numbers its positions from 2.


def padded(rows: Sequence[Sequence[float]], value: float, device: str = "cpu") -> Any:
    import torch

    width = max(map(len, rows))
    return torch.tensor([[*row, *[value] * (width - len(row))] for row in rows], device=device)


def token_batch(rows: Sequence[Sequence[int]], pad: int | None, device: str = "cpu") -> dict[str, Any]:
    return {
        "input_ids": padded(rows, pad or 0, device),
        "attention_mask": padded([[1] * len(row) for row in rows], 0, device),
    }
