"""The rows of an ARFF file, dense or sparse. Arrow splits them, since no kept library reads both."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lowfold.arrays import Array
from lowfold.data import Table, cells, spelling
from lowfold.data.names import cell_error, quote
from lowfold.data.notes import Notes, Style
from lowfold.errors import InputError
from lowfold_service.readers.arff_header import (
    QUOTED,
    Attribute,
    declared_target,
    parse_header,
    split_values,
    unquote,
)
from lowfold_service.readers.source import Content, Context
from lowfold_service.readers.sparse import checked_csr

_DATA = re.compile(rb"(?i)[\r\n][ \t]*+@data\b")
_PAIR = re.compile(rf"(?:{QUOTED}|[^,])++")
_TEXT = pa.large_string()
_NOTES = Notes(text=True, style=Style(decimal="."))


def read(content: Content, context: Context) -> Table:
    body = content.read()
    if (data := _DATA.search(body)) is None:
        raise InputError("The ARFF file has no @data line.")
    relation, attributes = parse_header(body[: data.start()].decode())
    lines = _lines(body[data.end() :])
    if not len(lines):
        raise InputError("The ARFF file has no rows.")
    is_sparse = lines[0].as_py().startswith("{")
    context.limits.require_shape(len(lines), len(attributes), sparse=is_sparse)
    table = _sparse(lines, attributes, context) if is_sparse else _dense(lines, attributes)
    target, fault = declared_target(relation, attributes, context.labels_xml)
    coded = tuple(a.name for a in attributes if a.kind == "nominal" and not a.is_binary)
    return table.noting(text=True, target=target, target_fault=fault, categorical=coded)


def _lines(body: bytes) -> pa.Array:
    text = pa.array([body.decode()], _TEXT)
    lines = pc.utf8_trim_whitespace(pc.split_pattern(text, "\n" if b"\n" in body else "\r").flatten())
    return lines.filter(~spelling.matches(lines, "^(%|$)"))


def _has_quotes(lines: pa.Array) -> bool:
    return bool(spelling.matches(lines, "['\"]").any())


def _dense(lines: pa.Array, attributes: list[Attribute]) -> Table:
    if _has_quotes(lines):
        rows = pa.array([split_values(line) for line in lines.to_pylist()], pa.large_list(_TEXT))
    else:
        rows = pc.split_pattern(lines, ",")
    width, lengths = len(attributes), rows.value_lengths().to_numpy()
    if len(ragged := np.flatnonzero(lengths != width)):
        raise InputError(f"Row {ragged[0] + 1} has {lengths[ragged[0]]} values for {width} attributes.")
    values = pc.utf8_trim_whitespace(rows.flatten())
    columns = [_column(values.take(np.arange(i, len(values), width)), a) for i, a in enumerate(attributes)]
    return Table.of_columns(pa.table(columns, names=[a.name for a in attributes]))


def _undeclared(row: int, name: str, value: str) -> InputError:
    return cell_error(row, name, f"{quote(value)} is not among its declared values.")


def _column(text: pa.Array, attribute: Attribute) -> pa.ChunkedArray:
    if attribute.kind == "nominal":
        stray = ~spelling.among(text, (*attribute.values, "?"))
        if stray.any():
            raise _undeclared(row := int(stray.argmax()), attribute.name, text[row].as_py())
    text = pc.if_else(pc.equal(text, "?"), None, text)
    if attribute.kind == "numeric" or attribute.is_binary:
        try:
            return pa.chunked_array([text.cast(pa.int64() if attribute.is_binary else pa.float64())])
        except pa.ArrowInvalid:
            return cells.numbers(pa.chunked_array([text]), attribute.name, _NOTES)
    return pa.chunked_array([text.fill_null("?")])


def _pairs(lines: pa.Array) -> tuple[Array, Array, pa.Array]:
    """The row, the attribute and the value of everything that sparse rows hold."""
    if (odd := ~spelling.matches(lines, r"^\{.*\}$")).any():
        raise InputError(f"Row {odd.argmax() + 1} is not a sparse row, such as {{0 1, 5 2.5}}.")
    inner, quoted = pc.utf8_slice_codeunits(lines, 1, -1), _has_quotes(lines)
    if quoted:
        lists = pa.array([_PAIR.findall(line) for line in inner.to_pylist()], pa.large_list(_TEXT))
    else:
        lists = pc.split_pattern(inner, ",")
    pairs = pc.utf8_trim_whitespace(lists.flatten())
    present = ~spelling.among(pairs, ("",))
    rows = cells.owners(lists.value_lengths().to_numpy())[present]
    parts = pc.extract_regex(pairs.filter(present), r"^(?P<index>\d{1,9})\s+(?P<value>.+)$")
    if parts.null_count:
        raise InputError(
            f"Row {rows[pc.index(parts.is_null(), True).as_py()] + 1} has an entry that is not `index value`."
        )
    values = parts.field("value")
    values = pa.array(map(unquote, values.to_pylist()), _TEXT) if quoted else values
    return rows, parts.field("index").cast(pa.int64()).to_numpy(), values


def _sparse(lines: pa.Array, attributes: list[Attribute], context: Context) -> Table:
    """Numbers and 0/1 attributes make the block. An absent nominal value is the first one declared."""
    rows, indices, values = _pairs(lines)
    shape = len(lines), len(attributes)
    indptr = np.append(0, np.bincount(rows, minlength=shape[0]).cumsum())
    # Each entry holds its own place in `values`, counted from 1.
    places = checked_csr(np.arange(1, len(rows) + 1), indices, indptr, shape, context.limits)
    numeric = np.array([a.kind == "numeric" or a.values == ["0", "1"] for a in attributes])
    context.limits.require_shape(shape[0], int((~numeric).sum()))
    columns, by_column = {}, places.tocsc()
    for i in np.flatnonzero(~numeric).tolist():
        text = pa.concat_arrays([pa.array(attributes[i].values[:1] or [""], _TEXT), values])
        chosen = by_column[:, [i]].toarray()[:, 0].astype(np.int64)
        columns[attributes[i].name] = _column(text.take(chosen), attributes[i])
    names = [a.name for a in attributes]
    Table.of(places, names)  # Refuses repeated names.
    if not numeric.any():
        return Table.of_columns(pa.table(columns))
    parsed = spelling.parse_numbers(values, ".")
    if (stray := np.isnan(parsed) & numeric[indices] & ~spelling.among(values, ("?",))).any():
        at = int(stray.argmax())
        raise cell_error(int(rows[at]), names[indices[at]], f"{quote(values[at].as_py())} is not a number.")
    binary = np.array([a.kind == "nominal" for a in attributes]) & numeric
    if (stray := binary[indices] & ~spelling.among(values, ("0", "1", "?"))).any():
        at = int(stray.argmax())
        raise _undeclared(int(rows[at]), names[indices[at]], values[at].as_py())
    block = places[:, np.flatnonzero(numeric)]
    block.data = parsed[block.data.astype(np.int64) - 1]
    block.eliminate_zeros()
    table = Table.of(block, [name for name, kept in zip(names, numeric, strict=True) if kept])
    return table.changed(arrow=pa.table(columns))
