"""CUDA graphs, which replay a pass in one call. A short pass otherwise spends its time launching small kernels."""

import logging
from collections import OrderedDict
from collections.abc import Callable

import torch
from torch import Tensor

from kevui.errors import first_line

_KEPT = 48


class Graphs:
    """Captures a graph when an input shape comes a second time. If a capture fails, it warns and stops using graphs."""

    def __init__(self, run: Callable[[Tensor], Tensor]) -> None:
        self._run, self._has_failed = run, False
        self._seen: set[torch.Size] = set()
        self._captured: OrderedDict[torch.Size, tuple[torch.cuda.CUDAGraph, Tensor, Tensor]] = OrderedDict()

    def __call__(self, table: Tensor) -> Tensor:
        """The next call may overwrite the tensor that this returns."""
        if table.shape in self._captured:
            self._captured.move_to_end(table.shape)
            graph, inputs, outputs = self._captured[table.shape]
            inputs.copy_(table)
            graph.replay()
            return outputs
        plain = self._run(table)
        if table.shape in self._seen and not self._has_failed:
            try:
                self._capture(table.clone(), plain)
            except RuntimeError as error:
                self._has_failed = True
                self._captured.clear()
                logging.getLogger("kevui").warning(
                    f"CUDA graphs are off, so this model gives the same answers more slowly: {first_line(error)}."
                )
        self._seen.add(table.shape)
        return plain

    def _capture(self, inputs: Tensor, plain: Tensor) -> None:
        graph = torch.cuda.CUDAGraph()
        shared_memory = next((other.pool() for other, _, _ in self._captured.values()), None)
        with torch.cuda.graph(graph, pool=shared_memory):
            outputs = self._run(inputs)
        graph.replay()
        if not torch.allclose(outputs, plain, rtol=1e-2, atol=1e-2):
            raise RuntimeError("a replayed graph differs from the plain pass")
        self._captured[inputs.shape] = graph, inputs, outputs
        if len(self._captured) > _KEPT:
            self._captured.popitem(last=False)
