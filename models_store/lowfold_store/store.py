"""Everything that lowfold keeps, behind one object."""

import os
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Self

from lowfold_store.aliases import Aliases
from lowfold_store.datasets import Datasets
from lowfold_store.errors import CorruptError, NotFoundError
from lowfold_store.exchange import import_npz
from lowfold_store.ids import is_id, quote
from lowfold_store.jobs import Jobs
from lowfold_store.models import Models
from lowfold_store.storage import Storage, open_storage

if TYPE_CHECKING:
    from lowfold.model import Model

DEFAULT_DATA_DIR = "lowfold-data"


class Store:
    """Calls block, and are safe from any number of threads, processes and hosts."""

    def __init__(self, storage: Storage) -> None:
        self.storage = storage
        self.models: Models = Models(storage, lambda id: self.aliases.pointing_to(id))
        self.aliases: Aliases = Aliases(storage, self.models)
        self.datasets: Datasets = Datasets(storage, lambda id: self.jobs.needing(id))
        self.jobs: Jobs = Jobs(storage, self.models, self.datasets)

    @classmethod
    def open(cls, data_dir: str | os.PathLike[str]) -> Self:
        """Open a folder, which is made if need be, or s3://bucket/prefix, and check that writing works."""
        storage = open_storage(os.fspath(data_dir))
        storage.check()
        return cls(storage)

    def resolve(self, id_or_alias: str) -> str:
        """Return the ID of a model that exists."""
        if is_id(id_or_alias):
            self.models.shelf.require(id_or_alias)
            return id_or_alias
        try:
            return self.aliases.get(id_or_alias).model_id
        except NotFoundError:
            raise NotFoundError(f"There is no model or alias {quote(id_or_alias)}.") from None

    def temporary_folder(self) -> Path:
        """For uploads in flight. What is left here expires."""
        return self.storage.temporary_folder()

    def tidy(self, *, grace_seconds: float, temporary_seconds: float, job_seconds: float) -> None:
        """Remove what was deleted, what killed processes left behind, and old job records."""
        self.models.shelf.purge_deleted(grace_seconds, self.aliases.pointing_to)
        self.datasets.shelf.purge_deleted(grace_seconds, self.jobs.needing)
        self.storage.tidy(temporary_seconds)
        for id in self.datasets.shelf.abandoned(temporary_seconds):
            self.datasets.shelf.purge(id)
        for id in self.jobs.shelf.abandoned(temporary_seconds):
            self.jobs.forget(id)
        for id in self.models.shelf.abandoned(temporary_seconds):
            # In this order, since a job publishes its model before it closes.
            if not self._may_yet_win(id) and not self.models.shelf.published(id):
                self.models.shelf.purge(id)
        self.jobs.expire(job_seconds)

    def _may_yet_win(self, model_id: str) -> bool:
        with suppress(NotFoundError, CorruptError):
            job_id = self.models.shelf.record(model_id).job_id
            return job_id is not None and self.jobs.is_open(job_id)
        return False


def load_model(source: str | os.PathLike[str], data_dir: str | os.PathLike[str] | None = None) -> "Model":
    """Load a model to use in this process. Nothing is written.

    Parameters
    ----------
    source : str or path
        An exported file (a path object, or text that ends in ".npz"), or a stored model's ID or alias.
    data_dir : str or path, optional
        The service's folder or s3:// address. By default LOWFOLD_DATA_DIR, or else "lowfold-data".
    """
    if not isinstance(source, str) or (data_dir is None and source.lower().endswith(".npz")):
        return import_npz(Path(source))
    store = Store(open_storage(os.fspath(data_dir or os.environ.get("LOWFOLD_DATA_DIR") or DEFAULT_DATA_DIR)))
    return store.models.load(store.resolve(source))
