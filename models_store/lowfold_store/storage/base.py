"""What the store asks of a place to keep bytes."""

import errno
import os
import secrets
import shutil
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import TypeVar

from lowfold_store.errors import StorageError, StorageFullError

T = TypeVar("T")
R = TypeVar("R")


@contextmanager
def disk_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise StorageFullError("The storage is full. Free some space, then try again.") from error
        raise StorageError(f"The storage failed: {os.strerror(error.errno or errno.EIO)}.") from error


class Storage(ABC):
    """Keys are relative paths that the store has made itself. A write that has returned is durable."""

    local: Path
    """A folder on this host, for locks and files in flight."""
    poll_seconds: float
    """How often it is cheap to ask whether something has changed."""

    @abstractmethod
    def read(self, key: str) -> bytes | None: ...

    @abstractmethod
    def exists(self, key: str) -> bool: ...

    @abstractmethod
    def keys(self, prefix: str, after: str = "") -> Iterator[str]:
        """Yield in order, lazily and without `prefix/`, the keys under it that come after `after`."""

    @abstractmethod
    def create(self, key: str, data: bytes = b"", *, urgent: bool = False) -> bool:
        """Write unless the key exists, and say whether it did write. Urgent writes work on a full disk."""

    @abstractmethod
    def replace(self, key: str, data: bytes, *, durable: bool = True) -> None: ...

    @abstractmethod
    def update(self, key: str, change: Callable[[bytes | None], bytes]) -> None:
        """Replace a value by a function of it, with no concurrent update lost."""

    @abstractmethod
    def delete(self, *keys: str) -> None:
        """Remove those keys that exist."""

    @abstractmethod
    def move_in(self, key: str, file: Path) -> None:
        """Store a `scratch_file`, however large."""

    @abstractmethod
    def as_file(self, key: str) -> AbstractContextManager[Path]:
        """Lend an existing object as a local file. A memory map of it outlives the loan."""

    def map(self, function: Callable[[T], R], items: Iterable[T]) -> list[R]:
        """Apply a function that reads from this storage, concurrently where that helps."""
        return [function(item) for item in items]

    def temporary_folder(self) -> Path:
        folder = self.local / "in-flight"
        with disk_errors():
            self.local.mkdir(0o700, parents=True, exist_ok=True)
            folder.mkdir(exist_ok=True)
        return folder

    @contextmanager
    def scratch_file(self) -> Iterator[Path]:
        file = self.temporary_folder() / secrets.token_hex(12)
        with disk_errors():
            try:
                yield file
            finally:
                file.unlink(missing_ok=True)

    def tidy(self, max_age_seconds: float) -> None:
        """Remove what killed processes left in flight."""
        for path in self.temporary_folder().iterdir():
            with disk_errors(), suppress(FileNotFoundError):
                if time.time() - path.lstat().st_mtime > max_age_seconds:
                    shutil.rmtree(path) if path.is_dir() else path.unlink()

    def check(self) -> None:
        """Prove that create-only writes hold, since claims and outcomes rest on them."""
        key = f"checks/{secrets.token_hex(12)}"
        with suppress(StorageFullError):  # A full disk can still serve its models.
            try:
                created = self.create(key, b"first"), self.create(key, b"second")
                honoured = created == (True, False) and self.read(key) == b"first"
            finally:
                self.delete(key)
            if not honoured:
                raise StorageError("The storage does not honour create-only writes (If-None-Match on S3).")
