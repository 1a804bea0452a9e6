"""Decision 1.0 on the libraries' own layers, for an encoder that the engine lacks. Importing it imports torch."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import nn

from kevui.layouts.encoding import Encoding
from kevui.layouts.tokenizer import import_transformers
from kevui.models.engine.layers import Weights


class PlainScorer:
    """For one type of question, in fp32. `stack` has the prefixes of its layers and of their final norm."""

    def __init__(self, weights: Weights, config: Any, kind: str, stack: tuple[str, str], heads: int) -> None:
        width, self._device = config.hidden_size, weights.device
        encoder = import_transformers().ModernBertModel(config)
        head = nn.Sequential(
            *(nn.TransformerEncoderLayer(width, heads, 4 * width, batch_first=True, norm_first=True) for _ in range(2))
        )
        scorer = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, width), nn.GELU(), nn.Linear(width, 1))
        for module, prefix in (
            (encoder.embeddings, "encoder.embeddings."),
            (encoder.layers, stack[0]),
            (encoder.final_norm, stack[1]),
            (head, f"heads.{kind}."),
            (scorer, f"scorers.{kind}."),
        ):
            module.load_state_dict({name: weights.stored(prefix + name) for name in module.state_dict()})
        self._encoder, self._head, self._scorer = (its.to(self._device).eval() for its in (encoder, head, scorer))
        self._type_offsets = weights.stored("type_embedding.weight").float()

    @torch.inference_mode()
    def __call__(self, encodings: Sequence[Encoding], types: Sequence[int]) -> list[list[float]]:
        """One row at a time, because some rotary embeddings change with the longest row of a batch."""
        results = []
        for encoding, kind in zip(encodings, types, strict=True):
            hidden = self._encoder(torch.tensor([encoding.ids], device=self._device)).last_hidden_state
            at_markers = self._head(hidden + self._type_offsets[kind])[0, encoding.markers]
            results.append(self._scorer(at_markers)[:, 0].tolist())
        return results
