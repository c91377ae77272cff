"""The life that models, data sets and jobs share: drafted, published, deleted, purged.

    <folder>/<id>/record.json, ...   the item, written before anyone can see it
    drafts/<id>                      lets the bytes be found if their writer dies
    index/<folder>/...               an empty entry, whose creation publishes the item
    deleted/<id>                     hides the item until it is purged

An item is visible if it has an entry and a record and is not deleted. So publishing is safe to repeat at any
time: it cannot bring back what was deleted or purged.
"""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from typing import Generic, TypeVar

from pydantic import BaseModel

from lowfold.errors import InputError
from lowfold_store.errors import ConflictError, CorruptError, NotFoundError, StorageError
from lowfold_store.ids import age_seconds, is_id, new_id, quote
from lowfold_store.records import Page, R, encode, read_record
from lowfold_store.storage import Storage

T = TypeVar("T")
log = logging.getLogger(__name__)

_REVERSED = str.maketrans("0123456789abcdef", "fedcba9876543210")


def _entry(id: str) -> str:
    """Newest first in key order, and nested by 19 hours, 4 minutes and 1 second so that no folder is long."""
    digits = id.partition("-")[2].translate(_REVERSED)
    return f"{digits[:4]}/{digits[4:6]}/{digits[6:8]}/{digits[8:]}"


class _Deletion(BaseModel):
    at: float


class Shelf(Generic[R]):
    def __init__(self, storage: Storage, folder: str, kind: str, noun: str, record: type[R]) -> None:
        self._storage, self._folder, self._kind, self._noun = storage, folder, kind, noun
        self._record = record

    def key(self, id: str, name: str) -> str:
        """The one place where a caller's ID becomes part of a key."""
        if not is_id(id, self._kind):
            raise self.missing(id)
        return f"{self._folder}/{id}/{name}"

    def missing(self, id: str) -> NotFoundError:
        return NotFoundError(f"There is no {self._noun} {quote(id)}.")

    def names(self, id: str) -> list[str]:
        return list(self._storage.keys(self.key(id, "").rstrip("/")))

    @contextmanager
    def draft(self) -> Iterator[str]:
        """Yield a new ID to write under. If that fails, nothing is left."""
        id = new_id(self._kind)
        self._storage.replace(f"drafts/{id}", b"", durable=False)
        try:
            yield id
        except Exception:
            with suppress(StorageError):
                self.purge(id)
            raise

    def write(self, id: str, record: R) -> None:
        self._storage.replace(self.key(id, "record.json"), encode(record))

    def publish(self, id: str) -> None:
        self._storage.create(self._index_key(id), urgent=True)
        self._storage.delete(f"drafts/{id}")

    def published(self, id: str) -> bool:
        return self._storage.exists(self._index_key(id))

    def exists(self, id: str) -> bool:
        return (
            is_id(id, self._kind)
            and self.published(id)
            and not self._storage.exists(f"deleted/{id}")
            and self._storage.exists(self.key(id, "record.json"))
        )

    def require(self, id: str) -> None:
        if not self.exists(id):
            raise self.missing(id)

    def record(self, id: str) -> R:
        """Read a record, whether or not it is visible."""
        record = read_record(self._storage, self.key(id, "record.json"), self._record)
        if record is None:
            raise self.missing(id)
        return record

    def ids(self, after: str | None = None) -> Iterator[str]:
        """The IDs in the index, newest first."""
        for entry in self._storage.keys(f"index/{self._folder}", _entry(after) if after else ""):
            id = f"{self._kind}-{entry.replace('/', '').translate(_REVERSED)}"
            if is_id(id):
                yield id

    def page(self, cursor: str | None, limit: int, view: Callable[[str], T]) -> Page[T]:
        """Costs the same however many items there are. A damaged item is left out."""
        if cursor and not is_id(cursor, self._kind):
            raise InputError("The cursor must be the `next` of an earlier page of this list.")

        def try_view(id: str) -> T | None:
            try:
                return view(id)
            except NotFoundError:
                return None
            except CorruptError as error:
                log.error("%s", error)
                return None

        deleted = set(self.marked("deleted"))
        ids = (id for id in self.ids(cursor) if id not in deleted)
        found: list[tuple[str, T]] = []
        while len(found) < limit and (batch := list(islice(ids, limit - len(found)))):
            views = zip(batch, self._storage.map(try_view, batch), strict=True)
            found += [(id, item) for id, item in views if item is not None]
        return Page(items=[item for _, item in found], next=found[-1][0] if next(ids, None) else None)

    def delete(self, id: str, needed_by: Callable[[str], str | None]) -> None:
        """Hide an item unless something needs it. Asking again afterwards catches a racing user."""
        self.require(id)
        if not (user := needed_by(id)):
            self._storage.create(f"deleted/{id}", encode(_Deletion(at=time.time())), urgent=True)
            if user := needed_by(id):
                self.restore(id)
        if user:
            raise ConflictError(f"The {self._noun} {id} cannot be deleted while {user} needs it.")

    def restore(self, id: str) -> None:
        self._storage.delete(f"deleted/{id}")

    def purge(self, id: str) -> None:
        """The record goes first and the markers last, so that an interrupted purge is finished later."""
        self._storage.delete(self.key(id, "record.json"))
        self._storage.delete(*(self.key(id, name) for name in self.names(id)))
        self._storage.delete(self._index_key(id), f"deleted/{id}", f"drafts/{id}")

    def purge_deleted(self, grace_seconds: float, needed_by: Callable[[str], str | None]) -> None:
        for id in self.marked("deleted"):
            deletion = read_record(self._storage, f"deleted/{id}", _Deletion)
            if needed_by(id):
                self.restore(id)
            elif deletion and time.time() - deletion.at >= grace_seconds:
                self.purge(id)

    def abandoned(self, max_age_seconds: float) -> list[str]:
        """Old drafts that were never published."""
        old = [id for id in self.marked("drafts") if age_seconds(id) > max_age_seconds]
        published = {id for id in old if self.published(id)}
        self._storage.delete(*(f"drafts/{id}" for id in published))
        return [id for id in old if id not in published]

    def marked(self, marker: str) -> list[str]:
        return [id for id in self._storage.keys(marker) if is_id(id, self._kind)]

    def _index_key(self, id: str) -> str:
        return f"index/{self._folder}/{_entry(id)}"
