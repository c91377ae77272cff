"""Who runs a job. Attempt n + 1 can be claimed only once attempt n has an ending, and by one process."""

from contextlib import suppress
from typing import NamedTuple

from lowfold_store.errors import CorruptError
from lowfold_store.jobs.records import Attempt, Ending, Heartbeat, JobProgress, JobRequest
from lowfold_store.records import encode, read_record
from lowfold_store.shelf import Shelf
from lowfold_store.storage import Storage


class History(NamedTuple):
    latest: Attempt | None
    ending: Ending | None

    @property
    def running(self) -> Attempt | None:
        return None if self.ending else self.latest

    @property
    def used(self) -> int:
        return self.latest.counted - bool(self.ending and self.ending.handed_back) if self.latest else 0


class Attempts:
    def __init__(self, storage: Storage, shelf: Shelf[JobRequest]) -> None:
        self._storage, self._shelf = storage, shelf

    def history(self, job_id: str) -> History:
        latest, number = None, 1
        while found := read_record(self._storage, self._shelf.key(job_id, f"attempt-{number}.json"), Attempt):
            latest, number = found, number + 1
        ending = read_record(self._storage, self._key(latest, "ending"), Ending) if latest else None
        return History(latest, ending)

    def claim(self, job_id: str, allowed: int) -> Attempt | None:
        history = self.history(job_id)
        if history.running or history.used >= allowed:
            return None
        number = history.latest.number + 1 if history.latest else 1
        attempt = Attempt(job_id=job_id, number=number, counted=history.used + 1)
        claimed = self._storage.create(self._key(attempt, "attempt"), encode(attempt), urgent=True)
        return attempt if claimed else None

    def beat(self, attempt: Attempt, progress: JobProgress) -> None:
        self._storage.replace(self._key(attempt, "beat"), encode(Heartbeat(progress=progress)), durable=False)

    def heartbeat(self, attempt: Attempt) -> Heartbeat | None:
        with suppress(CorruptError):  # A power cut may have emptied it.
            return read_record(self._storage, self._key(attempt, "beat"), Heartbeat)
        return None

    def end(self, attempt: Attempt, ending: Ending) -> bool:
        return self._storage.create(self._key(attempt, "ending"), encode(ending), urgent=True)

    def has_ended(self, attempt: Attempt) -> bool:
        return self._storage.exists(self._key(attempt, "ending"))

    def _key(self, attempt: Attempt, part: str) -> str:
        return self._shelf.key(attempt.job_id, f"{part}-{attempt.number}.json")
