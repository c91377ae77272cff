"""Python values, such as parsed JSON, as Arrow columns. No value changes its type on the way."""

from collections.abc import Iterable, Sequence
from itertools import chain
from numbers import Real
from typing import Any

import numpy as np
import pyarrow as pa

from lowfold.data.names import cell_error, quote
from lowfold.errors import InputError

_KINDS: list[tuple[Any, str]] = [
    ((bool, np.bool_), "true or false"),
    (Real, "a number"),
    (str, "text"),
    ((list, tuple, np.ndarray), "a list"),
]


def _kind(of: type) -> str:
    return next((kind for types, kind in _KINDS if issubclass(of, types)), "an object")


def _kinds(values: Iterable[Any]) -> set[str]:
    return {_kind(of) for of in set(map(type, values)) - {type(None)}}


def _is_numeric_array(value: Any) -> bool:
    return isinstance(value, np.ndarray) and value.dtype.kind in "iuf"


def _odd_cell(name: str, cells: Iterable[tuple[int, Any]], allowed: set[str]) -> InputError:
    """Name the first cell of the rarest kind."""
    by_kind: dict[str, list[tuple[int, Any]]] = {}
    for row, value in cells:
        if value is not None:
            by_kind.setdefault(_kind(type(value)), []).append((row, value))
    odd, *others = sorted(by_kind, key=lambda kind: (kind in allowed, len(by_kind[kind]), kind == "a number"))
    row, value = by_kind[odd][0]
    if odd not in allowed:
        return cell_error(row, name, f"{odd} cannot be read here. Flatten it, or put the column in `ignore`.")
    shown = "this" if odd == "a list" else quote(value)
    return cell_error(row, name, f"{shown} is {odd}, but other rows hold {others[-1]}. Use one type.")


def column_of(name: str, values: Sequence[Any]) -> pa.Array:
    """A column of one kind of scalar, or of flat lists of one kind."""
    scalars = {"true or false", "a number", "text"}
    kinds = _kinds(values)
    if len(kinds) > 1 or kinds == {"an object"}:
        raise _odd_cell(name, enumerate(values), scalars | {"a list"})
    if kinds == {"a list"}:
        # The first item of a numeric array stands for all.
        lists = (cell[:1] if _is_numeric_array(cell) else cell for cell in values if cell is not None)
        inner = _kinds(chain.from_iterable(lists))
        if len(inner) > 1 or inner - scalars:
            items = ((row, item) for row, cell in enumerate(values) if cell is not None for item in cell)
            raise _odd_cell(name, items, scalars)
    try:
        try:
            return pa.array(values)
        except (OverflowError, pa.ArrowInvalid):  # Whole numbers too long for Arrow to widen.
            return pa.array(np.array(values, dtype=np.float64), from_pandas=True)
    except (OverflowError, ValueError, TypeError):
        raise InputError(f"The column {quote(name)} holds a value that is out of range.") from None


def columns_of(cells: Iterable[tuple[str, Sequence[Any]]]) -> tuple[pa.Table, dict[str, str]]:
    """The columns, and the fault of each that could not be read. It may yet be ignored."""
    columns, faults = {}, {}
    for name, values in cells:
        try:
            columns[name] = column_of(name, values)
        except InputError as error:
            columns[name], faults[name] = pa.nulls(len(values)), str(error)
    return pa.table(columns), faults


def require_rows(rows: Sequence[Any], width: int | None = None) -> int:
    """Check that all rows are lists of one length, and return it."""
    for i, row in enumerate(rows):
        if not isinstance(row, list | tuple | np.ndarray):
            raise InputError(
                f"Row {i + 1} is {'null' if row is None else _kind(type(row))}. X is a list of rows that are "
                "all lists or all objects; a single row is [[1, 2]] or [{...}]."
            )
        width = len(row) if width is None else width
        if len(row) != width:
            raise InputError(f"Row {i + 1} has {len(row)} values; expected {width}.")
    return width or 0
