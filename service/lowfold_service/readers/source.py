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

import charset_normalizer
import pyarrow as pa

from lowfold.data import Schema
from lowfold.data.names import quote
from lowfold.errors import InputError, UnsupportedFormatError
from lowfold.limits import Limits

HEAD_BYTES = 2**20
_IN_MEMORY_BYTES = 2**24
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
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

    def chunks(self) -> Iterator[bytes]:
        with self.open() as file:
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
    """Text in UTF-8 without a byte-order mark. The first HEAD_BYTES tell the encoding."""
    # The sample ends after a line, and on a whole unit of UTF-16.
    end = content.head.rfind(b"\n") + 1 if content.size > HEAD_BYTES else 0
    sample = content.head[: end + (content.head[end : end + 1] == b"\0")] if end else content.head
    found = charset_normalizer.from_bytes(
        sample, cp_isolation=_ENCODINGS, threshold=10, preemptive_behaviour=False
    ).best()
    if found is None or "\0" in str(found):
        raise UnsupportedFormatError(
            "The data is in no format that lowfold reads. Send CSV, JSON, JSON Lines, ARFF or svmlight "
            "as UTF-8, or Parquet, Arrow, npy or npz."
        )
    if found.encoding == "utf_8" and not found.bom:
        return content
    text = codecs.iterdecode(content.chunks(), "utf_8_sig" if found.encoding == "utf_8" else found.encoding)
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
