"""Parquet and Arrow IPC. Both declare their sizes, which are checked before anything is unpacked."""

import struct

import pyarrow as pa
import pyarrow.parquet as pq
from pyarrow import types

from lowfold.data import Table, cells
from lowfold.errors import InputError
from lowfold_service.readers.source import HEAD_BYTES, Content, Context

_FILE_MAGIC = b"ARROW1\0\0"


def read_parquet(content: Content, context: Context) -> Table:
    with content.open_native() as file:
        metadata = pq.read_metadata(file)
        schema = metadata.schema.to_arrow_schema()
        groups = [metadata.row_group(i) for i in range(metadata.num_row_groups)]
        context.limits.require_shape(max(metadata.num_rows, sum(g.num_rows for g in groups)), len(schema))
        context.require_bytes(sum(max(0, group.total_byte_size) for group in groups))
        if any(types.is_nested(field.type) for field in schema):
            chunks = (group.column(i) for group in groups for i in range(group.num_columns))
            context.require_bytes(8 * sum(max(0, chunk.num_values) for chunk in chunks))
        # As a dictionary, a long string that every row repeats is held once.
        strings = [field.name for field in schema if cells.storage(field.type) == "string"]
        reader = pq.ParquetFile(file, metadata=metadata, read_dictionary=strings, pre_buffer=False)
        parts, size = [], 0
        for i in range(len(groups)):
            parts.append(reader.read_row_group(i, use_threads=content.size > HEAD_BYTES))
            size += parts[-1].get_total_buffer_size()
            context.require_bytes(size)
    return _table(pa.concat_tables(parts) if parts else pa.table({}), context)


def read_ipc(content: Content, context: Context) -> Table:
    """A file is a stream between a magic word and a footer."""
    data = content.read()
    stream = pa.py_buffer(data)[len(_FILE_MAGIC) if data.startswith(_FILE_MAGIC) else 0 :]
    context.require_bytes(
        sum(_unpacked_size(message) for message in pa.ipc.MessageReader.open_stream(stream))
    )
    options = pa.ipc.IpcReadOptions(use_threads=False)
    return _table(pa.ipc.open_stream(stream, options=options).read_all(), context)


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
    columns.validate(full=True)
    columns = columns.replace_schema_metadata()
    for i, of in enumerate(columns.schema.types):
        if of != pa.float64():
            columns = columns.set_column(i, columns.field(i).name, _plain(columns.column(i)))
    if context.schema is not None and columns.num_columns == 1 and columns.num_rows:
        # One column of vectors is the matrix itself, whatever its name.
        column, width = columns.column(0), context.schema.layout.plain_width
        if types.is_fixed_size_list(column.type) and column.type.list_size == width and not column.null_count:
            if cells.storage(column.type.value_type) == "number":
                numbers = cells.items(column)[0].cast(pa.float64(), safe=False)
                return Table.of(numbers.to_numpy().reshape(-1, width))
    return Table.of_columns(columns)


def _plain(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """The same values in types that Arrow's compute functions all take."""
    if isinstance(column.type, pa.BaseExtensionType):
        column = pa.chunked_array([chunk.storage for chunk in column.chunks], column.type.storage_type)
    is_list = (
        types.is_list(column.type)
        or types.is_large_list(column.type)
        or types.is_fixed_size_list(column.type)
    )
    if (
        is_list
        and types.is_null(column.type.value_type)
        and any(len(chunk.values) for chunk in column.chunks)
    ):
        raise InputError("A column holds lists of nulls. Leave it out.")
    plain = _plain_type(column.type.value_type if is_list else column.type)
    if plain is None:
        return column
    if types.is_dictionary(column.type):
        parts = [pa.DictionaryArray.from_arrays(c.indices, c.dictionary.cast(plain)) for c in column.chunks]
        return pa.chunked_array(parts, pa.dictionary(column.type.index_type, plain))
    return column.cast(pa.large_list(plain) if is_list else plain)


def _plain_type(of: pa.DataType) -> pa.DataType | None:
    of = of.value_type if types.is_dictionary(of) else of
    if types.is_string_view(of):
        return pa.large_string()
    return pa.float32() if types.is_float16(of) else pa.float64() if types.is_decimal(of) else None
