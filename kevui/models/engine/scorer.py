"""A whole pass, from encodings to a logit for each marker: packed on a CPU, padded and replayed on a GPU."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from kevui.layouts.encoding import Encoding
from kevui.models.engine import streams
from kevui.models.engine.graphs import Graphs
from kevui.models.engine.head import Head
from kevui.models.engine.modernbert import Embeddings, Stack
from kevui.models.engine.rows import PackedRows, PaddedRows, Rows

_LENGTH_STEP = 32
_GRAPHED_TOKENS = 8192
"""Above this, the kernels take longer than their launches, and a graph gains nothing."""


class Scorer:
    def __init__(self, embeddings: Embeddings, stack: Stack, type_offsets: Tensor, head: Head) -> None:
        self._embeddings, self._stack, self._type_offsets, self._head = embeddings, stack, type_offsets.float(), head
        self._device = type_offsets.device
        self._graphs = Graphs(self._padded_body) if type_offsets.is_cuda else None

    def __call__(self, encodings: Sequence[Encoding], types: Sequence[int]) -> list[list[float]]:
        if self._device.type != "cpu":
            return self.padded(encodings, types)
        return streams.in_groups(
            lambda group: self.packed([encodings[n] for n in group], [types[n] for n in group]),
            [len(encoding.ids) for encoding in encodings],
        )

    @torch.inference_mode()
    def packed(self, encodings: Sequence[Encoding], types: Sequence[int]) -> list[list[float]]:
        rows, lengths = PackedRows(encodings), [len(encoding.ids) for encoding in encodings]
        hidden = self._body(rows, torch.tensor(types).repeat_interleave(torch.tensor(lengths)))
        return self._read(pad_sequence(list(hidden.split(lengths)), batch_first=True), encodings)

    @torch.inference_mode()
    def padded(self, encodings: Sequence[Encoding], types: Sequence[int]) -> list[list[float]]:
        """Shapes are rounded up, so that few graphs serve many batches."""
        count, length = len(encodings), -(-max(len(e.ids) for e in encodings) // _LENGTH_STEP) * _LENGTH_STEP
        height = count if count <= 2 else count + count % 2
        kinds = torch.tensor([*types, *[0] * (height - count)])[None, :, None].expand(1, height, length)
        table = torch.cat([PaddedRows.table_of(encodings, height, length), kinds]).to(self._device)
        run = self._graphs if self._graphs and height * length <= _GRAPHED_TOKENS else self._padded_body
        return self._read(run(table).unflatten(0, (height, length))[:count], encodings)

    def _padded_body(self, table: Tensor) -> Tensor:
        return self._body(PaddedRows(table[:3]), table[3].flatten())

    def _body(self, rows: Rows, types: Tensor) -> Tensor:
        return self._head.before_markers(self._stack(self._embeddings(rows), rows) + self._type_offsets[types], rows)

    def _read(self, hidden: Tensor, encodings: Sequence[Encoding]) -> list[list[float]]:
        markers = pad_sequence([torch.tensor(encoding.markers) for encoding in encodings], batch_first=True)
        is_token = torch.arange(hidden.shape[1]) < torch.tensor([len(encoding.ids) for encoding in encodings])[:, None]
        logits = self._head.at_markers(hidden, markers.to(self._device), is_token.to(self._device)).tolist()
        return [row[: len(encoding.markers)] for row, encoding in zip(logits, encodings, strict=True)]
