"""A job from acceptance to expiry. Every step may be cut short, repeated, or raced by another process.

jobs/<id>/record.json    the request, with its tables beside it if they were sent inline
jobs/<id>/outcome.json   the ended job; the first one written wins
open/<id>                exists from acceptance until the outcome has been acted on
keys/<hash>              binds an Idempotency-Key to one job
"""

import hashlib
from contextlib import suppress
from typing import Any, TypeAlias

from pydantic import BaseModel

from lowfold.data import Table
from lowfold_store.datasets import Datasets
from lowfold_store.errors import ConflictError, CorruptError, NotFoundError, StorageError
from lowfold_store.ids import id_aged
from lowfold_store.jobs import tally
from lowfold_store.jobs.attempts import Attempts
from lowfold_store.jobs.records import Job, JobProgress, JobRequest, Result
from lowfold_store.models import Models
from lowfold_store.records import Page, encode, now, read_record
from lowfold_store.shelf import Shelf
from lowfold_store.storage import Storage
from lowfold_store.tables import read_table, write_table

Idempotency: TypeAlias = tuple[str, str]
"""A caller's key, and a digest of the content that came with it."""


class _Binding(BaseModel):
    job_id: str
    digest: str


def _binding_key(idempotency: Idempotency) -> str:
    return f"keys/{hashlib.sha256(idempotency[0].encode(errors='surrogatepass')).hexdigest()}"


