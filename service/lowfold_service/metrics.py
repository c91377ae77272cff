"""Prometheus metrics. No label holds a caller's text, so the number of series is bounded."""

import os
from functools import cache

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, generate_latest
from prometheus_client.multiprocess import MultiProcessCollector, mark_process_dead
from prometheus_client.registry import Collector

SHARED_FOLDER_VARIABLE = "PROMETHEUS_MULTIPROC_DIR"
_BUCKETS = (0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60)

_own = CollectorRegistry()
_requests = Counter("lowfold_requests", "Requests answered.", ["method", "route", "status"], registry=_own)
_seconds = Histogram("lowfold_request_seconds", "Time to answer.", ["route"], buckets=_BUCKETS, registry=_own)
_rows = Counter("lowfold_rows", "Rows answered.", ["algorithm", "operation"], registry=_own)
_lookups = Counter("lowfold_cache_lookups", "Models asked of the cache.", ["result"], registry=_own)

cache_hits = _lookups.labels("hit")
cache_misses = _lookups.labels("miss")
cache_loads = Counter("lowfold_cache_loads", "Models read from storage.", registry=_own)
cache_bytes = Gauge(
    "lowfold_cache_bytes", "Size of loaded models.", multiprocess_mode="livesum", registry=_own
)
cache_models = Gauge("lowfold_cache_models", "Loaded models.", multiprocess_mode="livesum", registry=_own)


@cache
def request_series(method: str, route: str, status: int) -> tuple[Counter, Histogram]:
    return _requests.labels(method, route, status), _seconds.labels(route)


@cache
def row_series(algorithm: str, operation: str) -> Counter:
    return _rows.labels(algorithm, operation)


def render(jobs: Collector) -> bytes:
    """The metrics of all processes of this server, and those of the queue."""
    registry = CollectorRegistry()
    registry.register(jobs)
    if SHARED_FOLDER_VARIABLE in os.environ:
        MultiProcessCollector(registry)
    else:
        registry.register(_own)
    return generate_latest(registry)


def retire_process() -> None:
    """Take this process's gauges out of the sums."""
    if SHARED_FOLDER_VARIABLE in os.environ:
        mark_process_dead(os.getpid())
