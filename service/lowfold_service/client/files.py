"""Cutting a file into requests. Only npz and JSON documents have to be held in memory for it."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from lowfold.errors import InputError
from lowfold.limits import Limits
from lowfold_service.client import text_files
from lowfold_service.client.arrays import ArrowRows, MatrixRows, npy_pieces
from lowfold_service.client.errors import InvalidInputError
from lowfold_service.client.rows import File, JsonRows, Rows
from lowfold_service.readers import formats, read_table
from lowfold_service.readers.source import Content, Context, Source, as_utf8, unpacked

_NO_LIMITS = Limits.model_validate(dict.fromkeys(Limits.model_fields, sys.maxsize))
_PARQUET_BUFFER_BYTES = 1 << 16  # For each column. Without a buffer, a whole row group is read at once.


def pieces(file: File, size: int) -> Iterator[Rows]:
    source, context = Source(file.path, filename=file.name), Context(_NO_LIMITS)
    with ExitStack() as cleanup:
        try:
            content = unpacked(source, context, cleanup)
            if found := formats.binary_format(content.head):
                yield from _BINARY[found](content, size)
                return
            content = as_utf8(content, context, cleanup)
            found = formats.text_format(content.head, formats.declared_format(source))
            yield from _json(content, size) if found == "JSON" else text_files.pieces(content, found, size)
        except InputError as error:
            raise InvalidInputError(str(error)) from None
        except Exception as error:  # Each library has its own errors for a damaged file.
            if isinstance(error, MemoryError) or (isinstance(error, OSError) and error.errno):
                raise
            raise InvalidInputError(f"The file is damaged or cut short: {str(error)[:200]}") from error


def _parquet(content: Content, size: int) -> Iterator[Rows]:
    with content.open_native() as file:
        reader = pq.ParquetFile(file, buffer_size=_PARQUET_BUFFER_BYTES, pre_buffer=False)
        # A file's own sizes are those after encoding, so the first rows tell the size in memory.
        first = next(reader.iter_batches(64), None)
        if first is not None:
            rows = max(1, size * len(first) // max(1, first.nbytes))
            yield from _gathered(reader.iter_batches(rows, use_threads=False), size)


def _arrow(content: Content, size: int) -> Iterator[Rows]:
    with content.open_native() as file:
        if content.head.startswith(b"ARROW1"):
            reader = pa.ipc.open_file(file)
            yield from _gathered(map(reader.get_batch, range(reader.num_record_batches)), size)
        else:
            yield from _gathered(pa.ipc.open_stream(file), size)


def _gathered(batches: Iterator[pa.RecordBatch], size: int) -> Iterator[Rows]:
    held: list[pa.RecordBatch] = []
    held_bytes = 0
    for batch in filter(len, batches):
        held.append(batch)
        if (held_bytes := held_bytes + batch.nbytes) >= size // 2:
            yield ArrowRows(pa.Table.from_batches(held))
            held, held_bytes = [], 0
    if held:
        yield ArrowRows(pa.Table.from_batches(held))


def _npy(content: Content, size: int) -> Iterator[Rows]:
    return npy_pieces(content.data, size) if isinstance(content.data, Path) else _whole(content, size)


def _whole(content: Content, _: int) -> Iterator[Rows]:
    table = read_table(Source(content.data), _NO_LIMITS)
    if table.block is None:
        yield ArrowRows(table.arrow)
    else:
        yield MatrixRows(table.block, **{"columns": np.array(table.names)} if table.notes.named else {})


def _json(content: Content, size: int) -> Iterator[Rows]:
    """Any document but a list of rows is left whole, for the server to read or to refuse."""
    try:
        found = msgspec.json.decode(content.read(), type=list[Any] | dict[str, Any])
    except (msgspec.DecodeError, RecursionError):
        return iter(())
    keys = found if isinstance(found, dict) else {"X": found}
    return JsonRows(keys.pop("X", None), **keys).split(size)


_BINARY = {"Parquet": _parquet, "Arrow": _arrow, "npy": _npy, "npz": _whole}
