"""Training jobs: accepted by the API, queued, run in a process of their own, and recovered when it dies."""

from lowfold_service.jobs.queues import QueueState
from lowfold_service.jobs.service import JobService, QueueFullError
from lowfold_service.jobs.worker import run_worker
from lowfold_store.jobs import Job

__all__ = ["Job", "JobService", "QueueFullError", "QueueState", "run_worker"]
