"""Statistics of the training columns, from which the scaling is chosen."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from lowfold.arrays import Array, Matrix, dense
from lowfold.compute import kernel
from lowfold.lift.blocks import row_blocks
from lowfold.lift.points import LARGEST, as_sparse, plain

MAX_SPREADS = 20
"""A value further from its column's centre than this many usual departures is an outlier."""

MAX_UNIT = 1e280

_CHUNK_VALUES = 2**22
_TAIL = 0.005
_VOCABULARY = 50


@dataclass(frozen=True)
class Columns:
    """A *filled* column is non-zero in most rows."""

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
            X = as_sparse(X)
            counts = np.bincount(X.indices[X.data != 0], minlength=n_columns)
        filled = counts > n_rows / 2
        statistics = np.zeros((5, n_columns))
        chosen, step = np.flatnonzero(filled), max(1, _CHUNK_VALUES // n_rows)
        for block in (chosen[part] for part in row_blocks(len(chosen), step)):
            values = plain(dense(X[:, block]).T, np.float64)
            values.sort()
            statistics[:, block] = _filled_statistics(values)
        if not filled.all():
            statistics[:, ~filled] = _thin_statistics(X[:, ~filled] if filled.any() else X)
        offset, std, robust_std, size, binary = statistics
        density = float(counts.sum() / n_rows / n_columns)
        return cls(offset.copy(), std, robust_std, size, filled, binary > 0, density)

    def auto_divisors(self, X: Matrix, Y: csr_array) -> Array:
        """Columns share one unit, unless their sizes differ tenfold, they stand beside 0/1 columns, or large
        ones drown those that tell of the labels.
        """
        sizes, varies = self.size.copy(), self.std > 0
        terms = varies & ~self.filled & ~self.binary
        if terms.sum() >= _VOCABULARY:  # Counts or tf-idf weights: their relative sizes carry meaning.
            sizes[terms] = np.maximum(sizes[terms], np.quantile(sizes[terms], 0.9))
        uneven = sizes.max(where=varies, initial=0) / 10 > sizes.min(where=varies, initial=np.inf)
        mixed = uneven or (varies & self.binary).any() or self._drowned(X, Y)
        return np.where(self.binary | (not mixed), 1, sizes)

    def _drowned(self, X: Matrix, Y: csr_array) -> bool:
        """Whether the labels would explain clearly more of the variance if the filled columns were even."""
        chosen = np.flatnonzero(self.filled & (self.std > 0))
        sizes = self.size[chosen]
        if not len(chosen) or sizes.max() < 1.5 * sizes.min():
            return False
        rows = slice(None, None, 1 + X.shape[0] * len(chosen) // _CHUNK_VALUES)
        with np.errstate(over="ignore"):
            values = (dense(X[rows][:, chosen]) - self.offset[chosen]) / sizes
        values, labels = values.clip(-MAX_SPREADS, MAX_SPREADS, out=values), Y[rows]
        sums = labels.T @ values - np.outer(labels.sum(axis=0), values.mean(axis=0))
        explained = (sums**2 / np.maximum(labels.sum(axis=0), 1)[:, None]).sum(axis=0)
        return bool(explained.mean() > 1.5 * np.average(explained, weights=(sizes / sizes.max()) ** 2))


@kernel()
def _filled_statistics(columns: Array) -> Array:
    """The fields of `Columns`, given each column's sorted values."""
    n_columns, n_rows = columns.shape
    tail = int(np.ceil(_TAIL * (n_rows - 1))) if n_rows > 20 else 0
    statistics = np.empty((5, n_columns))
    for k in range(n_columns):
        values = columns[k]
        median, others = values[n_rows // 2], 0
        for i in range(n_rows):
            others += (values[i] != 0) & (values[i] != 1)
        std, reach = _spread(values, median, 0)
        robust = _spread(values, median, tail)[0]
        flat = robust == 0  # Constant but for a few rows, which must not be clipped away.
        statistics[0, k], statistics[1, k], statistics[2, k] = median, std, std if flat else robust
        statistics[3, k], statistics[4, k] = reach if flat or not others else robust, not others
    return statistics


@kernel(fastmath={"reassoc", "nsz"})
def _spread(values: Array, median: float, tail: int) -> tuple[float, float]:
    """The standard deviation and the furthest departure, with `tail` values at each end pulled in."""
    low, high = max(values[tail] - median, -MAX_UNIT), min(values[-1 - tail] - median, MAX_UNIT)
    reach = max(high, -low)
    if reach < 1 / MAX_UNIT:
        return 0.0, 0.0
    total = squares = 0.0
    for i in range(len(values)):
        share = min(max(values[i] - median, low), high) / reach  # Its square cannot overflow.
        total, squares = total + share, squares + share * share
    return reach * np.sqrt(squares / len(values) - (total / len(values)) ** 2), reach


def _thin_statistics(X: Matrix) -> tuple[Array, ...]:
    X = as_sparse(X)
    n_rows, n_columns = X.shape
    stored = X.data != 0
    columns, values = X.indices[stored].astype(np.intp), X.data[stored].astype(np.float64)
    counts = np.bincount(columns, minlength=n_columns)
    binary = np.bincount(columns, values != 1, n_columns) == 0
    # The geometric mean of the non-zeros is a size that one wild value hardly moves.
    size = np.exp(np.bincount(columns, np.log(np.abs(values)), n_columns) / np.maximum(counts, 1))
    size = np.clip(size, 1 / MAX_UNIT, MAX_UNIT)
    with np.errstate(over="ignore"):
        multiples = values / size[columns]

    def std(limit: float) -> Array:
        clipped = np.clip(multiples, -limit, limit)
        mean, mean_square = (np.bincount(columns, clipped**k, n_columns) / n_rows for k in (1, 2))
        return size * np.sqrt(mean_square - mean**2)

    return np.zeros(n_columns), std(LARGEST), std(MAX_SPREADS), size, binary
