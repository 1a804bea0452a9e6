"""The hardware, to print beside every figure."""

import os
import platform
import re
from pathlib import Path


def describe() -> str:
    info = Path("/proc/cpuinfo")
    text = info.read_text() if info.exists() else ""
    name = re.search(r"model name\s*: (.*)", text)
    bf16 = "with" if re.search(r"avx512_bf16|amx_bf16", text) else "without"
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return f"{name[1] if name else platform.processor()}, {cores} cores, {bf16} x86 bf16 instructions"
