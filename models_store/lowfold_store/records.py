"""Small JSON objects in storage, and pages of them."""

from datetime import UTC, datetime
from typing import Generic, TypeVar

from pydantic import BaseModel, Field, ValidationError

from lowfold_store.errors import CorruptError
from lowfold_store.storage import Storage

T = TypeVar("T")
R = TypeVar("R", bound=BaseModel)


class Page(BaseModel, Generic[T]):
    items: list[T]
    next: str | None = Field(description="The cursor of the next page, or null on the last.")


def now() -> datetime:
    return datetime.now(UTC)


def encode(record: BaseModel) -> bytes:
    return record.model_dump_json().encode()


def read_record(storage: Storage, key: str, kind: type[R]) -> R | None:
    data = storage.read(key)
    try:
        return None if data is None else kind.model_validate_json(data)
    except ValidationError:
        raise CorruptError(f"The stored record {key} is damaged, or from a newer lowfold.") from None
