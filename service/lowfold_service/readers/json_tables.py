"""Tables in JSON: rows, records or a sparse matrix under X, with y or Y; and JSON Lines."""

from typing import Annotated, Any

import msgspec
import numpy as np
import pyarrow as pa
from msgspec import Raw

from lowfold.algorithm import Label
from lowfold.data import Table, outcomes, values
from lowfold.data.names import listing
from lowfold.data.table import Records
from lowfold.errors import InputError
from lowfold_service.readers.json_matrix import matrix_or_none
from lowfold_service.readers.json_text import decode, require_depth
from lowfold_service.readers.source import Content, Context
from lowfold_service.readers.sparse import checked_csr

_FEATURE_KEYS = ("X", "columns")
_DATA_KEYS = (*_FEATURE_KEYS, "y", "Y", "label_names")
_LONG_LIST = 32
_Count = Annotated[int, msgspec.Meta(ge=0, le=2**62)]


class _Sparse(msgspec.Struct, forbid_unknown_fields=True):
    shape: tuple[_Count, _Count]
    indptr: list[_Count]
    indices: list[_Count]
    data: list[float | None]


def read_document(content: Content, context: Context) -> Table:
    body = content.read()
    require_depth(body, context.limits)
    if content.head.lstrip().startswith(b"["):
        return _rows(Raw(body), None, context)
    parts = decode(body, dict[str, Raw])
    _require_keys(parts, _DATA_KEYS if context.with_target else _FEATURE_KEYS)
    return _table(parts, context)


def read_lines(content: Content, context: Context) -> Table:
    body = content.read()
    require_depth(body, context.limits)
    rows: list[Any] = []
    lines = body.splitlines()[::-1]  # Each is freed once it is read.
    del body
    for number in range(1, len(lines) + 1):
        if (line := lines.pop()).strip():
            row = decode(line, what=f"Line {number} of the JSON Lines")
            rows.append(_packed(row) if b"[" in line else row)
            context.limits.require("max_rows", len(rows), "rows")
    return _of_rows(rows, None, context)


def _packed(row: Any) -> Any:
    """A record's embeddings as arrays, which take a quarter of the memory."""
    if type(row) is dict:
        for key, value in row.items():
            if type(value) is list and len(value) > _LONG_LIST and set(map(type, value)) == {float}:
                row[key] = np.array(value)
    return row


def read_job(body: bytes, context: Context) -> tuple[dict[str, Any], Table | None, Table | None]:
    require_depth(body, context.limits)
    parts = decode(body, dict[str, Raw])
    data = {key: parts.pop(key) for key in _DATA_KEYS if key in parts}
    validation = None
    if _starts(parts.get("validation"), b"{"):
        held_out = decode(parts.pop("validation"), dict[str, Raw])
        try:
            _require_keys(held_out, _DATA_KEYS)
            validation = _table(held_out, context)
        except InputError as error:
            raise type(error)(f"In `validation`: {error}") from None
    table = _table(data, context) if _given(data) else None
    return {key: decode(raw) for key, raw in parts.items()}, table, validation


def _starts(raw: Raw | None, prefix: bytes) -> bool:
    return raw is not None and memoryview(raw)[: len(prefix)] == prefix


def _given(parts: dict[str, Raw]) -> dict[str, Raw]:
    return {key: raw for key, raw in parts.items() if not _starts(raw, b"null")}


def _require_keys(parts: dict[str, Raw], allowed: tuple[str, ...]) -> None:
    if unknown := [key for key in parts if key not in allowed]:
        raise InputError(
            f'Unknown keys: {listing(unknown)}. Rows go in "X"; the keys are {listing(allowed)}. '
            'From pandas, use to_json(orient="records").'
        )


def _table(parts: dict[str, Raw], context: Context) -> Table:
    parts = _given(parts)
    if "X" not in parts:
        raise InputError('"X" is missing. Send the rows as {"X": [[1, 2], ...]} or {"X": [{"a": 1}, ...]}.')
    if "y" in parts and "Y" in parts:
        raise InputError("Send y or Y, not both.")
    if "label_names" in parts and "Y" not in parts:
        raise InputError("label_names names the columns of Y, which is missing.")
    names = decode(parts["columns"], list[str], "`columns`") if "columns" in parts else None
    table = _rows(parts["X"], names, context)
    if not table.n_rows:
        raise InputError("X has no rows.")
    if "Y" in parts:
        labels = decode(parts["label_names"], list[Label], "label_names") if "label_names" in parts else None
        return outcomes.attach_matrix(
            table, _rows(parts["Y"], None, context._replace(schema=None), "Y"), labels
        )
    if "y" in parts:
        return outcomes.attach(table, _classes(decode(parts["y"], list[Any], "y")))
    return table


def _classes(y: list[Any]) -> pa.Array:
    column = values.column_of("y", y)
    if pa.types.is_floating(column.type) and any(type(value) is int and abs(value) > 2**53 for value in y):
        raise InputError("y holds a whole number that is too long to keep exactly. Send it as text.")
    return column


def _rows(raw: Raw, names: list[str] | None, context: Context, key: str = "X") -> Table:
    if _starts(raw, b"{"):
        what = f"{key} is an object, so it is read as a sparse matrix (one record is [{{...}}]). It"
        found = decode(raw, _Sparse, what)
        arrays = (
            np.array(found.data, np.float64),
            np.array(found.indices, np.int64),
            np.array(found.indptr, np.int64),
        )
        return Table.of(checked_csr(*arrays, found.shape, context.limits), names)
    if (matrix := matrix_or_none(memoryview(raw))) is not None:
        return Table.of(matrix, names)
    return _of_rows(decode(raw, list[Any], key), names, context)


def _of_rows(rows: list[Any], names: list[str] | None, context: Context) -> Table:
    """Limits come first: records with few keys in common make a far larger table than their text."""
    context.limits.require("max_rows", len(rows), "rows")
    if rows and isinstance(rows[0], list):
        context.limits.require_shape(len(rows), len(rows[0]))
    table = Table.of(rows, names)
    if isinstance(table, Records):
        if names is not None:
            raise InputError(
                "`columns` names the values of rows that are lists. Records have their own names."
            )
        if context.schema is None or context.with_target:
            context.limits.require_shape(table.n_rows, table.n_columns)
    return table
