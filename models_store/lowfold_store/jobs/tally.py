"""Running totals of ended jobs. They are in storage, so that every process reports the same."""

from bisect import bisect_left

from pydantic import BaseModel, ValidationError

from lowfold_store.jobs.records import Job
from lowfold_store.records import encode
from lowfold_store.storage import Storage

DURATION_BUCKETS = (0.1, 0.5, 1, 5, 15, 60, 300, 1800, 7200, float("inf"))
_KEY = "job-totals.json"


class Totals(BaseModel):
    seconds: float = 0
    buckets: list[int] = [0] * len(DURATION_BUCKETS)


class Tally(BaseModel):
    totals: dict[str, dict[str, Totals]] = {}
    """By algorithm, then by status."""


def _parse(data: bytes | None) -> Tally:
    try:
        return Tally.model_validate_json(data or b"{}")
    except ValidationError:  # To Prometheus this is a counter's reset.
        return Tally()


def read_tally(storage: Storage) -> Tally:
    return _parse(storage.read(_KEY))


def count(storage: Storage, job: Job) -> None:
    seconds = (job.finished_at - job.started_at).total_seconds() if job.finished_at and job.started_at else 0

    def add(data: bytes | None) -> bytes:
        tally = _parse(data)
        totals = tally.totals.setdefault(job.algorithm, {}).setdefault(job.status, Totals())
        totals.seconds += max(0, seconds)
        totals.buckets[bisect_left(DURATION_BUCKETS, seconds)] += 1
        return encode(tally)

    storage.update(_KEY, add)
