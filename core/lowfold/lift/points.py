"""Sets of points, laid out so that distances from scaled rows to all of them are quick to measure."""

from collections.abc import Iterator
from typing import TypeAlias

import numpy as np
from scipy.sparse import csr_array

from lowfold.arrays import Array, Matrix
from lowfold.errors import InvalidModelError
from lowfold.lift.kernels import TILE, Csr, dense_squares, sparse_squares
from lowfold.state import State

LARGEST = 1e12
"""Bounds scaled values and stored weights, so that no float32 sum of squares or products overflows."""

_COMMON_SHARE = 1 / 16  # A vector of this many values costs about as much as one scattered value.


def csr_parts(matrix: csr_array, dtype: type) -> Csr:
    """The arrays of a matrix in the one set of types that kernels are compiled for."""
    return (
        matrix.indptr.astype(np.int64),
        np.require(matrix.indices, np.int32, "CAW"),
        np.require(matrix.data, dtype, "CAW"),
    )


def round_up(size: int, step: int) -> int:
    return -(-size // step) * step


def row_blocks(n_rows: int, size: int) -> Iterator[slice]:
    return (slice(low, low + size) for low in range(0, n_rows, size))


def take_block(X: Matrix, block: slice) -> Matrix:
    """Slicing copies a sparse matrix, so a block that is all of it is not sliced."""
    return X if block.start == 0 and block.stop >= X.shape[0] else X[block]


class DensePoints:
    """Like scaled dense rows, these are float32 and padded with zeros to a multiple of four columns."""

    def __init__(self, points: Array) -> None:
        self.count, n_columns = points.shape
        tiles = np.zeros((round_up(self.count, TILE) // TILE, n_columns, TILE), np.float32)
        for t, tile in enumerate(tiles):
            tile[:, : self.count - t * TILE] = points[t * TILE : (t + 1) * TILE].T
        self._tiles = tiles.reshape(len(tiles), n_columns * TILE)

    def squares(self, rows: Array, out: Array | None = None) -> Array:
        """Squared distances, (rows, points)."""
        out = np.empty((len(rows), self.count), np.float32) if out is None else out
        dense_squares(rows, self._tiles, out)
        return out


class SparsePoints:
    def __init__(self, points: csr_array) -> None:
        self.count = points.shape[0]
        starts, owners, values = csr_parts(points.tocsc(), np.float32)
        sizes = np.diff(starts)
        lanes = round_up(self.count, 16)
        is_common = sizes >= max(1, lanes * _COMMON_SHARE)
        self._slots = np.where(is_common, np.cumsum(is_common) - 1, -1).astype(np.int32)
        slots = np.repeat(self._slots, sizes)
        rare = slots < 0
        self._common = np.zeros((np.count_nonzero(is_common), lanes), np.float32)
        self._common[slots[~rare], owners[~rare]] = values[~rare]
        self._rare = np.concatenate([[0], np.cumsum(sizes * ~is_common)]), owners[rare], values[rare]
        self._norms = np.bincount(owners, np.square(values, dtype=np.float64), self.count).astype(np.float32)

    def squares(self, rows: csr_array, out: Array | None = None) -> Array:
        """Squared distances, (rows, points)."""
        out = np.empty((rows.shape[0], self.count), np.float32) if out is None else out
        sparse_squares(csr_parts(rows, np.float32), self._slots, self._common, self._rare, self._norms, out)
        return out


Points: TypeAlias = DensePoints | SparsePoints


def lay_out(points: Matrix) -> Points:
    return DensePoints(points) if isinstance(points, np.ndarray) else SparsePoints(points)


def points_to_state(points: Matrix) -> State:
    if isinstance(points, np.ndarray):
        return State({}, {"values": points})
    return State({}, dict(zip(("starts", "columns", "values"), csr_parts(points, np.float32), strict=True)))


def points_from_state(state: State, count: int, n_columns: int, sparse: bool) -> Matrix:
    if not sparse:
        return bounded(state, "values", np.float32, count, round_up(n_columns, 4))
    values = bounded(state, "values", np.float32, None)
    columns = state.array("columns", np.int32, len(values))
    starts = checked_starts(state, count, len(values))
    if ((columns < 0) | (columns >= n_columns)).any():
        raise InvalidModelError("A centre has a value in a column that the model does not have.")
    return csr_array((values, columns, starts), shape=(count, n_columns))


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
