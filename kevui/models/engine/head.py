"""Pre-norm layers as in torch's `TransformerEncoderLayer`, then a scorer at each marker."""

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention

from kevui.models.engine.layers import Weights
from kevui.models.engine.rows import Rows


class Head:
    def __init__(self, weights: Weights, layers: str, count: int, scorer: str, heads: int) -> None:
        self._layers = [_Layer(weights, f"{layers}{n}.", heads, is_last=n == count - 1) for n in range(count)]
        self._norm = weights.norm(f"{scorer}0.")
        self._inner, self._score = (weights.linear(f"{scorer}{n}.", dtype=torch.float32) for n in (1, 3))

    def before_markers(self, hidden: Tensor, rows: Rows) -> Tensor:
        """The part that is the same wherever the markers are."""
        for layer in self._layers[:-1]:
            q, (k, v) = layer.queries(hidden), layer.keys_and_values(hidden)
            hidden = layer.finish(hidden, rows.attend(q, k, v, None, apart=False))
        return hidden

    def at_markers(self, hidden: Tensor, markers: Tensor, is_token: Tensor) -> Tensor:
        """From [rows, tokens, width], with [rows, markers] and [rows, tokens], to [rows, markers].

        Only the markers are read, so the last layer computes no other token. That is cheap enough for fp32.
        """
        rows, length, width = hidden.shape
        read = hidden.gather(1, markers[:, :, None].expand(-1, -1, width)).flatten(0, 1)
        for layer in self._layers[-1:]:
            k, v = (
                x.float().unflatten(0, (rows, length)).transpose(1, 2)
                for x in layer.keys_and_values(hidden.flatten(0, 1))
            )
            q = layer.queries(read).unflatten(0, (rows, -1)).transpose(1, 2)
            attended = scaled_dot_product_attention(q, k, v, is_token[:, None, None])
            read = layer.finish(read, attended.transpose(1, 2).flatten(0, 1).flatten(1))
        return self._score(self._inner(self._norm(read), "gelu")).view(rows, -1)


class _Layer:
    def __init__(self, weights: Weights, name: str, heads: int, is_last: bool) -> None:
        width, dtype = len(weights.stored(f"{name}norm1.weight")), torch.float32 if is_last else None
        self._heads = heads
        self._attention_norm, self._mlp_norm = weights.norm(f"{name}norm1."), weights.norm(f"{name}norm2.")
        self._q = weights.linear(f"{name}self_attn.in_proj_", slice(width), dtype)
        self._kv = weights.linear(f"{name}self_attn.in_proj_", slice(width, None))
        self._merge = weights.linear(f"{name}self_attn.out_proj.", dtype=dtype)
        self._up, self._down = (weights.linear(f"{name}linear{n}.", dtype=dtype) for n in (1, 2))

    def queries(self, hidden: Tensor) -> Tensor:
        return self._q(self._attention_norm(hidden)).view(len(hidden), self._heads, -1)

    def keys_and_values(self, hidden: Tensor) -> tuple[Tensor, ...]:
        return self._kv(self._attention_norm(hidden)).view(len(hidden), 2 * self._heads, -1).chunk(2, dim=1)

    def finish(self, hidden: Tensor, attended: Tensor) -> Tensor:
        hidden = hidden + self._merge(attended)
        return hidden.add_(self._down(self._up(self._mlp_norm(hidden), "relu")))
