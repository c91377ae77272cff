"""Job records. Storage is the truth about a job; a queue only says where to look."""

from lowfold_store.jobs.attempts import History
from lowfold_store.jobs.journal import Idempotency, Jobs
from lowfold_store.jobs.records import Attempt, Ending, Job, JobProgress, JobRequest, Result
from lowfold_store.jobs.tally import DURATION_BUCKETS

__all__ = [
    "DURATION_BUCKETS",
    "Attempt",
    "Ending",
    "History",
    "Idempotency",
    "Job",
    "JobProgress",
    "JobRequest",
    "Jobs",
    "Result",
]
