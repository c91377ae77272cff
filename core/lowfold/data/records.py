"""Encoding dicts without making columns of them first, which costs too much for a few rows."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from lowfold.arrays import Array
from lowfold.data.columns import Boolean, Category, Embedding
from lowfold.data.layout import Layout

_NUMBER_TYPES = frozenset({float, int, type(None)})


class RecordEncoder:
    """Takes only records whose names and types are exactly right. `Layout.matrix` judges all others."""

    def __init__(self, layout: Layout) -> None:
        self._width = layout.n_features
        plain = [i for i in range(layout.n_columns) if i not in layout.special]
        self._numbers = [layout.names[i] for i in plain]
        self._places = layout.starts[plain]
        self._special = [(layout.names[i], layout.span(i), column) for i, column in layout.special.items()]

    def matrix(self, records: Sequence[dict[str, Any]]) -> tuple[Array, list[str]] | None:
        try:
            numbers = _floats([record[name] for record in records for name in self._numbers])
            if not self._special:
                return numbers.reshape(-1, self._width), []
            out = np.zeros((len(records), self._width))
            out[:, self._places] = numbers.reshape(len(records), -1)
            warnings = [
                warning
                for name, span, column in self._special
                if (warning := _write(column, name, [record[name] for record in records], out[:, span]))
            ]
        except (KeyError, TypeError, ValueError, OverflowError):
            return None
        return out, warnings


def _floats(values: list[Any]) -> Array:
    if not _NUMBER_TYPES.issuperset(map(type, values)):
        raise TypeError
    return np.array(values, np.float64)


def _write(column: object, name: str, values: list[Any], out: Array) -> str | None:
    unseen = {}
    for row, value in enumerate(values):
        if value is None:
            out[row] = np.nan
        elif isinstance(column, Category) and (place := column.vocabulary.exact.get(value)) is not None:
            out[row, place] = 1
        elif isinstance(column, Category) and type(value) is str and value:
            if column.vocabulary.find(value) is not None:
                raise ValueError
            unseen[value] = out[row, len(column.categories) :] = 1
        elif isinstance(column, Boolean) and type(value) is bool:
            out[row] = value
        elif isinstance(column, Embedding) and type(value) is list and len(value) == column.size:
            out[row] = _floats(value)
        else:
            raise TypeError
    return column.unseen(name, list(unseen)) if isinstance(column, Category) else None
