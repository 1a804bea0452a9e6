"""Runs rows side by side on a CPU, one core to each, which beats all cores sharing one row after another."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import TypeVar

import torch

T = TypeVar("T")
R = TypeVar("R")


def each(function: Callable[[T], R], items: Sequence[T]) -> list[R]:
    """What is left over after the last full round would leave cores idle, so there they share again."""
    cores = torch.get_num_threads()
    left = len(items) % cores
    apart = 0 if cores == 1 else len(items) - left * (2 * left <= cores or len(items) < cores)
    return [*(_pool(cores).map(function, items[:apart]) if apart else ()), *map(function, items[apart:])]


@cache
def _pool(cores: int) -> ThreadPoolExecutor:
    pool, started = ThreadPoolExecutor(cores, "stream"), threading.Barrier(cores)

    def use_one_core(_: int) -> None:
        torch.get_num_threads()  # A thread's first use of torch would otherwise undo the next line.
        torch.set_num_threads(1)
        started.wait()

    list(pool.map(use_one_core, range(cores)))
    torch.set_num_threads(cores)  # The setting holds for one thread, and is also the default for new ones.
    return pool
