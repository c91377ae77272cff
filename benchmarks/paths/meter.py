"""Time and peak memory of one path."""

import time
import tracemalloc
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress

import psutil

from benchmarks import harness

Action = Callable[[], object]

_SECONDS_OF_REPEATS = 0.4


def seconds(*actions: Action) -> list[float]:
    """Each one's best time, over at least two turns."""
    deadline = time.perf_counter() + _SECONDS_OF_REPEATS
    turns: list[list[float]] = []
    while len(turns) < 2 or time.perf_counter() < deadline:
        turns.append([harness.best_time(action, 1) for action in actions])
    return [min(times) for times in zip(*turns, strict=True)]


def allocated_bytes(action: Action) -> int:
    """The most that the action holds at once in this process."""
    tracemalloc.start()
    try:
        action()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def largest_process_bytes(action: Action) -> int:
    """The most resident memory seen in any process that this one started: the server, a fit or a command."""
    peak = 0
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(action)
        while not peak or not wait([running], 0.005).done:
            for child in psutil.Process().children(recursive=True):
                with suppress(psutil.Error):
                    peak = max(peak, child.memory_info().rss)
        running.result()
    return peak
