"""Learns which calls to a model are quick enough to run on the event loop."""

from collections.abc import Callable, Hashable
from time import thread_time
from typing import Any, TypeVar

T = TypeVar("T")

_QUICK_SECONDS = 0.002


class Pace:
    """For each kind of call, the most rows that are known to be quick. A first call never is."""

    def __init__(self) -> None:
        self._quick_rows: dict[Hashable, float] = {}

    def is_quick(self, kind: Hashable, rows: int) -> bool:
        return rows <= self._quick_rows.get(kind, 0)

    def run(self, kind: Hashable, rows: int, function: Callable[..., T], *args: Any) -> T:
        start = thread_time()
        result = function(*args)
        seconds = thread_time() - start
        known = self._quick_rows.get(kind, 0)
        self._quick_rows[kind] = (
            max(known, rows) if seconds <= _QUICK_SECONDS else min(known, rows * _QUICK_SECONDS / seconds)
        )
        return result
