"""Sets of points, laid out so that distances from scaled rows to all of them are quick to measure."""

from typing import TypeAlias

import numpy as np
from scipy.sparse import csr_array

from lowfold.arrays import Array, Matrix
from lowfold.errors import InvalidModelError
from lowfold.lift.kernels import TILE, Csr, by_column, dense_squares, sparse_squares
from lowfold.state import State

LARGEST = 1e12
"""Bounds scaled values and stored weights, so that no float32 sum of squares or products overflows."""

_OUTSIDE = "A centre has a value in a column that the model does not have."


def plain(array: Array, dtype: type) -> Array:
    """The array in the one form that kernels are compiled for: contiguous, aligned and writable."""
    return array if array.dtype == dtype and array.flags.carray else np.array(array, dtype, order="C")


def csr_parts(matrix: csr_array, dtype: type) -> Csr:
    return plain(matrix.indptr, np.int64), plain(matrix.indices, np.int32), plain(matrix.data, dtype)


def as_sparse(X: Matrix) -> csr_array:
    """X with sorted, distinct columns in each row. The caller's matrix is left as it is."""
    if isinstance(X, np.ndarray):
        stored = np.flatnonzero(X != 0)
        starts = np.searchsorted(stored, np.arange(len(X) + 1) * X.shape[1])
        return csr_array((X.flat[stored], stored % X.shape[1], starts), X.shape)
    if not X.has_canonical_format:
        X = X.copy()
        X.sum_duplicates()
    return X


def round_up(size: int, step: int) -> int:
    return -(-size // step) * step


class DensePoints:
    """Like scaled dense rows, these are float32 and padded with zeros to a multiple of four columns."""

    def __init__(self, points: Array) -> None:
        self.count, n_columns = points.shape
        tiles = np.zeros((round_up(self.count, TILE) // TILE, n_columns, TILE), np.float32)
        for t, tile in enumerate(tiles):
            tile[:, : self.count - t * TILE] = points[t * TILE : (t + 1) * TILE].T
        self._tiles = tiles.reshape(len(tiles), n_columns * TILE)

    def squares(self, rows: Array) -> Array:
        """Squared distances, (rows, points)."""
        out = np.empty((len(rows), self.count), np.float32)
        dense_squares(rows, self._tiles, out)
        return out


class SparsePoints:
    def __init__(self, points: csr_array) -> None:
        self.count, n_columns = points.shape
        self._layout = by_column(csr_parts(points, np.float32), n_columns)

    def squares(self, rows: csr_array) -> Array:
        """Squared distances, (rows, points)."""
        out = np.empty((rows.shape[0], self.count), np.float32)
        sparse_squares(csr_parts(rows, np.float32), *self._layout, out)
        return out


Points: TypeAlias = DensePoints | SparsePoints


def lay_out(points: Matrix) -> Points:
    return DensePoints(points) if isinstance(points, np.ndarray) else SparsePoints(points)


def mutual_squares(points: Matrix) -> Array:
    """Squared distances among centres. Sparse ones are far fuller than rows, so BLAS takes most columns."""
    if isinstance(points, np.ndarray):
        return DensePoints(points).squares(points)
    is_common = 32 * np.bincount(points.indices, minlength=points.shape[1]) > points.shape[0]
    common, rare = points[:, is_common].toarray(), points[:, ~is_common]
    products = common @ common.T
    products += (rare @ rare.T).toarray()
    norms = products.diagonal().copy()
    products *= -2
    products += norms
    products += norms[:, None]
    return np.maximum(products, 0, out=products)


def points_to_state(points: Matrix) -> State:
    if isinstance(points, np.ndarray):
        return State({}, {"values": points})
    return State({}, dict(zip(("starts", "columns", "values"), csr_parts(points, np.float32), strict=True)))


def points_from_state(state: State, count: int, n_columns: int, sparse: bool) -> Matrix:
    if not sparse:
        values = bounded(state, "values", np.float32, count, round_up(n_columns, 4))
        if values[:, n_columns:].any():
            raise InvalidModelError(_OUTSIDE)
        return values
    values = bounded(state, "values", np.float32, None)
    columns = state.array("columns", np.int32, len(values))
    starts = checked_starts(state, count, len(values))
    if ((columns < 0) | (columns >= n_columns)).any():
        raise InvalidModelError(_OUTSIDE)
    points = csr_array((values, columns, starts), shape=(count, n_columns))
    if as_sparse(points).nnz < len(values):
        raise InvalidModelError("A centre has two values in one column.")
    return points


def bounded(state: State, name: str, dtype: type, *shape: int | None) -> Array:
    array = state.array(name, dtype, *shape)
    if (np.abs(array) > 2 * LARGEST).any():
        raise InvalidModelError(f"The array {name!r} holds a value that is too large.")
    return array


def checked_starts(state: State, parts: int, total: int) -> Array:
    """The array "starts", which must cut `total` items into `parts` runs."""
    starts = state.array("starts", np.int64, parts + 1)
    if starts[0] != 0 or starts[-1] != total or (starts[1:] < starts[:-1]).any():
        raise InvalidModelError(f"The array 'starts' must rise from 0 to {total}.")
    return starts
