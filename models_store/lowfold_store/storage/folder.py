"""Storage in a folder: write a temporary file, fsync it, link or rename it, and fsync the folder."""

import fcntl
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from lowfold_store.errors import StorageError, StorageFullError
from lowfold_store.storage.base import Storage, disk_errors

RESERVE_BYTES = 2**20
"""Kept aside, so that on a full disk a job can still fail and a model can still be deleted."""
_RESERVE_STEP = 2**15
_LOCK_SECONDS = 5


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _make_folder(folder: Path) -> None:
    if not folder.is_dir():
        _make_folder(folder.parent)
        with suppress(FileExistsError):
            folder.mkdir()
        _sync(folder.parent)


def _lock(descriptor: int) -> None:
    """Not for ever, since the holder may be paused."""
    deadline = time.monotonic() + _LOCK_SECONDS
    while time.monotonic() < deadline:
        with suppress(BlockingIOError):
            return fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        time.sleep(0.002)
    raise StorageError("Another process keeps the data folder's lock.")


def _walk(folder: str, after: str) -> Iterator[str]:
    try:
        with os.scandir(folder) as entries:
            names = sorted(entry.name + "/" * entry.is_dir() for entry in entries)
    except FileNotFoundError:
        return
    for name in names:
        if not name.endswith("/"):
            if name > after:
                yield name
        elif name > after or after.startswith(name):
            rest = after.removeprefix(name) if after.startswith(name) else ""
            yield from (name + key for key in _walk(f"{folder}/{name}", rest))


class Folder(Storage):
    poll_seconds = 0.004

    def __init__(self, root: Path) -> None:
        self.local = root
        self._reserve = root / "reserve.bin"

    def read(self, key: str) -> bytes | None:
        with disk_errors(), suppress(FileNotFoundError):
            return (self.local / key).read_bytes()
        return None

    def exists(self, key: str) -> bool:
        with disk_errors():
            return (self.local / key).exists()

    def keys(self, prefix: str, after: str = "") -> Iterator[str]:
        with disk_errors():
            yield from _walk(f"{self.local}/{prefix}", after)

    def create(self, key: str, data: bytes = b"", *, urgent: bool = False) -> bool:
        try:
            with self.scratch_file() as file:
                file.write_bytes(data)
                return self._install(file, key, os.link)
        except StorageFullError:
            if urgent and self._spend_reserve():
                return self.create(key, data, urgent=True)
            raise

    def replace(self, key: str, data: bytes, *, durable: bool = True) -> None:
        with self.scratch_file() as file:
            file.write_bytes(data)
            self._install(file, key, os.replace, durable)

    def update(self, key: str, change: Callable[[bytes | None], bytes]) -> None:
        with disk_errors(), (self.local / "update.lock").open("a") as lock:
            _lock(lock.fileno())
            self.replace(key, change(self.read(key)))

    def move_in(self, key: str, file: Path) -> None:
        self._install(file, key, os.replace)

    @contextmanager
    def as_file(self, key: str) -> Iterator[Path]:
        with disk_errors():
            yield self.local / key

    def delete(self, *keys: str) -> None:
        for key in keys:
            with disk_errors(), suppress(FileNotFoundError):
                (self.local / key).unlink()
                _sync((self.local / key).parent)
            with suppress(OSError):  # Stops at the first folder that is not empty.
                for folder in Path(key).parents[:-2]:
                    (self.local / folder).rmdir()

    def tidy(self, max_age_seconds: float) -> None:
        super().tidy(max_age_seconds)
        with suppress(StorageFullError), disk_errors(), self._reserve.open("ab") as reserve:
            # Random bytes, since a compressing file system would store zeros in no room.
            reserve.write(os.urandom(max(0, RESERVE_BYTES - reserve.tell())))

    def _install(
        self, file: Path, key: str, place: Callable[[Path, Path], None], durable: bool = True
    ) -> bool:
        target = self.local / key
        if durable:
            _sync(file)
        while file.exists():
            try:
                _make_folder(target.parent)
                place(file, target)
                if durable:
                    _sync(target.parent)
            except FileExistsError:
                return False
            except FileNotFoundError:  # A concurrent `delete` has pruned the empty folder.
                continue
            return True
        raise FileNotFoundError

    def _spend_reserve(self) -> bool:
        with suppress(OSError):
            size = self._reserve.stat().st_size
            os.truncate(self._reserve, max(0, size - _RESERVE_STEP))
            return size > 0
        return False
