"""Parquet and Arrow IPC. Both declare their sizes, which are checked before anything is unpacked."""

import struct
from collections.abc import Iterable
from functools import lru_cache
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from pyarrow import types

from lowfold.arrays import Array
from lowfold.data import Schema, Table, cells
from lowfold.errors import InputError
from lowfold_service.readers.parquet_footer import declared_values
from lowfold_service.readers.source import HEAD_BYTES, Content, Context

STREAM_MAGIC = b"\xff\xff\xff\xff"
_FILE_MAGIC = b"ARROW1\0\0"
_FEW_ROWS = 1024
_FEW_MESSAGES = 8
_ONE_THREAD = pa.ipc.IpcReadOptions(use_threads=False)


def read_parquet(content: Content, context: Context) -> Table:
    with content.open_native() as file:
        metadata = pq.read_metadata(file)
        _require_declared_size(file, metadata, context)
        # As a dictionary, a long string that every row repeats is held once.
        strings = [leaf.path for leaf in metadata.schema if leaf.physical_type == "BYTE_ARRAY"]
        reader = pq.ParquetFile(file, metadata=metadata, read_dictionary=strings, pre_buffer=False)
        groups, threads = range(metadata.num_row_groups), content.size > HEAD_BYTES
        try:
            parts = _measured((reader.read_row_group(i, use_threads=threads) for i in groups), context)
        except OSError as error:
            if "Not yet implemented" not in str(error):
                raise
            # Arrow cannot do that for delta encodings, so such strings are measured a few rows at a time.
            reader = pq.ParquetFile(file, metadata=metadata, pre_buffer=False)
            parts = _measured(map(pa.table, reader.iter_batches(_FEW_ROWS, use_threads=threads)), context)
    return _table(pa.concat_tables(parts) if parts else pa.table({}), context)


def _require_declared_size(file: pa.NativeFile, metadata: pq.FileMetaData, context: Context) -> None:
    groups, leaves = [metadata.row_group(i) for i in range(metadata.num_row_groups)], list(metadata.schema)
    rows = max(metadata.num_rows, sum(max(0, group.num_rows) for group in groups))
    context.limits.require_shape(rows, len(leaves))
    context.require_bytes(sum(max(0, group.total_byte_size) for group in groups))
    context.require_bytes(rows * sum(max(8, leaf.length) for leaf in leaves))
    if listed := [max(8, leaf.length) for leaf in leaves if leaf.max_repetition_level]:
        end = file.size() - 8  # The footer's length and a magic word follow it.
        size = int.from_bytes(file.read_at(4, end), "little")
        context.require_bytes(max(listed) * declared_values(file.read_at(size, end - size)))


def _measured(parts: Iterable[pa.Table], context: Context) -> list[pa.Table]:
    kept, size = [], 0
    for part in parts:
        kept.append(part)
        context.require_bytes(size := size + part.get_total_buffer_size())
    return kept


def read_ipc(content: Content, context: Context) -> Table:
    """A file is a stream between a magic word and a footer."""
    data = content.read()
    stream = pa.py_buffer(data)[len(_FILE_MAGIC) if data.startswith(_FILE_MAGIC) else 0 :]
    context.require_bytes(
        sum(_unpacked_size(message) for message in pa.ipc.MessageReader.open_stream(stream))
    )
    return _table(pa.ipc.open_stream(stream, options=_ONE_THREAD).read_all(), context)


def plain_stream(body: bytes, schema: Schema) -> Table | None:
    """None unless it is a few uncompressed batches of the model's own columns, all of one number type."""
    messages = list(islice(pa.ipc.MessageReader.open_stream(body), _FEW_MESSAGES))
    if len(messages) == _FEW_MESSAGES or any(map(_unpacked_size, messages)):
        return None
    reader = pa.ipc.open_stream(body, options=_ONE_THREAD)
    if not _is_plain(reader.schema, schema):
        return None
    columns = reader.read_all()
    columns.validate(full=True)
    return Table.of(_stacked(columns)) if columns.num_rows else None


