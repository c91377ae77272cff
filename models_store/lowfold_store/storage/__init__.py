"""Named byte strings, written whole or not at all, in a folder or on S3."""

from pathlib import Path

from lowfold_store.errors import StorageError
from lowfold_store.storage.base import Storage
from lowfold_store.storage.folder import Folder

__all__ = ["Storage", "open_storage"]


def open_storage(data_dir: str) -> Storage:
    if "://" not in data_dir:
        return Folder(Path(data_dir).expanduser().absolute())
    if not data_dir.startswith("s3://"):
        raise StorageError("The data directory must be a folder or s3://bucket/prefix.")
    try:
        from lowfold_store.storage.s3 import S3
    except ImportError:
        raise StorageError("Storage on S3 needs lowfold's `s3` extra: pip install obstore") from None
    return S3(data_dir)
