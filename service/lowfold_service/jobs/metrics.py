"""Prometheus metrics of jobs. They come from the queue and from storage, so all processes give the same."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import accumulate

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.registry import Collector
from prometheus_client.utils import floatToGoString

from lowfold_service.jobs.queues import QueueState
from lowfold_store import StorageError
from lowfold_store.jobs import DURATION_BUCKETS, Jobs


class JobCollector(Collector):
    def __init__(self, jobs: Jobs, queue_state: Callable[[], QueueState]) -> None:
        self._jobs, self._queue_state = jobs, queue_state

    def collect(self) -> Iterator[Metric]:
        state = self._queue_state()
        yield GaugeMetricFamily("lowfold_queue_up", "Whether the queue answers.", int(state.reachable))
        if state.reachable:
            yield GaugeMetricFamily("lowfold_queue_depth", "Jobs waiting to start.", state.depth)
            yield GaugeMetricFamily("lowfold_workers", "Live job runners.", state.workers)
        with suppress(StorageError):
            yield from self._ended()

    def _ended(self) -> Iterator[Metric]:
        labels = ["algorithm", "status"]
        outcomes = CounterMetricFamily("lowfold_jobs", "Jobs that have ended.", labels=labels)
        durations = HistogramMetricFamily(
            "lowfold_job_duration_seconds",
            "From the start of a job's last attempt to its end.",
            labels=labels,
        )
        for algorithm, by_status in self._jobs.totals().totals.items():
            for status, totals in by_status.items():
                buckets = zip(map(floatToGoString, DURATION_BUCKETS), accumulate(totals.buckets), strict=True)
                outcomes.add_metric([algorithm, status], sum(totals.buckets))
                durations.add_metric([algorithm, status], list(buckets), totals.seconds)
        yield outcomes
        yield durations
