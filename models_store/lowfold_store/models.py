"""Stored models. Each is an immutable joblib file, its card, and a record that holds the file's checksum."""

import hashlib
from collections.abc import Callable
from datetime import datetime
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel

from lowfold.errors import InvalidModelError
from lowfold_store import model_file
from lowfold_store.errors import CorruptError
from lowfold_store.records import Page, encode, now, read_record
from lowfold_store.shelf import Shelf
from lowfold_store.storage import Storage

if TYPE_CHECKING:
    from lowfold.model import Model


class _Record(BaseModel):
    format_version: int
    created_at: datetime
    job_id: str | None
    sha256: str
    size_bytes: int
    summary: dict[str, Any]


class _Description(BaseModel):
    """Apart from the record, since it grows with the columns and a list has no use for it."""

    card: dict[str, Any]
    interface: dict[str, Any]


class Models:
    def __init__(self, storage: Storage, needed_by: Callable[[str], str | None]) -> None:
        self._storage, self._needed_by = storage, needed_by
        self.shelf = Shelf(storage, "models", "model", "model", _Record)

    def add(self, model: "Model") -> dict[str, Any]:
        id = self.draft(model)
        self.shelf.publish(id)
        return self.card(id)

    def draft(self, model: "Model", job_id: str | None = None) -> str:
        """Store a model that nobody sees until it is published."""
        data = model_file.dump(model)
        record = _Record(
            format_version=model_file.FORMAT_VERSION,
            created_at=now(),
            job_id=job_id,
            sha256=hashlib.sha256(data).hexdigest(),
            size_bytes=len(data),
            summary=model.summary,
        )
        with self.shelf.draft() as id:
            self._storage.replace(self.shelf.key(id, "model.joblib"), data)
            description = _Description(card=model.card, interface=model.interface)
            self._storage.replace(self.shelf.key(id, "card.json"), encode(description))
            self.shelf.write(id, record)
        return id

    def exists(self, id: str) -> bool:
        return self.shelf.exists(id)

    def card(self, id: str) -> dict[str, Any]:
        card = self._description(id).card
        stored = self.shelf.record(id).model_dump(mode="json", exclude={"summary"})
        return {"id": id} | card | stored

    def interface(self, id: str) -> dict[str, Any]:
        return self._description(id).interface

    def load(self, id: str) -> "Model":
        self.shelf.require(id)
        record = self.shelf.record(id)
        if record.format_version > model_file.FORMAT_VERSION:
            raise CorruptError(
                f"The model {id} is in format {record.format_version}, and this lowfold reads formats up to "
                f"{model_file.FORMAT_VERSION}. Upgrade lowfold."
            )
        data = self._storage.read(self.shelf.key(id, "model.joblib"))
        if data is None or hashlib.sha256(data).hexdigest() != record.sha256:
            raise _damaged(id, "Its file is missing or fails its checksum.")
        try:
            return model_file.load(data)
        except InvalidModelError as error:
            raise _damaged(id, str(error)) from error

    def list(self, cursor: str | None = None, limit: int = 50) -> Page[dict[str, Any]]:
        return self.shelf.page(cursor, limit, self._summary)

    def delete(self, id: str) -> None:
        self.shelf.delete(id, self._needed_by)

    def _summary(self, id: str) -> dict[str, Any]:
        record = self.shelf.record(id).model_dump(mode="json")
        return {"id": id, **record["summary"], "created_at": record["created_at"]}

    def _description(self, id: str) -> _Description:
        self.shelf.require(id)
        description = read_record(self._storage, self.shelf.key(id, "card.json"), _Description)
        if description is None:
            raise _damaged(id, "Its card is missing.")
        return description


def _damaged(id: str, cause: str) -> CorruptError:
    return CorruptError(f"The model {id} is damaged. {cause} Restore it from a backup, or delete it.")
