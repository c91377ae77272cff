"""The usual requests to a model, read at least cost.

A shortcut takes only input that is exactly right, and gives what the full reader would. It answers None to
all else, so that every message comes from the full reader.
"""

import re
import struct
from collections.abc import Callable
from functools import cached_property
from itertools import starmap
from typing import Any
from weakref import WeakKeyDictionary

import msgspec
import numpy as np
import pyarrow as pa
from msgspec.structs import astuple

from lowfold.arrays import Array
from lowfold.data import Schema, Table
from lowfold.data.table import Records
from lowfold.limits import Limits
from lowfold_service.readers import arrow, formats, npy
from lowfold_service.readers.dialect import is_counting
from lowfold_service.readers.json_matrix import SMALL_BYTES, count_containers, in_pieces, matrix_or_none
from lowfold_service.readers.source import Content, Context, Source

_JSON_START = re.compile(rb'[ \t\r\n]*\{[ \t\r\n]*"X"[ \t\r\n]*:[ \t\r\n]*(?=\[\s*(\{)?)')
_RECORD_END = re.compile(rb"\}\s*,")
_JSON_DEPTH = 4  # of a list in a record
_MOST_FIELDS = 500  # msgspec looks for a key by scanning the fields.
_Scalar = float | int | str | bool | None


class _Matrix(msgspec.Struct, forbid_unknown_fields=True, gc=False):
    X: list[list[float]]


_decode_matrix = msgspec.json.Decoder(_Matrix).decode
_decode_records = msgspec.json.Decoder(list[dict[str, _Scalar | list[_Scalar]]]).decode


class _NumberColumns:
    """Reads the rows of a model that takes only numbers straight into its matrix."""

    def __init__(self, names: list[str]) -> None:
        self._names = names
        self._quoted_names = ['"' + name.replace('"', '""') + '"' for name in names]
        self._pack = struct.Struct(f"{len(names)}d").pack
        self._names_are_words = not any(name[:1].isdigit() or name[:1] == "-" for name in names)

    @cached_property
    def _decode(self) -> Callable[[bytes], list[Any]] | None:
        fields = {f"x{i}": name for i, name in enumerate(self._names)}
        try:
            record = msgspec.defstruct("Record", [(key, float) for key in fields], rename=fields, gc=False)
        except ValueError:  # A name that JSON must escape.
            return None
        return msgspec.json.Decoder(list[record]).decode  # type: ignore[valid-type]

    def records(self, text: bytes) -> Array | None:
        if self._decode is None:
            return None
        try:
            rows = self._decode(text)
        except (ValueError, RecursionError):
            return None
        if count_containers(text) != len(rows) + 1:  # An extra column is nested, perhaps past the limit.
            return None
        return np.frombuffer(b"".join(starmap(self._pack, map(astuple, rows)))).reshape(-1, len(self._names))

    def lines(self, body: bytes) -> Table | None:
        """JSON Lines are a list of records but for the commas."""
        body = body.replace(b"\r\n", b"\n").rstrip(b"\n")
        text, count = b"[%b]" % body.replace(b"}\n{", b"},{"), body.count(b"\n") + 1
        if count == 1 or b"\n" in text or b"\r" in text:
            return None
        X = in_pieces(memoryview(text), _RECORD_END, self.records)
        return Table(count, X) if X is not None and len(X) == count else None

    def csv(self, body: bytes) -> Table | None:
        """Lines of plain numbers are a JSON matrix but for the brackets."""
        body = body.replace(b"\r\n", b"\n") if b"\r" in body else body
        first, _, rest = body.partition(b"\n")
        cells = first.decode().split(",")
        if cells not in (self._names, self._quoted_names):
            if not self._names_are_words or len(cells) != len(self._names) or is_counting(cells):
                return None
            rest = body
        if b"[" in rest or b"]" in rest or b"\r" in rest:
            return None
        X = matrix_or_none(memoryview(b"[[%b]]" % rest.rstrip(b"\n").replace(b"\n", b"],[")))
        return Table(len(X), X) if X is not None and X.shape[1] == len(cells) else None


_number_columns: WeakKeyDictionary[Schema, _NumberColumns | None] = WeakKeyDictionary()


def _numbers_of(schema: Schema) -> _NumberColumns | None:
    if schema not in _number_columns:
        suited = not schema.layout.special and schema.layout.n_columns <= _MOST_FIELDS
        _number_columns[schema] = _NumberColumns(schema.columns) if suited else None
    return _number_columns[schema]


def read(body: bytes, source: Source, schema: Schema, limits: Limits) -> Table | None:
    table = None
    try:
        if start := _JSON_START.match(body):
            table = _json(body, start, schema) if limits.max_json_depth >= _JSON_DEPTH else None
        elif body.startswith(b'{"') and formats.declared_format(source) in (None, "JSON Lines"):
            numbers = _numbers_of(schema)
            table = numbers.lines(body) if numbers else None
        elif body.startswith(npy.MAGIC):
            table = npy.read_npy(Content(body), Context(limits, schema, with_target=False))
        elif body.startswith(arrow.STREAM_MAGIC):
            table = arrow.plain_stream(body, schema)
        elif formats.declared_format(source) in (None, "CSV") and not formats.binary_format(body):
            # One column shows no separator, so it is read by the custom of the one in training.
            style = schema.layout.style
            commas = style.decimal == "," or (style.delimiter == ";" and schema.layout.n_columns == 1)
            numbers = None if commas else _numbers_of(schema)
            table = numbers.csv(body) if numbers else None
    except (ValueError, OverflowError, OSError, struct.error, pa.ArrowException):
        return None
    rows = table.n_rows if table else 0
    fits = 0 < rows <= limits.max_rows and 8 * rows * schema.n_features <= limits.max_unpacked_bytes
    return table if fits else None


def _json(body: bytes, start: re.Match[bytes], schema: Schema) -> Table | None:
    """{"X": rows of numbers, or flat records}"""
    if not start[1] and len(body) <= SMALL_BYTES:
        small = np.array(_decode_matrix(body).X)
        return Table(len(small), small) if small.size else None
    end = body.rfind(b"}")
    if body[end + 1 :].strip(b" \t\r\n"):
        return None
    rows = memoryview(body)[start.end() : end]
    if not start[1]:
        X = matrix_or_none(rows)
    elif not (numbers := _numbers_of(schema)) or (X := in_pieces(rows, _RECORD_END, numbers.records)) is None:
        return Records(_decode_records(rows))
    return None if X is None else Table(len(X), X)
