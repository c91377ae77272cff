"""The three ways in: a data set, a job with inline data, and rows for a stored model."""

import csv
import struct
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import pyarrow as pa

from lowfold.data import Schema, Table, Target
from lowfold.data.names import quote
from lowfold.data.table import Records
from lowfold.errors import InputError
from lowfold.limits import Limits
from lowfold_service.readers import arff, arrow, delimited, formats, json_tables, npy, shortcuts, svmlight
from lowfold_service.readers.formats import Format
from lowfold_service.readers.source import Content, Context, Source, as_utf8, not_utf8, unpacked

_READERS: dict[Format, Callable[[Content, Context], Table]] = {
    "CSV": delimited.read,
    "JSON": json_tables.read_document,
    "JSON Lines": json_tables.read_lines,
    "Parquet": arrow.read_parquet,
    "Arrow": arrow.read_ipc,
    "npy": npy.read_npy,
    "npz": npy.read_npz,
    "ARFF": arff.read,
    "svmlight": svmlight.read,
}
# What libraries raise for damaged input.
_DAMAGE = (
    *(ValueError, OverflowError, EOFError, OSError, NotImplementedError),
    *(csv.Error, pa.ArrowException, struct.error, zipfile.BadZipFile, zlib.error),
)


def read_table(source: Source, limits: Limits, labels_xml: bytes | None = None) -> Table:
    """Read training data. `labels_xml` is Mulan's list of the labels in an ARFF file."""
    return _read(source, Context(limits, labels_xml=labels_xml))


def read_job(source: Source, limits: Limits) -> tuple[dict[str, Any], Table | None, Table | None]:
    """Split a JSON job into its other keys, its training data and its validation data."""
    context = Context(limits)
    with _refusing_damage("JSON"), ExitStack() as cleanup:
        body = as_utf8(unpacked(source, context, cleanup), context, cleanup).read()
        keys, table, validation = json_tables.read_job(body, context)
    return keys, table and checked(table, context), validation and checked(validation, context)


def read_rows(source: Source, schema: Schema, limits: Limits, target: Target | None = None) -> Table:
    """Read rows by a stored schema. With a `target`, they may bring their labels."""
    body = source.content
    plain = target is None and not source.content_encoding
    if plain and type(body) is bytes and len(body) <= limits.max_inference_bytes:
        table = shortcuts.read(body, source, schema, limits)
        if table is not None:
            return table
    return read_rows_in_full(source, schema, limits, target)


def read_rows_in_full(source: Source, schema: Schema, limits: Limits, target: Target | None = None) -> Table:
    """The same, for a caller that has tried the shortcuts already."""
    return _read(source, Context(limits, schema, with_target=target is not None))


def _read(source: Source, context: Context) -> Table:
    with ExitStack() as cleanup:
        with _refusing_damage("compressed data"):
            content = unpacked(source, context, cleanup)
        if not content.size:
            raise InputError(
                "The data is empty. With curl, send a file as --data-binary @FILE or -F file=@FILE."
            )
        found = formats.binary_format(content.head)
        if found is None:
            with _refusing_damage("text"):
                content = as_utf8(content, context, cleanup)
            found = formats.text_format(content.head, formats.declared_format(source))
        if context.labels_xml is not None and found != "ARFF":
            raise InputError(f"`labels` names the labels of an ARFF file, and this is {found}. Use `target`.")
        with _refusing_damage(found):
            return checked(_READERS[found](content, context), context)


def checked(table: Table, context: Context) -> Table:
    if not table.n_rows or not table.n_columns:
        raise InputError(f"The data has no {'columns' if table.n_rows else 'rows'}.")
    if context.schema is None or not isinstance(table, Records):
        context.limits.require_shape(table.n_rows, table.n_columns, sparse=table.is_sparse)
    if context.schema is not None:
        # Sparse rows and categories can be far larger once encoded.
        layout = context.schema.layout
        kept_sparse = layout.sparse and table.is_sparse
        dense_width = layout.n_features - layout.n_columns * kept_sparse
        context.limits.require("max_rows", table.n_rows, "rows")
        context.limits.require("max_unpacked_bytes", 8 * table.n_rows * dense_width, "bytes once encoded")
        if table.is_sparse and not layout.sparse:
            context.require_bytes(8 * table.n_rows * dense_width)
    return table


@contextmanager
def _refusing_damage(what: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except UnicodeError:
        raise (
            InputError(f"The {what} holds damaged text.")
            if what in ("Parquet", "Arrow", "npz")
            else not_utf8()
        ) from None
    except _DAMAGE as error:
        if isinstance(error, OSError) and error.errno is not None:  # Our disk, not their data.
            raise
        raise InputError(f"The {what} is damaged or cut short: {quote(str(error))}.") from None
