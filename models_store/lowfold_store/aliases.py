"""Names that point to models, so that one can be promoted or rolled back under a fixed URL."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from itertools import islice

from pydantic import BaseModel, Field

from lowfold.errors import InputError
from lowfold_store.errors import ConflictError, CorruptError, NotFoundError
from lowfold_store.ids import is_id, quote
from lowfold_store.models import Models
from lowfold_store.records import Page, encode, now, read_record
from lowfold_store.storage import Storage

# Lower case only, since some disks cannot tell "Prod" from "prod".
_NAME = re.compile(r"[a-z0-9][a-z0-9._-]{0,63}")


class Alias(BaseModel):
    name: str = Field(description="Stands for the model's ID in any URL.")
    model_id: str = Field(description="The model that it points to.")
    updated_at: datetime = Field(description="When it was last set.")


def _is_name(text: str) -> bool:
    return _NAME.fullmatch(text) is not None and not is_id(text)


def _missing(name: str) -> NotFoundError:
    return NotFoundError(f"There is no alias {quote(name)}.")


class Aliases:
    def __init__(self, storage: Storage, models: Models) -> None:
        self._storage, self._models = storage, models

    def get(self, name: str) -> Alias:
        alias = read_record(self._storage, f"aliases/{name}", Alias) if _is_name(name) else None
        if alias is None:
            raise _missing(name)
        return alias

    def set(self, name: str, model_id: str, force: bool = False) -> Alias:
        if not _is_name(name):
            raise InputError(
                f"{quote(name)} cannot be an alias. Use up to 64 lower-case letters, digits, '.', '_' and "
                "'-', starting with a letter or digit, and not in the form of an ID."
            )
        self._models.shelf.require(model_id)
        if not force:
            self._check_move(name, model_id)
        alias = Alias(name=name, model_id=model_id, updated_at=now())
        self._storage.replace(f"aliases/{name}", encode(alias))
        self._models.shelf.restore(model_id)  # In case a deletion has raced with this.
        return alias

    def delete(self, name: str) -> None:
        if not (_is_name(name) and self._storage.exists(f"aliases/{name}")):
            raise _missing(name)
        self._storage.delete(f"aliases/{name}")

    def pointing_to(self, model_id: str) -> str | None:
        aliases = self._storage.map(self._readable, self._names())
        return next((f"the alias {a.name!r}" for a in aliases if a and a.model_id == model_id), None)

    def list(self, cursor: str | None = None, limit: int = 50) -> Page[Alias]:
        """In order of name."""
        if cursor and not _is_name(cursor):
            raise InputError("The cursor must be the `next` of an earlier page of this list.")
        names = self._names(cursor or "")
        page = tuple(islice(names, limit))
        items = [alias for alias in self._storage.map(self._readable, page) if alias]
        return Page(items=items, next=page[-1] if next(names, None) else None)

    def _names(self, after: str = "") -> Iterator[str]:
        return filter(_is_name, self._storage.keys("aliases", after))

    def _readable(self, name: str) -> Alias | None:
        with suppress(NotFoundError, CorruptError):
            return self.get(name)
        return None

    def _check_move(self, name: str, model_id: str) -> None:
        new = self._models.interface(model_id)
        try:
            old = self._models.interface(self.get(name).model_id)
        except NotFoundError:
            return
        if differing := sorted(key for key in old | new if old.get(key) != new.get(key)):
            raise ConflictError(
                f"The model {model_id} differs from the one behind {name!r} in: {', '.join(differing)}. "
                "That may break its callers; use `force` to move the alias anyway."
            )
