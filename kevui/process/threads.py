"""NumPy and SciPy each keep a pool of threads. On small arrays the two cost more than they save, and crowd out keys."""

from contextlib import AbstractContextManager
from functools import cache
from typing import Any


def one_thread() -> AbstractContextManager[object]:
    limit: AbstractContextManager[object] = _pools().limit(limits=1, user_api="blas")
    return limit


@cache
def _pools() -> Any:
    import scipy.linalg  # noqa: F401  Only the libraries that are loaded by now can be limited.
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
