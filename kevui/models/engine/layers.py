"""Linear layers and norms, read from a checkpoint's tensors one at a time."""

from collections.abc import Callable, Mapping
from pathlib import Path

import torch
from safetensors import safe_open
from torch import Tensor
from torch.nn import functional

from kevui.errors import KevuiError

_TYPICAL_ROWS = 384
_ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {"none": lambda x: x, "gelu": functional.gelu, "relu": torch.relu}


class Weights:
    """Tensors by name. A file is opened for each, so that its pages do not stay in memory beside their copies."""

    def __init__(self, files: Mapping[Path, str], device: str, dtype: torch.dtype) -> None:
        """`files` gives the prefix to put before the names in each."""
        self.device, self.dtype = device, dtype
        self._places: dict[str, tuple[Path, str]] = {}
        for path, prefix in files.items():
            with safe_open(path, "pt") as file:
                self._places |= {prefix + name.removeprefix("model."): (path, name) for name in file.keys()}  # noqa: SIM118

    def __contains__(self, name: str) -> bool:
        return name in self._places

    def stored(self, name: str) -> Tensor:
        if name not in self._places:
            raise KevuiError(f"The checkpoint lacks the weights `{name}`. Save or download it again.")
        path, key = self._places[name]
        with safe_open(path, "pt") as file:
            tensor: Tensor = file.get_tensor(key).to(self.device, copy=True)
        return tensor

    def optional(self, name: str) -> Tensor | None:
        return self.stored(name) if name in self else None

    def linear(self, name: str, rows: Tensor | slice = slice(None), dtype: torch.dtype | None = None) -> "Linear":
        """`name` ends where `weight` and `bias` begin. `rows` chooses and orders the outputs."""
        bias = self.optional(f"{name}bias")
        return Linear(self.stored(f"{name}weight")[rows], None if bias is None else bias[rows], dtype or self.dtype)

    def norm(self, name: str, epsilon: float = 1e-5) -> Callable[[Tensor], Tensor]:
        """Norms and the residual stream stay in fp32, which is what keeps low precision close to the reference."""
        scale, shift = self.stored(f"{name}weight").float(), self.optional(f"{name}bias")
        shift = None if shift is None else shift.float()
        return lambda x: functional.layer_norm(x, scale.shape, scale, shift, epsilon)


class Linear:
    """On a CPU, oneDNN's kernels with the weights reordered once, and the activation fused into the product."""

    def __init__(self, weight: Tensor, bias: Tensor | None, dtype: torch.dtype) -> None:
        self.dtype = dtype
        self._weight = weight.to(dtype).contiguous()
        self._bias = None if bias is None else bias.to(dtype).contiguous()
        self._is_packed = weight.is_cpu and torch.backends.mkldnn.is_available()
        if self._is_packed:
            self._weight = torch.ops.mkldnn._reorder_linear_weight(self._weight, _TYPICAL_ROWS)

    def __call__(self, x: Tensor, activation: str = "none") -> Tensor:
        x = x.to(self.dtype)
        if not self._is_packed:
            return _ACTIVATIONS[activation](functional.linear(x, self._weight, self._bias))
        algorithm = "none" if activation == "gelu" else ""
        result: Tensor = torch.ops.mkldnn._linear_pointwise(x, self._weight, self._bias, activation, [], algorithm)
        return result
