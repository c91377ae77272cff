"""From the caller's matrix to a bounded, standardised float32 sample that the optimisers can trust."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage
from scipy.sparse import csr_array

from lowfold.algorithm import Shape
from lowfold.arrays import Array, Matrix
from lowfold.errors import InputError
from lowfold.mmi.mapping import chunks

MAX_ROWS = 60_000
MAX_VALUES = 2**25
MAX_DENSIFIED = 2048  # Sparse rows up to this width are sampled as dense ones, and give the same model.
FENCE = 5  # Values are clipped this many times their central 90% range outside that range.
SPIKE = 8  # A column's spread is at least its range over this, so that rare non-zeros are not blown up.
THIN = 10  # With fewer non-zeros, a column has not shown its range.
FREQUENT = 4  # A row repeated this many times more than is usual in its class is common, not copied.
TINY = 1e-290  # A smaller spread has no finite reciprocal to speak of.


class Columns(NamedTuple):
    mean: Array  # (columns,)
    spread: Array  # (columns,), 0 for a constant column
    standard_mean: Array  # (varying columns,): what is left of the mean in sparse standardised rows

    def to_weights(self, standard_weights: Array) -> Array:
        """Turn weights on the standardised columns into weights on the caller's columns."""
        varying = self.spread > 0
        weights = np.zeros((len(varying), standard_weights.shape[1]))
        weights[varying] = standard_weights / self.spread[varying, None]
        return weights


def sampled_width(shape: Shape) -> int:
    """The values that one row of the sample holds."""
    return shape.columns if shape.columns <= MAX_DENSIFIED else 1 + shape.stored_values // shape.rows


def sample_size(shape: Shape) -> int:
    return max(min(MAX_ROWS, MAX_VALUES // sampled_width(shape)), 8 * shape.classes)


def take_rows(X: Matrix, rows: Array) -> Matrix:
    X = X if len(rows) == X.shape[0] else X[rows]
    return X.toarray() if isinstance(X, csr_array) and X.shape[1] <= MAX_DENSIFIED else X


def standardise(X: Matrix) -> tuple[Columns, Matrix]:
    """The columns' statistics, and the varying columns over their spreads: centred, unless sparse."""
    columns, standard = _standardise_dense(X) if isinstance(X, np.ndarray) else _standardise_sparse(X)
    if not standard.shape[1]:
        raise InputError("Every column is constant, so there is nothing to tell the classes apart by.")
    return columns, standard


def _standardise_dense(X: Array) -> tuple[Columns, Matrix]:
    low, high = _bounds(X)
    centre, half = low / 2 + high / 2, high / 2 - low / 2  # In this form nothing overflows.
    varying = half > np.maximum(TINY, 4e-16 * np.abs(centre))  # More than rounding error.
    kept = slice(None) if varying.all() else varying
    standard = np.empty((len(X), varying.sum()), np.float32)
    sums, squares = np.zeros((2, standard.shape[1]))
    for rows in chunks(*X.shape):
        part = (np.clip(X[rows], low, high) - centre)[:, kept] / half[kept]
        sums += part.sum(axis=0)
        squares += np.einsum("ij,ij->j", part, part)
        standard[rows] = part
    means = sums / len(X)
    spreads = np.sqrt(np.maximum(squares / len(X) - means**2, (2 / SPIKE) ** 2))
    spiky = np.flatnonzero(spreads == 2 / SPIKE)
    seen = np.count_nonzero(X[:, np.flatnonzero(varying)[spiky]], axis=0)
    spreads[spiky] *= _widening(half[kept][spiky], seen)
    standard -= means.astype(np.float32)
    standard /= spreads.astype(np.float32)
    spread = np.zeros(len(centre))
    spread[kept] = spreads * half[kept]
    centre[kept] += means * half[kept]
    return Columns(centre, spread, np.zeros(len(means))), standard


def _widening(ranges: Array, non_zeros: Array) -> Array:
    """A factor for each spread, so that no thin column's range is below the median of theirs.

    One small value in training would otherwise turn an ordinary value at serving into a huge one.
    """
    thin = non_zeros < THIN
    typical = np.median(ranges[thin]) if thin.any() else 0
    return np.where(thin, typical / np.clip(ranges, typical / 1e6, typical or 1), 1)


def _bounds(X: Array) -> tuple[Array, Array]:
    """Each column's range, without its far outliers."""
    probe = np.sort(X[np.linspace(0, len(X) - 1, min(len(X), 512)).astype(np.intp)], axis=0)
    low, high = probe[[len(probe) // 20, -1 - len(probe) // 20]].astype(np.float64)
    with np.errstate(over="ignore"):
        margin = np.where(high > low, FENCE * (high - low), np.inf)
        return np.maximum(low - margin, X.min(axis=0)), np.minimum(high + margin, X.max(axis=0))


def _standardise_sparse(X: csr_array) -> tuple[Columns, Matrix]:
    X = X.astype(np.float64)
    X.sum_duplicates()
    X.eliminate_zeros()
    rows, columns = X.shape
    low, high = X.min(axis=0).toarray().ravel(), X.max(axis=0).toarray().ravel()
    size = np.maximum(np.maximum(high, -low), TINY)
    X.data /= size[X.indices]
    means = np.bincount(X.indices, X.data, columns) / rows
    absent = rows - np.bincount(X.indices, minlength=columns)
    squares = np.bincount(X.indices, (X.data - means[X.indices]) ** 2, columns) + absent * means**2
    spreads = np.maximum(np.sqrt(squares / rows), (high / size - low / size) / SPIKE)
    varying = (high / 2 - low / 2 > TINY) & (spreads > 1e-15)
    spreads[varying] *= _widening(size[varying], rows - absent[varying])
    X = X[:, varying]
    # A column that is never zero loses no sparsity by being centred, and may be far from zero.
    X.data -= np.where(absent == 0, means, 0)[varying][X.indices]
    X.data /= spreads[varying][X.indices]
    left = np.where(absent == 0, 0, means)[varying] / spreads[varying]
    return Columns(means * size, np.where(varying, spreads * size, 0), left), X.astype(np.float32)


def without_copies(standard: Matrix, y: Array, rng: np.random.Generator) -> Array:
    """Indices of the rows without their copies, which would defeat leaving a row out.

    Counts that are signal stay: in coarse data, where equal rows often differ in class, and for common rows.
    """
    probe = rng.standard_normal(standard.shape[1])
    keys = np.einsum("ij,j->i", standard, probe) if isinstance(standard, np.ndarray) else standard @ probe
    order = np.lexsort((y, keys))
    new_row, new_class = np.diff(keys[order], prepend=np.inf) != 0, np.diff(y[order], prepend=-1) != 0
    distinct, conflicts = new_row.sum(), (new_class & ~new_row).sum()
    if distinct == len(y) or distinct < 20 or conflicts > 0.05 * distinct:
        return np.arange(len(y))
    firsts = np.flatnonzero(new_row | new_class)
    counts, classes = np.diff(firsts, append=len(y)), y[order[firsts]]
    usual = np.asarray(ndimage.median(counts, classes, np.arange(y.max() + 1)))[classes]
    kept = np.where(counts > FREQUENT * usual, counts // usual, 1)
    return np.sort(order[np.arange(len(y)) < np.repeat(firsts + kept, counts)])
