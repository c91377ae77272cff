"""An RQ queue on Redis.

RQ's own worker is not used. It exits in an outage, cannot interrupt a kernel, takes minutes to notice a dead
peer, and would call any function that an entry names. Here an entry's ID is all that is read.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

import rq
from pydantic import SecretStr
from redis import Redis, RedisError
from redis.backoff import NoBackoff
from redis.retry import Retry
from rq.exceptions import DequeueTimeout
from rq.serializers import JSONSerializer

from lowfold_service.jobs.queues import QueueError, QueueState

_WORKERS = "lowfold:workers"
_SOCKET_SECONDS = 3


@contextmanager
def _redis_errors() -> Iterator[None]:
    try:
        yield
    except (RedisError, OSError) as error:
        raise QueueError(f"Redis cannot be reached, or refuses ({type(error).__name__}).") from error


class RedisQueue:
    def __init__(self, url: SecretStr, password: SecretStr | None) -> None:
        self._redis = Redis.from_url(
            url.get_secret_value(),
            password=password and password.get_secret_value(),
            socket_timeout=_SOCKET_SECONDS,
            socket_connect_timeout=_SOCKET_SECONDS,
            retry=Retry(NoBackoff(), 1),  # Once, for a connection that died while it was idle.
        )
        self._queue = rq.Queue("lowfold", connection=self._redis, serializer=JSONSerializer)

    def put(self, job_id: str, *, first: bool = False) -> None:
        with _redis_errors():
            self._queue.enqueue_call("lowfold.train", job_id=job_id, at_front=first)

    def take(self, timeout: float) -> str | None:
        with _redis_errors():
            found = None
            with suppress(DequeueTimeout):
                found = rq.Queue.dequeue_any(
                    [self._queue], max(1, round(timeout)), self._redis, serializer=JSONSerializer
                )
            # From here on storage tracks the job, so RQ's notes of it can go.
            self._redis.delete(self._queue.intermediate_queue_key, *([found[0].key] if found else []))
            if found:  # Sweeps may have queued it twice, and while it waits none looks after it.
                self._redis.lrem(self._queue.key, 0, found[0].id)
            return found[0].id if found else None

    def remove(self, job_id: str) -> None:
        with _redis_errors():
            self._queue.remove(job_id)
            self._redis.delete(rq.job.Job.key_for(job_id))

    def waiting(self) -> set[str]:
        with _redis_errors():
            return set(self._queue.get_job_ids())

    def state(self) -> QueueState:
        with _redis_errors():
            workers = self._redis.zcount(_WORKERS, self._now(), "+inf")
            return QueueState(runner="redis", reachable=True, depth=self._queue.count, workers=workers)

    def announce(self, worker: str, seconds: float) -> None:
        """Count a worker as alive for so long, by Redis's clock."""
        with _redis_errors():
            now = self._now()
            self._redis.zadd(_WORKERS, {worker: now + seconds})
            self._redis.zremrangebyscore(_WORKERS, "-inf", now)

    def close(self) -> None:
        self._redis.close()

    def _now(self) -> float:
        seconds, microseconds = self._redis.time()
        return seconds + microseconds / 1e6
