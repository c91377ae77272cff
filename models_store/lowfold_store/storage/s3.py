"""Storage on an S3 server, configured by the usual AWS_* environment variables."""

import hashlib
import os
import tempfile
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING

from obstore.exceptions import AlreadyExistsError, BaseError, PreconditionError
from obstore.store import S3Store

from lowfold_store.errors import StorageError
from lowfold_store.storage.base import R, Storage, T

if TYPE_CHECKING:
    from obstore import PutMode

_CONCURRENT_READS = 16
_UPDATE_TRIES = 50


@contextmanager
def _s3_errors() -> Iterator[None]:
    try:
        yield
    except (BaseError, FileNotFoundError, PermissionError) as error:
        raise StorageError(
            "The S3 storage cannot be reached, or refuses. Check its endpoint, bucket and keys."
        ) from error


class S3(Storage):
    poll_seconds = 0.1

    def __init__(self, url: str) -> None:
        name = hashlib.sha256(f"{os.environ.get('AWS_ENDPOINT_URL')} {url}".encode()).hexdigest()[:16]
        self.local = Path(tempfile.gettempdir(), f"lowfold-{os.getuid()}-{name}")
        self.local.mkdir(0o700, exist_ok=True)
        if self.local.lstat().st_uid != os.getuid():
            raise StorageError("Another user owns lowfold's temporary folder. Set TMPDIR.")
        with _s3_errors():
            # The library's defaults would hold a request for three minutes during an outage.
            self._bucket = S3Store.from_url(
                url, retry_config={"max_retries": 4, "retry_timeout": timedelta(seconds=10)}
            )

    def read(self, key: str) -> bytes | None:
        with _s3_errors(), suppress(FileNotFoundError):
            return bytes(self._bucket.get(key).bytes())
        return None

    def exists(self, key: str) -> bool:
        with _s3_errors(), suppress(FileNotFoundError):
            return bool(self._bucket.head(key))
        return False

    def keys(self, prefix: str, after: str = "") -> Iterator[str]:
        with _s3_errors():
            for chunk in self._bucket.list(prefix, offset=f"{prefix}/{after}" if after else None):
                yield from (entry["path"].removeprefix(f"{prefix}/") for entry in chunk)

    def create(self, key: str, data: bytes = b"", *, urgent: bool = False) -> bool:
        return self._put_if(key, data, "create")

    def replace(self, key: str, data: bytes, *, durable: bool = True) -> None:
        with _s3_errors():
            self._bucket.put(key, data)

    def update(self, key: str, change: Callable[[bytes | None], bytes]) -> None:
        for _ in range(_UPDATE_TRIES):
            old = None
            unchanged: PutMode = "create"
            with _s3_errors(), suppress(FileNotFoundError):
                found = self._bucket.get(key)
                unchanged = {"e_tag": found.meta["e_tag"]}
                old = bytes(found.bytes())
            if self._put_if(key, change(old), unchanged):
                return
        raise StorageError("The S3 storage keeps refusing a conditional write (If-Match).")

    def delete(self, *keys: str) -> None:
        with _s3_errors():
            self._bucket.delete(keys)

    def move_in(self, key: str, file: Path) -> None:
        with _s3_errors():
            self._bucket.put(key, file)

    @contextmanager
    def as_file(self, key: str) -> Iterator[Path]:
        with self.scratch_file() as file:
            with _s3_errors(), file.open("wb") as sink:
                sink.writelines(self._bucket.get(key))
            yield file

    def map(self, function: Callable[[T], R], items: Iterable[T]) -> list[R]:
        with ThreadPoolExecutor(_CONCURRENT_READS) as pool:
            return list(pool.map(function, items))

    def _put_if(self, key: str, data: bytes, mode: "PutMode") -> bool:
        with _s3_errors(), suppress(AlreadyExistsError, PreconditionError):
            return bool(self._bucket.put(key, data, mode=mode))
        return False