def _unpacked_size(message: pa.ipc.Message) -> int:
    """What a message's compressed buffers declare. pyarrow does not tell, so this follows Message.fbs."""
    if message.type not in ("record batch", "dictionary"):
        return 0
    metadata = message.metadata.to_pybytes()

    def follow(table: int | None, field: int) -> int | None:
        if table is None:
            return None
        vtable = table - struct.unpack_from("<i", metadata, table)[0]
        present = 4 + 2 * field < struct.unpack_from("<H", metadata, vtable)[0]
        offset = struct.unpack_from("<H", metadata, vtable + 4 + 2 * field)[0] if present else 0
        return table + offset + struct.unpack_from("<I", metadata, table + offset)[0] if offset else None

    batch = follow(struct.unpack_from("<I", metadata)[0], 2)  # Message.header
    if message.type == "dictionary":
        batch = follow(batch, 1)  # DictionaryBatch.data
    buffers, compression = follow(batch, 2), follow(batch, 3)  # of RecordBatch
    if buffers is None or compression is None or message.body is None:
        return 0
    [count] = struct.unpack_from("<I", metadata, buffers)
    spans = struct.iter_unpack("<qq", metadata[buffers + 4 : buffers + 4 + 16 * count])
    return sum(max(0, struct.unpack_from("<q", message.body, start)[0]) for start, length in spans if length)


def _table(columns: pa.Table, context: Context) -> Table:
    context.limits.require_shape(columns.num_rows, columns.num_columns)
    context.require_bytes(8 * columns.num_rows * columns.num_columns)
    columns.validate(full=True)
    if context.schema is not None and (X := _matrix(columns, context.schema)) is not None:
        return Table.of(X)
    columns = columns.replace_schema_metadata()
    if not cells.TENSOR_TYPES.issuperset(of.id for of in columns.schema.types):
        columns = pa.table([_plain(column, context) for column in columns.columns], columns.column_names)
    return Table.of_columns(columns)


def _matrix(columns: pa.Table, schema: Schema) -> Array | None:
    """The model's matrix, if the table is just its columns as floats, or one column of whole rows."""
    width = schema.layout.plain_width
    if not columns.num_rows or width is None:
        return None
    first = columns.field(0).type if columns.num_columns else pa.null()
    if columns.num_columns == 1 and types.is_fixed_size_list(first) and first.list_size == width:
        if columns[0].null_count or first.value_type.id not in cells.TENSOR_TYPES:
            return None
        parts = [chunk.flatten().to_numpy(zero_copy_only=False) for chunk in columns[0].chunks]
        return (parts[0] if len(parts) == 1 else np.concatenate(parts)).reshape(-1, width)
    return _stacked(columns) if _is_plain(columns.schema, schema) else None


def _is_plain(given: pa.Schema, schema: Schema) -> bool:
    if schema.layout.special or len(given) != schema.layout.plain_width:
        return False
    first = given.field(0).type
    return first.id in cells.TENSOR_TYPES and given.equals(_alike(tuple(schema.columns), first))


def _stacked(columns: pa.Table) -> Array:
    parts = [
        batch.to_tensor(True, row_major=False).to_numpy() for batch in columns.to_batches() if len(batch)
    ]
    return parts[0] if len(parts) == 1 else np.concatenate(parts)


@lru_cache(maxsize=32)
def _alike(names: tuple[str, ...], of: pa.DataType) -> pa.Schema:
    return pa.schema([(name, of) for name in names])


def _plain(column: pa.ChunkedArray, context: Context) -> pa.ChunkedArray:
    """The same values in types that Arrow's compute functions all take."""
    if isinstance(column.type, pa.BaseExtensionType):
        column = pa.chunked_array([chunk.storage for chunk in column.chunks], column.type.storage_type)
    is_list = cells.is_list(column.type)
    held = column.type.value_type if is_list else column.type
    if is_list and types.is_null(held) and any(len(chunk.values) for chunk in column.chunks):
        raise InputError("A column holds lists of nulls. Leave it out.")
    plain = _plain_type(held)
    if plain is None:
        return column
    context.require_bytes(sum(_viewed_bytes(chunk.values if is_list else chunk) for chunk in column.chunks))
    if types.is_dictionary(column.type):
        parts = [pa.DictionaryArray.from_arrays(c.indices, c.dictionary.cast(plain)) for c in column.chunks]
        return pa.chunked_array(parts, pa.dictionary(column.type.index_type, plain))
    plain = pa.dictionary(held.index_type, plain) if types.is_dictionary(held) else plain
    return column.cast(pa.large_list(plain) if is_list else plain)


def _plain_type(of: pa.DataType) -> pa.DataType | None:
    of = of.value_type if types.is_dictionary(of) else of
    if types.is_string_view(of):
        return pa.large_string()
    return pa.float32() if types.is_float16(of) else pa.float64() if types.is_decimal(of) else None


def _viewed_bytes(values: pa.Array) -> int:
    """String views may all show the same bytes. A view is four 32-bit numbers, the first its length."""
    values = values.dictionary if types.is_dictionary(values.type) else values
    if not types.is_string_view(values.type) or not len(values):
        return 0
    return int(np.frombuffer(values.buffers()[1], np.uint32, 4 * len(values), 16 * values.offset)[::4].sum())
