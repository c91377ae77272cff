"""Brings rows to the space in which distances are measured: shifted, scaled, clipped and float32."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, Self

import numpy as np
from scipy.sparse import csr_array

from lowfold.arrays import Array, Matrix
from lowfold.errors import InvalidModelError
from lowfold.lift.kernels import scale_sparse
from lowfold.lift.points import LARGEST, csr_parts, round_up
from lowfold.state import State

_CHUNK_VALUES = 2**20
_SPARSE_BELOW = 0.25  # The share of non-zeros decides the working form, whatever form the input has.
_TAIL = 0.005
_MAX_SPREADS = 20
_VOCABULARY = 50
_MAX_UNIT = 1e280


@dataclass(frozen=True)
class Scaler:
    offset: Array  # (columns,) 0 for mostly-zero columns, which so stay sparse
    factor: Array  # (columns,) 0 for constant columns
    bound: Array  # (columns,) on scaled values
    unit: float  # Scaled rows lie about 1 apart. This turns their distances back into the user's units.
    sparse: bool

    @classmethod
    def fit(cls, X: Matrix, scale: Literal["auto", "standard", "none"]) -> Self:
        columns = _Columns.measure(X)
        divisors = {"auto": columns.auto_divisors, "standard": columns.std, "none": 1.0}[scale]
        varies = columns.std > 1 / _MAX_UNIT
        divisors = np.where(varies, divisors, 1)
        spreads = np.where(varies, columns.robust_std if scale == "auto" else columns.std, 0) / divisors
        unit = min(float(np.hypot.reduce(spreads) * np.sqrt(2)), _MAX_UNIT) or 1.0
        factor = varies / divisors / unit
        bound = np.full(len(factor), LARGEST)
        if scale == "auto":
            bound = np.minimum(columns.size * factor * _MAX_SPREADS, LARGEST)
        return cls(columns.offset, factor, bound, unit, columns.density < _SPARSE_BELOW)

    @cached_property
    def _shifted(self) -> Array:
        return np.flatnonzero(self.offset)

    def apply(self, X: Matrix) -> Matrix:
        return self._apply_sparse(X) if self.sparse else self._apply_dense(X)

    def _apply_sparse(self, X: Matrix) -> csr_array:
        parts = csr_parts(_canonical(X), np.float64)
        starts, columns, values = scale_sparse(parts, self.offset, self.factor, self.bound, self._shifted)
        return csr_array(
            (values, columns, starts.astype(np.int32) if len(values) < 2**31 else starts), X.shape
        )

    def _apply_dense(self, X: Matrix) -> Array:
        n_rows, n_columns = X.shape
        out = np.zeros((n_rows, round_up(n_columns, 4)), np.float32)
        step = max(1, _CHUNK_VALUES // n_columns)
        with np.errstate(over="ignore", invalid="ignore"):
            for low in range(0, n_rows, step):
                chunk = _dense(X if n_rows <= step else X[low : low + step]) - self.offset
                chunk *= self.factor
                np.fmin(np.fmax(chunk, -self.bound, out=chunk), self.bound, out=chunk)
                out[low : low + step, :n_columns] = chunk
        return out

    def to_state(self) -> State:
        arrays = {"offset": self.offset, "factor": self.factor, "bound": self.bound}
        return State({"sparse": self.sparse}, arrays | {"unit": np.array([self.unit])})

    @classmethod
    def from_state(cls, state: State) -> Self:
        offset = state.array("offset", np.float64, None)
        factor, bound = (state.array(name, np.float64, len(offset)) for name in ("factor", "bound"))
        unit, sparse = float(state.array("unit", np.float64, 1)[0]), state.meta.get("sparse")
        in_range = ((bound >= 0) & (bound <= LARGEST)).all() and 0 < unit <= _MAX_UNIT
        if not (len(offset) and in_range and isinstance(sparse, bool)):
            raise InvalidModelError("The scaling of columns is empty or out of range.")
        return cls(offset, factor, bound, unit, sparse)


def _dense(X: Matrix) -> Array:
    return X if isinstance(X, np.ndarray) else X.toarray()


def _canonical(X: Matrix) -> csr_array:
    """X as a sparse matrix with sorted, distinct columns. The caller's matrix is left as it is."""
    if isinstance(X, np.ndarray):
        stored = np.flatnonzero(X != 0)
        starts = np.searchsorted(stored, np.arange(len(X) + 1) * X.shape[1])
        return csr_array((X.flat[stored], stored % X.shape[1], starts), X.shape)
    if not X.has_canonical_format:
        X = X.copy()
        X.sum_duplicates()
    return X


