"""Runs rows side by side on a CPU, one core to each, which beats all cores sharing one row after another."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import chain
from typing import TypeVar

import torch

T = TypeVar("T")

_GROUP_TOKENS = 1400
"""Tokens in one core's batch: enough to be worth reading the weights for, and few enough to stay in the cache."""


def in_groups(function: Callable[[list[int]], list[T]], lengths: Sequence[int]) -> list[T]:
    """Apply `function` to groups of row numbers, and return its results in row order.

    Each round gives every core equally many rows of like length. Rows too few for that share all the cores.
    """
    cores = torch.get_num_threads()
    waiting, results = sorted(range(len(lengths)), key=lambda n: -lengths[n]), dict[int, T]()
    while waiting:
        each = max(1, _GROUP_TOKENS // lengths[waiting[0]])
        if cores > 1 and len(waiting) >= cores:
            count = cores * min(each, len(waiting) // cores)
            groups = [waiting[core:count:cores] for core in range(cores)]
            answers = list(_pool(cores).map(function, groups))
        else:
            groups = [waiting[: each * cores]]
            answers = [function(groups[0])]
        results |= zip(chain(*groups), chain(*answers), strict=True)
        waiting = [n for n in waiting if n not in results]
    return [results[n] for n in range(len(lengths))]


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
