"""ModernBERT's embeddings and its stack of layers."""

from typing import Any

import torch
from torch import Tensor
from transformers import LlamaConfig
from transformers.modeling_rope_utils import ROPE_INIT_FUNCTIONS

from kevui.models.engine.layers import Weights
from kevui.models.engine.rows import Rows

# Most of low precision's error arises in the first layers, and there in the queries and keys. Keeping these in fp32
# costs 7% of the time, and takes the largest change in a probability from 0.02 to 0.01.
_EXACT_LAYERS = 1
_EXACT_ATTENTION = 6


def is_supported(config: Any) -> bool:
    if config.model_type != "modernbert" or config.hidden_activation != "gelu":
        return False
    return all(config.rope_parameters[kind]["rope_type"] in ("default", "yarn") for kind in config.layer_types)


class Embeddings:
    def __init__(self, weights: Weights, prefix: str, config: Any) -> None:
        self._table = weights.stored(f"{prefix}tok_embeddings.weight")
        self._norm = weights.norm(f"{prefix}norm.", config.norm_eps)

    def __call__(self, rows: Rows) -> Tensor:
        return self._norm(self._table[rows.ids].float())


class Stack:
    def __init__(self, weights: Weights, layers: str, final_norm: str, config: Any) -> None:
        self._layers = [_Layer(weights, f"{layers}{n}.", config, n) for n in range(config.num_hidden_layers)]
        self._norm = weights.norm(final_norm, config.norm_eps)
        self._rotations = {kind: _Rotation(config, kind, weights.device) for kind in set(config.layer_types)}

    def __call__(self, hidden: Tensor, rows: Rows) -> Tensor:
        turns = {kind: rotation.at(rows.positions) for kind, rotation in self._rotations.items()}
        for layer in self._layers:
            layer.add_to(hidden, rows, turns[layer.kind])
        return self._norm(hidden)


class _Rotation:
    """The rotary embedding of one kind of layer. YaRN slows the low frequencies, and lengthens queries and keys."""

    def __init__(self, config: Any, kind: str, device: str) -> None:
        rope, size = config.rope_parameters[kind], config.hidden_size // config.num_attention_heads
        frequencies, self._scale = 1 / rope["rope_theta"] ** (torch.arange(0, size, 2) / size), 1.0
        if rope["rope_type"] == "yarn":
            # transformers reads `truncate` only from a config with one rotation for all layers, such as Llama's.
            rope = rope | {"truncate": getattr(config, "yarn_truncate", True)}
            flat = LlamaConfig(
                head_dim=size, max_position_embeddings=config.max_position_embeddings, rope_parameters=rope
            )
            frequencies, self._scale = ROPE_INIT_FUNCTIONS["yarn"](flat)
        self._frequencies = frequencies.to(device)

    def at(self, positions: Tensor) -> Tensor:
        angles = positions[:, None, None] * self._frequencies
        return torch.complex(angles.cos() * self._scale, angles.sin() * self._scale)


class _Layer:
    def __init__(self, weights: Weights, name: str, config: Any, depth: int) -> None:
        width, inner, self._heads = config.hidden_size, config.intermediate_size, config.num_attention_heads
        self.kind = config.layer_types[depth]
        self._window = config.local_attention // 2 if self.kind == "sliding_attention" else None
        self._attention_norm = weights.norm(f"{name}attn_norm.", config.norm_eps) if depth else None
        # Rotation pairs each head's two halves. With the pairs side by side, it is one complex product.
        paired = torch.arange(2 * width).view(2 * self._heads, 2, -1).transpose(1, 2).flatten()
        self._qk = weights.linear(f"{name}attn.Wqkv.", paired, torch.float32 if depth < _EXACT_ATTENTION else None)
        dtype = torch.float32 if depth < _EXACT_LAYERS else None
        self._v = weights.linear(f"{name}attn.Wqkv.", slice(2 * width, None), dtype)
        self._merge = weights.linear(f"{name}attn.Wo.", dtype=dtype)
        self._mlp_norm = weights.norm(f"{name}mlp_norm.", config.norm_eps)
        self._up = weights.linear(f"{name}mlp.Wi.", slice(inner), dtype)
        self._gate = weights.linear(f"{name}mlp.Wi.", slice(inner, None), dtype)
        self._down = weights.linear(f"{name}mlp.Wo.", dtype=dtype)

    def add_to(self, hidden: Tensor, rows: Rows, turn: Tensor) -> None:
        if self._attention_norm is None and hidden.is_cpu:
            # The first layer's input depends on a token's id alone, so each distinct id is projected only once.
            ids, places = rows.ids.unique(return_inverse=True)
            x = hidden[places.new_empty(len(ids)).scatter_(0, places, torch.arange(len(places)))]
            qk, v = self._qk(x)[places], self._v(x)[places]
        else:
            x = (self._attention_norm(hidden) if self._attention_norm else hidden).to(self._qk.dtype)
            qk, v = self._qk(x), self._v(x)
        qk = qk.float().view(len(hidden), 2 * self._heads, -1)
        torch.view_as_complex(qk.unflatten(2, (-1, 2))).mul_(turn)
        q, k = (qk if self._window else qk.to(self._qk.dtype)).chunk(2, dim=1)
        hidden += self._merge(rows.attend(q, k, v.view(q.shape), self._window, apart=True))
        x = self._mlp_norm(hidden).to(self._up.dtype)
        hidden += self._down(self._up(x, "gelu").mul_(self._gate(x)))
