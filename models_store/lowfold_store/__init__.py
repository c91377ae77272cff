"""What lowfold stores, and how: models, aliases, data sets and job records, in a folder or on S3."""

from lowfold_store.aliases import Alias
from lowfold_store.datasets import DatasetRecord
from lowfold_store.errors import ConflictError, CorruptError, NotFoundError, StorageError, StorageFullError
from lowfold_store.records import Page
from lowfold_store.store import Store, load_model

__all__ = [
    "Alias",
    "ConflictError",
    "CorruptError",
    "DatasetRecord",
    "NotFoundError",
    "Page",
    "StorageError",
    "StorageFullError",
    "Store",
    "load_model",
]
