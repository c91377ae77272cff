"""Takes jobs from a queue and runs them one at a time. The API and `lowfold worker` both use it."""

import contextvars
import logging
import threading

from lowfold_service.jobs.fitter import Fitter
from lowfold_service.jobs.loops import repeat
from lowfold_service.jobs.queues import Queue
from lowfold_service.jobs.supervisor import Supervisor
from lowfold_service.settings import Settings
from lowfold_store import CorruptError, NotFoundError, Store

log = logging.getLogger(__name__)

_WAIT_SECONDS = 0.2
_RESTART_SECONDS = 1


class Runner:
    def __init__(self, store: Store, queue: Queue, settings: Settings, stopping: threading.Event) -> None:
        self._queue, self._settings, self._stopping = queue, settings, stopping
        self._supervisor = Supervisor(store.jobs, settings, stopping)
        self.warm = threading.Event()
        """Set while the fitting process has everything imported and compiled."""

    def run(self) -> None:
        """Returns once `stopping` is set and any running job has been handed back."""
        self._fitter = Fitter(self._settings.log_level)
        try:
            repeat("runner", self._step, 0, self._stopping)
        finally:
            self._fitter.close()

    def _step(self) -> None:
        if not self._fitter.alive:
            self.warm.clear()
            self._fitter.close()
            if not self._stopping.wait(_RESTART_SECONDS):
                log.warning("The fitting process has died; starting another")
                self._fitter = Fitter(self._settings.log_level)
        elif self._fitter.wait_until_idle(_WAIT_SECONDS):
            self.warm.set()
            if job_id := self._queue.take(_WAIT_SECONDS):
                contextvars.copy_context().run(self._run, job_id)

    def _run(self, job_id: str) -> None:
        try:
            unable = self._stopping.is_set() or not self._fitter.alive
            if unable or self._supervisor.run(job_id, self._fitter):
                self._queue.put(job_id, first=True)
        except NotFoundError:
            log.warning(
                "A queued job is not in storage. Do the API and the workers share LOWFOLD_DATA_DIR?",
                extra={"job_id": job_id},
            )
        except CorruptError as error:
            log.error("%s", error, extra={"job_id": job_id})
