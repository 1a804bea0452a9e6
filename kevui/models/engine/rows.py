"""A batch of rows as one run of tokens, and attention that keeps the rows apart."""

from collections.abc import Sequence
from itertools import accumulate
from typing import Protocol

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention

from kevui.layouts.encoding import Encoding

_BLOCK = 32
# torch's fused attention gains nothing from AVX-512's bf16. Plain products do, while their scores fit in the cache.
_UNFUSED_TOKENS, _UNFUSED_HEADS = 600, 3


class Rows(Protocol):
    ids: Tensor
    positions: Tensor

    def attend(self, q: Tensor, k: Tensor, v: Tensor, window: int | None, apart: bool) -> Tensor:
        """From three of [tokens, heads, size] to [tokens, heads * size].

        A token sees `window` positions to each side. With `apart`, a row that asks for it hides its options from
        each other.
        """


class PackedRows:
    """Rows end to end with no padding, for a CPU, where time grows with the number of tokens."""

    def __init__(self, encodings: Sequence[Encoding]) -> None:
        self._encodings = encodings
        self.starts = [0, *accumulate(len(encoding.ids) for encoding in encodings)]
        self.ids = torch.tensor([id for encoding in encodings for id in encoding.ids])
        self.positions = torch.tensor([position for encoding in encodings for position in encoding.positions])
        self._masks: dict[tuple[int, int | None], Tensor] = {}

    def attend(self, q: Tensor, k: Tensor, v: Tensor, window: int | None, apart: bool) -> Tensor:
        if window is not None or any(encoding.options_apart for encoding in self._encodings):
            q = q.float()  # On a CPU, masked attention is no faster in bf16.
        k, v = k.to(q.dtype), v.to(q.dtype)
        out = q.new_empty(q.shape)
        for n, encoding in enumerate(self._encodings):
            span = slice(self.starts[n], self.starts[n + 1])
            if apart and encoding.options_apart:
                mask = visible(self.positions[span][None], torch.tensor([option_ids(encoding)]), window)
                out[span] = attend_one(q[span], k[span], v[span], mask)
            elif window is None or len(encoding.ids) <= window + 1:
                out[span] = attend_one(q[span], k[span], v[span])
            else:
                out[span] = self._attend_nearby(q[span], k[span], v[span], window)
        return out.flatten(1)

    def _attend_nearby(self, q: Tensor, k: Tensor, v: Tensor, window: int) -> Tensor:
        """Each block of queries meets only the keys that its window reaches, so the work grows in line with length."""
        length, blocks, reach = len(q), -(-len(q) // _BLOCK), _BLOCK + 2 * window
        spare = blocks * _BLOCK - length
        if (length, window) not in self._masks:
            key = torch.arange(blocks)[:, None, None] * _BLOCK + torch.arange(reach) - window
            offset = torch.arange(reach) - window - torch.arange(_BLOCK)[:, None]
            seen = (offset.abs() <= window) & (key >= 0) & (key < length)
            self._masks[length, window] = q.new_zeros(seen.shape).masked_fill(~seen, -1e30)[:, None]
        queries = torch.constant_pad_nd(q, (0, 0, 0, 0, 0, spare)).unflatten(0, (blocks, _BLOCK)).transpose(1, 2)
        keys, values = (
            torch.constant_pad_nd(x, (0, 0, 0, 0, window, window + spare)).unfold(0, reach, _BLOCK).transpose(2, 3)
            for x in (k, v)
        )
        result = scaled_dot_product_attention(queries, keys, values, self._masks[length, window])
        return result.transpose(1, 2).flatten(0, 1)[:length]


class PaddedRows:
    """Rows padded to one length, for a GPU. Every input is in `table`, so a CUDA graph has one tensor to refill."""

    def __init__(self, table: Tensor) -> None:
        self.table, self._shape = table, table.shape[1:]
        self.ids, self.positions = table[0].flatten(), table[1].flatten()
        self._masks: dict[tuple[int | None, bool, torch.dtype], Tensor] = {}

    @staticmethod
    def table_of(encodings: Sequence[Encoding], rows: int, length: int) -> Tensor:
        """Ids, positions and option numbers. Padding has the option number -1."""
        table = torch.zeros(3, rows, length, dtype=torch.long)
        table[2] = -1
        for n, encoding in enumerate(encodings):
            options = option_ids(encoding) if encoding.options_apart else [0] * len(encoding.ids)
            table[:, n, : len(options)] = torch.tensor([encoding.ids, encoding.positions, options])
        return table

    def attend(self, q: Tensor, k: Tensor, v: Tensor, window: int | None, apart: bool) -> Tensor:
        kind = (window, apart, v.dtype)
        if kind not in self._masks:
            seen = visible(self.table[1], self.table[2] if apart else self.table[2].clamp(max=0), window)
            self._masks[kind] = v.new_zeros(seen.shape).masked_fill(~seen, -torch.inf)
        q, k, v = (x.to(v.dtype).unflatten(0, self._shape).transpose(1, 2) for x in (q, k, v))
        return scaled_dot_product_attention(q, k, v, self._masks[kind]).transpose(1, 2).flatten(0, 1).flatten(1)


def attend_one(q: Tensor, k: Tensor, v: Tensor, mask: Tensor | None = None) -> Tensor:
    if q.dtype == torch.bfloat16 and mask is None and len(q) <= _UNFUSED_TOKENS:
        parts = (x.transpose(0, 1).contiguous().split(_UNFUSED_HEADS) for x in (q * q.shape[2] ** -0.5, k, v))
        return torch.cat([(a @ b.mT).softmax(-1) @ c for a, b, c in zip(*parts, strict=True)]).transpose(0, 1)
    q, k, v = (x.transpose(0, 1)[None] for x in (q, k, v))
    return scaled_dot_product_attention(q, k, v, mask)[0].transpose(0, 1)


def option_ids(encoding: Encoding) -> list[int]:
    """0 for a token that all may see, and else its option's number, from 1."""
    return [0 if piece.option is None else piece.option + 1 for piece in encoding.pieces for _ in piece.kept]


def visible(positions: Tensor, options: Tensor, window: int | None) -> Tensor:
    """[rows, 1, query, key]. Padding sees itself, because a query that sees nothing gives NaN."""
    query, key = options[:, :, None], options[:, None, :]
    seen = (key >= 0) & ((key == 0) | (query == 0) | (query == key))
    if window is not None:
        seen &= (positions[:, :, None] - positions[:, None, :]).abs() <= window
    return (seen | torch.eye(options.shape[1], dtype=torch.bool, device=options.device))[:, None]
