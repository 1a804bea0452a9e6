"""For a benchmark whose parts can be run alone."""

import sys
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path

from benchmarks import machine


def run(parts: Mapping[str, Callable[[Path], None]]) -> None:
    """Those that the command line names, or else all. Each gets an empty folder."""
    print(machine.describe())
    for name in [name for name in sys.argv[1:] if name in parts] or parts:
        with tempfile.TemporaryDirectory() as folder:
            parts[name](Path(folder))
