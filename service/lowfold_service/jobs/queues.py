"""Queues carry only job IDs. They may lose or repeat one: the sweep mends the first, a claim the second."""

import threading
import time
from itertools import takewhile
from typing import Literal, Protocol

from pydantic import BaseModel, Field

from lowfold_store import Store


class QueueState(BaseModel):
    runner: Literal["embedded", "redis"] = Field(description="What runs the jobs: the API, or workers.")
    reachable: bool = Field(description="Whether the queue answered when it was last asked.")
    depth: int | None = Field(description="Jobs waiting to start. Null while the queue is unreachable.")
    workers: int | None = Field(description="Live runners. Null while the queue is unreachable.")


class QueueError(Exception):
    """The queue cannot be reached."""


class Queue(Protocol):
    def put(self, job_id: str, *, first: bool = False) -> None: ...

    def take(self, timeout: float) -> str | None: ...

    def remove(self, job_id: str) -> None: ...

    def waiting(self) -> set[str]: ...

    def state(self) -> QueueState: ...


class StorageQueue:
    """The open jobs in storage, less those that this process has taken."""

    def __init__(self, store: Store) -> None:
        self._jobs = store.jobs
        self._poll_seconds = store.storage.poll_seconds * 10  # Only other processes' jobs wait for a poll.
        self._taken: set[str] = set()
        self._changed = threading.Event()

    def put(self, job_id: str, *, first: bool = False) -> None:
        self._taken.discard(job_id)
        self._changed.set()

    def take(self, timeout: float) -> str | None:
        deadline = time.monotonic() + timeout
        while time.monotonic() < deadline:
            self._changed.clear()
            open_ids = set(self._jobs.open_ids())
            self._taken.intersection_update(open_ids)
            if job_id := min(open_ids - self._taken, default=None):
                self._taken.add(job_id)
                return job_id
            self._changed.wait(self._poll_seconds)
        return None

    def remove(self, job_id: str) -> None:
        """A job that has ended is no longer open, so it has left already."""

    def waiting(self) -> set[str]:
        return set(self._jobs.open_ids()) - self._taken

    def state(self) -> QueueState:
        open_ids = self._jobs.open_ids()
        # Jobs start oldest first, so those that run are at the front.
        running = list(takewhile(lambda id: self._jobs.attempts.history(id).running, open_ids))
        return QueueState(runner="embedded", reachable=True, depth=len(open_ids) - len(running), workers=1)
