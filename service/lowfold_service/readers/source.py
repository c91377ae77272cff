"""The bytes of a request or a file, and the steps that make them readable: unpacking and decoding."""

import bz2
import codecs
import gzip
import io
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import IO, NamedTuple

import pyarrow as pa
from bs4 import UnicodeDammit

from lowfold.data import Schema
from lowfold.data.names import quote
from lowfold.errors import InputError, UnsupportedFormatError
from lowfold.limits import Limits

HEAD_BYTES = 2**20
_IN_MEMORY_BYTES = 2**24
_DECODED_BYTES = 2**24
_ENCODINGS = ["utf-8", "windows-1252", "latin-1"]  # and those that a byte-order mark announces
_CONTENT_ENCODINGS = (None, "", "identity", "gzip", "x-gzip", "bzip2", "x-bzip2")


class Source(NamedTuple):
    """The content decides the format. The other fields only settle doubts."""

    content: bytes | Path
    media_type: str | None = None
    filename: str | None = None
    content_encoding: str | None = None


class Context(NamedTuple):
    """What a reader knows besides the bytes."""

    limits: Limits
    schema: Schema | None = None  # at serving
    with_target: bool = True
    labels_xml: bytes | None = None

    def require_bytes(self, size: int) -> None:
        serving = self.schema is not None and not self.with_target
        self.limits.require(
            "max_inference_bytes" if serving else "max_unpacked_bytes", size, "bytes unpacked"
        )


@dataclass(frozen=True)
class Content:
    data: bytes | Path

    @property
    def size(self) -> int:
        return self.data.stat().st_size if isinstance(self.data, Path) else len(self.data)

    @cached_property
    def head(self) -> bytes:
        with self.open() as file:
            return file.read(HEAD_BYTES)

    def open(self) -> IO[bytes]:
        return self.data.open("rb") if isinstance(self.data, Path) else io.BytesIO(self.data)

    def open_native(self) -> pa.NativeFile:
        """A file that Arrow reads without the GIL."""
        return pa.OSFile(str(self.data)) if isinstance(self.data, Path) else pa.BufferReader(self.data)

    def read(self) -> bytes:
        return self.data.read_bytes() if isinstance(self.data, Path) else self.data

    def first_lines(self, most: int) -> bytes:
        """Everything, or else the whole lines among the first `most` bytes."""
        with self.open() as file:
            start = file.read(most)
        return (
            start if self.size <= most else start.rpartition(b"\n")[0] or start.rpartition(b"\r")[0] or start
        )

    def chunks(self, start: int = 0) -> Iterator[bytes]:
        with self.open() as file:
            file.seek(start)
            yield from _chunks(file)


def unpacked(source: Source, context: Context, cleanup: ExitStack) -> Content:
    if (source.content_encoding and source.content_encoding.lower()) not in _CONTENT_ENCODINGS:
        raise UnsupportedFormatError(
            f"Content-Encoding {quote(source.content_encoding)} is not read. Use gzip."
        )
    content = Content(source.content)
    context.require_bytes(content.size)
    for _ in range(2):  # A compressed file may be compressed again in transit.
        is_gzip = content.head.startswith(b"\x1f\x8b")
        if is_gzip or (content.head.startswith(b"BZh") and content.head[4:10] == b"1AY&SY"):
            with content.open() as packed, (gzip if is_gzip else bz2).open(packed) as file:
                content = _spool(_chunks(file), context, cleanup)
    return content


def as_utf8(content: Content, context: Context, cleanup: ExitStack) -> Content:
    """Text in UTF-8 without a byte-order mark. The first lines stand for a large file."""
    sample = content.first_lines(_DECODED_BYTES)
    decoded = UnicodeDammit(sample, user_encodings=_ENCODINGS)
    if (decoded.unicode_markup or "").encode() == sample:
        return content
    text = codecs.iterdecode(
        content.chunks(len(sample) - len(decoded.markup)), str(decoded.original_encoding)
    )
    return _spool((part.encode() for part in text), context, cleanup)


def not_utf8() -> InputError:
    return InputError("The text changes its encoding part of the way through. Save it as UTF-8.")


def _chunks(file: IO[bytes] | io.BufferedIOBase) -> Iterator[bytes]:
    return iter(partial(file.read, HEAD_BYTES), b"")


def _spool(chunks: Iterable[bytes], context: Context, cleanup: ExitStack) -> Content:
    """Collect bytes up to the limit: a few in memory, more in a file that lasts until `cleanup`."""
    held: list[bytes] = []
    size, file = 0, None
    for chunk in chunks:
        size += len(chunk)
        context.require_bytes(size)
        held.append(chunk)
        if size > _IN_MEMORY_BYTES:
            file = file or cleanup.enter_context(NamedTemporaryFile(prefix="lowfold-"))  # noqa: SIM115
            file.writelines(held)
            held.clear()
    if file is None:
        return Content(b"".join(held))
    file.flush()
    return Content(Path(file.name))
