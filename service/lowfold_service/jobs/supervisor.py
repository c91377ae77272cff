"""One attempt at a job: claim it, beat while the fit runs, and record how it ended.

This runs outside the fit's process, so that no kernel can delay a cancel, a timeout or a heartbeat.
"""

import logging
import threading
import time

from lowfold.limits import Limits
from lowfold_service import logs
from lowfold_service.jobs.fitter import Fitter, Order
from lowfold_service.settings import Settings
from lowfold_store import StorageError, StorageFullError
from lowfold_store.jobs import Attempt, Ending, JobProgress, Jobs, Result

log = logging.getLogger(__name__)

_CHECK_SECONDS = 0.2


def end_attempt(jobs: Jobs, attempt: Attempt, ending: Ending) -> None:
    if jobs.attempts.end(attempt, ending):
        log.log(
            logging.INFO if ending.handed_back else logging.WARNING,
            "An attempt ended without a result: %s",
            ending.cause,
            extra={"job_id": attempt.job_id, "attempt": attempt.counted},
        )


def give_up_if_spent(jobs: Jobs, job_id: str, allowed: int) -> bool:
    """Fail a job that has used all its attempts."""
    history = jobs.attempts.history(job_id)
    if history.ending is None or history.used < allowed:
        return False
    error = f"The job was given up after {history.used} attempts. In the last, {history.ending.cause}."
    _finish(jobs, job_id, Result(status="failed", error=error))
    return True


def _finish(jobs: Jobs, job_id: str, result: Result) -> None:
    job = jobs.finish(job_id, result)
    log.info("Job %s", job.status, extra={"job_id": job_id, "model_id": job.model_id})


class Supervisor:
    def __init__(self, jobs: Jobs, settings: Settings, stopping: threading.Event) -> None:
        self._jobs, self._settings, self._stopping = jobs, settings, stopping
        self._limits = Limits(**settings.model_dump(include=set(Limits.model_fields)))

    def run(self, job_id: str, fitter: Fitter) -> bool:
        """Run a job unless it has ended or someone else has it. Say whether it must be queued again."""
        jobs, settings = self._jobs, self._settings
        request = jobs.shelf.record(job_id)
        logs.request_id.set(request.request_id)
        if jobs.outcome(job_id) or give_up_if_spent(jobs, job_id, settings.job_attempts):
            return False
        attempt = jobs.attempts.claim(job_id, settings.job_attempts)
        if attempt is None:
            return False
        fitter.begin(Order(job_id, request, settings.data_dir, self._limits, settings.job_threads))
        log.info("Job started", extra={"job_id": job_id, "attempt": attempt.counted})
        try:
            verdict = self._follow(attempt, fitter)
            if not isinstance(verdict, Result) or verdict.status != "succeeded":
                fitter.abort()  # Before the record says that it has stopped.
            return verdict is not None and self._record_patiently(attempt, verdict)
        finally:
            fitter.abort()

    def _follow(self, attempt: Attempt, fitter: Fitter) -> Result | Ending | None:
        """None means that the job was cancelled, or has passed to another worker."""
        timeout, beat_seconds = self._settings.job_timeout_seconds, self._settings.heartbeat_seconds
        progress = written = JobProgress(fraction=0, stage="starting")
        started = checked = beaten = time.monotonic()
        while not self._stopping.is_set():
            news = fitter.receive(min(_CHECK_SECONDS, beat_seconds) / 2)
            if isinstance(news, Result | Ending):
                return news
            progress, now = news or progress, time.monotonic()
            if now - started > timeout:
                error = f"The job ran past its limit of {timeout:g} seconds (job_timeout_seconds)."
                return Result(status="failed", error=error)
            if now - checked >= min(_CHECK_SECONDS, beat_seconds):
                checked = now
                try:
                    if not self._jobs.is_open(attempt.job_id) or self._jobs.attempts.has_ended(attempt):
                        return None
                    if progress != written or now - beaten >= beat_seconds:
                        self._jobs.attempts.beat(attempt, progress)
                        written, beaten = progress, now
                except StorageFullError as error:
                    # Any longer, and a sweep would take the job for lost and blame its worker.
                    if now - beaten > self._settings.lost_after_seconds / 2:
                        return Result(status="failed", error=str(error))
                except StorageError:
                    pass  # The fit may well outlast an outage.
        return Ending(cause="its worker was asked to stop", handed_back=True)

    def _record_patiently(self, attempt: Attempt, verdict: Result | Ending) -> bool:
        while True:
            try:
                return self._record(attempt, verdict)
            except StorageError as error:
                log.warning("The end of a job is not stored yet: %s", error, extra={"job_id": attempt.job_id})
                if self._stopping.wait(self._settings.heartbeat_seconds):
                    return False

    def _record(self, attempt: Attempt, verdict: Result | Ending) -> bool:
        if isinstance(verdict, Ending):
            end_attempt(self._jobs, attempt, verdict)
            return not give_up_if_spent(self._jobs, attempt.job_id, self._settings.job_attempts)
        # A model is true whenever it comes, but a worker that wakes late must not fail its successor's job.
        if verdict.status == "succeeded" or not self._jobs.attempts.has_ended(attempt):
            _finish(self._jobs, attempt.job_id, verdict)
        return False
