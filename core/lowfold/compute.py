"""How kernels are compiled and spread over cores.

Kernels release the GIL and run on a thread pool that lasts for one fit. numba's own `parallel=True` is not
used, because a process that has compiled such a kernel cannot fork a job safely.
"""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import Any, Protocol, TypeVar, cast

import joblib
import numba
from threadpoolctl import ThreadpoolController

F = TypeVar("F", bound=Callable[..., Any])
T = TypeVar("T")
R = TypeVar("R")


def kernel(**options: Any) -> Callable[[F], F]:
    """Compile on first call and cache on disk. The cache misses edits to a callee in another file."""

    def decorate(function: F) -> F:
        settings = {"nogil": True, "error_model": "numpy", **options}
        try:
            return cast(F, numba.njit(cache=True, **settings)(function))
        except RuntimeError:  # No writable cache folder: compile in each process.
            return cast(F, numba.njit(**settings)(function))

    return decorate


class Map(Protocol):
    def __call__(self, function: Callable[[T], R], items: Iterable[T], /) -> Iterator[R]: ...


def thread_count(n_jobs: int | None) -> int:
    """None and -1 mean every core that affinity and the container's CPU quota allow; -2 all but one."""
    n_jobs = n_jobs or -1
    return n_jobs if n_jobs > 0 else max(1, joblib.cpu_count() + 1 + n_jobs)


@cache
def _native_pools() -> ThreadpoolController:
    return ThreadpoolController()


@contextmanager
def thread_map(n_jobs: int | None) -> Iterator[Map]:
    """Yield an ordered `map` over threads. BLAS stays on one thread, so sums do not depend on `n_jobs`."""
    threads = thread_count(n_jobs)
    with _native_pools().limit(limits=1):
        if threads == 1:
            yield cast(Map, map)
            return
        pool = ThreadPoolExecutor(threads)
        try:
            yield cast(Map, pool.map)
        finally:
            pool.shutdown(cancel_futures=True)