@dataclass(frozen=True)
class _Columns:
    """Statistics per column. A *filled* column is non-zero in most rows."""

    offset: Array
    std: Array
    robust_std: Array  # with the tails pulled in
    size: Array  # of a usual departure from the offset
    filled: Array
    binary: Array
    density: float

    @classmethod
    def measure(cls, X: Matrix) -> Self:
        n_rows, n_columns = X.shape
        if isinstance(X, np.ndarray):
            counts = np.count_nonzero(X, axis=0)
        else:
            X = _canonical(X)
            counts = np.bincount(X.indices[X.data != 0], minlength=n_columns)
        filled = counts > n_rows / 2
        statistics = np.zeros((5, n_columns))
        step = max(1, 8 * _CHUNK_VALUES // n_rows)
        for block in np.split(np.flatnonzero(filled), np.arange(step, filled.sum(), step)):
            statistics[:, block] = _filled_statistics(_dense(X[:, block]))
        if not filled.all():
            statistics[:, ~filled] = _thin_statistics(_canonical(X[:, ~filled] if filled.any() else X))
        offset, std, robust_std, size, binary = statistics
        return cls(
            offset, std, robust_std, size, filled, binary > 0, float(counts.sum() / n_rows / n_columns)
        )

    @property
    def auto_divisors(self) -> Array:
        """Columns share one unit, unless their sizes differ tenfold or they stand beside 0/1 columns."""
        sizes, varies = self.size.copy(), self.std > 0
        terms = varies & ~self.filled & ~self.binary
        if terms.sum() >= _VOCABULARY:  # Counts or tf-idf weights: their relative sizes carry meaning.
            sizes[terms] = np.maximum(sizes[terms], np.quantile(sizes[terms], 0.9))
        mixed = (varies & self.binary).any() or sizes.max() / 10 > sizes.min(where=varies, initial=np.inf)
        return np.where(self.binary | (not mixed), 1, sizes)


def _filled_statistics(block: Array) -> tuple[Array, ...]:
    values = np.array(block.T, np.float64, order="C")
    values.sort()
    median, n_rows = values[:, values.shape[1] // 2].copy(), values.shape[1]
    binary = ((values == 0) | (values == 1)).all(axis=1)
    values /= 4  # No difference overflows.
    values -= median[:, None] / 4
    tail = int(np.ceil(_TAIL * (n_rows - 1))) if n_rows > 20 else 0
    std = _safe_std(values)
    robust = _safe_std(np.clip(values, values[:, [tail]], values[:, [-1 - tail]]))
    flat = robust == 0  # Constant but for a few rows, which must not be clipped away.
    size = np.where(flat | binary, np.abs(values[:, [0, -1]]).max(axis=1), robust)
    in_range = (np.minimum(value, _MAX_UNIT) * 4 for value in (std, np.where(flat, std, robust), size))
    return median, *in_range, binary


def _safe_std(ordered: Array) -> Array:
    """Of each sorted row, without overflow or underflow in the squares."""
    peak = np.abs(ordered[:, [0, -1]]).max(axis=1, keepdims=True, initial=np.finfo(float).tiny)
    return (ordered / peak).std(axis=1) * peak[:, 0]


def _thin_statistics(X: csr_array) -> tuple[Array, ...]:
    n_rows, n_columns = X.shape
    stored = X.data != 0
    columns, values = X.indices[stored], X.data[stored].astype(np.float64)
    counts = np.bincount(columns, minlength=n_columns)
    binary = np.bincount(columns, values != 1, n_columns) == 0
    # The geometric mean of the non-zeros is a size that one wild value hardly moves.
    size = np.exp(np.bincount(columns, np.log(np.abs(values)), n_columns) / np.maximum(counts, 1))
    size = np.clip(size, 1 / _MAX_UNIT, _MAX_UNIT)

    def std(limit: float) -> Array:
        reach = size[columns] * limit
        ratios = np.clip(values, -reach, reach) / size[columns]
        mean, mean_square = (np.bincount(columns, ratios**k, n_columns) / n_rows for k in (1, 2))
        return size * np.sqrt(mean_square - mean**2)

    return np.zeros(n_columns), std(LARGEST), std(_MAX_SPREADS), size, binary
