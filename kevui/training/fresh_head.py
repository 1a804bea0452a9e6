"""Makes a Laya checkpoint of a plain encoder, with a head that starts to learn at once. It imports torch."""

import random
from pathlib import Path
from typing import Any

import torch
from laya import common
from laya import train as laya

from kevui.layouts import tokenizer
from kevui.models.base import fetch_weights
from kevui.models.checkpoints import pretrained
from kevui.process.progress import Progress
from kevui.storage.hub import downloading

_SAMPLE, _AT_ONCE = 32, 8


def make(
    encoder: str | downloading.Repo,
    rows: Path,
    out: Path,
    *,
    max_len: int,
    head_max_len: int,
    seed: int = 0,
    progress: Progress | None = None,
) -> Path:
    """Writes it to `out`, where `laya-train --base` can take it. The labels in `rows` play no part."""
    repo = downloading.open_repo(encoder) if isinstance(encoder, str) else encoder
    words = tokenizer.from_folder(pretrained.small_files(repo)[0], repo.name)
    torch.manual_seed(seed)
    body = pretrained.load("AutoModel", fetch_weights(repo, progress), "fp32", unused="pooler")
    # Dropout would drown the small differences between cases, which are all that there is to learn from at first.
    for name, value in body.config.to_dict().items():
        if "dropout" in name and isinstance(value, float):
            setattr(body.config, name, 0.0)
    model = common.DecisionModel(body, head_layers=0, n_act=1).eval()
    with torch.no_grad():
        model.type_emb.weight.zero_()
        model.half().float()  # As the weights will be saved, since standardising magnifies the rounding too.
        _standardise(model, words, _sample(words, rows, max_len, head_max_len, seed))
    config = {"encoder": repo.name, "head_layers": 0, "max_len": max_len, "head_max_len": head_max_len}
    laya.save_checkpoint(model, words, config | {"temperature": [1.0] * 3}, str(out))
    return out


def _sample(words: Any, rows: Path, max_len: int, head_max_len: int, seed: int) -> list[Any]:
    draw, read = random.Random(seed), laya.read_jsonl(str(rows))
    items, _ = laya.items_from_rows(words, draw.sample(read, min(len(read), _SAMPLE)), max_len, head_max_len)
    return [laya.encode_item(words, its, max_len, head_max_len) for its in draw.sample(items, min(len(items), _SAMPLE))]


def _standardise(model: Any, words: Any, items: list[Any]) -> None:
    """All markers read almost alike to an encoder. This makes the scorer see only how they differ."""
    inner, outputs, found = model.scorer[1], list[Any](), []
    hook = inner.register_forward_hook(lambda _module, _input, output: outputs.append(output))
    for start in range(0, len(items), _AT_ONCE):
        batch = common.collate_items([items[start : start + _AT_ONCE]], words.pad_token_id)
        model(*(batch[name] for name in ("input_ids", "attention_mask", "marker_pos", "marker_mask", "qtype")))
        found.append(outputs.pop()[batch["marker_mask"]])
    hook.remove()
    at_markers = torch.cat(found)
    gain = 1 / at_markers.std(0).clamp(min=1e-3)
    inner.bias.copy_((inner.bias - at_markers.mean(0)) * gain)
    inner.weight.mul_(gain[:, None])
