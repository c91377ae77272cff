"""Jobs as the API sees them."""

import asyncio
import fcntl
import logging
import time
from collections.abc import AsyncGenerator
from contextlib import suppress
from threading import Event
from typing import TYPE_CHECKING, Any

from lowfold.data import Table
from lowfold_service import logs
from lowfold_service.jobs.loops import Loops
from lowfold_service.jobs.metrics import JobCollector
from lowfold_service.jobs.queues import Queue, QueueError, QueueState, StorageQueue
from lowfold_service.jobs.redis_queue import RedisQueue
from lowfold_service.jobs.runner import Runner
from lowfold_service.jobs.sweep import Sweep
from lowfold_service.jobs.watcher import Watcher
from lowfold_service.settings import Settings
from lowfold_store import CorruptError, Page, StorageError, Store
from lowfold_store.jobs import Idempotency, Job, Result

if TYPE_CHECKING:
    from lowfold.training import TrainingSpec

log = logging.getLogger(__name__)

_PROGRESS_SECONDS = 0.2
_WARMING_SECONDS = 30
"""After this, stored models are served even though jobs must wait."""


class QueueFullError(Exception):
    retry_after = 10
    """Seconds."""


class JobService:
    """All but `watch` block. Nothing here needs Redis to be up: the sweep queues what could not be."""

    def __init__(self, store: Store, settings: Settings) -> None:
        self._store, self._jobs, self._settings = store, store.jobs, settings
        self._redis = settings.redis_url and RedisQueue(settings.redis_url, settings.redis_password)
        self._queue: Queue = self._redis or StorageQueue(store)
        self._unreachable = QueueState(
            runner="redis" if self._redis else "embedded", reachable=False, depth=None, workers=None
        )
        self._state = self._unreachable
        self._watcher = Watcher(store)
        self._loops = Loops()

    def start(self) -> None:
        """If this process is to run the jobs, returns once one could start without delay."""
        self._loops = Loops()
        self._refresh_state()
        self._loops.every(self._settings.heartbeat_seconds, "queue check", self._refresh_state)
        if self._redis:
            Sweep(self._store, self._queue, self._settings).start(self._loops)
        else:
            runner, standing_by = (
                Runner(self._store, self._queue, self._settings, self._loops.stopping),
                Event(),
            )
            self._loops.start("runner", lambda: self._run_when_chosen(runner, standing_by))
            deadline = time.monotonic() + _WARMING_SECONDS
            while not (standing_by.is_set() or runner.warm.wait(0.02) or time.monotonic() > deadline):
                pass

    def stop(self) -> None:
        """Hands back a job that this process is running."""
        self._loops.stop()
        if self._redis:
            self._redis.close()

    def submit(
        self,
        spec: "TrainingSpec",
        data: Table | str,
        validation: Table | str | None = None,
        *,
        dropped_columns: list[dict[str, Any]] | None = None,
        idempotency: Idempotency | None = None,
    ) -> Job:
        """Returns once the job is durable. Text in place of a table is a data set's ID."""
        if idempotency and (job := self.replay(idempotency)):
            return job
        if len(self._jobs.open_ids()) >= self._settings.max_open_jobs:
            raise QueueFullError(f"{self._settings.max_open_jobs} jobs are open already (max_open_jobs).")
        tables = {"data": data} if validation is None else {"data": data, "validation": validation}
        job = self._jobs.add(
            spec.model_dump(mode="json"), tables, dropped_columns or [], logs.request_id.get(), idempotency
        )
        log.info("Job accepted", extra={"job_id": job.id, "algorithm": job.algorithm})
        if self._state.reachable:
            with suppress(QueueError):
                self._queue.put(job.id)
        return job

    def replay(self, idempotency: Idempotency) -> Job | None:
        """The job that this key has already made, if any."""
        return self._jobs.replay(idempotency)

    def get(self, id: str) -> Job:
        return self._jobs.get(id)

    def list(self, cursor: str | None = None, limit: int = 50) -> Page[Job]:
        return self._jobs.list(cursor, limit)

    def cancel(self, id: str) -> Job:
        """A job that has already ended is returned as it is."""
        job = self.get(id)
        if job.done:
            return job
        job = self._jobs.finish(id, Result(status="cancelled"))
        log.info("Job %s", job.status, extra={"job_id": id})
        with suppress(QueueError):
            if self._state.reachable:
                self._queue.remove(id)
        return job

    async def watch(self, id: str) -> AsyncGenerator[Job, None]:
        """Yield the job as it is, then at each change until it has ended."""
        job = await asyncio.to_thread(self.get, id)
        yield job
        while not job.done:
            with self._watcher.closing_of(id) as closed, suppress(TimeoutError):
                await asyncio.wait_for(closed.wait(), _PROGRESS_SECONDS)
            before, job = job, await asyncio.to_thread(self.get, id)
            if job != before:
                yield job

    def queue_state(self) -> QueueState:
        """As of the last heartbeat. Never blocks."""
        return self._state

    def collector(self) -> JobCollector:
        return JobCollector(self._jobs, self.queue_state)

    def _refresh_state(self) -> None:
        try:
            self._state = self._queue.state()
        except (QueueError, StorageError, CorruptError):
            self._state = self._unreachable

    def _run_when_chosen(self, runner: Runner, standing_by: Event) -> None:
        """Of the API processes on a host, the one that holds a lock runs the jobs. Its death frees it."""
        loops = self._loops
        with (self._store.storage.local / "runner.lock").open("a") as lock:
            while not loops.stopping.is_set():
                try:
                    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                except BlockingIOError:
                    standing_by.set()
                    loops.stopping.wait(self._settings.heartbeat_seconds)
                else:
                    Sweep(self._store, self._queue, self._settings).start(loops)
                    runner.run()
