"""Finds the open jobs that nobody is looking after. Any number of processes may sweep at once."""

import contextvars
import logging
import time
from typing import NamedTuple

from lowfold_service import logs
from lowfold_service.jobs.loops import Loops
from lowfold_service.jobs.queues import Queue
from lowfold_service.jobs.supervisor import end_attempt, give_up_if_spent
from lowfold_service.settings import Settings
from lowfold_store import CorruptError, NotFoundError, StorageError, Store
from lowfold_store.jobs import Ending, History

log = logging.getLogger(__name__)

_MAX_TIDY_SECONDS = 60


class _Sighting(NamedTuple):
    sign: object
    since: float
    """By this process's clock, so that hosts need not agree on the time."""


class Sweep:
    def __init__(self, store: Store, queue: Queue, settings: Settings) -> None:
        self._store, self._jobs, self._queue, self._settings = store, store.jobs, queue, settings
        self._sightings: dict[str, _Sighting] = {}

    def start(self, loops: Loops) -> None:
        settings = self._settings
        loops.every(settings.heartbeat_seconds, "sweep", self.recover)
        ages = (settings.delete_grace_seconds, settings.job_retention_seconds, settings.temporary_seconds)
        loops.every(min(_MAX_TIDY_SECONDS, *ages), "clean-up", self.tidy)

    def tidy(self) -> None:
        self._store.tidy(
            grace_seconds=self._settings.delete_grace_seconds,
            temporary_seconds=self._settings.temporary_seconds,
            job_seconds=self._settings.job_retention_seconds,
        )

    def recover(self) -> None:
        try:
            self._sightings = self._inspect_all()
        except StorageError:  # This has silenced the workers too, so it restarts their clocks.
            self._sightings = {}
            raise

    def _inspect_all(self) -> dict[str, _Sighting]:
        before, seen = self._sightings, {}
        for job_id in sorted(set(self._jobs.open_ids()) - self._queue.waiting()):
            try:
                if sighting := contextvars.copy_context().run(self._inspect, job_id, before.get(job_id)):
                    seen[job_id] = sighting
            except (CorruptError, NotFoundError) as error:
                log.error("A job cannot be run: %s", error, extra={"job_id": job_id})
                self._jobs.abandon(job_id)
        return seen

    def _inspect(self, job_id: str, before: _Sighting | None) -> _Sighting | None:
        job = self._jobs.get(job_id)  # This closes a job whose worker died just after the outcome.
        logs.request_id.set(job.request_id)
        if job.done:
            return None
        history = self._jobs.attempts.history(job_id)
        sign = history, history.running and self._jobs.attempts.heartbeat(history.running)
        if before is None or before.sign != sign:
            return _Sighting(sign, time.monotonic())
        if history.running and time.monotonic() - before.since < self._settings.lost_after_seconds:
            return before
        self._requeue(job_id, history)
        return None

    def _requeue(self, job_id: str, history: History) -> None:
        if silent := history.running:
            cause = "its worker fell silent, as when it is killed or runs out of memory"
            end_attempt(self._jobs, silent, Ending(cause=cause))
        if not give_up_if_spent(self._jobs, job_id, self._settings.job_attempts):
            self._queue.put(job_id, first=history.latest is not None)
