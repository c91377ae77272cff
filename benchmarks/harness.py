"""Timing, memory and reporting that every benchmark shares."""

import multiprocessing
import resource
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ProcessPoolExecutor
from typing import Any, NamedTuple

misses: list[str] = []


def best_time(action: Callable[[], object], repeats: int = 3) -> float:
    """The shortest wall time in seconds, which is the one least disturbed by other work."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        action()
        times.append(time.perf_counter() - start)
    return min(times)


class Isolated(NamedTuple):
    result: Any
    peak_bytes: int


def _with_peak(function: Callable[..., Any], *args: Any) -> Isolated:
    result = function(*args)
    unit = 1 if sys.platform == "darwin" else 1024
    return Isolated(result, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit)


def isolated(function: Callable[..., Any], *args: Any) -> Isolated:
    """Call a module-level function in a new process, and report that process's peak resident memory."""
    # A spawned child would inherit this process's peak; a child of the small fork server does not.
    with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as pool:
        return pool.submit(_with_peak, function, *args).result()


def table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a Markdown table, each row as soon as it is measured."""
    print(f"\n### {title}\n\n| {' | '.join(header)} |\n|{'---|' * len(header)}", flush=True)
    for row in rows:
        cells = (f"{cell:.4g}" if isinstance(cell, float) else str(cell) for cell in row)
        print(f"| {' | '.join(cells)} |", flush=True)
    print()


def target(
    name: str, value: float, *, at_least: float = -float("inf"), at_most: float = float("inf")
) -> None:
    """Print a figure beside its target. A miss makes the command exit with 1."""
    met = at_least <= value <= at_most
    bound = f">= {at_least:g}" if at_least > -float("inf") else f"<= {at_most:g}"
    print(f"{'met   ' if met else 'MISSED'} {name}: {value:.4g} (target {bound})", flush=True)
    if not met:
        misses.append(name)
