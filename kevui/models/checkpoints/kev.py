"""Kev: a causal backbone, and a pointer head that compares each option's last token with `<decide>`."""

import copy
import inspect
from collections.abc import Sequence
from itertools import groupby
from typing import Any

from kevui.errors import KevuiError
from kevui.layouts.base import Settings
from kevui.layouts.encoding import Encoding
from kevui.models.base import Row, fetch_weights
from kevui.models.checkpoints import kev_shapes, pretrained
from kevui.models.checkpoints.device import best_device, best_precision, dtype_of
from kevui.process.progress import Progress
from kevui.storage.hub.downloading import Repo, open_repo

_HEAD_WEIGHTS = ("q.weight", "q.bias", "k.weight", "k.bias")
_LARGE = 3 * 10**9
"""With more bytes of bf16 weights than this, a CPU keeps them in bf16 if it can. fp32 would double the memory."""


class KevNetwork:
    positions: int | None = None

    @staticmethod
    def settings(repo: Repo) -> Settings | None:
        shape = kev_shapes.read(repo)
        return shape.settings if shape else None

    def __init__(self, repo: Repo, exact: bool, progress: Progress | None) -> None:
        shape = kev_shapes.read(repo)
        assert shape is not None
        base = open_repo(shape.base) if shape.base else None
        self.base_identity = base and base.identity()
        folder = fetch_weights(base or repo, progress, within=shape.backbone)
        is_large = sum(file.stat().st_size for file in folder.glob("*.safetensors")) > _LARGE
        self.device = best_device()
        self.precision = best_precision(self.device, exact, low_on_cpu=is_large and shape.stored_in_bf16)
        backbone = pretrained.load("AutoModelForCausalLM", folder, self.precision, unused="lm_head").base_model
        if shape.adapter is not None:
            backbone = _adapted(backbone, repo, shape.adapter, progress)
        self._backbone, self._temperature = backbone.to(self.device), float(shape.temperature)
        self._head = {name: shape.head[name].float().to(self.device) for name in _HEAD_WEIGHTS}
        self._is_hybrid = "linear_attention" in (getattr(backbone.config, "layer_types", None) or ())
        if self._is_hybrid and shape.settings.options_apart:
            raise KevuiError(f"{repo.name} isolates its options, which its hybrid backbone cannot do. Check head.pt.")
        is_renamed = "cache" in inspect.signature(backbone.forward).parameters  # As in later versions of transformers.
        self._cache_argument = "cache" if is_renamed else "past_key_values"
        self._state: tuple[list[int], Any] | None = None

    def logits(self, rows: Sequence[Row]) -> list[list[float]]:
        import torch

        results = []
        with torch.inference_mode():
            for state, run in groupby((row.encoding for row in rows), lambda encoding: encoding.shared_ids):
                encodings, skipped = list(run), 0 if self._is_hybrid else len(state)
                for hidden, encoding in zip(self._hidden(encodings, skipped), encodings, strict=True):
                    k = self._project("k", hidden[[marker - skipped for marker in encoding.markers]])
                    q = self._project("q", hidden[len(encoding.ids) - 1 - skipped])  # `<decide>` is the last token.
                    results.append((k @ q / len(q) ** 0.5 / self._temperature).tolist())
        return results

    def _project(self, name: str, hidden: Any) -> Any:
        return self._head[f"{name}.bias"] + hidden.float() @ self._head[f"{name}.weight"].T

    def _hidden(self, encodings: list[Encoding], skipped: int) -> Any:
        """The last hidden states after the first `skipped` tokens, which come from the cache.

        Padding is on the right, where no causal token can see it.
        """
        inputs = {
            "input_ids": pretrained.padded([encoding.ids[skipped:] for encoding in encodings], 0, self.device),
            "position_ids": pretrained.padded([e.positions[skipped:] for e in encodings], 0, self.device),
        }
        width = skipped + inputs["input_ids"].shape[1]
        inputs["attention_mask"] = inputs["input_ids"].new_ones(len(encodings), width)
        if encodings[0].options_apart:
            inputs["attention_mask"] = self._isolating_mask(encodings, skipped, width)
        if skipped:
            cache = inputs[self._cache_argument] = copy.deepcopy(self._state_cache(encodings[0].ids[:skipped]))
            cache.batch_repeat_interleave(len(encodings))
        return self._backbone(**inputs, use_cache=bool(skipped)).last_hidden_state

    def _state_cache(self, ids: list[int]) -> Any:
        """The last state is kept, because a case's questions come one after another."""
        if self._state is None or self._state[0] != ids:
            self._state = None
            self._state = ids, self._backbone(pretrained.padded([ids], 0, self.device), use_cache=True).past_key_values
        return self._state[1]

    def _isolating_mask(self, encodings: list[Encoding], skipped: int, width: int) -> Any:
        """Hides options from each other. It has no rows for the cached state, which would take gigabytes."""
        import torch

        from kevui.models.engine.rows import option_ids, visible

        options = pretrained.padded([option_ids(encoding)[skipped:] for encoding in encodings], 0, self.device)
        seen, dtype = visible(options, options, None).tril(), dtype_of(self.precision)
        mask = torch.zeros((*seen.shape[:3], width), dtype=dtype, device=self.device)
        mask[..., skipped:].masked_fill_(~seen, torch.finfo(dtype).min)
        return mask


def _adapted(backbone: Any, repo: Repo, within: str, progress: Progress | None) -> Any:
    try:
        from peft import PeftConfig, get_peft_model, load_peft_weights, set_peft_model_state_dict
    except ImportError:
        raise KevuiError(f"{repo.name} is an adapter, which needs peft. Install it: pip install peft") from None
    repo.fetch(repo.matching(f"{within}adapter_config.json"))
    folder = str(fetch_weights(repo, progress, "adapter_model.*", within=within))
    if f"{within}adapter_config.json" not in repo.files:
        raise KevuiError(f"{repo.name} lacks {within}adapter_config.json. Copy or download it again.")
    config = PeftConfig.from_pretrained(folder)
    config.task_type, config.base_model_name_or_path = None, None
    adapted = get_peft_model(backbone, config)
    if stray := set_peft_model_state_dict(adapted, load_peft_weights(folder, device="cpu")).unexpected_keys:
        misfit = f"The adapter of {repo.name} does not fit its backbone, which has no {stray[0]}."
        raise KevuiError(f"{misfit} Check its base.")
    return adapted.merge_and_unload().eval()
