"""Rows and a target that are given apart, as one file. Binary formats hold the usual cases, JSON the rest."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from lowfold_service.client.arrays import ArrowRows, MatrixRows, arrow_column, in_memory
from lowfold_service.client.errors import InvalidInputError
from lowfold_service.client.rows import JsonRows, Rows, is_file, is_frame


def with_target(
    X: Any, y: Any, label_names: Sequence[Any] | None, target: Sequence[str]
) -> tuple[Rows, list[str] | None]:
    """Also returns the column that holds y, if it became one. `target` asks for a name for that column."""
    if is_file(X):
        raise InvalidInputError("A file holds its own target. Name its column with `target`, without `y`.")
    if isinstance(y, str) or not hasattr(y, "__len__"):
        raise InvalidInputError("y must hold one entry for each row. To name a column, use `target`.")
    rows = None if isinstance(X, list | tuple | dict) else in_memory(X)
    name = y.columns[0] if is_frame(y) else getattr(y, "name", None)
    beside = _target_keys(y, label_names)
    if isinstance(rows, ArrowRows):
        if "y" in beside and len(target) <= 1:
            return _with_column(rows, beside["y"], name, target)
        # Label columns that were left in X would give the answer away.
        labels = set(map(str, beside.get("label_names", ()))) if is_frame(y) else set()
        X = rows.table.drop_columns([c for c in rows.table.column_names if c in labels]).to_pylist()
    elif isinstance(rows, MatrixRows):
        arrays = {key: _plain_array(value) for key, value in beside.items()}
        if all(array is not None for array in arrays.values()):
            return MatrixRows(rows.X, **arrays), None
        X = _as_json(rows.X)
    elif rows is not None:
        X = rows.rows  # type: ignore[attr-defined]
    return JsonRows(X, **{key: _as_json(value) for key, value in beside.items()}), None


def _target_keys(y: Any, label_names: Sequence[Any] | None) -> dict[str, Any]:
    """As the HTTP API has them: `y`, or `Y` with `label_names`."""
    shape = list(getattr(y, "shape", ()))
    if len(shape) == 2 and (shape[1] > 1 or label_names is not None):
        if label_names is None and is_frame(y):
            label_names = list(getattr(y, "column_names", y.columns))
        Y = y.tocsr() if hasattr(y, "tocsr") else np.asarray(y)
        return {"Y": Y} if label_names is None else {"Y": Y, "label_names": list(label_names)}
    if label_names is not None:
        return {"Y": list(y), "label_names": list(label_names)}
    if len(shape) == 2:
        return {"y": np.asarray(y).ravel()}
    if isinstance(y, list | tuple):
        return {"y": [sorted(value) if isinstance(value, set | frozenset) else value for value in y]}
    if hasattr(y, "isna") and y.isna().any():  # As an array, pandas' whole numbers with gaps turn to floats.
        return {"y": y.astype(object).where(y.notna(), None).tolist()}
    y = np.asarray(y)
    return _target_keys(y.tolist(), None) if y.dtype.kind in "OT" else {"y": y}


def _with_column(rows: ArrowRows, y: Any, name: object, target: Sequence[str]) -> tuple[Rows, list[str]]:
    table = rows.table
    if len(y) != len(table):
        raise InvalidInputError(f"X has {len(table)} rows, but y has {len(y)}. Give one entry for each row.")
    if name is not None and str(name) in table.column_names and not target:
        raise InvalidInputError(
            f"X still holds the column {name!r:.60}, which y is named after. Drop it from X, "
            f"or give target={name!r:.60} instead of y."
        )
    chosen = target[0] if target else name if isinstance(name, str) and name else "y"
    if target and chosen in table.column_names:
        table = table.drop_columns([chosen])
    while chosen in table.column_names:
        chosen += "_"
    return ArrowRows(table.append_column(chosen, arrow_column("y", y))), [chosen]


def _plain_array(values: Any) -> Any:
    """None unless an npz can hold the values without changing their type."""
    if isinstance(values, list) and set(map(type, values)) in ({str}, {int}, {float}, {bool}):
        values = np.array(values)
    return values if isinstance(values, np.ndarray) and values.dtype.kind in "biufU" else None


def _as_json(value: Any) -> Any:
    if hasattr(value, "indptr"):
        parts = {"indptr": value.indptr, "indices": value.indices, "data": value.data.astype(float)}
        return {"shape": value.shape, **parts}
    return value.tolist() if isinstance(value, np.ndarray) else value
