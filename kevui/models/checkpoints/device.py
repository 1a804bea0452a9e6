"""Where a network runs, and in what precision."""

import contextlib
import ctypes
import os
import sys
from typing import Any

from kevui.errors import KevuiError

_DTYPES = {"fp32": "float32", "bf16": "bfloat16", "fp16": "float16"}
_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3  # The numbers of these `mallopt` settings in glibc's malloc.h.


def best_device() -> str:
    import torch

    # Each is called once here: if threads race to an MKL function's first call, one may get an imprecise result
    # (pytorch/pytorch#188792).
    for function in (torch.cos, torch.sin, torch.exp, torch.log, torch.sqrt, torch.tanh, torch.erf):
        function(torch.ones(1, device="cpu"))
    if torch.cuda.is_available():
        return "cuda"
    return "mps" if torch.backends.mps.is_available() else "cpu"


def best_precision(device: str, exact: bool, *, low_on_cpu: bool = False, low_on_cuda: bool = True) -> str:
    """`low_on_cpu` and `low_on_cuda` say whether the network is faster in 16 bits there, and still accurate."""
    import torch

    asked = os.environ.get("KEVUI_PRECISION")
    if asked not in (None, "", *_DTYPES):
        raise KevuiError(f"KEVUI_PRECISION is `{asked}`. Choose from {', '.join(_DTYPES)}.")
    if device == "cpu" and not exact and (asked == "fp16" or (asked == "bf16" and not has_cpu_bf16())):
        raise KevuiError(f"KEVUI_PRECISION asks for {asked}, which this processor lacks. Unset it.")
    if exact or asked:
        return "fp32" if exact else str(asked)
    if device == "cuda" and low_on_cuda:
        return "bf16" if torch.cuda.is_bf16_supported(including_emulation=False) else "fp16"
    return "bf16" if device == "cpu" and low_on_cpu and has_cpu_bf16() else "fp32"


def dtype_of(precision: str) -> Any:
    import torch

    return getattr(torch, _DTYPES[precision])


def has_cpu_bf16() -> bool:
    """Without the instructions, bf16 is slow at best and can crash. oneDNN alone would say yes to emulating them."""
    import torch

    if not torch.backends.mkldnn.is_available() or not torch.ops.mkldnn._is_mkldnn_bf16_supported():
        return False
    return bool(torch.cpu._is_avx512_bf16_supported() or torch.cpu._is_amx_tile_supported())


def keep_freed_memory() -> None:
    """By default glibc hands each large tensor back to the system, and the next pays for its pages again."""
    if sys.platform == "linux":
        with contextlib.suppress(OSError, AttributeError):
            libc = ctypes.CDLL(None)
            libc.mallopt(_MMAP_THRESHOLD, 32 * 2**20)
            libc.mallopt(_TRIM_THRESHOLD, 128 * 2**20)