class Jobs:
    def __init__(self, storage: Storage, models: Models, datasets: Datasets) -> None:
        self._storage, self._models, self._datasets = storage, models, datasets
        self.shelf = Shelf(storage, "jobs", "job", "job", JobRequest)
        self.attempts = Attempts(storage, self.shelf)

    def add(
        self,
        spec: dict[str, Any],
        tables: dict[str, Table | str],
        dropped_columns: list[dict[str, Any]],
        request_id: str | None = None,
        idempotency: Idempotency | None = None,
    ) -> Job:
        """Accept a job durably. If its key has been bound meanwhile, return that job instead."""
        request = JobRequest(
            spec=spec,
            tables={role: table if isinstance(table, str) else None for role, table in tables.items()},
            dropped_columns=dropped_columns,
            request_id=request_id,
            idempotency_key=idempotency and _binding_key(idempotency),
        )
        with self.shelf.draft() as id:
            for role, table in tables.items():
                if isinstance(table, str):
                    self._datasets.shelf.require(table)
                else:
                    write_table(self._storage, self.shelf.key(id, f"{role}.arrow"), table)
            self.shelf.write(id, request)
        if idempotency:
            binding = _Binding(job_id=id, digest=idempotency[1])
            self._storage.create(_binding_key(idempotency), encode(binding), urgent=True)
            if self._bound(_binding_key(idempotency)) != binding:
                self.shelf.purge(id)
                if job := self.replay(idempotency):
                    return job
                raise StorageError("The Idempotency-Key could not be stored. Try again.")
        self._accept(id, request)
        return self.get(id)

    def replay(self, idempotency: Idempotency) -> Job | None:
        binding = self._bound(_binding_key(idempotency))
        if binding is None:
            return None
        if binding.digest != idempotency[1]:
            raise ConflictError("This Idempotency-Key was used for a request with other content.")
        if not self.shelf.published(binding.job_id):  # The first request is under way, or its process died.
            self._accept(binding.job_id, self.shelf.record(binding.job_id))
        return self.get(binding.job_id)

    def get(self, id: str) -> Job:
        outcome = self.outcome(id)
        if outcome is None:
            return self._unfinished(id)
        self.shelf.record(id)  # A very late worker may have left an outcome for a job that has expired.
        if self.is_open(id):  # So that whoever sees "succeeded" can use the model at once.
            self._close(outcome)
        return outcome

    def outcome(self, id: str) -> Job | None:
        return read_record(self._storage, self.shelf.key(id, "outcome.json"), Job)

    def is_open(self, id: str) -> bool:
        return self._storage.exists(f"open/{id}")

    def open_ids(self) -> list[str]:
        """Oldest first."""
        return self.shelf.marked("open")

    def table(self, id: str, request: JobRequest, role: str) -> Table:
        if dataset_id := request.tables[role]:
            return read_table(self._storage, self._datasets.shelf.key(dataset_id, "table.arrow"))
        return read_table(self._storage, self.shelf.key(id, f"{role}.arrow"))

    def finish(self, id: str, result: Result) -> Job:
        """Offer an outcome, and return the one that won. A model that lost is removed unseen."""
        ended = self._unfinished(id).model_copy(update=result.model_dump() | {"finished_at": now()})
        fraction = 1 if result.status == "succeeded" else ended.progress.fraction
        ended.progress = JobProgress(fraction=fraction, stage=result.status)
        self._storage.create(self.shelf.key(id, "outcome.json"), encode(ended), urgent=True)
        # Reading back is right even where a retried write collides with itself.
        winner = self.outcome(id)
        self.shelf.record(id)  # Had the job expired meanwhile, this outcome would only seem to be the first.
        if winner is None:
            raise StorageError("The job's outcome could not be stored. Try again.")
        if winner == ended:
            with suppress(StorageError):  # Metrics must not hold up a job.
                tally.count(self._storage, ended)
        elif result.model_id and result.model_id != winner.model_id:
            self._models.shelf.purge(result.model_id)
        self._close(winner)
        return winner

    def abandon(self, id: str) -> None:
        """Stop offering a job whose records cannot be read."""
        self._storage.delete(f"open/{id}")

    def needing(self, dataset_id: str) -> str | None:
        def needs(id: str) -> bool:
            with suppress(NotFoundError, CorruptError):
                return dataset_id in self.shelf.record(id).tables.values()
            return False

        ids = self.open_ids()
        users = (id for id, needed in zip(ids, self._storage.map(needs, ids), strict=True) if needed)
        return next((f"the job {id}" for id in users), None)

    def totals(self) -> tally.Tally:
        return tally.read_tally(self._storage)

    def expire(self, max_age_seconds: float) -> None:
        """Remove the records of jobs that ended long ago. Their models stay."""
        for id in tuple(self.shelf.ids(after=id_aged("job", max_age_seconds))):
            with suppress(CorruptError):
                ended = self.outcome(id)
                if (
                    ended
                    and ended.finished_at
                    and (now() - ended.finished_at).total_seconds() < max_age_seconds
                ):
                    continue
            self.forget(id)

    def forget(self, id: str) -> None:
        if self.is_open(id):
            return
        with suppress(NotFoundError, CorruptError):
            key = self.shelf.record(id).idempotency_key
            if key and (binding := self._bound(key)) and binding.job_id == id:
                self._storage.delete(key)
        self.shelf.purge(id)

    def list(self, cursor: str | None = None, limit: int = 50) -> Page[Job]:
        return self.shelf.page(cursor, limit, self.get)

    def _bound(self, key: str) -> _Binding | None:
        return read_record(self._storage, key, _Binding)

    def _accept(self, id: str, request: JobRequest) -> None:
        self._storage.create(f"open/{id}", urgent=True)
        self.shelf.publish(id)
        for dataset_id in filter(None, request.tables.values()):
            self._datasets.shelf.restore(dataset_id)  # In case a deletion has raced with this.

    def _close(self, outcome: Job) -> None:
        id = outcome.id
        if outcome.model_id:
            self._models.shelf.publish(outcome.model_id)
        if not self.shelf.published(id):
            self.shelf.publish(id)
        inline = [self.shelf.key(id, name) for name in self.shelf.names(id) if name.endswith(".arrow")]
        self._storage.delete(*inline)
        self._storage.delete(f"open/{id}")

    def _unfinished(self, id: str) -> Job:
        request, history = self.shelf.record(id), self.attempts.history(id)
        progress = JobProgress(fraction=0, stage="starting" if history.running else "queued")
        if history.running and (heartbeat := self.attempts.heartbeat(history.running)):
            progress = heartbeat.progress
        return Job(
            id=id,
            status="running" if history.running else "queued",
            algorithm=request.spec["algorithm"],
            name=request.spec.get("name"),
            model_id=None,
            progress=progress,
            attempts=history.used,
            error=None,
            dropped_columns=request.dropped_columns,
            request_id=request.request_id,
            created_at=request.created_at,
            started_at=history.latest.started_at if history.latest else None,
            finished_at=None,
        )
