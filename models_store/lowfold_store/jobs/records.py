"""The objects that make up a job. All but the heartbeat are written once."""

from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, Field

from lowfold_store.records import now

FinalStatus = Literal["succeeded", "failed", "cancelled"]


class JobProgress(BaseModel):
    fraction: float = Field(description="The share of the work that is done, from 0 to 1.")
    stage: str = Field(description="What the job is doing.")


class Job(BaseModel):
    id: str = Field(description="IDs sort by time.")
    status: Literal["queued", "running", FinalStatus] = Field(description="The last three are final.")
    algorithm: str = Field(description="The algorithm that it trains.")
    name: str | None = Field(description="The name that the model will have.")
    model_id: str | None = Field(description="The model, once the job has succeeded.")
    progress: JobProgress = Field(description="How far the latest attempt has come.")
    attempts: int = Field(description="Starts so far, apart from those handed back by a stopping worker.")
    error: str | None = Field(description="Why the job failed.")
    dropped_columns: list[dict[str, Any]] = Field(description="Columns left out of training, and why.")
    request_id: str | None = Field(description="Marks the log lines of the submission and of the job.")
    created_at: datetime = Field(description="When it was accepted.")
    started_at: datetime | None = Field(description="When the latest attempt began.")
    finished_at: datetime | None = Field(description="When it ended.")

    @property
    def done(self) -> bool:
        return self.status not in ("queued", "running")


class JobRequest(BaseModel):
    spec: dict[str, Any]
    """A TrainingSpec, left unparsed so that old jobs can be listed whatever becomes of the parameters."""
    tables: dict[str, str | None]
    """For "data" and perhaps "validation": a data set's ID, or None if the table is kept with the job."""
    dropped_columns: list[dict[str, Any]]
    request_id: str | None
    idempotency_key: str | None
    """Where the key's record is stored."""
    created_at: datetime = Field(default_factory=now)


class Attempt(BaseModel):
    """Creating this object is the claim on a job."""

    job_id: str
    number: int
    counted: int
    """This attempt's place among those that were not handed back."""
    started_at: datetime = Field(default_factory=now)


class Heartbeat(BaseModel):
    progress: JobProgress
    at: datetime = Field(default_factory=now)


class Ending(BaseModel):
    """Says that an attempt gave no result, which lets the next one be claimed."""

    cause: str
    handed_back: bool = False


class Result(BaseModel):
    status: FinalStatus
    model_id: str | None = None
    error: str | None = None
