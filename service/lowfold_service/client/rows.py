"""Rows on their way to the server, in a form that can be cut into smaller requests.

NumPy, Arrow and the readers are imported only for inputs that need them, which keeps the command line quick.
"""

import math
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from typing import IO, Any

import orjson

from lowfold_service.client.errors import InvalidInputError

JSON = "application/json"
CSV = "text/csv"
NPY = "application/x-npy"
ARROW = "application/vnd.apache.arrow.stream"

_SAMPLED_ROWS = 100


class Rows:
    media_type: str
    size: int
    """About how many bytes they take in a request."""
    repeated_bytes = 0
    """If not 0, the request starts with a copy of the call's first request, which is this long."""
    lines_left_out = 0
    """Of a text file, between that first piece and these rows."""

    def encode(self) -> bytes:
        raise NotImplementedError

    def split(self, size: int) -> Iterator["Rows"]:
        """Smaller pieces of about `size` bytes, in order. None at all if these rows cannot be cut."""
        return iter(())


def spans(count: int, total_size: int, size: int) -> Iterator[slice]:
    """Cut `count` rows into at least two runs of about `size` bytes."""
    if count > 1:
        step = math.ceil(count / max(2, math.ceil(total_size / max(size, 1))))
        yield from (slice(start, start + step) for start in range(0, count, step))


class JsonRows(Rows):
    """Lists or records. `beside` holds the document's other keys."""

    media_type = JSON

    def __init__(self, rows: Any, /, **beside: Any) -> None:
        self.rows, self._beside = rows, beside
        self._count = len(rows) if isinstance(rows, list | tuple) else 1
        if self._count <= _SAMPLED_ROWS:
            self.size = len(self._body)
        else:
            sample = rows[:: self._count // _SAMPLED_ROWS]
            self.size = len(_dump_json(sample)) * self._count // len(sample)

    @cached_property
    def _body(self) -> bytes:
        return _dump_json({"X": self.rows, **self._beside})

    def encode(self) -> bytes:
        # orjson writes infinity as null, which would pass for a gap.
        if b"null" in self._body:
            for number, row in enumerate(self.rows if self._count > 1 else [self.rows], 1):
                if _has_infinity(row):
                    raise InvalidInputError(f"Row {number} holds an infinite number. Use None for a gap.")
            if _has_infinity(self._beside):
                raise InvalidInputError("The target holds an infinite number.")
        return self._body

    def split(self, size: int) -> Iterator[Rows]:
        absent = keys_of(self.rows) if self._count > 1 else {}
        for span in spans(self._count, self.size, size):
            first, *others = self.rows[span]
            yield JsonRows([absent | first if isinstance(first, dict) else first, *others], **self._beside)


def keys_of(rows: Iterable[Any]) -> dict[Any, None]:
    """A key that some records lack is a gap in them, but one that a whole request lacks is an error.

    So the first record of a piece is laid over this one, which has every key of the input.
    """
    keys: set[Any] = set()
    for row in rows:
        if isinstance(row, dict):
            keys.update(row)
    return dict.fromkeys(sorted(keys, key=str))


class File(Rows):
    """Sent as it is, unless that would be too much."""

    def __init__(self, path: Path, name: str) -> None:
        self.path, self.name, self.size = path, name, path.stat().st_size

    def part(self, cleanup: ExitStack) -> tuple[str, IO[bytes], str]:
        """For a form, which carries the file's name."""
        name = self.name.encode(errors="replace").decode()
        return name, cleanup.enter_context(self.path.open("rb")), "application/octet-stream"

    def split(self, size: int) -> Iterator[Rows]:
        with self.path.open("rb") as file:
            if file.read(6) == b"\x93NUMPY":  # Quicker to send than the readers are to import.
                from lowfold_service.client.arrays import npy_pieces

                return npy_pieces(self.path, size)
        from lowfold_service.client.files import pieces

        return pieces(self, size)


def is_frame(X: Any) -> bool:
    return hasattr(X, "columns") and hasattr(X, "__arrow_c_stream__")


def is_file(X: Any) -> bool:
    return isinstance(X, str | os.PathLike) or (not is_frame(X) and hasattr(X, "read"))


def as_rows(X: Any, cleanup: ExitStack) -> Rows:
    if isinstance(X, list | tuple | dict):
        return JsonRows(X)
    if not is_file(X):
        from lowfold_service.client.arrays import in_memory

        return in_memory(X)
    if isinstance(X, str | os.PathLike):
        if (path := Path(X).expanduser()).is_file():
            return File(path, path.name)
        X = cleanup.enter_context(path.open("rb"))
    # A pipe can be read only once, and a retry needs it again.
    copy = cleanup.enter_context(tempfile.NamedTemporaryFile(prefix="lowfold-"))  # noqa: SIM115
    if not isinstance(X.read(0), bytes):
        raise InvalidInputError('Open the file in binary mode ("rb"), or give its path.')
    shutil.copyfileobj(X, copy)
    copy.flush()
    return File(Path(copy.name), Path(str(getattr(X, "name", "data"))).name)


def _dump_json(value: Any) -> bytes:
    try:
        return orjson.dumps(value, plain_value, orjson.OPT_NON_STR_KEYS)
    except TypeError as error:
        raise InvalidInputError(f"A value cannot be sent as JSON: {error.__cause__ or error}.") from None


def plain_value(value: Any) -> Any:
    """NumPy's values by way of Python's, since orjson would round float32 to its shortest spelling."""
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, set | frozenset):
        return sorted(value)
    if type(value).__name__ in ("NAType", "NaTType"):  # pandas' gaps
        return None
    if hasattr(value, "__float__"):
        return float(value)
    raise TypeError(f"it is of type {type(value).__name__}")


def _has_infinity(value: Any) -> bool:
    if isinstance(value, float):
        return math.isinf(value)
    if isinstance(value, list | tuple | dict):
        return any(map(_has_infinity, value.values() if isinstance(value, dict) else value))
    return hasattr(value, "tolist") and _has_infinity(value.tolist())
