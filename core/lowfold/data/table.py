"""The one form that every source is read into."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from typing import Any, Self

import numpy as np
import pyarrow as pa
from msgspec import structs
from scipy import sparse

from lowfold.arrays import Array, Matrix, dense
from lowfold.data import canonical, cells, values
from lowfold.data.names import NameIndex, default_names, quote
from lowfold.data.notes import NAMED, UNNAMED, Notes
from lowfold.errors import InputError, LimitError

DESCRIBED_COLUMNS = 2_000
_FEW_CELLS = 1_000_000
_MOST_GAPS = 20
_NO_COLUMNS = pa.table({})


@dataclass(eq=False)
class Table:
    """A numeric block followed by Arrow columns; either may be absent. Never changed once made."""

    n_rows: int
    block: Matrix | None = None  # NaN is a gap
    notes: Notes = UNNAMED
    block_names: list[str] | None = None  # x0, x1, ... by default
    arrow: pa.Table = field(default_factory=lambda: _NO_COLUMNS)
    y: pa.ChunkedArray | None = None  # a target given beside the columns

    @staticmethod
    def of(X: Any, names: Sequence[str] | None = None) -> "Table":
        """Wrap an array, a sparse matrix, a data frame, an Arrow table, or a list of lists or dicts."""
        if isinstance(X, Table):
            return X
        if isinstance(X, np.ndarray) and X.dtype.names:
            return _of_cells([(name, X[name].tolist()) for name in X.dtype.names], NAMED)
        if sparse.issparse(X) or (isinstance(X, np.ndarray) and X.dtype.kind not in "OU"):
            return _of_matrix(X, names)
        if hasattr(X, "iloc") and X.ndim == 2:  # pandas, whose index is no column and whose NaN is a gap
            named = list(X.columns) != list(range(X.shape[1]))
            columns = [pa.array(X.iloc[:, i], from_pandas=True) for i in range(X.shape[1])]
            names = [str(name) for name in X.columns] if named else default_names(X.shape[1])
            return Table.of_columns(pa.table(columns, names=names), NAMED if named else UNNAMED)
        if hasattr(X, "__arrow_c_stream__"):
            return Table.of_columns(pa.table(X))
        rows = X.tolist() if isinstance(X, np.ndarray) else X
        if not isinstance(rows, list | tuple):
            raise InputError("X must be a list of rows.")
        if rows and set(map(type, rows)) == {dict}:
            return Records(rows)
        width = values.require_rows(rows, None if names is None else len(names))
        return _of_cells(
            list(zip(_checked(names, width) or default_names(width), zip(*rows, strict=True), strict=False)),
            UNNAMED if names is None else NAMED,
        )

    @staticmethod
    def of_columns(columns: pa.Table, notes: Notes = NAMED) -> "Table":
        _checked(columns.column_names, columns.num_columns)
        return Table(columns.num_rows, notes=notes, arrow=columns)

    @property
    def block_width(self) -> int:
        return 0 if self.block is None else self.block.shape[1]

    @property
    def is_sparse(self) -> bool:
        return isinstance(self.block, sparse.csr_array)

    @property
    def n_columns(self) -> int:
        return self.block_width + self.arrow.num_columns

    @cached_property
    def names(self) -> list[str]:
        return (self.block_names or default_names(self.block_width)) + self.arrow.column_names

    @cached_property
    def index(self) -> NameIndex:
        return NameIndex(self.names)

    def column(self, position: int) -> pa.ChunkedArray:
        if self.block is not None and position < self.block_width:
            return pa.chunked_array([pa.array(dense(self.block[:, [position]])[:, 0], from_pandas=True)])
        column = self.arrow.column(position - self.block_width)
        if self.notes.faults and (fault := self.notes.faults.get(self.names[position])):
            raise InputError(fault)
        return column

    def noting(self, **notes: Any) -> "Table":
        return self.changed(notes=structs.replace(self.notes, **notes))

    def changed(self, **parts: Any) -> "Table":
        return replace(self, **parts)

    def take(self, indices: Array | Sequence[int]) -> "Table":
        rows = np.asarray(indices, dtype=np.int64)
        return self.changed(
            n_rows=len(rows),
            block=None if self.block is None else self.block[rows],
            arrow=self.arrow.take(rows) if self.arrow.num_columns else self.arrow,
            y=None if self.y is None else self.y.take(rows),
        )

    def describe(self) -> list[dict[str, Any]]:
        """The name, type and number of gaps of the first DESCRIBED_COLUMNS columns."""
        described: list[dict[str, Any]] = []
        if self.block is not None:
            gaps = gaps_per_column(self.block[:, :DESCRIBED_COLUMNS]).tolist()
            names = self.block_names or default_names(len(gaps))
            described += [
                {"name": name, "type": "number", "missing": n} for name, n in zip(names, gaps, strict=False)
            ]
        for name in self.arrow.column_names[: DESCRIBED_COLUMNS - len(described)]:
            kind, missing = cells.describe(self.arrow[name], name, self.notes)
            described.append({"name": name, "type": kind, "missing": missing})
        return described

    def to_arrow(self) -> pa.Table:
        """The form that is stored. `from_arrow` gives the same table back."""
        return canonical.pack(self.block, self.block_names, self.arrow, self.y, self.notes)

    @classmethod
    def from_arrow(cls, stored: pa.Table) -> Self:
        return cls(stored.num_rows, **canonical.unpack(stored))


class Records(Table):
    """Rows as dicts. A schema can encode them as they are, so columns are made only on demand."""

    def __init__(self, records: Sequence[dict[str, Any]]) -> None:
        self.n_rows, self.records = len(records), records

    @cached_property
    def keys(self) -> list[Any]:
        return list(dict.fromkeys(chain.from_iterable(self.records)))

    def with_columns(self, keys: Sequence[Any]) -> Table:
        if self.n_rows * len(keys) > max(_FEW_CELLS, _MOST_GAPS * sum(map(len, self.records))):
            raise LimitError(
                f"The records have too few keys in common: the limit is {_MOST_GAPS} absent for each one "
                "present. Give every record every key, or send a sparse matrix."
            )
        rows = (map(record.get, keys) for record in self.records)  # Row by row is kinder to the cache.
        flat = list(chain.from_iterable(rows))
        columns = ((str(key), flat[i :: len(keys)]) for i, key in enumerate(keys))
        return _of_cells(columns, NAMED).changed(n_rows=self.n_rows)

    @cached_property
    def _table(self) -> Table:
        return self.with_columns(self.keys)

    @property
    def n_columns(self) -> int:
        return len(self.keys)

    @property
    def arrow(self) -> pa.Table:
        return self._table.arrow

    @property
    def notes(self) -> Notes:  # type: ignore[override]
        return self._table.notes

    def changed(self, **parts: Any) -> Table:
        return self._table.changed(**parts)


def gaps_per_column(matrix: Matrix) -> Array:
    if isinstance(matrix, np.ndarray):
        return np.isnan(matrix).sum(axis=0)
    return np.bincount(matrix.indices[np.isnan(matrix.data)], minlength=matrix.shape[1])


def _checked(names: Sequence[str] | None, width: int) -> list[str] | None:
    if names is None:
        return None
    if len(names) != width:
        raise InputError(f"There are {len(names)} column names for {width} columns.")
    if len(set(names)) < width:
        [(name, count)] = Counter(names).most_common(1)
        raise InputError(f"{count} columns are named {quote(name)}. Give each its own name.")
    return list(names)


def _of_cells(columns: Any, notes: Notes) -> Table:
    arrow, faults = values.columns_of(columns)
    return Table.of_columns(arrow, structs.replace(notes, faults=faults))


def _of_matrix(X: Any, names: Sequence[str] | None) -> Table:
    if X.ndim != 2:
        raise InputError(f"X has the shape {quote(X.shape)}; expected rows by columns.")
    if X.dtype.kind not in "biuf":
        raise InputError(f"X holds {X.dtype.name} values; expected real numbers.")
    if isinstance(X, np.ndarray):
        with np.errstate(all="ignore"):  # What does not fit becomes infinite, and is refused with its row.
            X = np.asarray(X, dtype=None if X.dtype == np.float32 else np.float64)
    else:
        X = sparse.csr_array(X, dtype=np.float64)
        if not X.has_canonical_format:
            X = X.copy()
            X.sum_duplicates()
    return Table(X.shape[0], X, UNNAMED if names is None else NAMED, _checked(names, X.shape[1]))
